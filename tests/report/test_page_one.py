"""The opening sentences and page one, for each kind of verdict."""

import io
import re
from html import unescape
from xml.etree import ElementTree

import pytest
import report_scenarios as scenarios
from helpers import STORED_RUN, changed, command, imported_card
from PIL import Image
from pypdf import PdfReader
from report_scenarios import AHEAD, CARD, evidence, judged, rows, thorough

from audit.archive.results import read_results
from audit.evidence.schema import MeasureInfo
from audit.report import document, exports
from audit.report.page_one import page_one
from audit.report.pages import Look, to_pdf
from audit.report.summary import summarise
from audit.report.view import RunView
from audit.support.errors import RunError

OPENINGS = [
    (scenarios.firm_pass, "PASS, firm", "Adopt UL2.", "held after tuning each learning rate and over 3 model sizes"),
    (scenarios.conditional_pass, "PASS, conditional", "Adopt UL2, provided that better-tuned", "in doubt: model size"),
    (scenarios.firm_fail, "FAIL, firm", "Keep next-token.", "52.1% against 56.4% for next-token: 4.3 points worse"),
    (scenarios.inconclusive, "INCONCLUSIVE", "Keep next-token for now", "anywhere from +0.2 to +5.0 points"),
    (scenarios.shows_nothing, "INCONCLUSIVE", "Keep next-token for now", "may be too small"),
    (scenarios.invalid, "INVALID", "Do not act on this experiment", "4,000 against 2,000"),
    (scenarios.shrinking_ladder, "PASS, conditional", "Adopt UL2, provided that your model is", "a larger model may"),
    (scenarios.ranking, "PASS, firm", "Adopt masked pretraining.", "clearly ahead of the runner-up, UL2 (64.6%)"),
]


def page_of(results):
    return page_one(RunView.of(results))


def facts_of(results):
    page = page_of(results)
    return {fact.topic: fact.text for fact in (*page.checks, *page.facts)}


def with_measure(found, name, scores, **info):
    found.measures[name] = MeasureInfo(**info)
    for arm, score in scores.items():
        found.measurements += [row.model_copy(update={"measure": name}) for row in rows(arm, score)]
    return found


@pytest.mark.parametrize(("scenario", "label", "advice", "words"), OPENINGS, ids=[row[0].__name__ for row in OPENINGS])
def test_the_opening_says_what_to_do_and_how_firm_that_is(scenario, label, advice, words):
    summary = summarise(scenario())
    assert summary.label == label
    assert summary.advice.startswith(advice)
    assert words in summary.text
    assert "3.2 million parameters" in summary.text
    assert "the same compute" in summary.text


def test_a_fail_on_a_guardrail_gives_both_of_its_scores():
    card = changed(CARD, stop_rule__guardrails=[{"measure": "recall", "max_loss": 0.01}])
    recall = {"unit": "recall, 0 to 1", "better": "higher", "title": "recall of rare intents"}
    found = with_measure(evidence(card, AHEAD), "recall", {"candidate": 0.4, "rival": 0.7}, **recall)
    summary = summarise(judged(card, found))
    assert summary.advice.startswith("Keep next-token")
    assert (
        "recall of rare intents it scores 40.0% against 70.0%, where the team allowed a loss of 1 point" in summary.text
    )


def test_two_measures_of_one_probe_are_told_apart_by_their_names():
    card = changed(CARD, stop_rule__guardrails=[{"measure": "rare", "max_loss": 0.01}])
    found = evidence(card, AHEAD)
    with_measure(found, "rare", {"candidate": 0.4, "rival": 0.7}, **found.measures["accuracy"].model_dump())
    text = summarise(judged(card, found)).text
    assert "On accuracy at naming the intent (“accuracy”), UL2 scores" in text
    assert "on accuracy at naming the intent (“rare”) it scores 40.0%" in text


def test_a_fail_on_a_control_says_that_the_lead_is_a_shortcut():
    found = evidence(CARD, AHEAD)
    for row in found.measurements:
        if row.control and row.arm == "candidate":
            row.value += 0.08
    results = judged(CARD, found)
    text = summarise(results).text
    assert "the lead seems to come from a shortcut" in text
    assert "the gain is +8.0 points" in text
    page = page_of(results)
    assert "shortcuts" not in page.held
    assert [row.status_words for row in page.challenges if row.title == "Shortcuts"] == ["verdict stands"]


def test_a_missing_value_under_a_control_is_not_blamed_on_noise():
    found = evidence(CARD, AHEAD)
    next(row for row in found.measurements if row.control).value = None
    text = summarise(judged(CARD, found)).text
    assert "no value for UL2 seed 0" in text
    assert "vary too much" not in text


def test_a_lab_that_is_too_small_does_not_say_that_the_objective_hurts():
    found = evidence(CARD, scenarios.BEHIND)
    found.arms["candidate"].learning[0].loss = 4.9
    summary = summarise(judged(CARD, found))
    assert summary.advice == "Keep next-token for now: this experiment is too small to tell whether UL2 helps."
    assert "barely" in summary.text
    assert "worse" not in summary.text


def test_a_loss_has_its_unit_and_direction_and_a_bound_is_marked():
    found = evidence(CARD, {"candidate": 1.5, "rival": 1.8})
    found.measures["accuracy"] = MeasureInfo(unit="bits per character", better="lower", title="held-out loss")
    found.untrained = []
    found.arms["candidate"].loss_is_bound = True
    text = summarise(judged(CARD, found)).text
    assert "UL2 scores at most 1.500 (an upper bound) against 1.800" in text
    assert "(in bits per character; lower is better): 0.300 better" in text
    assert "The true score of UL2 may be better than its bound." in text
    html = document.report_html(judged(CARD, found), Look())
    assert "UL2 (upper bound)</th>" in html
    assert "next-token (upper bound)" not in html


def test_an_accuracy_is_no_bound_even_where_the_loss_is():
    assert "bound" not in summarise(scenarios.detailed()).text


def test_a_score_out_of_100_is_shown_in_per_cent_too():
    found = evidence(CARD, {"candidate": 91.8, "rival": 89.9})
    found.measures["accuracy"] = MeasureInfo(unit="F1, 0 to 100", better="higher")
    assert "91.8% against 89.9% for next-token (F1): 1.9 points better" in summarise(judged(CARD, found)).text


def test_values_outside_the_stated_range_are_not_shown_in_per_cent():
    assert "scores 71.2 against 60.0" in summarise(judged(CARD, evidence(CARD, {"candidate": 71.2, "rival": 60}))).text


def test_no_interval_is_shown_past_what_the_measure_can_take():
    found = evidence(CARD, AHEAD)
    for row in found.measurements:
        if row.control is None:
            row.value = 0.0 if row.arm == "rival" else 1.0 - 0.1 * (row.seed == 0)
    html = document.report_html(judged(CARD, found), Look())
    assert "+92.4 to +100.0" in html
    assert "0.924 to 1.000" in html
    assert "103.6" not in html
    assert "1.036" not in html


def test_doubts_come_worst_first_and_routine_caveats_move_further_in():
    results = read_results(STORED_RUN)
    page = page_of(results)
    statuses = [row.status for row in page.challenges]
    assert statuses == sorted(statuses, key=["overturns", "untested", "declared", "holds"].index)
    assert statuses[0] == "overturns"
    assert "lab: {tune: true}" in [row.remedy for row in page.challenges]
    assert any("collapse" in text for text in results.caveats)
    assert not any("collapse" in text for text in page.caveats)
    assert "shortcuts (but see above)" in facts_of(results)["Passed"]


def test_a_firm_verdict_says_where_it_was_not_tested():
    assert "larger than 3.2 million parameters" in page_of(scenarios.firm_pass()).reach
    assert page_of(scenarios.conditional_pass()).reach is None


def test_an_invalid_experiment_lists_nothing_as_holding():
    assert {row.status for row in page_of(scenarios.invalid()).challenges} == {"overturns", "untested"}


def test_a_waiver_stands_on_page_one_with_its_reason_and_the_word_is_explained():
    card = changed(CARD, waive={"seeds": "The cluster was full."})
    page = page_of(judged(card, thorough(card, AHEAD)))
    assert page.summary.strength == "conditional"
    assert " ".join([*page.caveats, *(row.reason for row in page.gates)]).count("The cluster was full.") == 1
    assert any(text.startswith("A waived check is") for text in page.words)


def test_page_one_says_how_much_data_was_used_and_that_seeds_share_a_start():
    results = scenarios.detailed()
    results.evidence.description = "41,000 of 2.1 million documents"
    text = facts_of(results)["Evidence"]
    assert "41,000 of 2.1 million documents" in text
    assert "some/model" in text
    assert "share that one start" in text


def test_an_extra_arm_that_scores_better_is_named():
    card = changed(CARD, extra_arms=[{"objective": "prefix"}])
    results = judged(card, thorough(card, AHEAD | {"prefix": 0.8}))
    assert "prefix (80.0%)" in facts_of(results)["Also tried"]
    assert "the objective that scored better" in summarise(results).advice


def test_every_output_carries_the_same_sentences(tmp_path, capsys, quick_reports):
    outputs = ["--junit", tmp_path / "j.xml", "--markdown", tmp_path / "s.md", "--out", tmp_path / "reports"]
    assert command("run", imported_card(tmp_path), *outputs) == 0
    summary = summarise(read_results(next((tmp_path / "reports/imported").iterdir())))
    texts = [
        capsys.readouterr().out,
        (tmp_path / "s.md").read_text("utf-8").replace("\\", ""),
        ElementTree.parse(tmp_path / "j.xml").find("testsuite/system-out").text,
        unescape((tmp_path / "reports/index.html").read_text("utf-8")),
    ]
    for text in texts:
        for sentence in (summary.label, summary.advice, *summary.sentences):
            assert sentence in text


def test_the_csv_tells_a_diverged_seed_from_a_missing_one():
    results = scenarios.conditional_pass()
    results.measurements[0].value = results.measurements[1].value = None
    assert exports.measurements_csv(results).splitlines()[1] == "candidate,0,accuracy,,NaN"
    results.evidence.kind = "imported"
    results.evidence.arms["candidate"].diverged = [0]
    assert exports.measurements_csv(results).splitlines()[1:3] == [
        "candidate,0,accuracy,,NaN",
        "candidate,1,accuracy,,",
    ]


def test_the_wordiest_page_one_still_prints_on_one_page(tmp_path):
    words = "WIDE words " * 80
    others = [{"objective": "masked", "name": f"{'M' * 50} {number}"} for number in range(6)]
    waivers = dict.fromkeys(("seeds", "match", "learned", "incentive"), words)
    card = changed(CARD, title=words, decision__question=words, other_candidates=others, waive=waivers)
    found = evidence(card, AHEAD | {arm["name"]: 0.6 for arm in others})
    found.caveats = [f"Caveat {number}: {words}" for number in range(9)]
    Image.new("RGB", (40, 20)).save(tmp_path / "logo.png")
    html = document.report_html(judged(card, found), Look("A team", tmp_path / "logo.png", paper="letter"))
    front = re.sub(r"</nav>.*</main>", "</nav></main>", html, flags=re.DOTALL)  # The rest takes seconds to print.
    first, second = (page.extract_text() for page in PdfReader(io.BytesIO(to_pdf(front))).pages)
    assert "What could overturn this" in first
    assert "lab: {tune: true}" in first
    assert "How it was tested" in html
    assert "Contents" in second
    assert all(caveat.strip() in html for caveat in found.caveats)


def test_the_html_needs_no_pango(monkeypatch):
    def no_pango(html):
        raise RunError("no Pango")

    monkeypatch.setattr(document, "page_count", no_pango)
    assert "Adopt UL2, provided that" in document.report_html(scenarios.conditional_pass(), Look())


def test_a_continued_model_is_shown_beside_its_start():
    assert "Before any further training, the model scores 20.0%." in summarise(scenarios.detailed()).text
    assert "further training" not in summarise(scenarios.firm_pass()).text


def test_page_one_says_which_skill_is_needed_and_what_a_recipe_adds():
    card = changed(CARD, incentive_vector__recipe="reversal", required_conditional__predict="an author")
    found = evidence(card, AHEAD)
    found.arms["candidate"].description = "Predict the next token."
    facts = facts_of(judged(card, found))
    assert "(predict the next token, with every row also given backwards)" in facts["Compared"]
    assert facts["Skill"].startswith("The team needs a model to predict an author from ")
