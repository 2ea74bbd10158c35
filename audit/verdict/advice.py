"""The one next step that is most likely to settle a verdict, and how many training runs it takes."""

from dataclasses import replace
from functools import partial

from audit.card.schema import RIVAL
from audit.verdict.case import Case
from audit.verdict.challenges.scale import more_seeds
from audit.verdict.comparison import FEWEST_SEEDS, confidence_of
from audit.verdict.findings import Finding, deciding_gate
from audit.verdict.intervals import Error, half_width, shared_out
from audit.verdict.judge import seeds_needed

_advice = partial(Finding, "advice", "routine")
_ADVICE_BY_CAUSE = {
    "borrowed_spread": "repeat_runs",
    "rival_tuned_less": "tune_rival",
    "lead_flips": "try_larger",
    "trend_threatens": "try_larger",
    "waived": "lift_waiver",
    "waived_failure": "lift_waiver",
    "cost_unknown": "declare_cost",
    "no_curves": "evaluate_more_often",
    "never_gets_there": "train_on",
    "rival_stalled": "shorten_rival",
    "run_missing": "complete_runs",
    "seeds_missing": "complete_runs",
    "own_targets": "choose_shared_measure",
    "margin_too_wide": "narrow_margin",
    "shows_nothing": "choose_easier_measure",
    "generation_not_judged": "judge_generation",
    "generation_unknown": "judge_generation",
}
_COME_FIRST = ("shows_nothing", "too_small", "seeds_missing", "generation_not_judged", "generation_unknown")
"""Gaps in the experiment, which no tuning and no further size can close."""


def seeds_that_settle(case: Case) -> int | None:
    if case.verdict != "INCONCLUSIVE":
        return None
    thresholds = case.judgement.thresholds
    unsettled = [threshold for threshold in thresholds if threshold.gate.status == "inconclusive"]
    return seeds_needed(case.card, unsettled or thresholds[:1])


def advice_of(case: Case, doubts: list[Finding]) -> Finding | None:
    """A fault comes first, then a gap in the experiment, an unsettled gate, and the worst of the doubts."""
    if case.verdict == "INVALID":
        return _advice("fix_fault", names=[deciding_gate(case.judgement.gates).family])
    basic = [found for found in (*doubts, *case.judgement.gates) if found.cause in _COME_FIRST]
    unsettled = [gate for gate in case.judgement.gates if gate.status == "inconclusive"]
    is_open = case.verdict == "INCONCLUSIVE"
    for found in [*basic, *(unsettled if is_open else doubts)]:
        if found.change:
            return _advice("change_card", names=[found.id], change=found.change, runs=found.runs)
        if found.cause in _ADVICE_BY_CAUSE:
            runs = FEWEST_SEEDS - found.names[0] if found.cause == "borrowed_spread" else None
            runs = case.runs_at_another_size if found.id == "scale" else runs
            return _advice(_ADVICE_BY_CAUSE[found.cause], found.arms, found.measure, names=found.names, runs=runs)
        if found.id == "tuning" and found.names:
            runs = len(found.names) * len(case.evidence.values(found.arms[0], case.card.deciding))
            return _advice("try_rates", found.arms, names=found.names, runs=runs)
    return _more_runs(case) if is_open else None


def _more_runs(case: Case) -> Finding:
    found, needed = case.judgement.comparison, seeds_that_settle(case)
    if case.judgement.found["seeds"].cause == "too_few_seeds" and case.section is None and not needed:
        have = len(case.evidence.values(RIVAL, case.card.deciding))
        advice = _advice("repeat_rival", [RIVAL], runs=FEWEST_SEEDS - have)
        if found.gain is not None and case.judgement.speedup is None:
            unit = Error(1 / found.seeds + 1 / FEWEST_SEEDS, FEWEST_SEEDS - 1)
            margin = abs(found.gain - case.card.stop_rule.least_gain)
            advice.add(
                "spread_that_settles", value=margin / half_width([unit], shared_out(confidence_of(case.card), 2))
            )
        return advice
    # What all runs share of the error over items, only more items reduce.
    unsettled = [each for each in case.judgement.thresholds if each.gate.status == "inconclusive"]
    if not needed and found.interval and any(each.item_error for rule in unsettled for each, _ in rule.margins):
        return _advice("more_items")
    count = max(needed or 2 * found.seeds, found.seeds + 1, FEWEST_SEEDS)
    change, runs = more_seeds(case, count)
    advice = _advice("enough_runs" if needed else "more_runs", value=count, change=change, runs=runs)
    return advice if runs > 0 else replace(advice, runs=None)
