"""Findings that one fact of the evidence gives. Each is also put into words, which tests its sentence."""

import pytest
from verdict.cases import judged, lab, learning, scores

from audit.evidence.schema import ArmInfo

DENSITY = {"target_density": {"min": 0.1, "max": 0.4}}


def causes(card, evidence):
    results = judged(card, evidence)
    found = [*results.gates, *results.challenges, *results.remarks]
    return {each.cause for finding in found for each in (finding, *finding.parts)}


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"loss": 2.0, "untrained_loss": 2.0}, "loss_stayed"),
        ({"loss": 2.0, "untrained_loss": 2.0}, "some_did_not_learn"),
        ({"probe": "cloze", "recall": 0.1, "floor": 0.1}, "no_recall"),
        ({"probe": "cloze", "recall": 0.7, "floor": 0.1, "items": 100}, "unfinished"),
    ],
)
def test_what_a_seed_learned(facts, cause):
    card, evidence = lab()
    assert cause not in causes(card, evidence)
    evidence.arms["candidate"].learning = learning(**facts)
    assert cause in causes(card, evidence)


def test_a_continued_model_must_not_get_worse():
    card, evidence = lab()
    evidence.start, evidence.arms["rival"].learning = "a-model", learning(loss=2.0, untrained_loss=1.5)
    assert "loss_rose" in causes(card, evidence)


@pytest.mark.parametrize(
    ("expect", "claims", "value", "cause"),
    [
        (DENSITY, {}, 0.2, "as_expected"),
        (DENSITY, {}, 0.5, "not_as_expected"),
        (DENSITY, {}, None, "incentive_absent"),
        ({}, {"target_density": (0.9, 1)}, 0.5, "not_as_claimed"),
    ],
)
def test_what_training_rewarded(expect, claims, value, cause):
    card, evidence = lab(incentive_vector__expect=expect)
    evidence.arms["candidate"].claims, evidence.incentives["candidate"]["target_density"] = claims, value
    assert cause in causes(card, evidence) and (judged(card, evidence).verdict == "PASS") == (cause == "as_expected")


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"interfaces": ["rank"]}, "other_interface"),
        ({"held_out": False}, "seen_items"),
        ({"floors": {"chance": 0.76}}, "near_chance"),
        ({"generated": False}, "generation_not_judged"),
        ({"side_effect": True, "better": "lower"}, "side_effect_shows"),
    ],
)
def test_what_the_measure_is(facts, cause):
    card, evidence = lab(decision__interface="generate")
    assert cause not in causes(card, evidence)
    evidence.measures["score"] = evidence.measures["score"].model_copy(update=facts)
    assert cause in causes(card, evidence)


@pytest.mark.parametrize(
    ("view", "cause"), [("frozen", "features_did_not_improve"), ("task", "no_better_than_untrained")]
)
def test_an_arm_that_training_did_not_help(view, cause):
    card, evidence = lab()
    evidence.measures["score"].view, evidence.untrained = view, scores("candidate", 0.1) + scores("rival", 0.61)
    assert cause in causes(card, evidence)


def test_a_blind_model_captions_that_never_say_it_and_a_cost():
    card, evidence = lab(stop_rule__max_cost_ratio=2)
    evidence.arms["candidate"].training_flops, evidence.arms["rival"].training_flops = 3, 2
    evidence.arms["blind"] = ArmInfo(label="blind", objective="masked", role="blind")
    evidence.measurements += scores("blind", 0.7)
    assert causes(card, evidence) >= {"blind_model_succeeds", "cost"}
    evidence.unmentioned = ["left"]
    assert "never_mentioned" in causes(card, evidence)


def test_an_extra_arm_with_a_higher_score_and_no_interval_may_win():
    card, evidence = lab({"span": 0.9}, extra_arms=[{"objective": "span"}])
    evidence.measurements = [row for row in evidence.measurements if row.arm != "span" or row.seed == 0]
    assert "other_arm_may_win" in causes(card, evidence)


def test_in_the_lab_a_speedup_is_read_from_the_curves_and_at_one_size_only():
    card, evidence = lab(stop_rule={"min_speedup": 1.2})
    for arm, info in evidence.arms.items():
        final = list(evidence.values(arm, "score").values())
        info.curve = [[update, *(value * update / 100 for value in final)] for update in range(0, 101, 5)]
    results = judged(card, evidence)
    assert (results.verdict, results.speedup.ratio) == ("PASS", pytest.approx(0.8 / 0.6))
    assert [doubt.cause for doubt in results.doubts] == ["speedup_at_one_size"]
