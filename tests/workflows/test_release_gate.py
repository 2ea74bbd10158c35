import shutil

import pytest
from helpers import IMPORTED, STORED_RUN, command, run_imported, write_card

pytestmark = pytest.mark.usefixtures("quick_reports")


def decide(run, choice):
    return command("decide", run, "--choice", choice, "--by", "The board", "--why", "As discussed")


def gate(folder, *arguments):
    return command("gate", *arguments, "--out", folder / "reports")


@pytest.mark.parametrize("min_gain", [0.1, 0.19, 0.5], ids=["PASS", "INCONCLUSIVE", "FAIL"])
@pytest.mark.parametrize("choice", ["candidate", "rival"])
def test_the_gate_asks_for_a_decision_and_not_for_a_pass(tmp_path, min_gain, choice):
    run = run_imported(tmp_path, stop_rule__min_gain=min_gain).run
    assert gate(tmp_path) == 1
    assert decide(run, choice) == 0 and gate(tmp_path) == 0


def test_only_the_last_choice_on_the_latest_run_counts(tmp_path, capsys):
    run, codes = run_imported(tmp_path).run, []
    for choice in ("defer", "masked", "defer", "causal"):
        decide(run, choice)
        codes.append(gate(tmp_path))
    assert codes == [1, 0, 1, 0]
    assert "Decided for causal, against the verdict, by The board" in capsys.readouterr().out
    run_imported(tmp_path)
    assert gate(tmp_path) == 1 and "Nobody has decided on its latest run" in capsys.readouterr().out


def test_every_decision_counts_unless_some_are_named(tmp_path, capsys):
    decide(run_imported(tmp_path).run, "candidate")
    assert command("register", write_card(tmp_path, IMPORTED, id="later"), "--out", tmp_path / "reports") == 0
    assert (gate(tmp_path), gate(tmp_path, "imported"), gate(tmp_path, "imported", "later")) == (1, 0, 1)
    assert gate(tmp_path, "importd") == 1 and "Did you mean 'imported'?" in capsys.readouterr().out


def test_no_archive_is_bad_input(tmp_path):
    assert gate(tmp_path) == 2
    (tmp_path / "reports/notes").mkdir(parents=True)
    assert gate(tmp_path) == 2


@pytest.mark.parametrize("damage", ["edit the report", "delete the newest run", "delete the deferral", "delete all"])
def test_damage_cannot_open_the_gate(tmp_path, damage):
    run = run_imported(tmp_path).run
    decide(run, "candidate")
    if damage == "edit the report":
        (run / "report.html").write_text("Approved")
    elif damage == "delete the newest run":
        shutil.rmtree(run_imported(tmp_path).run)
    elif damage == "delete the deferral":
        decide(run, "defer")
        max(run.parent.glob("*.decision.json")).unlink()
    else:
        shutil.rmtree(run.parent)
    assert gate(tmp_path) == 1


def test_damage_to_an_earlier_run_is_told_and_does_not_block(tmp_path, archived, capsys):
    decide(archived[-1], "candidate")
    (archived[0] / "report.pdf").unlink()
    assert gate(tmp_path) == 0 and "An earlier run is damaged" in capsys.readouterr().out


def test_the_gate_can_demand_a_registration(tmp_path):
    assert command("register", write_card(tmp_path, IMPORTED), "--out", tmp_path / "reports") == 0
    decide(run_imported(tmp_path).run, "candidate")
    assert gate(tmp_path, "--require-registered") == 0
    decide(run_imported(tmp_path, stop_rule__min_gain=0.05).run, "candidate")
    assert (gate(tmp_path), gate(tmp_path, "--require-registered")) == (0, 1)


def test_the_stored_archive_is_decided_and_registered_but_not_firm():
    codes = [
        command("gate", "--out", STORED_RUN.parents[1], *flags)
        for flags in ([], ["--require-registered"], ["--require-firm"])
    ]
    assert codes == [0, 0, 1]


def test_a_choice_that_fits_no_arm_or_several_is_refused(tmp_path, capsys):
    run = run_imported(tmp_path, matched_rival__objective="masked").run
    assert decide(run, "masked") == 2 and "fits several arms: candidate and rival" in capsys.readouterr().err
    assert decide(run, "rivl") == 2 and "Did you mean 'rival'?" in capsys.readouterr().err
    assert not list(run.parent.glob("*.decision.json"))
    assert decide(run, "Rival") == 0
