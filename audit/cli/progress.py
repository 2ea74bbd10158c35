"""Saying on stderr what a long wait is for: one live line on a terminal, and elsewhere a plain line now and then."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from audit.cli.terminal import warn
from audit.support.activity import Activity, current, doing
from audit.support.wording import duration, shorten

TICK = 0.25  # All three are seconds.
PATIENCE = 4
REMINDER = 30


@contextmanager
def progress(what: str) -> Iterator[None]:
    """Nothing else should be printed inside this block."""
    over = threading.Event()
    with doing(what):
        watcher = threading.Thread(target=_live_line if sys.stderr.isatty() else _plain_lines, args=[over], daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()


def _live_line(over: threading.Event) -> None:
    if over.wait(1):
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as live:
        while not over.wait(TICK):
            if activity := current():
                live.update(Text(described(activity), no_wrap=True, overflow="ellipsis"), refresh=True)


def _plain_lines(over: threading.Event) -> None:
    """Reminders grow further apart, so that a run of days leaves a log of about a hundred lines."""
    told, last = None, time.monotonic()
    while not over.wait(TICK):
        now = time.monotonic()
        if activity := current():
            pause = max(REMINDER, (now - activity.began) / 10) if activity is told else PATIENCE
            if now - last >= pause:
                warn(described(activity))
                told, last = activity, now


def described(activity: Activity) -> str:
    spent, share = time.monotonic() - activity.began, activity.share
    facts = [activity.detail, f"{share:.0%} done" if share is not None else "", f"{duration(spent)} so far"]
    if share and share < 1 and spent > REMINDER / 2:  # An earlier estimate would mostly count the start-up.
        facts.append(f"about {duration(spent / share - spent)} left")
    return f"{shorten(activity.what, 200)}: {', '.join(filter(None, facts))}"
