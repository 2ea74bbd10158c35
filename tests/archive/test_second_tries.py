import shutil

import pytest
from helpers import IMPORTED, SMALL, changed, results_of, run_imported, write_card

import audit

pytestmark = pytest.mark.usefixtures("quick_reports")
OURS, THEIRS = ("candidate", "accuracy", ""), ("rival", "accuracy", "")
MIXED = [0.90, 0.60, 0.91, 0.61, 0.89, 0.62]
MEASURES = {"accuracy": {"better": "higher"}, "f1": {"better": "higher"}}
WITH_F1 = {("candidate", "f1", ""): [0.82, 0.8, 0.85, 0.81, 0.83], ("rival", "f1", ""): [0.6, 0.66, 0.61, 0.63, 0.6]}
FAILING = {
    "stop_rule": {"min_gain": 0.5, "confidence": 0.9, "guardrails": [{"measure": "f1", "max_loss": 0.1}]},
    "measures": MEASURES,
}


def moves(result):
    return [move["kind"] for each in results_of(result.run)["history"]["second_tries"] for move in each["moves"]]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"stop_rule__min_gain": 0.1}, ["threshold"]),
        ({"stop_rule__confidence": 0.8}, ["threshold"]),
        ({"stop_rule__guardrails": [{"measure": "f1", "max_loss": 0.2}]}, ["gate"]),
        ({"stop_rule__guardrails": None}, ["gate"]),
        ({"shortcut_control": [{"control": "no_cue", "max_gain": 0.3}]}, ["gate"]),
        ({"waive": {"seeds": "There is no time."}}, ["gate"]),
        ({"results": {"file": "runs.csv", "paired": True}}, ["gate"]),
        ({"required_conditional__probe": "f1", "shortcut_control": None, "waive": {"shortcut_control": "None."}},
         ["gate", "measure", "gate"]),
        ({"measures__accuracy": {"better": "lower"}}, ["measure"]),
        ({"results": {"file": "runs.csv", "columns": {"arm": "arm"}}, "title": "New words"}, []),
        ({"stop_rule__min_gain": 0.6, "stop_rule__confidence": 0.99}, []),
        ({"measures__accuracy": {"better": "higher", "unit": "share", "same_targets": True}}, []),
    ],
    ids=range(12),
)  # fmt: skip
def test_only_a_change_that_makes_passing_easier_is_a_second_try(tmp_path, change, expected):
    assert run_imported(tmp_path, WITH_F1, **FAILING).verdict == "FAIL"
    second = run_imported(tmp_path, WITH_F1, **changed(IMPORTED | FAILING, **change) | _removed(change))
    assert moves(second) == expected


def _removed(change):
    return {key: None for key, value in change.items() if value is None and "__" not in key}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (MIXED, {OURS: [0.90, 0.91, 0.89]}, ["seeds"]),  # And numbered anew.
        (MIXED, {OURS: [0.90, 0.93, 0.91, 0.94, 0.89, 0.95]}, ["seeds"]),
        (MIXED, {OURS: [0.93, 0.94, 0.95]}, ["seeds"]),
        ([0.90, 0.91, 0.89, "nan"], {OURS: [0.90, 0.91, 0.89]}, ["seeds"]),
        (MIXED, {OURS: [*MIXED, 0.93, 0.94]}, []),
        (MIXED, {OURS: [0.96, 0.97, 0.98], THEIRS: [0.81, 0.80, 0.82]}, []),
    ],
    ids=["dropped", "swapped", "one arm again", "diverged and dropped", "added", "a new experiment"],
)
def test_seeds_that_are_dropped_or_swapped(tmp_path, before, after, expected):
    options = {"shortcut_control": None, "waive": {"shortcut_control": "None."}}
    assert run_imported(tmp_path, {OURS: before}, **options).verdict != "PASS"
    assert moves(run_imported(tmp_path, after, **options)) == expected


def test_a_pass_in_between_does_not_clear_it_and_a_pass_before_does_not_count(tmp_path):
    found = [moves(run_imported(tmp_path, stop_rule__min_gain=gain)) for gain in (0.15, 0.1, 0.5, 0.1, 0.1)]
    assert found == [[], [], [], ["threshold"], ["threshold"]]


@pytest.mark.parametrize("damage", [shutil.rmtree, lambda run: (run / "results.json").write_text("{}")])
def test_deleting_the_run_that_failed_does_not_clear_it(tmp_path, damage):
    damage(run_imported(tmp_path, stop_rule__min_gain=0.5).run)
    assert moves(run_imported(tmp_path)) == ["unknown"]


def test_in_the_lab_other_seeds_count_unless_the_model_is_larger_or_the_data_new(tmp_path):
    card = changed(SMALL, lab={"seeds": 2, "updates": 2, "tune": False, "model": {"width": 16}}, probes=None)

    def after_the_first(**changes):
        shutil.rmtree(tmp_path / "second", ignore_errors=True)
        archive = shutil.copytree(tmp_path / "first", tmp_path / "second")
        return moves(audit.run(write_card(tmp_path, card, **changes), archive, jobs=1))

    assert audit.run(write_card(tmp_path, card), tmp_path / "first", jobs=1).verdict != "PASS"
    assert after_the_first(lab__seeds=[1]) == ["seeds", "seeds"]
    assert after_the_first(lab__seeds=[5], lab__model={"width": 32}) == []
    assert after_the_first(lab__seeds=[5], lab__model={"width": 32}, stop_rule__min_gain=0) == ["threshold"]
    assert after_the_first(lab__seeds=[5], lab__data={"world": "facts", "settings": {"entities": 8}}) == []
