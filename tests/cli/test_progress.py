import sys
import threading
import time

from audit.cli import progress
from audit.support.activity import Activity, advance, doing


def test_a_short_wait_is_silent_and_a_long_one_is_told_in_plain_lines(monkeypatch, capsys):
    with progress.progress("Checking"):
        pass
    assert capsys.readouterr().err == ""
    told, lines = threading.Event(), []
    monkeypatch.setattr(progress, "warn", lambda line: (lines.append(line), told.set()))
    monkeypatch.setattr(progress, "PATIENCE", 0)
    with progress.progress("Checking"), doing("Loading a model"):
        advance(1, 4)
        assert told.wait(30)
    assert len(lines) == 1 and lines[0].startswith("Loading a model: 25% done")


def test_a_terminal_gets_one_line_in_which_a_name_stays_text(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown, deadline = "", time.monotonic() + 30
    with progress.progress("Checking [red]card.yaml"):
        while "[red]card.yaml" not in shown and time.monotonic() < deadline:
            time.sleep(0.1)
            shown += capsys.readouterr().err
    assert "[red]card.yaml" in shown and "\n" not in shown


def test_the_time_left_follows_from_the_share_done():
    line = progress.described(Activity("Training", share=0.25, began=time.monotonic() - 600))
    assert line == "Training: 25% done, 10 min so far, about 30 min left"
