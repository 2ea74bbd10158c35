import json

import pytest
from helpers import RUNS, command, results_of, run_imported
from scipy import stats
from verdict.cases import challenge, doubts, gate, judged, lab, remarks

from audit.evidence.schema import Leakage
from benchmarks.calibration import MIN_GAIN, ranking_rates

OTHERS = [{"objective": "span", "name": "ul2"}, {"objective": "prefix"}]


def order(results):
    return [(each.arm, each.verdict) for each in results.ranking.candidates]


def test_the_best_candidate_is_recommended_wherever_the_card_lists_it():
    results = judged(*lab({"ul2": 0.9, "prefix": 0.5}, other_candidates=OTHERS))
    assert order(results) == [("ul2", "PASS"), ("candidate", "PASS"), ("prefix", "FAIL")]
    assert (results.verdict, results.recommended, results.strength) == ("PASS", "ul2", "firm")
    assert results.comparison.gain == pytest.approx(0.3) and results.ranking.told_apart
    assert gate(results, "stop_rule").arms == ["ul2"]


def test_two_that_cannot_be_told_apart_are_said_to_be_so():
    results = judged(*lab({"ul2": 0.801, "prefix": 0.5}, other_candidates=OTHERS))
    assert not results.ranking.told_apart and "two_pass" in remarks(results)


def test_intervals_allow_for_the_number_of_candidates():
    card, evidence = lab({"ul2": 0.5, "prefix": 0.5}, other_candidates=OTHERS)
    found = judged(card, evidence).comparison
    ours, theirs = (list(evidence.values(arm, "score").values()) for arm in ("candidate", "rival"))
    assert (found.low, found.high) == pytest.approx(stats.ttest_rel(ours, theirs).confidence_interval(1 - 0.05 / 3))


def test_a_higher_score_that_rests_on_a_shortcut_does_not_win():
    results = judged(*lab({"ul2": 0.9, "prefix": 0.5}, {"ul2": 0.6}, other_candidates=OTHERS))
    assert order(results)[:2] == [("candidate", "PASS"), ("ul2", "FAIL")] and results.recommended == "masked"
    assert remarks(results)["higher_but_ruled_out"].arms == ["ul2"]


@pytest.mark.parametrize("fault", ["leaks", "diverges"])
def test_a_broken_candidate_cannot_win_and_leaves_the_verdict_conditional(fault):
    card, evidence = lab({"ul2": 0.9, "prefix": 0.5}, other_candidates=OTHERS)
    if fault == "leaks":
        evidence.other_leakage["ul2"] = Leakage(status="fail", reason="It leaks.")
    else:
        evidence.arms["ul2"].diverged = [0]
    results = judged(card, evidence)
    assert (results.verdict, results.recommended, order(results)[-1]) == ("PASS", "masked", ("ul2", "INVALID"))
    assert doubts(results) == {"other_arms": "untested"}


@pytest.mark.parametrize(("prefix", "verdict"), [(0.5, "FAIL"), (0.65, "INCONCLUSIVE")])
def test_it_is_a_fail_only_if_no_candidate_is_still_open(prefix, verdict):
    results = judged(*lab({"candidate": 0.5, "ul2": 0.55, "prefix": prefix}, other_candidates=OTHERS))
    assert (results.verdict, results.recommended) == (verdict, "causal")


def test_a_fail_rests_on_the_fair_treatment_of_every_candidate():
    means = {"candidate": 0.55, "ul2": 0.5, "prefix": 0.5}
    card, evidence = lab(means, lower_rungs=[{"prefix": 0.3}], other_candidates=OTHERS)
    del evidence.tuning["ul2"]
    results = judged(card, evidence)
    assert doubts(results) == {"scale": "overturns", "tuning": "untested"}
    assert (challenge(results, "scale").arms, challenge(results, "tuning").arms) == (["prefix"], ["ul2"])


@pytest.mark.parametrize(
    ("choice", "stored", "against"),
    [("UL2", "ul2", False), ("masked", "candidate", True), ("candidate", "candidate", True), ("causal", "rival", True)],
)
def test_people_choose_an_arm_by_its_name(tmp_path, quick_reports, choice, stored, against):
    ul2 = {
        ("ul2", "accuracy", ""): [0.96, 0.97, 0.95, 0.96, 0.98],
        ("ul2", "accuracy", "no_cue"): RUNS["candidate", "accuracy", "no_cue"],
    }
    run = run_imported(tmp_path, ul2, other_candidates=OTHERS[:1]).run
    assert results_of(run)["recommended"] == "ul2"
    assert command("decide", run, "--choice", choice, "--by", "The board", "--why", "As discussed.") == 0
    record = json.loads(next(run.parent.glob("*.decision.json")).read_text("utf-8"))
    assert (record["choice"], record["against_verdict"]) == (stored, against)
    assert command("gate", "--out", tmp_path / "reports") == 0


def test_four_candidates_no_better_than_the_threshold_rarely_pass():
    assert ranking_rates([MIN_GAIN] * 4, seeds=5, paired=True, audits=500)["passes"] <= 0.035
