"""What a reader must know before acting on the verdict. Caveats go wherever the verdict goes."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from audit.card.schema import RIVAL
from audit.evidence.schema import ArmInfo
from audit.evidence.units import Units
from audit.support.wording import counted, listing, sentence, shorten
from audit.verdict.case import Case
from audit.verdict.challenges import other_arms
from audit.verdict.challenges.floor import best_score, too_small_to_tell
from audit.verdict.challenges.readout import other_readouts
from audit.verdict.comparison import Comparison, Sample, compare, difference, mean_of, untrained_arm
from audit.verdict.controls import quoted
from audit.verdict.floors import why_nothing
from audit.verdict.gate import SUBJECTS
from audit.verdict.intervals import collapse_bound
from audit.verdict.learning import BARELY, loss_share
from audit.verdict.merit import guardrail_id
from audit.verdict.ranking import ranking_of
from audit.verdict.results import CaveatWeight

FULL_RECALL = 0.9
USUAL_CONFIDENCE = 0.95
_SCOPE = {
    "world": "Small models in a built-in world show a mechanism; they promise nothing about large models or real data.",
    "own_data": "Small models in a lab show a mechanism on this data; they promise nothing about large ones.",
    "checkpoints": "This is about the models as they were given; their training was not observed.",
    "imported": "The figures are taken from the team's files as they stand; the runs behind them were not observed.",
}
_RISK_OF_WAIVING = {  # The `control` challenge tells that of a waived shortcut control.
    "leakage": "A model may have seen the answers.",
    "match": "The difference may not be due to the objective alone.",
    "learned": "A model whose training went wrong may be among those compared.",
    "incentive": "Training may not have rewarded what the team expects.",
    "seeds": "There may be too few training runs to rule out luck.",
    "generation": "The result may say nothing about the text that the model writes.",
    "guardrail": "The candidate may be worse on a measure that was meant to be protected.",
    "cost": "The candidate may cost more to train than was allowed.",
}


class Caveat(NamedTuple):
    text: str
    weight: CaveatWeight = "weighty"


def caveats_of(case: Case) -> list[Caveat]:
    """The last one is always the scope of the evidence."""
    found = [
        *_shows_nothing(case),
        *_other_readout(case),
        *_better_arm(case),
        *_set_aside(case),
        *map(Caveat, case.evidence.caveats),
        *_untuned(case),
        *_candidates(case),
        *_fit(case),
        *_idle_guardrails(case),
        *_adaptation(case),
        *_still_moving(case),
        *_unfinished(case),
        *_shared_shortcuts(case),
        *_floors(case),
        *_reach(case),
    ]
    return list(dict.fromkeys(found))


def _shows_nothing(case: Case) -> Iterator[Caveat]:
    if case.judgement.shows_nothing:
        yield Caveat(why_nothing(case.card, case.evidence, case.arm), "challenge")
    elif finding := too_small_to_tell(case):
        yield Caveat(f"The experiment is too small to tell whether {case.name(case.arm)} helps. {finding}", "challenge")


def _better_arm(case: Case) -> Iterator[Caveat]:
    found = other_arms.challenge(case)
    if found and found.status == "overturns":
        yield Caveat(found.reason, "challenge")


def _other_readout(case: Case) -> Iterator[Caveat]:
    for other in other_readouts(case):
        if not other.changes_verdict:
            continue
        info, gain = case.evidence.arms[other.arms[0]], other.judgement.comparison.gain
        if info.readout == "rescore":
            change = f"Without rescoring, {case.name(*other.arms)} would change the result"
        elif other.arms == (RIVAL,) and gain is not None and gain <= case.card.stop_rule.least_gain:
            change = "A rescoring rival would erase the lead"
        else:
            change = f"With rescoring, {case.name(*other.arms)} would change the result"
        text = f"{change}: the gain would be {case.units.gain(gain)} and the verdict {other.judgement.verdict}."
        if (passes := info.passes.get("rescore", 1)) > 1:
            text += f" Rescoring tries each possible answer, in {passes:,.0f} forward passes instead of one."
        yield Caveat(text, "challenge")


def _set_aside(case: Case) -> Iterator[Caveat]:
    judgement = case.judgement
    for family in dict.fromkeys(gate.family for gate in judgement.gates if gate.status == "waived"):
        text = f"The {family} gate is waived"
        if any(gate.family == family and gate.status == "fail" for gate in judgement.set_aside):
            text += ", and would have failed"
        text += f": {sentence(shorten(case.card.waive[family], 250))}"  # The gate has the reason in full.
        if family == "seeds" and judgement.comparison.seeds == 1:
            text += " With one training run for each arm, the claim is limited to these two models."
        elif family in _RISK_OF_WAIVING:
            text += f" {_RISK_OF_WAIVING[family]}"
        yield Caveat(text, "challenge" if family == "shortcut_control" else "weighty")
    if unchecked := [gate.id for gate in judgement.gates if gate.status == "unchecked"]:
        subjects = listing(SUBJECTS[family] for family in unchecked)
        gates = "gate is" if len(unchecked) == 1 else "gates are"
        text = f"This evidence allows no check for {subjects}, so the {listing(unchecked)} {gates} unchecked."
        yield Caveat(text, "routine")


def _untuned(case: Case) -> Iterator[Caveat]:
    if not case.trained_elsewhere and not case.evidence.tuning:
        yield Caveat("No learning rate was tuned, so a rate that suits only one side may have decided.", "challenge")


def _candidates(case: Case) -> Iterator[Caveat]:
    ranking = ranking_of(case.card, case.evidence, case.judgements)
    if ranking is None:
        return
    first, second = case.judgements[:2]
    if case.verdict == second.verdict == "PASS" and not ranking.told_apart:
        yield Caveat(
            f"Both {case.name(first.arm, second.arm)} pass, and they cannot be told apart: "
            f"the first leads by {ranking.top_two.in_words(case.units)}."
        )
    if case.verdict == "PASS":
        for other in case.judgements[1:]:
            if other.verdict == "FAIL" and (other.comparison.gain or 0) > (first.comparison.gain or 0):
                yield Caveat(
                    f"The score of {case.name(other.arm)} is higher, but it is ruled out. {other.deciding_gate.reason}"
                )
    yield Caveat(
        f"{len(case.judgements)} candidates give luck more chances, "
        f"so each interval is widened to {100 * ranking.confidence:.4g}% confidence.",
        "routine",
    )


def _fit(case: Case) -> Iterator[Caveat]:
    info, interface = case.measure, case.card.decision.interface
    if info.interfaces and interface not in info.interfaces:
        yield Caveat(
            f"The test does not exercise the stated interface: the system will be used to {interface}, "
            f"but it was tested on how well it can {listing(info.interfaces)}."
        )
    if case.evidence.incentives.get(case.arm, {}).get("conditional_coverage") == 0:
        yield Caveat(f"Training never asked {case.name(case.arm)} for the prediction that the system needs.")
    empty = case.empty_controls
    for name in empty:
        yield Caveat(
            f"The control {name} holds by construction, and rules out no shortcut. "
            "It leaves nothing in view or nothing to predict, so any two models would tie under it.",
            "challenge" if len(empty) == len(case.card.controls) else "routine",
        )
    if info.held_out is False and not info.side_effect:
        yield Caveat("The test asks for items that were seen in training, so it shows recall and not generalisation.")


def _idle_guardrails(case: Case) -> Iterator[Caveat]:
    """Those that a candidate at chance would pass; or at zero, where chance is not known and higher is better."""
    evidence, idle = case.evidence, []
    passed = {gate.id for gate in case.judgement.gates if gate.status == "pass"}
    for rail in case.card.stop_rule.guardrails:
        info = evidence.measures[rail.measure]
        if rail.against == "start":
            values = evidence.untrained_values(untrained_arm(evidence, case.arm, rail.measure), rail.measure)
        else:
            values = evidence.values(RIVAL, rail.measure)
        standard = mean_of(values.values())
        if guardrail_id(rail) not in passed or standard is None or info.side_effect:
            continue
        no_skill = info.chance
        if no_skill is None and info.better == "higher" and standard >= 0:
            no_skill = 0
        if no_skill is not None and info.sign * (standard - no_skill) <= rail.max_loss:
            idle.append(evidence.title_of(rail.measure))
    if idle:
        yield Caveat(
            f"The score to keep on {listing(idle, 3)} is so poor that a candidate with no skill there "
            "would pass the guardrail too."
        )


def _adaptation(case: Case) -> Iterator[Caveat]:
    """A lead that the frozen model or the fewest labels show, and that is gone with the most."""
    card, evidence = case.card, case.evidence
    led_when_frozen = case.measure.view == "frozen" and case.judgement.comparison.clearly_ahead
    for name in [name for name, info in evidence.measures.items() if info.view == "adaptation"]:
        ours, theirs = (evidence.arms[arm].details.get(name, {}).get("label_curve", []) for arm in case.pair)
        if not ours or not theirs:
            continue
        fewest_labels = Sample(dict(enumerate(ours[0]["values"])), dict(enumerate(theirs[0]["values"])))
        early = difference(card, evidence, Comparison(measure=name, arm=case.arm), fewest_labels)
        late = compare(card, evidence, name, arm=case.arm)
        if (early.clearly_ahead or led_when_frozen) and late.low is not None and late.low <= 0:
            yield Caveat(
                f"Adaptation erases the lead: after fine-tuning on {ours[-1]['labels']:,} labels, "
                f"the gain of {case.name(case.arm)} is {late.in_words(Units(evidence.measures[name]))}."
            )


def _mean_curve(info: ArmInfo) -> dict[float, float]:
    """The deciding measure by update, up to the one that is judged, where every seed has a value."""
    return {
        update: mean
        for update, *values in info.curve
        if update is not None
        and update <= (info.updates or update)
        and None not in values
        and (mean := mean_of(values)) is not None
    }


def _late_change(curve: dict[float, float]) -> float:
    """How far the measure moved over the last quarter of training."""
    last = max(curve)
    earlier = min((update for update in curve if update < last), key=lambda update: abs(update - 0.75 * last))
    return curve[last] - curve[earlier]


def _still_moving(case: Case) -> Iterator[Caveat]:
    found = case.judgement.comparison
    ours, theirs = (_mean_curve(case.evidence.arms[arm]) for arm in case.pair)
    if min(len(ours), len(theirs)) < 3 or found.gain is None or found.incomplete:
        return
    change = case.measure.sign * (_late_change(ours) - _late_change(theirs))
    if abs(change) > max(case.card.stop_rule.least_gain, abs(found.gain) / 2, 0.02) / 4:
        yield Caveat(
            f"The gain was still moving: it changed by {case.units.gain(change)} over the last quarter of training. "
            "Longer training may give another result."
        )


def _unfinished(case: Case) -> Iterator[Caveat]:
    for arm in case.pair:
        seeds = case.evidence.arms[arm].learning
        share = mean_of(map(loss_share, seeds))
        if share is not None and BARELY < share < 1:
            yield Caveat(
                f"The loss of {case.name(arm)} is only {1 - share:.0%} below that of a predictor that ignores context, "
                "so it has barely learned.",
                "challenge" if arm in case.losers else "weighty",
            )
        # A fact can always be recalled; a caption may fit several images, so retrieval has no known ceiling.
        recall = mean_of(seed.recall for seed in seeds if seed.probe != "retrieval")
        if recall is not None and recall < FULL_RECALL:
            yield Caveat(
                f"Training has not finished for {case.name(arm)}: it gets {recall:.0%} of its own training items right."
            )


def _shared_shortcuts(case: Case) -> Iterator[Caveat]:
    info, best = case.measure, best_score(case)
    if info.chance is None or best is None or case.judgement.shows_nothing or case.evidence.unmentioned:
        return
    if info.side_effect:  # Near chance is where a good candidate should be.
        return
    chance = info.chance

    def lead(score: float | None) -> float:
        return 0 if score is None else info.sign * (score - chance)

    if lead(best) <= max(0.02, 0.1 * abs(chance)):
        yield Caveat(
            f"Both {case.name(*case.pair)} are close to chance. "
            "The models may be too small, or trained too briefly, for this task."
        )
        return
    for name in [] if too_small_to_tell(case) else case.card.controls:
        passed = case.judgement.found(f"shortcut_control:{name}").status == "pass"
        if not passed and min(lead(case.score(arm, name)) for arm in case.pair) > 0.8 * lead(best):
            pair = case.name(*case.pair)
            yield Caveat(f"Both {pair} still succeed under {quoted(name)}, so something else gives the answer away.")
    for arm in [arm for arm, other in case.evidence.arms.items() if other.role == "blind" and arm not in case.pair]:
        if lead(case.score(arm)) > max(lead(best) / 2, 0.05):
            yield Caveat(
                f"A blind model, which never sees an image, reaches {case.score_text(arm)}: "
                "the text alone carries much of the answer."
            )


def _floors(case: Case) -> Iterator[Caveat]:
    info, best = case.measure, best_score(case)
    if best is None or case.judgement.shows_nothing or info.side_effect:
        return
    for arm in case.pair:
        before, after = case.untrained_score(arm), case.score(arm)
        if before is None or after is None or info.sign * (after - before) > 0:
            continue
        if case.evidence.start:
            yield Caveat(
                f"Training left {case.name(arm)} no better than the starting model, at {case.units.score(before)}."
            )
        elif info.chance is not None and info.sign * (before - info.chance) >= 0.05:
            yield Caveat(
                f"Training left {case.name(arm)} no better than its untrained model, at {case.units.score(before)}."
            )
    for name, floor in info.baselines.items():
        if info.sign * (floor - best) > 0:
            score, pair = case.units.score(floor), case.name(*case.pair)
            text = f"With no pretraining at all, {name} reaches {score}, better than both {pair}."
            yield Caveat(text, "challenge")


def _reach(case: Case) -> Iterator[Caveat]:
    confidence, found = case.card.stop_rule.confidence, case.judgement.comparison
    if confidence < USUAL_CONFIDENCE:
        yield Caveat(
            f"The card asks for only {100 * confidence:g}% confidence: a gain no better than the threshold "
            f"would clear it in up to {50 * (1 - confidence):.3g}% of audits."
        )
    if found.seeds > 1 and not found.incomplete:
        one_in = 10 ** math.ceil(-math.log10(collapse_bound(found.seeds, confidence)))
        yield Caveat(
            f"{counted(found.seeds, 'run')} of each arm cannot show how often training collapses: "
            f"they can miss a failure that hits one run in {one_in:,}.",
            "routine",
        )
    if start := case.evidence.start:
        scope = f"All seeds share one start, {start}, so the result is about continuing that model and no other."
    else:
        scope = _SCOPE[case.evidence.kind]
    yield Caveat(scope, "routine")
