"""A card opened: validated, with its data read and its source of evidence ready. Nothing here imports torch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from audit import fingerprint
from audit.card.document import read_document
from audit.card.draft import draft_card
from audit.card.review import review
from audit.card.schema import Card
from audit.data.load import check_data, data_kind, load_corpora, missing_file, world_of
from audit.errors import InputError, Key, Problems
from audit.evidence.checkpoints.gather import checkpoint_evidence
from audit.evidence.checkpoints.plan import DEFAULTS, check_checkpoints, weight_files
from audit.evidence.declared import refuse_training_fields
from audit.evidence.harness import harness_evidence
from audit.evidence.imported import direction_missing, table_evidence
from audit.evidence.lab import lab_evidence
from audit.evidence.schema import Evidence
from audit.lab.design import check_against_data, design, with_plain_names, with_settings
from audit.lab.objectives import OBJECTIVES
from audit.lab.plan import LabPlan, plan_lab
from audit.lab.workers import Resources

QUICK_BYTES = 200_000  # Beside a faulty card, only data this small is read too, so that the answer stays quick.
_SOURCE_KEYS: tuple[Key, ...] = (("lab",), ("lab", "data"), ("results",), ("measures",))


@dataclass(frozen=True)
class Study:
    card: Card
    gather: Callable[[Resources], Evidence]
    files: dict[str, Path]  # the user's files, by their place in the card
    plan: LabPlan | None = None
    about: str = ""  # where the evidence comes from, if not from the lab

    def fingerprints(self) -> dict[str, str]:
        found = {key: fingerprint.of_file(path) for key, path in self.files.items() if path.is_file()}
        if self.plan and self.plan.corpus.pixels is not None and self.files:
            found["lab.data pictures"] = fingerprint.of_value(self.plan.corpus.pixels)
        return found


def open_study(path: Path, folder: Path | None = None, before_results: bool = False) -> Study:
    """Raises every problem at once, each with its file and line. `before_results` lets result files be absent."""
    document = read_document(path, folder)
    draft, found, study = draft_card(document), Problems(), None
    if draft.card is not None:
        known = not any(
            key in _SOURCE_KEYS or (key[:2] == ("lab", "data") and key[2] == "world") for key in draft.mended
        )
        with found.gathered():
            study = _prepare(draft.card, found, faulty=bool(draft.problems), known=known, before_results=before_results)
    waivers_intact = not any(key[0] == "waive" for key in draft.mended)
    found = Problems(
        p for p in found if p.file or (draft.intact(p.key) and (waivers_intact or p.key != ("shortcut_control",)))
    )
    if study is None or draft.problems or found:
        located = dict.fromkeys(document.locate(problem) for problem in draft.problems + found)
        raise InputError(*sorted(located, key=lambda p: (p.file != path, str(p.file), p.line or 0)))
    return study


def reopen(card: Card) -> Study:
    """The study of a card that was loaded earlier, with its data as it is now."""
    found, study = Problems(), None
    with found.gathered():
        study = _prepare(card, found)
    if study is None or found:
        raise InputError(*dict.fromkeys(map(card._document.locate, found)))
    return study


def _prepare(
    card: Card, problems: Problems, faulty: bool = False, known: bool = True, before_results: bool = False
) -> Study | None:
    """`known` is False where mending the card has lost its source of evidence."""
    if card.results:
        problems += review(card)
        return _imported(card, problems, before_results)
    card = with_plain_names(card)
    problems += review(card)
    if not known:
        _check_objectives(card, problems)
        return None
    data, folder = card.lab.data, card._document.folder
    loads = any(arm.checkpoints for _, arm in card.arms.values())
    found = design(card, data_kind(data), problems, DEFAULTS if loads else {})
    if loads:
        check_checkpoints(card, found, problems)
    elif data.sentences:
        problems.add("only checkpoints read facts as sentences. Remove this.", "lab", "data", "sentences")
    check_data(data, folder)
    files = {f"lab.data.{key}": folder / name for key, name in data.files.items()}
    if (faulty or problems) and sum(path.stat().st_size for path in files.values()) > QUICK_BYTES:
        return None
    corpora = load_corpora(data, folder, card.lab.seeds)
    check_against_data(card, found, next(iter(corpora.values())), problems)
    if (
        len(found.objectives) < len(card.arms)
        or len(found.controls) < len(card.controls)
        or card.deciding not in found.probes
    ):
        return None
    plan = None if loads else plan_lab(card, found, corpora, problems)
    if problems:
        return None
    card = with_settings(card, found)
    if plan is None:
        about = f"checkpoints, probed on {next(iter(corpora.values())).description}"
        return Study(card, partial(checkpoint_evidence, card, found), files | weight_files(card), about=about)
    if data.world:
        data = data.model_copy(update={"settings": world_of(data).model_dump(include=set(data.settings))})
        card = card.model_copy(update={"lab": card.lab.model_copy(update={"data": data})})
    return Study(card, partial(lab_evidence, card, plan), files, plan)


def _check_objectives(card: Card, problems: Problems) -> None:
    for key, arm in card.arms.values():
        with problems.gathered():
            OBJECTIVES.classes(arm.objective, (*key, "objective"))


def _imported(card: Card, problems: Problems, before_results: bool) -> Study | None:
    assert card.results is not None
    results, folder = card.results, card._document.folder
    _check_objectives(card, problems)
    refuse_training_fields(card, problems)
    for name, key in card.measure_keys.items() if results.file else ():
        if name not in card.measures or card.measures[name].better is None:
            problems.append(direction_missing(name, key))
    for key, arm in card.arms.values():
        if arm.checkpoints:
            problems.add("a card has either checkpoints or 'results'. Remove one.", *key, "checkpoints")
    files = {".".join(map(str, key)): folder / name for key, name in results.files.items()}
    absent = [problem for key, name in results.files.items() for problem in missing_file(folder, name, key)]
    read = partial(table_evidence, card, results, folder / (results.file or ""))
    read = partial(harness_evidence, card, results.lm_eval, folder) if results.lm_eval else read
    if absent and before_results:
        return Study(card, lambda resources: read(), files)
    Problems(absent).raise_any()
    evidence = read()
    return Study(card, lambda resources: evidence, files, about=evidence.description)
