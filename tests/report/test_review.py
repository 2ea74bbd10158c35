"""The release review as a table of choices."""

import html
import re

import pytest
import report_scenarios as scenarios
from helpers import command

from audit.workflows import review as workflow

pytestmark = pytest.mark.usefixtures("quick_reports")


@pytest.fixture(autouse=True)
def no_pdf(monkeypatch):
    monkeypatch.setattr(workflow, "to_pdf", lambda page: b"%PDF")


def add(folder, scenario, choice=None):
    run = scenarios.archived(folder, scenario(), scenario.__name__)
    if choice:
        assert command("decide", run, "--choice", choice, "--by", "<i>Search</i> team", "--why", "Our reason.") == 0
    return run


def reviewed(folder):
    """The exit code, the page, and each row's class and text by its decision."""
    code = command("review", "--out", folder / "reports", "--to", folder)
    page, rows = (folder / "review.html").read_text("utf-8"), {}
    for mark, row in re.findall(r'<tr class="(\w*)">(.*?)</tr>', page, re.DOTALL):
        text = " ".join(html.unescape(re.sub("<[^>]*>", " ", row)).split())
        rows[text.split()[0]] = (mark, text)
    return code, page, rows


def test_a_firm_fail_that_people_followed_is_no_alarm(tmp_path):
    add(tmp_path, scenarios.firm_pass, "candidate")
    add(tmp_path, scenarios.firm_fail, "rival")
    code, page, rows = reviewed(tmp_path)
    assert code == 1
    assert "READY TO SIGN" in page
    assert [mark for mark, _ in rows.values()] == ["", ""]
    for words in ("Keep next-token by <i>Search</i> team", "UL2: 52.1% next-token: 56.4%", "firm Nothing."):
        assert words in rows["firm_fail"][1]
    assert "Adopt UL2" in rows["firm_pass"][1]
    assert "+8.2 points" in page


@pytest.mark.parametrize(
    ("scenario", "choice", "words"),
    [
        (scenarios.firm_pass, None, "Not decided Advice: adopt UL2"),
        (scenarios.firm_pass, "defer", "The team has yet to decide."),
        (scenarios.firm_fail, "candidate", "Decided against the verdict: Our reason."),
        (scenarios.conditional_pass, "candidate", "Could still change the result: learning rates and model size."),
        (scenarios.invalid, "rival", "differ in updates"),
        (scenarios.shows_nothing, "rival", "The experiment shows nothing"),
    ],
)
def test_what_needs_attention_is_marked_and_said(tmp_path, scenario, choice, words):
    add(tmp_path, scenario, choice)
    _, page, rows = reviewed(tmp_path)
    mark, text = rows[scenario.__name__]
    assert mark == "attention"
    assert words in text
    assert "1 of 1 decision needs attention" in page


def test_a_damaged_decision_shows_no_scores(tmp_path):
    run = add(tmp_path, scenarios.firm_pass, "candidate")
    (run / "report.html").write_text("changed")
    code, _, rows = reviewed(tmp_path)
    mark, text = rows["firm_pass"]
    assert (code, mark) == (4, "damaged")
    assert "64.6" not in text
    assert "Adopt" not in text


def test_a_choice_does_not_carry_over_to_a_later_run(tmp_path):
    add(tmp_path, scenarios.firm_fail, "rival")
    scenarios.archived(tmp_path, scenarios.firm_pass(), "firm_fail")
    mark, text = reviewed(tmp_path)[2]["firm_fail"]
    assert mark == "attention"
    assert "Not decided" in text
    assert "An earlier experiment ended FAIL." in text


def test_a_long_review_has_the_sentences_and_no_plots(tmp_path, monkeypatch):
    monkeypatch.setattr(workflow, "MOST_IN_FULL", 1)
    add(tmp_path, scenarios.firm_pass)
    add(tmp_path, scenarios.conditional_pass)
    _, page, _ = reviewed(tmp_path)
    assert "<svg" not in page
    assert "Adopt UL2, provided that" in page
