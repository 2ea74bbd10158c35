"""A card's texts, split and cleared of test copies. No tokenizer has a say in this."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from audit.card.data import Data
from audit.data.file_set import FileSet
from audit.data.labels import class_names
from audit.data.passages import read_items
from audit.data.reading import DataFileSets, DataUse, find_data
from audit.data.running_text import RunningText, SplitText
from audit.data.sampling import Amount
from audit.data.split import held_out
from audit.data.subwords import Passage

FEWEST = 10
MOST_SEARCHED = 200  # prompts looked for in running text; each search reads all of it
NOUNS = {"text": "passages", "labelled": "labelled texts", "pairs": "pairs", "tagged": "tagged sentences"}


@dataclass(frozen=True)
class Texts:
    """The split is made on text, so that every tokenizer is asked about the same items."""

    kind: str
    path: Path
    origin: str
    """Where the training texts come from, in words."""
    train: list[Passage]
    test: list[Passage]
    own_tests: dict[str, list[Passage]] = field(default_factory=dict)  # by measure
    notes: Sequence[str] = ()
    amount: Amount | None = None
    keeps_whitespace: bool = False

    def with_tests(self, change: Callable[[list[Passage]], list[Passage]]) -> "Texts":
        """With the same change made to every set of test items."""
        own_tests = {measure: change(passages) for measure, passages in self.own_tests.items()}
        return replace(self, test=change(self.test), own_tests=own_tests)

    def noting(self, *notes: str) -> "Texts":
        return replace(self, notes=[*self.notes, *notes])


def read_texts(data: Data, folder: Path, reading: DataUse) -> Texts:
    return split_texts(find_data(data, folder, reading))


def split_texts(files: DataFileSets) -> Texts:
    found = _running_text(files) if files.kind == "text" else _items(files)
    text, deciding = found.text, files.reading.deciding or ""
    passages = _in_order(text.train)
    if not passages:
        raise files.train.problem(f"there is no text in {'the file' if files.train.is_one_file else 'these files'}.")
    identities = list(map(_identity, passages))
    own_tests = {measure: _distinct(listed) for measure, listed in found.own_tests.items()}
    drawn_from_training = files.split_share > 0 and text.held_out is None
    if drawn_from_training:
        chosen = held_out(identities, files.split_share, files.data.split_seed)
        listed = [passage for passage, identity in zip(passages, identities, strict=True) if identity in chosen]
    elif files.split_share:
        listed = text.held_out or []
    else:
        listed = found.test if files.test else found.own_tests[deciding]
    test = _distinct(listed)
    taken = {*test, *own_tests.get(deciding, ())}
    train = {n: identity for n, identity in enumerate(identities) if identity not in taken}
    copies = len(passages) - len(train) - (len(test) if drawn_from_training else 0)

    notes = [f"Copies of test items dropped from training: {copies:,}."]
    if files.test and len(listed) > len(test):  # A repeated item would narrow the interval over items.
        notes.append(f"Repeated test items counted once: {len(listed) - len(test):,}.")
    trained = set(train.values()) if own_tests else set()
    for measure, items in own_tests.items():
        _refuse_too_few_items(files.own_tests[measure], measure, len(items))
        notes.append(own_test_note(measure, files.own_tests[measure], len(items), len(trained.intersection(items))))
    if files.kind == "text":
        notes += _prompts_within(train.values(), test | own_tests.get(deciding, {}))
    if min(len(train), len(test)) < FEWEST:
        sizes = f"{len(train)} {NOUNS[files.kind]} are left to train on and {len(test)} to test on"
        raise files.train.problem(f"without copies, {sizes}; each side needs at least {FEWEST}. Add data.")
    return Texts(
        files.kind,
        files.train.place,
        text.origin,
        [passages[n] for n in train],
        list(test.values()),
        {measure: list(items.values()) for measure, items in own_tests.items()},
        [*notes, *text.notes, *files.notes],
        text.amount,
        found.keeps_whitespace,
    )


def own_test_note(measure: str, files: FileSet, items: int, also_trained: int) -> str:
    note = f"'{measure}' is tested on {items:,} items from {files.name}."
    if also_trained:
        return f"{note} {also_trained:,} of them are also training data, so there it measures recall."
    return note


def _prompts_within(training: Iterable[str], items: dict[str, Passage]) -> list[str]:
    """A prompt with its completion may stand inside a longer training passage, of which it is no copy."""
    pairs = [identity for identity, passage in items.items() if passage.is_pair]
    searched = pairs[:: len(pairs) // MOST_SEARCHED + 1]
    text = "\n".join(training) if searched else ""
    found = sum(identity in text for identity in searched)
    note = f"Of {len(searched):,} test prompts looked for, {found:,} stand in the training text with their completion."
    return [f"{note} On those, a score is recall."] if found else []


def _refuse_too_few_items(files: FileSet, measure: str, count: int) -> None:
    if count < FEWEST:
        raise files.problem(f"'{measure}' has {count} distinct test items here, and needs at least {FEWEST}. Add some.")


@dataclass(frozen=True)
class _Found:
    """What the files hold, before copies are dropped."""

    text: SplitText
    test: list[Passage]
    own_tests: dict[str, list[Passage]]
    keeps_whitespace: bool = False


def _running_text(files: DataFileSets) -> _Found:
    reader = RunningText(files)
    test = reader.test_items(files.test, kept_from_training=True) if files.test else []
    own_tests = {
        measure: reader.test_items(own, kept_from_training=measure == files.reading.deciding)
        for measure, own in files.own_tests.items()
    }
    return _Found(reader.split(), test, own_tests, reader.keeps_whitespace)


def _items(files: DataFileSets) -> _Found:
    kind, data, most = files.kind, files.data, files.most_training_rows
    train = read_items(kind, files.train, data, most and round(most / (1 - files.split_share)))
    test = [read_items(kind, files.test, data, files.most_test_rows)] if files.test else []
    own_tests = {measure: read_items(kind, own, data, files.most_test_rows) for measure, own in files.own_tests.items()}
    names = class_names([row for items in (train, *test, *own_tests.values()) for row in items.labelled_rows])

    def named(passages: list[Passage]) -> list[Passage]:
        return [
            p if p.label is None or names[p.label] == p.label else replace(p, label=names[p.label]) for p in passages
        ]

    return _Found(
        SplitText(named(train.passages), None, files.train.name, train.amount),
        named(test[0].passages) if test else [],
        {measure: named(items.passages) for measure, items in own_tests.items()},
    )


def _identity(passage: Passage) -> str:
    return " ".join(passage.text.casefold().split())


def _in_order(passages: Iterable[Passage]) -> list[Passage]:
    """An order that the files' own has no part in."""
    return sorted(
        passages, key=lambda p: (p.text, p.label, p.tags and [tag or "_" for tag in p.tags], p.weight, p.document)
    )


def _distinct(passages: Iterable[Passage]) -> dict[str, Passage]:
    return {_identity(passage): passage for passage in _in_order(passages)}
