"""What format 2 changes: the design, the layers that are read, the ladder and the fact world's seeds."""

import numpy as np
import pytest
from helpers import SMALL, executed, refusal, text_card, values, write_card

from audit.data.worlds import WORLDS
from audit.evaluation.linear_probe import linear_probe, quick_linear_probe
from audit.training import tuning, work
from audit.workflows.opening import open_card


def plan_of(path):
    return open_card(path).plan


def test_format_2_changes_the_defaults_and_format_1_can_opt_in(tmp_path):
    def summary(**changes):
        plan = plan_of(text_card(tmp_path, **changes))
        training = plan.top.training("candidate")
        masking = training.objective.mask_rate, training.objective.replacement
        layers = plan.design.probes["frozen_probe"].layers
        return training.model.optimiser, masking, layers, len(plan.rungs), len(plan.top.searches())

    assert summary() == ("adamw", (0.15, "mask"), "last", 1, 0)
    assert summary(format=2) == ("muon", (0.3, "bert"), "all", 3, 2)
    fields = {"lab__model__design": "modern", "lab__tune": True, "lab__ladder": 3}
    assert summary(**fields, measures={"frozen_probe": {"settings": {"layers": "all"}}}) == summary(format=2)


def test_default_rungs_take_a_quarter_of_the_compute_and_a_world_has_none(tmp_path):
    plan = plan_of(text_card(tmp_path, format=2, lab__model={}, lab__updates=1000))
    assert [(rung.size.budget.width, rung.size.budget.updates) for rung in plan.rungs] == [
        (32, 250),
        (48, 500),
        (64, 1000),
    ]
    assert len(plan_of(write_card(tmp_path, SMALL, format=2)).rungs) == 1


def test_listed_rungs_are_sorted_and_none_may_outrank_the_card(tmp_path):
    rungs = [{"updates": 30}, {"updates": 60}, {"model": {"width": 16}, "updates": 10}]
    plan = plan_of(text_card(tmp_path, lab__ladder=rungs))
    assert [rung.size.budget.updates for rung in plan.rungs] == [10, 30, 60]
    assert "lab.ladder[0]: this rung costs more" in refusal(text_card(tmp_path, lab__ladder=[{"updates": 61}]))


def test_a_tuned_ladder_is_cached_and_another_deciding_probe_trains_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "WIDENINGS", 0)
    small = {"format": 2, "lab__updates": 16, "lab__ladder": 2, "lab__tune": {"learning_rate": [1e-2, 1e30]}}
    results = executed(text_card(tmp_path, **small))
    low, top = results["evidence"]["rungs"]
    assert [rung["size"] for rung in results["ladder"]["rungs"]] == [low["size"], top["size"]]
    assert results["ladder"]["rungs"][-1]["gain"] == results["comparison"]["gain"]
    assert low["flops"]["rival"] < top["flops"]["rival"] / 2 and len(low["tuning"]["rival"]["tried"]) == 2
    details = results["evidence"]["arms"]["rival"]["details"]["frozen_probe"]
    assert [point["layer"] for point in details["layer_curve"]] == ["embedding", "1", "2", "all"]
    assert details["layer_curve"][-1]["values"] == values(results, "rival", "frozen_probe")

    monkeypatch.setattr(work, "_train", lambda *arguments: pytest.fail("a model was trained again"))
    assert executed(text_card(tmp_path, **small))["measurements"] == results["measurements"]
    other = executed(text_card(tmp_path, "retrieval", **small))
    assert len(other["evidence"]["arms"]["rival"]["curve"]) == 5


@pytest.mark.parametrize(("card_format", "shared"), [(1, 2), (2, 0)])
def test_neighbouring_seeds_share_relations_only_in_format_1(tmp_path, card_format, shared):
    corpora = plan_of(write_card(tmp_path, SMALL, format=card_format)).top.size.corpora
    first, second = ({row.tobytes() for row in corpora[seed].train.tokens[:, 3].reshape(3, 12)} for seed in (0, 1))
    assert len(first & second) == shared
    assert (corpora[0].fingerprint == WORLDS["facts"]().build(0).fingerprint) == (card_format == 1)


def test_the_quick_probe_predicts_what_scikit_learn_does():
    rng = np.random.default_rng(0)
    labels = 3 * rng.integers(6, size=1500)
    hidden = rng.normal(size=(18, 8))[labels] + 1.5 * rng.normal(size=(1500, 8))
    features = (hidden @ rng.normal(size=(8, 24)) + 0.1 * rng.normal(size=(1500, 24))).astype(np.float32)
    quick, stock = (
        fit(features[:900], labels[:900], features[900:], labels[900:]) for fit in (quick_linear_probe, linear_probe)
    )
    assert 0.5 < stock.mean() < 0.9 and (quick == stock).mean() > 0.98
