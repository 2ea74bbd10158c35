"""Averages of several tasks, and slices."""

import numpy as np
import pytest
import report_scenarios as scenarios
from helpers import changed
from report_scenarios import CARD, NO_CONTROL, evidence, judged, with_tasks
from scipy import stats
from verdict.cases import challenge, remarks

import audit

TASKS = {"tags": (0.8, 0.75, 0.6, 0.1), "intents": (0.6, 0.56, 0.5, 0.02)}
SUITE = changed(CARD, required_conditional__probe="suite", measures={"suite": {"average": list(TASKS)}}, **NO_CONTROL)


@pytest.fixture
def tasks():
    return with_tasks(evidence(SUITE, {}), TASKS)


def test_the_interval_comes_from_each_seeds_own_average(tasks):
    ours, theirs = (np.mean([list(tasks.values(arm, name).values()) for name in TASKS], 0) for arm in tasks.arms)
    results = judged(SUITE, tasks)
    assert (results.comparison.low, results.comparison.high) == pytest.approx(
        stats.ttest_rel(ours, theirs).confidence_interval()
    )
    assert [row.value for row in results.measurements if row.measure == "suite"] == pytest.approx([*ours, *theirs])
    assert list(results.evidence.measures["suite"].floors.values()) == pytest.approx([0.06, 0.55])
    assert not remarks(results).keys() & {"one_task_carries", "tasks_at_chance", "tasks_below_baseline"}


def test_the_errors_of_the_tasks_items_are_added(tasks):
    tasks.errors = {(arm, name, None): 0.01 for arm in tasks.arms for name in TASKS}
    assert judged(SUITE, tasks).comparison.item_error == pytest.approx(np.sqrt(4 * 0.01**2) / 2)


def test_two_tasks_on_the_same_items_are_no_more_evidence_than_one(tasks):
    right = np.arange(100) < 80
    tasks.items = {(arm, name, None): [np.roll(right, len(arm))] for arm in tasks.arms for name in TASKS}
    results = judged(SUITE, tasks)
    assert results.comparison.item_error == pytest.approx(results.comparisons[0].item_error)


def test_a_seed_that_lacks_a_task_has_no_average(tasks):
    del tasks.measurements[0]
    results = judged(SUITE, tasks)
    assert results.verdict == "INCONCLUSIVE" and len(results.comparison.incomplete) == 1


@pytest.mark.parametrize("other", [{"better": "lower"}, {"bounds": (0, 100)}, {"bounds": None, "unit": "bits"}])
def test_parts_of_different_units_or_directions_are_refused(tasks, other):
    tasks.measures["tags"] = tasks.measures["tags"].model_copy(update=other)
    with pytest.raises(audit.InputError) as caught:
        judged(SUITE, tasks)
    assert caught.value.problems[0].key == ("measures", "suite", "average")


def test_a_percentage_beside_a_share_is_refused_where_no_unit_tells(tasks):
    for name in TASKS:
        tasks.measures[name] = tasks.measures[name].model_copy(update={"bounds": None, "unit": "?"})
    for row in tasks.measurements:
        row.value *= 100 if row.measure == "tags" else 1
    with pytest.raises(audit.InputError):
        judged(SUITE, tasks)


def test_one_task_that_carries_the_lead_one_at_chance_and_one_below_its_baseline_are_named():
    found = remarks(scenarios.suite())
    named = [found[cause].names for cause in ("one_task_carries", "tasks_at_chance", "tasks_below_baseline")]
    assert named == [["tags"], ["grammar"], ["intents"]]


def test_an_average_of_imported_tasks_is_only_as_comparable_as_its_parts(tasks):
    tasks.kind, tasks.measures["tags"].targets = "imported", "same"
    assert challenge(judged(SUITE, tasks), "readout").cause == "targets_unknown"
    tasks.measures["intents"].targets = "same"
    assert challenge(judged(SUITE, tasks), "readout") is None
    tasks.measures["intents"].targets = "own"
    assert judged(SUITE, tasks).verdict == "INCONCLUSIVE"


def test_each_slice_has_its_gain_and_none_decides():
    results = scenarios.suite()
    syntax, morphology = results.slices["grammar"]
    assert (syntax.value, syntax.items, syntax.gain) == ("syntax", 400, pytest.approx(0.04))
    assert morphology.high < 0 and results.verdict == "PASS"
