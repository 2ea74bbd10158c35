"""Student's t intervals for a difference, over seeds and over items."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

DIGITS = 12  # 0.8 - 0.7 must not count as above 0.1
KNOWN = 1e9  # degrees of freedom of a variance that is not estimated


@dataclass(frozen=True)
class Error:
    """One independent source of error: the variance that it gives the mean, and its degrees of freedom."""

    variance: float
    freedom: float
    seed_noise: float = 0
    """The part of an error over items that is each seed's own luck on each item, as a variance."""


def error_of_mean(values: Sequence[float]) -> Error:
    mean = fmean(values)
    squares = math.fsum(round(value - mean, DIGITS) ** 2 for value in values)
    return Error(squares / (len(values) - 1) / len(values), len(values) - 1)


def combined(errors: Sequence[Error]) -> Error:
    """The error of a sum of independent terms, with Welch and Satterthwaite's degrees of freedom."""
    variance = math.fsum(error.variance for error in errors)
    if variance == 0:
        return Error(0, 1)
    return Error(variance, 1 / math.fsum((error.variance / variance) ** 2 / error.freedom for error in errors))


def half_width(errors: Sequence[Error], confidence: float) -> float:
    """Half the width of the two-sided interval."""
    from scipy.special import stdtrit  # Slow to import, and a stored run is rendered without it.

    total = combined(errors)
    return float(stdtrit(total.freedom, (1 + confidence) / 2)) * math.sqrt(total.variance)


def shared_out(confidence: float, chances: int) -> float:
    """The confidence that each of so many intervals needs for all of them to hold together (Bonferroni)."""
    return 1 - (1 - confidence) / chances


def over_looks(error: Error, confidence: float, looks: int) -> Error:
    """An error over seeds, widened so that its intervals hold together at every look at the seeds so far.

    The luck of the test items is the same at each look, so an error over items needs no such widening. The result
    counts as exactly known: pooled degrees of freedom would let three seeds that happen to agree stop a run.
    """
    if looks < 2 or not error.variance:
        return error
    widened = half_width([error], shared_out(confidence, looks)) / half_width([Error(1, KNOWN)], confidence)
    return Error(widened**2, KNOWN)


def seeds_to_settle(
    margin: float, spread: float, item_variance_with: Callable[[int], float], confidence: float, most: int
) -> int | None:
    """The fewest seeds whose interval clears a threshold `margin` away four times in five; None if `most` do not."""
    for seeds in range(3, most + 1):
        errors = [Error(spread**2 / seeds, seeds - 1), Error(item_variance_with(seeds), KNOWN)]
        if half_width(errors, confidence) + half_width(errors, 0.6) < abs(margin):
            return seeds
    return None


def collapse_bound(seeds: int, confidence: float) -> float:
    """The highest rate of collapsing seeds that so many clean ones do not rule out."""
    return 1 - (1 - confidence) ** (1 / seeds)
