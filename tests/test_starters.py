"""Every starter runs from its card to a verdict, at a small budget."""

import pytest
import yaml
from helpers import ROOT, executed, gate, write_card

import audit

STARTERS = {path.stem: yaml.safe_load(path.read_text("utf-8")) for path in sorted(ROOT.glob("cards/*.yaml"))}


@pytest.mark.parametrize("name", [name for name, card in STARTERS.items() if "start_from" not in card["lab"]])
def test_a_starter_runs(tmp_path, name, monkeypatch):
    monkeypatch.setattr("audit.training.job.CURVE_AT", ())
    monkeypatch.setattr("audit.evaluation.probes.transfer.FineTuning._updates", lambda probe, labels: 2)
    card = STARTERS[name]
    assert audit.load_card(ROOT / f"cards/{name}.yaml").id == name
    small = {"seeds": 1, "updates": 4, "batch_size": 8, "tune": False, "ladder": 1, "model": {"width": 16, "layers": 1}}
    results = executed(write_card(tmp_path, card, lab=card["lab"] | small))
    assert gate(results, "leakage")["status"] == "pass" and results["verdict"] != "PASS"
    assert results["measurements"] and all(row["value"] is not None for row in results["measurements"])
