"""Leakage the logs in a file or folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from audit.evidence.imported import natural_order
from audit.evidence.logs import csv_files, mlflow_stores, tensorboard_events, trainer_state
from audit.evidence.logs.log import Log
from audit.support.errors import InputError, Problem
from audit.support.textfile import inner_suffix

FORMATS = "TensorBoard event files, trainer_state.json, an MLflow store, metrics.csv or a CSV export of W&B"


def logs_at(path: Path, step_column: str | None = None) -> list[Log]:
    """Never empty."""
    logs = list(_in_folder(path, step_column)) if path.is_dir() else _in_file(path, step_column)
    if not any(log.scalars or log.faults for log in logs):
        what = "the logs here hold no values" if logs else "there are no training logs here"
        raise InputError(Problem(f"{what}. Name a folder or file with {FORMATS}.", path))
    return logs


def _in_file(path: Path, step_column: str | None) -> list[Log]:
    if tensorboard_events.is_event_file(path):
        return [tensorboard_events.read_events([path])]
    if inner_suffix(path) == ".json":
        return [trainer_state.read_trainer_states([path])]
    if path.suffix.lower() in mlflow_stores.DATABASE_SUFFIXES:
        return mlflow_stores.read_database(path)
    if inner_suffix(path) in (*csv_files.SUFFIXES, ".txt"):
        return csv_files.read_csv_log(path, step_column)
    return []


def _in_folder(root: Path, step_column: str | None) -> Iterator[Log]:
    states: dict[Path, list[Path]] = {}
    for folder, files in _walk(root):
        if mlflow_stores.is_run_folder(folder):
            yield from mlflow_stores.read_run_folder(folder)
            continue
        if events := [path for path in files if tensorboard_events.is_event_file(path)]:
            yield tensorboard_events.read_events(events)
        for path in files:
            if path.name == trainer_state.FILE_NAME:
                states.setdefault(trainer_state.output_folder(path), []).append(path)
            elif path.suffix.lower() in mlflow_stores.DATABASE_SUFFIXES and path.stem.startswith("ml"):
                yield from mlflow_stores.read_database(path)
            elif inner_suffix(path) in csv_files.SUFFIXES and csv_files.looks_like_log(path):
                yield from csv_files.read_csv_log(path, step_column)
    yield from map(trainer_state.read_trainer_states, states.values())


def _walk(root: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder once, through links too, with its files. Hidden ones, such as MLflow's `.trash`, are passed over."""

    def refuse(error: OSError) -> None:
        raise InputError(Problem(f"the folder cannot be read: {error.strerror}.", error.filename))

    def visible(names: list[str]) -> list[str]:
        return sorted((name for name in names if not name.startswith(".")), key=natural_order)

    seen = set()
    for name, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(name)
        if folder.resolve() in seen:
            folders.clear()
            continue
        seen.add(folder.resolve())
        folders[:] = [] if mlflow_stores.is_run_folder(folder) else visible(folders)
        yield folder, [folder / each for each in visible(files)]
