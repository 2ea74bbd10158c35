"""Seeing runs to their end, wherever they train. A run that has ended is never started again."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from filelock import FileLock

from audit.card.schema import Card
from audit.card.trainer import Trainer
from audit.evidence.trainer.launch import Launch, new_name
from audit.evidence.trainer.local import LocalRuns
from audit.evidence.trainer.on_ray import RayRuns
from audit.evidence.trainer.slurm import SlurmRuns
from audit.support import cache, fingerprint
from audit.support.activity import doing
from audit.support.errors import InputError, RunError
from audit.support.resources import Resources


class Scheduler(Protocol):
    pause: float
    """Seconds between two calls of `tend`."""

    def tend(self, unfinished: Sequence[Launch]) -> int:
        """Starts what can be started, gives an ending to what can no longer leave one, and counts those running."""

    def close(self, for_good: bool) -> None:
        """`for_good` says that no later driver will look for these runs."""


@dataclass
class Driver:
    scheduler: Scheduler
    store: Path
    _reused: set[Path] = field(default_factory=set)
    _seen: set[Path] = field(default_factory=set)

    def finish(self, what: str, launches: Sequence[Launch], later: int = 0) -> None:
        """Returns once every run has an ending. `later` runs are still to come after these."""
        unfinished = [launch for launch in {each.folder: each for each in launches}.values() if self._is_new(launch)]
        with doing(what) as activity:
            while unfinished := [launch for launch in unfinished if not self._has_ended(launch)]:
                running = self.scheduler.tend(unfinished)
                done, queued = len(self._seen) - len(unfinished), len(unfinished) - running
                activity.detail = f"{done} done, {running} running, {queued} queued"
                activity.detail += f", {later} to follow" if later else ""
                time.sleep(self.scheduler.pause)

    def reused(self, launch: Launch) -> bool:
        """Whether the run had ended before this driver asked for it."""
        return launch.folder in self._reused

    def _is_new(self, launch: Launch) -> bool:
        if launch.folder in self._seen:
            return False
        self._seen.add(launch.folder)
        launch.reopen()
        if launch.ending():
            self._reused.add(launch.folder)
        return True

    @staticmethod
    def _has_ended(launch: Launch) -> bool:
        ending = launch.ending()
        if ending and ending.changed_source:
            raise RunError(
                f"'{ending.changed_source}' changed during the audit, so later runs would not match earlier ones. "
                "Undo the change to resume. If the trainer itself writes there, take it out of trainer.sources."
            )
        return ending is not None


@contextmanager
def open_driver(card: Card, trainer: Trainer, resources: Resources) -> Iterator[Driver]:
    if resources.slurm and resources.ray:
        raise InputError("give --slurm or --ray, not both.")
    store = cache.trainer_runs()
    store.mkdir(parents=True, exist_ok=True)
    with ExitStack() as cleanup:
        if resources.cache:
            with doing("Waiting for another audit of this trainer to end"):
                name = fingerprint.of_value([trainer.command, str(card._document.folder.resolve())])[:24]
                cleanup.enter_context(FileLock(store / f".{name}.lock"))
        else:
            store /= f"once-{new_name()}"
            cleanup.callback(shutil.rmtree, store, ignore_errors=True)
        scheduler: Scheduler
        if resources.slurm:
            scheduler = SlurmRuns(trainer, card.id, store, resources)
        elif resources.ray:
            scheduler = RayRuns(trainer.resources, resources.ray, resources.device)
        else:
            scheduler = LocalRuns(trainer.resources, resources)
        cleanup.callback(scheduler.close, not resources.cache)
        yield Driver(scheduler, store)
