"""Strength as users meet it: in results.json, in exit codes, in hints, and in runs that the first release stored."""

import json
import re
import shutil

import pytest
import yaml
from helpers import ROOT, RUNS, STORED_RUN, command, executed, gate, imported_card, results_of
from verdict.cases import doubts, judged, lab

from audit.archive.results import read_results

pytestmark = pytest.mark.usefixtures("quick_reports")
DECLARED = {"corpus": "A", "budget": "1B tokens", "tuning": "Five rates each", "final_size": True, "by": "Infra"}
VOUCHED = {"incentive_vector__declared": DECLARED, "matched_rival__declared": DECLARED}


def test_results_json_holds_the_added_keys():
    stored = json.loads(judged(*lab()).to_json())
    assert (stored["format"], stored["recommended"], stored["strength"]) == (1, "masked", "firm")
    assert all({"id", "status", "reason"} <= each.keys() for each in stored["challenges"])
    assert stored["tuning"]["rival"]["chosen"] == 3e-3
    assert [(each["learning_rate"], each["value"]) for each in stored["tuning"]["rival"]["tried"]][1] == (3e-3, 0.7)
    assert stored["ladder"]["trend"] == "steady"
    assert all(each["low"] < each["gain"] < each["high"] and each["size"] for each in stored["ladder"]["rungs"])


def test_imported_runs_are_firm_only_on_somebodys_word(tmp_path):
    def statuses(**changes):
        results = executed(imported_card(tmp_path, **changes))
        return results["strength"], {each["id"]: each["status"] for each in results["challenges"]}, results

    assert statuses()[:2] == (
        "conditional",
        dict.fromkeys(["match", "tuning", "scale"], "untested") | {"control": "holds"},
    )
    strength, found, results = statuses(**VOUCHED)
    assert (strength, found) == ("firm", dict.fromkeys(["match", "tuning", "scale"], "declared") | {"control": "holds"})
    assert all("On the word of Infra" in each["reason"] for each in results["challenges"][:3])


@pytest.mark.parametrize(
    ("statement", "status"),
    [
        *((text, "untested") for text in ("None.", "It wasn't tuned", "one shared rate", "The same LR", "HF defaults")),
        *((text, "declared") for text in ("A shared grid of 5 rates", "The same learning-rate sweep for each")),
    ],
)
def test_a_statement_that_denies_tuning_does_not_declare_it(tmp_path, statement, status):
    results = executed(imported_card(tmp_path, **dict.fromkeys(VOUCHED, DECLARED | {"tuning": statement})))
    assert next(each["status"] for each in results["challenges"] if each["id"] == "tuning") == status


@pytest.mark.parametrize(
    ("changes", "code"), [({}, 3), (VOUCHED, 0), ({"stop_rule__min_gain": 0.5}, 1), ({"stop_rule__min_gain": 0.19}, 3)]
)
def test_require_firm_exits_3_for_a_conditional_pass_and_changes_nothing_else(tmp_path, capsys, changes, code):
    out = tmp_path / "reports"
    assert command("run", imported_card(tmp_path, **changes), "--out", out, "--require-firm", "--json") == code
    printed = json.loads(capsys.readouterr().out)
    assert printed["verdict"] == results_of(out / printed["run"])["verdict"]
    assert (printed["verdict"] == "PASS") == ("stop_rule__min_gain" not in changes)
    command("decide", printed["run"], "--choice", "rival", "--by", "The board", "--why", "As discussed.")
    assert command("gate", "--out", out, "--require-firm") == (0 if changes == VOUCHED else 1)


@pytest.mark.parametrize(("kind", "words"), [("own_data", "fresh seeds"), ("imported", "independent training runs")])
def test_the_hint_fits_the_source(kind, words):
    card, evidence = lab({"candidate": 0.654})
    evidence.kind = kind
    results = judged(card, evidence)
    assert results.next_step.startswith(f"About {results.seeds_needed} {words}")


def test_the_terminal_offers_no_fresh_seeds_for_imported_runs(tmp_path, capsys):
    assert command("run", imported_card(tmp_path, stop_rule__min_gain=0.19), "--out", tmp_path / "reports") == 3
    printed = capsys.readouterr().out
    assert "independent training runs" in printed and "fresh" not in printed.replace(str(tmp_path), "")


def test_more_runs_are_not_offered_where_the_items_are_too_few():
    card, evidence = lab({"candidate": 0.66})
    evidence.errors = {(arm, "score", None): 0.02 for arm in evidence.arms}
    results = judged(card, evidence)
    assert results.seeds_needed is None and "more test items" in results.next_step


@pytest.mark.parametrize(("unit", "top"), [("accuracy, 0 to 1", 1), (None, 1), (None, 100)])
def test_no_interval_reaches_past_what_its_measure_allows(tmp_path, unit, top):
    runs = {("candidate", "accuracy", ""): [1, 1, 1, 1, 0.8], ("rival", "accuracy", ""): [0.03, 0.02, 0.02, 0.02, 0.02]}
    runs = {cell: [top * value for value in values] for cell, values in (RUNS | runs).items()}
    measures = {"accuracy": {"better": "higher", "unit": unit}}
    results = executed(imported_card(tmp_path, runs, measures=measures, stop_rule__min_gain=0.9 * top))
    assert results["comparison"]["high"] == top < results["comparison"]["unclipped"][1]
    assert re.search(r"to \+1(00\.0|\.000)\)", gate(results, "stop_rule")["reason"])
    assert all((standing["high"] or 0) <= top for standing in results["standings"])


def test_imported_zeros_show_nothing(tmp_path):
    results = executed(imported_card(tmp_path, dict.fromkeys(RUNS, [0] * 5)))
    assert results["verdict"] == "INCONCLUSIVE" and "shows nothing" in results["caveats"][0]


def test_a_stored_run_gains_a_strength_and_keeps_its_verdict_and_files(tmp_path):
    run = shutil.copytree(STORED_RUN, tmp_path / "run")
    files, stored = {path: path.read_bytes() for path in run.iterdir()}, results_of(run)
    results = read_results(run)
    assert (results.verdict, results.recommended, results.strength) == ("PASS", "masked", "conditional")
    assert doubts(results) == {"readout": "overturns"} | dict.fromkeys(["tuning", "control", "scale"], "untested")
    assert any(each.reason.startswith("No learning rate was tuned") for each in results.challenges)
    assert (results.tuning, results.ladder) == ({}, None)
    assert [each.model_dump() for each in results.gates] == stored["gates"] and results.caveats == stored["caveats"]
    assert {path: path.read_bytes() for path in run.iterdir()} == files


def test_a_stored_fail_that_showed_nothing_stays_a_fail_and_says_so(tmp_path):
    run = shutil.copytree(STORED_RUN, tmp_path / "run")
    stored = results_of(run)
    for row in stored["measurements"]:
        row["value"] = 0
    stored["comparison"] |= {"gain": 0, "low": 0, "high": 0}
    stored["verdict"], gate(stored, "stop_rule")["status"] = "FAIL", "fail"
    (run / "results.json").write_text(json.dumps(stored))
    results = read_results(run)
    assert (results.verdict, results.strength) == ("FAIL", "conditional") and "shows nothing" in results.condition


def test_the_manuals_declaration_gives_a_firm_verdict(tmp_path):
    samples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/verdicts.md").read_text("utf-8"), re.DOTALL)
    arms = yaml.safe_load(next(sample for sample in samples if "declared" in sample))
    assert executed(imported_card(tmp_path, **arms))["strength"] == "firm"
