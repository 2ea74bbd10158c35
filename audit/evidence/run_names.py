"""Telling from models' names which are checkpoints of one training run, and so no seeds of their own."""

import re

_STEP = re.compile(r"(?:(?:global_?)?step|checkpoint|ckpt|(?<![a-z])iter|epoch)[-_=]?(\d+)[^/@]*", re.IGNORECASE)
_SEED = re.compile(r"(?<![a-z])(?:seed|run)[-_=]?(\d+)", re.IGNORECASE)


def training_run(name: str) -> str:
    """What all checkpoints of one run share. `name` is a path or a hub name, then perhaps `@` and a revision.

    A revision is a state of the same run, and so is whatever follows a step, such as a count of tokens. Only a seed
    or run number in either makes it another. Doubt thus costs seeds, and never adds one.
    """
    return " ".join([_STEP.sub("", re.sub(r"@[^/]*$", "", name)).rstrip("/-_."), *_SEED.findall(name)])


def step_of(name: str) -> int | None:
    steps = _STEP.findall(name)
    return int(steps[-1]) if steps else None
