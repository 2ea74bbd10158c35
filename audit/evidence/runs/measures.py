"""What an imported measure means, and the checks that its values can be compared."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from audit.card.review import names_a_loss, repeated_guardrail
from audit.card.schema import Card
from audit.evidence.schema import Evidence, Leakage, MeasureInfo, Measurement
from audit.support.errors import Key, Problem

UNSEEN = Leakage(status="unchecked", reason="Imported results cannot show whether a model saw what it must not.")
SCALE_GAP = 10
"""Values up to 1 beside values this many times larger, with none between, look like shares beside percentages."""
_UNKNOWN_UNIT = "the file's own unit"


def direction_missing(name: str, key: Key) -> Problem:
    fix = f"Add 'measures: {{{name}: {{better: higher}}}}', or 'lower'."
    return Problem(f"a direction is never guessed for an imported measure. {fix}", key=key)


def missing_directions(card: Card) -> Iterator[Problem]:
    for name, key in card.measure_keys.items():
        if name not in card.measures or card.measures[name].better is None:
            yield direction_missing(name, key)


def imported_info(card: Card, name: str) -> MeasureInfo:
    measure = card.measures.get(name)
    if measure is None:
        return MeasureInfo(unit=_UNKNOWN_UNIT, better=None)
    unit = measure.unit or _UNKNOWN_UNIT
    stated = re.search(r"(?<![\d.-])0 to (1|100)\W*$", unit)
    bounds = (0.0, float(stated[1])) if stated else None
    return MeasureInfo(unit=unit, better=measure.better, generated=measure.generated, bounds=bounds)


def value_faults(card: Card, evidence: Evidence) -> Iterator[tuple[Measurement | None, Problem]]:
    """Values that cannot be judged as they stand. A fault in one value comes with its measurement."""
    for name, key in card.measure_keys.items():
        rows = [row for row in evidence.measurements if row.measure == name and row.value is not None]
        bounds = evidence.measures[name].bounds
        outside = [row for row in rows if bounds and not bounds[0] <= (row.value or 0) <= bounds[1] + 1e-6]
        if outside:
            fact = f"{outside[0].value:g} is outside the unit of '{name}' ({evidence.measures[name].unit})"
            yield outside[0], Problem(f"{fact}. Write all its values on that scale, or correct the unit.", key=key)
        elif card.results and not card.results.one_scale and not names_a_loss(name):
            by_control = [[row for row in rows if row.control == control] for control in (None, *card.controls)]
            if pair := next(filter(None, map(_two_scales, [*by_control, rows])), None):
                small, large = pair
                message = (
                    f"'{name}' is {large.value:g} for {large.arm} and {small.value:g} for {small.arm}, which looks "
                    "like a percentage beside a share. Write all its values on one scale or, if they are, add "
                    "'one_scale: true' under 'results'."
                )
                yield large, Problem(message, key=key)
    for index, rail in enumerate(card.stop_rule.guardrails):
        if rail.measure != card.deciding and _same_values(card, evidence, rail.measure):
            yield None, repeated_guardrail(index, f"in every run its value is that of '{card.deciding}' restated")


def _two_scales(rows: Sequence[Measurement]) -> tuple[Measurement, Measurement] | None:
    def size(row: Measurement) -> float:
        return abs(row.value or 0)

    small = max((row for row in rows if 0 < size(row) <= 1), key=size, default=None)
    large = min((row for row in rows if size(row) > 1), key=size, default=None)
    if small and large and SCALE_GAP * size(small) <= size(large) <= 100:
        return small, large
    return None


def _same_values(card: Card, evidence: Evidence, measure: str) -> bool:
    """Whether a measure is the deciding one as it is, in per cent, or as an error rate."""
    pairs = []
    for arm in card.judged_arms:
        guarded: Mapping[object, float | None] = dict(evidence.values(arm, measure).items())
        for seed, value in evidence.values(arm, card.deciding).items():
            if value is not None and (other := guarded.get(seed)) is not None:
                pairs.append((value, other))
    same_direction = evidence.measures[measure].better == evidence.measures[card.deciding].better
    forms = [(0, 1), (0, 100), (0, 0.01)] if same_direction else [(0, -1), (1, -1), (100, -1), (100, -100), (1, -0.01)]
    return len({value for value, _ in pairs}) > 1 and any(
        all(math.isclose(offset + factor * value, other, abs_tol=1e-9, rel_tol=1e-6) for value, other in pairs)
        for offset, factor in forms
    )
