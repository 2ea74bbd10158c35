"""What the program is busy with. Any code may say so; the command line shows it when the wait is long."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(eq=False)
class Activity:
    what: str
    detail: str = ""
    share: float | None = None
    """How much of it is done, from 0 to 1, where that is known."""
    began: float = field(default_factory=time.monotonic)


_under_way: list[Activity] = []


@contextmanager
def doing(what: str) -> Iterator[Activity]:
    """`what` is the start of a sentence, such as "Loading gpt2". The innermost activity is the one shown."""
    activity = Activity(what)
    _under_way.append(activity)
    try:
        yield activity
    finally:
        _under_way.remove(activity)


def current() -> Activity | None:
    return next(iter(_under_way[-1:]), None)  # A slice, since another thread may empty the list.


def advance(done: float, total: float) -> None:
    if activity := current():
        activity.share = done / total
