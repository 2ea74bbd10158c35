"""The gain at each size, and its trend. The verdict comes from the largest size, and the trend only warns."""

import math

from audit.card.schema import RIVAL, Card
from audit.evidence.schema import Evidence
from audit.verdict.comparison import Comparison, RungGain, compare
from audit.verdict.floors import shows_nothing
from audit.verdict.intervals import DIGITS
from audit.verdict.results import Ladder, Trend


def ladder_of(card: Card, evidence: Evidence, arm: str) -> Ladder | None:
    if len(evidence.rungs) < 2:
        return None
    # A size with only one run of each arm is read with its error over items, whether or not the card waives seeds.
    card = card.model_copy(update={"waive": card.waive | {"seeds": ""}})
    rungs, usable = [], []
    for rung in evidence.rungs:
        at_size = evidence if rung is evidence.rungs[-1] else evidence.at(rung)
        found = compare(card, at_size, card.deciding, arm=arm)
        counts = found.gain is not None and not found.incomplete and not shows_nothing(at_size, arm, card.deciding)
        rungs.append(
            RungGain(
                size=rung.size,
                gain=found.gain,
                low=found.low,
                high=found.high,
                label=rung.label,
                flops=rung.flops.get(arm, rung.flops.get(RIVAL)),
                usable=counts,
            )
        )
        if counts:
            usable.append(found)
    return Ladder(trend=_trend(usable, rungs[-1].usable, card.stop_rule.least_gain), rungs=rungs)


def supported_sign(found: Comparison | RungGain) -> int:
    """The sign that the interval supports, or the plain sign where there is no interval. Zero is neither."""
    low = found.gain if found.low is None else found.low
    high = found.gain if found.high is None else found.high
    if low is not None and low > 0:
        return 1
    return -1 if high is not None and high < 0 else 0


def _trend(usable: list[Comparison], top_is_usable: bool, min_gain: float) -> Trend:
    if {1, -1} <= set(map(supported_sign, usable)):
        return "flips"
    if len(usable) < 2 or not top_is_usable:
        return "unclear"
    lowest, top = usable[0], usable[-1]
    if lowest.interval is None or top.interval is None or lowest.gain is None or top.gain is None:
        return "unclear"
    change = top.gain - lowest.gain
    errors = [(high - low) / 2 for low, high in (lowest.interval, top.interval)]
    if round(abs(change) - sum(errors), DIGITS) > 0:  # The two intervals do not overlap.
        return "grows" if change > 0 else "shrinks"
    # Steady needs errors that would have shown a change that matters, and no such change.
    change_that_matters = max(min_gain, abs(top.gain) / 2)
    return "steady" if max(abs(change), math.hypot(*errors)) <= change_that_matters else "unclear"
