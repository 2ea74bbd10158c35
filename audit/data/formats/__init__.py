"""File formats, each read as a stream: as rows of cells, or as records with named fields."""

import re
from enum import Enum, auto
from pathlib import Path

from audit.support.textfile import UTF_16_MARKS, inner_suffix, opened


class Format(Enum):
    PLAIN = auto()  # prose, source code, or a table under a name such as .txt
    DELIMITED = auto()
    JSON = auto()
    PARQUET = auto()
    ARROW = auto()
    WORKBOOK = auto()
    BINARY = auto()


_SUFFIXES = {
    Format.JSON: ".json .jsonl .ndjson .ipynb",
    Format.PARQUET: ".parquet .pq",
    Format.ARROW: ".arrow .feather",
    Format.WORKBOOK: ".xlsx .xlsm",
    Format.BINARY: ".pdf .pyc .zip .tar .tgz .png .jpg .jpeg .gif",
    Format.PLAIN: ".py .pyi .js .jsx .ts .tsx .c .h .cc .cpp .hpp .cu .cs .java .kt .scala .go .rs .swift .rb .php "
    ".pl .lua .r .jl .hs .ml .sh .sql .css .yaml .yml .toml",
}
_BY_SUFFIX = {suffix: found for found, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')


def format_of(path: Path) -> Format:
    """By the file's name and, where that does not settle it, by how the file starts."""
    suffix = inner_suffix(path)
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    with opened(path) as stream:
        start = stream.read(4096)
    if _JSON_START.match(start):
        return Format.JSON
    if suffix in (".csv", ".tsv"):
        return Format.DELIMITED
    if b"\0" in start and not start.startswith(UTF_16_MARKS):
        return Format.PARQUET if start.startswith(b"PAR1") else Format.BINARY
    return Format.PLAIN
