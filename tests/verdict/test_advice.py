"""The one next step, and what it costs."""

import pytest
from verdict.cases import SEEDS, judged, lab, tuning

CLOSE = {"candidate": 0.654}


@pytest.mark.parametrize(("kind", "section"), [("own_data", "lab"), ("trainer", "trainer"), ("imported", None)])
def test_more_seeds_are_ordered_only_where_the_product_trains(kind, section):
    card, evidence = lab(CLOSE)
    evidence.kind = kind
    results = judged(card, evidence)
    assert results.advice.change == ({section: {"seeds": results.seeds_needed}} if section else {})
    assert results.advice.runs == 2 * (results.seeds_needed - SEEDS)


def test_more_seeds_keep_those_that_ran():
    card, evidence = lab(CLOSE)
    for row in evidence.measurements:
        row.seed += 10
    results = judged(card, evidence)
    assert results.advice.change["lab"]["seeds"] == list(range(10, 10 + results.seeds_needed))


def test_more_runs_are_not_offered_where_the_items_are_too_few():
    card, evidence = lab({"candidate": 0.66})
    evidence.errors = {(arm, "score", None): 0.02 for arm in evidence.arms}
    results = judged(card, evidence)
    assert (results.seeds_needed, results.advice.cause) == (None, "more_items")


def test_an_open_gate_comes_before_evidence_against_and_that_before_what_is_untested():
    def advice(means):
        card, evidence = lab(means, lower_rungs=[])
        evidence.tuning["rival"] = tuning(best=2, at_edge=True)
        return judged(card, evidence).advice

    assert list(advice(CLOSE).change["lab"]) == ["seeds"]
    assert (list(advice({}).change["lab"]), advice({}).runs) == (["tune"], 2 * SEEDS + 2 * 3)


def test_a_firm_verdict_needs_no_step_and_a_faulty_one_names_its_gate():
    card, evidence = lab()
    assert judged(card, evidence).next_step is None
    evidence.leakage.status = "fail"
    assert judged(card, evidence).advice.names == ["leakage"]


def test_the_cost_of_another_size_counts_its_tuning():
    card, evidence = lab(lower_rungs=[])
    trials = sum(len(search.tried) for search in evidence.tuning.values())
    advice = judged(card, evidence).advice
    assert trials and (advice.change, advice.runs) == ({"lab": {"ladder": 3}}, 2 * (2 * SEEDS + trials))


@pytest.mark.parametrize("arm", ["candidate", "rival"])
def test_a_fail_with_a_run_missing_is_not_firm_and_that_run_is_the_next_step(arm):
    card, evidence = lab({"candidate": 0.5}, under_control={"candidate": 0.1})
    assert (judged(card, evidence).verdict, judged(card, evidence).strength) == ("FAIL", "firm")
    next(row for row in evidence.measurements if row.arm == arm).value = None
    results = judged(card, evidence)
    assert (results.verdict, results.strength, results.advice.cause) == ("FAIL", "conditional", "complete_runs")


def test_a_system_that_generates_is_first_told_to_judge_its_output():
    results = judged(*lab(decision__interface="generate", lower_rungs=[]))
    assert (results.verdict, results.advice.cause) == ("FAIL", "judge_generation")
