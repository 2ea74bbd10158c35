"""The gates that ask whether a candidate has earned its place."""

from collections.abc import Callable
from dataclasses import dataclass

from audit.card.schema import CANDIDATE, RIVAL, Card
from audit.card.stop_rule import Guardrail
from audit.evidence.schema import Evidence
from audit.evidence.units import Units
from audit.support.wording import counted, listing
from audit.verdict.comparison import Comparison, compare, compare_with_start, drop
from audit.verdict.controls import holds_by_construction, quoted
from audit.verdict.gate import Gate, Status

FEWEST_SEEDS = 3


@dataclass(frozen=True)
class Threshold:
    """A gate that reads evidence against one number of the card, so that it can be read against others too."""

    id: str
    name: str
    value: float
    cuts: tuple[float, ...]  # the values at which the status can change
    status_at: Callable[[float], Status]
    reasons: dict[Status, str]
    margins: tuple[tuple[Comparison, float], ...] = ()  # each comparison, and the gain that it must clear

    @property
    def gate(self) -> Gate:
        status = self.status_at(self.value)
        return Gate(id=self.id, status=status, reason=self.reasons[status])


def _status(found: Comparison, passes: Callable[[float], bool]) -> Status:
    """Pass if the whole interval does, fail if none of it does. A seed without a value never lets it pass."""
    if found.interval is None:
        return "inconclusive"
    ends = [passes(end) for end in found.interval]
    if not any(ends):
        return "fail"
    return "pass" if all(ends) and not found.incomplete else "inconclusive"


def status_above(found: Comparison, least: float) -> Status:
    return _status(found, lambda gain: gain > least)


def _reasons(found: Comparison, fact: str, passed: str, failed: str, undecided: str) -> dict[Status, str]:
    """The fact, and then what it means."""
    if found.incomplete:
        undecided = f"There is no value for {listing(found.incomplete, 3)}, and a missing or diverged run never passes."
    elif found.interval is None:
        undecided = "Without an interval it cannot be judged."
    return {"pass": f"{fact} {passed}", "fail": f"{fact} {failed}", "inconclusive": f"{fact} {undecided}"}


def _gain_in_words(evidence: Evidence, found: Comparison) -> str:
    other = "the model it started from" if found.against is None else evidence.name_of(found.against)
    gain = found.in_words(Units(evidence.measures[found.measure]))
    return f"On {evidence.title_of(found.measure)}, the gain of {evidence.name_of(found.arm)} over {other} is {gain}."


def _shown_ends(found: Comparison) -> tuple[float, ...]:
    return () if found.low is None or found.high is None else (found.low, found.high)


def stop_rule(card: Card, evidence: Evidence, arm: str) -> Threshold:
    found, least = compare(card, evidence, card.deciding, arm=arm), card.stop_rule.least_gain
    required = f"the required {Units(evidence.measures[card.deciding]).threshold(least)}"
    return Threshold(
        id="stop_rule",
        name="min_gain",
        value=least,
        cuts=_shown_ends(found),
        status_at=lambda threshold: status_above(found, threshold),
        reasons=_reasons(
            found,
            _gain_in_words(evidence, found),
            passed=f"That is above {required}.",
            failed=f"That is not above {required}.",
            undecided=f"That leaves open whether it is above {required}.",
        ),
        margins=((found, least),),
    )


def guardrail_id(rail: Guardrail) -> str:
    return f"guardrail:{rail.measure} against the start" if rail.against == "start" else f"guardrail:{rail.measure}"


def guardrail(card: Card, evidence: Evidence, arm: str, rail: Guardrail) -> Threshold:
    if rail.against == "start":
        found = compare_with_start(card, evidence, rail.measure, arm)
    else:
        found = compare(card, evidence, rail.measure, arm=arm)
    allowed = f"the allowed {Units(evidence.measures[rail.measure]).threshold(rail.max_loss)}"
    return Threshold(
        id=guardrail_id(rail),
        name="max_loss",
        value=rail.max_loss,
        cuts=tuple(0.0 - end for end in _shown_ends(found)),
        status_at=lambda most: _status(found, lambda gain: gain >= -most),
        reasons=_reasons(
            found,
            _gain_in_words(evidence, found),
            passed=f"Any loss is within {allowed}.",
            failed=f"It loses more than {allowed}.",
            undecided=f"It may lose more than {allowed}.",
        ),
        margins=((found, -rail.max_loss),),
    )


def shortcut_control(card: Card, evidence: Evidence, arm: str, name: str) -> Threshold:
    """With the evidence removed, the lead must be at most `max_gain`, and clearly smaller than before."""
    entry = card.controls[name]
    left, lost = compare(card, evidence, card.deciding, name, arm), drop(card, evidence, name, arm)

    def is_small(most: float) -> Status:
        return _status(left, lambda gain: gain <= most)

    def status_at(most: float) -> Status:
        both = {is_small(most), status_above(lost, 0)}
        if "fail" in both:
            return "fail"
        return "inconclusive" if "inconclusive" in both else "pass"

    units = Units(evidence.measures[card.deciding])
    how = "in the test" if entry.when == "probe" else "with both sides trained again"
    fact = (
        f"Without the information that its lead should depend on ({quoted(entry.control)}, {how}), "
        f"the gain of {evidence.name_of(arm)} is {left.in_words(units)}."
    )
    allowed = f"the allowed {units.threshold(entry.max_gain)}"
    if is_small(entry.max_gain) == "fail":
        has_lead = compare(card, evidence, card.deciding, arm=arm).clearly_ahead
        meaning = "so the lead comes from something else" if has_lead else "though it had no clear lead to begin with"
        failed = f"That is above {allowed}, {meaning}."
    else:
        failed = f"That is no smaller than before: the drop is {lost.in_words(units)}."
    if is_small(entry.max_gain) == "pass":
        undecided = f"That is not clearly smaller than before: the drop is {lost.in_words(units)}."
    else:
        undecided = f"That may be above {allowed}."
    passed = f"That is within {allowed}, and {units.gain(lost.gain, signed=False)} less than before."
    if holds_by_construction(card, evidence, arm, name):
        passed += " But this holds by construction: any two models would tie here."
    return Threshold(
        id=f"shortcut_control:{name}",
        name="max_gain",
        value=entry.max_gain,
        cuts=_shown_ends(left),
        status_at=status_at,
        reasons=_reasons(lost if lost.incomplete else left, fact, passed, failed, undecided),
        margins=((left, entry.max_gain), (lost, 0.0)),
    )


def cost_ratio(evidence: Evidence, arm: str = CANDIDATE) -> float | None:
    ours, theirs = evidence.arms[arm].training_flops, evidence.arms[RIVAL].training_flops
    return round(ours / theirs, 9) if ours and theirs else None


def cost(card: Card, evidence: Evidence, arm: str, most: float) -> Threshold:
    ratio = cost_ratio(evidence, arm)

    def status_at(limit: float) -> Status:
        if ratio is None:
            return "inconclusive"
        return "pass" if ratio <= limit else "fail"

    fact = f"Training {evidence.name_of(arm)} takes {ratio or 0:.2f} times the compute of {evidence.name_of(RIVAL)}"
    if any(card.arms[name][1].declared.training_flops for name in (arm, RIVAL)):
        fact += ", as declared"
    reasons: dict[Status, str] = {
        "pass": f"{fact}. That is within the allowed {most:g}.",
        "fail": f"{fact}. That is more than the allowed {most:g}.",
        "inconclusive": "The cost is not known. Give both arms 'declared: {training_flops: ...}', or waive this gate.",
    }
    return Threshold("cost", "max_cost_ratio", most, () if ratio is None else (ratio,), status_at, reasons)


def seeds(card: Card, evidence: Evidence, arm: str) -> Gate:
    if lacking := compare(card, evidence, card.deciding, arm=arm).incomplete:
        return Gate(id="seeds", status="inconclusive", reason=f"There is no value for {listing(lacking)}.")
    ours, theirs = (len(evidence.values(name, card.deciding)) for name in (arm, RIVAL))
    if ours == theirs:
        have = f"Each arm has {counted(ours, 'training run')}"
    else:
        have = (
            f"There are {ours:,} and {theirs:,} training runs of {evidence.name_of(arm)} and {evidence.name_of(RIVAL)}"
        )
    if min(ours, theirs) < FEWEST_SEEDS:
        return Gate(id="seeds", status="inconclusive", reason=f"{have}; at least {FEWEST_SEEDS} are needed.")
    return Gate(id="seeds", status="pass", reason=f"{have}.")


def generation(card: Card, evidence: Evidence) -> Gate:
    """A waived guardrail judges nothing, so it does not count."""
    judging = [card.deciding] if "guardrail" in card.waive else card.decisive_measures
    if names := [name for name in judging if evidence.measures[name].generated]:
        return Gate(
            id="generation",
            status="pass",
            reason=f"Generated output is judged, by {listing(map(evidence.title_of, names))}.",
        )
    if any(evidence.measures[name].generated is None for name in judging):
        reason = "No deciding measure is known to judge generated output. If one does, give it 'generated: true'."
    else:
        reason = "The system must generate, but none of the measures that decide judges generated output."
    return Gate(id="generation", status="fail", reason=reason)
