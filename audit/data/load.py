"""From a card's `lab.data` to its corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from audit.card.data import Data, DataFiles, places_of
from audit.card.validation import validate
from audit.data import facts
from audit.data.corpus import Corpus
from audit.data.corpus_cache import cached_corpus
from audit.data.files import missing_data, missing_file
from audit.data.images import image_corpus
from audit.data.reading import DataUse, find_data
from audit.data.subwords import Subwords
from audit.data.text_corpus import text_corpus
from audit.data.worlds import WORLDS, World
from audit.support.errors import InputError, Key, Problem, Problems, suggest

KEY = ("lab", "data")
_COLUMNS = {
    "facts": (*facts.COLUMNS, "weight"),
    "text": ("text",),
    "labelled": ("text", "label", "weight"),
    "pairs": ("prompt", "completion", "weight"),
    "tagged": ("tag",),
    "images": ("image", "caption", "label", "weight"),
}
_TOKENIZED = {"test_share", "split_seed", "tokenizer", "vocab_size", "max_length"}
_TEXTS = {*_TOKENIZED, "sample", "near_copies"}
_SETTINGS = {
    "facts": {"sentences"},
    "text": {*_TEXTS, "whitespace"},
    "labelled": _TEXTS,
    "pairs": _TEXTS,
    "tagged": _TEXTS,
    "images": {*_TOKENIZED, "image_size"},
}


def data_kind(data: Data) -> str | None:
    return data.file_kind or (WORLDS[data.world].kind if data.world in WORLDS else None)


def world_of(data: Data) -> World:
    if data.world not in WORLDS:
        raise InputError(
            Problem(f"there is no world '{data.world}'. {suggest(data.world or '', WORLDS)}", key=(*KEY, "world"))
        )
    return validate(WORLDS[data.world], data.settings, (*KEY, "settings"))


def data_places(data: Data, own_tests: Mapping[str, DataFiles]) -> dict[Key, str]:
    """Every file, folder and glob that the data comes from, by its place in the card."""
    places: dict[Key, str] = {(*KEY, *key): name for key, name in data.places.items()}
    for measure, files in own_tests.items():
        places |= places_of(files, "measures", measure, "test")
    return places


def check_data(data: Data, folder: Path, own_tests: Mapping[str, DataFiles] | None = None) -> None:
    """What can be known without reading the files."""
    problems, kind = Problems(), data.file_kind
    for key, name in data_places(data, own_tests or {}).items():
        if kind is None and key[0] == "measures":
            problems.add("a built-in world has its own test items. Remove this, or name files in lab.data.", *key)
        else:
            problems += (missing_file if key == (*KEY, "tokenizer") else missing_data)(folder, name, key)
    usable = (
        {"world", "settings", "split_seed"} if kind is None else {kind, "test", "columns", "encoding", *_SETTINGS[kind]}
    )
    for name in sorted(data.model_dump(exclude_defaults=True).keys() - usable):
        problems.add(f"this has no effect on {kind or 'built-in'} data. Remove it.", *KEY, name)
    for name in data.columns:
        if kind and name not in _COLUMNS[kind]:
            problems.add(f"{kind} data has no such column. {suggest(name, _COLUMNS[kind])}", *KEY, "columns", name)
    problems.raise_any()
    if kind is None:
        world_of(data)


def load_corpora(
    data: Data, folder: Path, seeds: Sequence[int], vocabulary: Subwords | None = None, reading: DataUse | None = None
) -> dict[int, Corpus]:
    """Each seed's corpus. Except in a world that is drawn for each seed, they are one and the same."""
    kind, reading = data.file_kind, reading or DataUse()
    if vocabulary and kind in (None, "facts", "images"):
        message = "a pretrained model's tokenizer needs text. Name files as text, pairs, labelled or tagged."
        raise InputError(Problem(message, key=KEY))
    if kind is None:
        world = world_of(data)
        if world.per_seed:
            return {seed: world.draw(seed) for seed in seeds}
        corpus = world.draw(data.split_seed)
    elif kind == "facts":
        corpus = facts.read_facts(find_data(data, folder, reading))
    elif kind == "images":
        corpus = image_corpus(find_data(data, folder, reading), folder)
    else:
        corpus = cached_corpus(
            (folder / name for name in data_places(data, reading.own_tests).values()),
            [data.model_dump(mode="json"), asdict(reading)],
            vocabulary,
            lambda: text_corpus(find_data(data, folder, reading), folder, vocabulary),
        )
    return dict.fromkeys(seeds, corpus)
