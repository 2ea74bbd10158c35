"""The cache of trained seeds: one file for each, named by a fingerprint of everything that affects it."""

import dataclasses
import inspect
import json
import os
import platform
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from pydantic import BaseModel

from audit import fingerprint
from audit.lab.objectives.composite import Composite

LIBRARIES = ("torch", "numpy", "scipy", "scikit-learn", "tokenizers")


def folder() -> Path:
    return Path(os.environ.get("AUDIT_CACHE") or user_cache_path("objective-audit"))


def entries() -> list[Path]:
    return sorted(folder().glob("*.entry"))


def key(*parts: Any) -> str:
    return fingerprint.of_value([_environment(), _described(parts)])


def load(name: str) -> Any:
    """None where there is no entry, or a damaged one."""
    with suppress(OSError, ValueError):
        digest, _, body = (folder() / f"{name}.entry").read_bytes().partition(b"\n")
        if digest.decode() == fingerprint.of_bytes(name.encode() + body):
            return json.loads(body)
    return None


def store(name: str, value: Any) -> None:
    """A cache that cannot be written costs time later, and is no reason to lose this run."""
    body = json.dumps(value).encode()
    with suppress(OSError):
        folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder()) as scratch:
            written = Path(scratch) / "entry"
            written.write_bytes(fingerprint.of_bytes(name.encode() + body).encode() + b"\n" + body)
            written.replace(folder() / f"{name}.entry")


@cache
def lab_code() -> str:
    """A fingerprint of the code that makes measurements. The package's version does not move with every commit."""
    package = Path(__file__).parents[1]
    paths = [path for part in ("lab", "data") for path in sorted((package / part).rglob("*.py"))]
    return fingerprint.of_value([fingerprint.of_file(path) for path in paths])[:12]


@cache
def _environment() -> str:
    return fingerprint.of_value([lab_code(), [version(name) for name in LIBRARIES], platform.machine()])


def _described(value: Any) -> Any:
    """Settings with their class and its source, so that editing a plug-in retrains what it trained."""
    if isinstance(value, BaseModel):
        members = _described(value.members) if isinstance(value, Composite) else None
        return [type(value).__qualname__, _source(type(value)), value.model_dump(mode="json"), members]
    if dataclasses.is_dataclass(value):
        return {field.name: _described(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return [[name, _described(item)] for name, item in value.items()]
    return [_described(item) for item in value] if isinstance(value, tuple | list) else value


@cache
def _source(entry: type) -> str:
    return fingerprint.of_file(Path(inspect.getfile(entry)))
