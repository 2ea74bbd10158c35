"""Running a stored card again, without the cache, and comparing the measurements."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from audit.archive.changes import changed_data
from audit.archive.records import Chain
from audit.archive.results import read_results
from audit.archive.verify import run_faults
from audit.evidence.source import Source
from audit.support import cache
from audit.support.errors import InputError, Problem
from audit.support.resources import Resources
from audit.verdict.results import Results
from audit.workflows.conclude import conclude, frozen_card
from audit.workflows.opening import open_card

TOLERANCE = 0.05
"""How far an arm's mean may move on another machine, where sums run in another order and training amplifies that."""


@dataclass(frozen=True)
class Reproduction:
    stored: Results
    fresh: Results
    differences: list[str]  # in how the two were made
    largest: float  # of any measurement
    largest_mean: float

    @property
    def why_inexact(self) -> str | None:
        """Why the measurements need not be identical, if they need not."""
        if self.differences:
            return f"This is another set-up ({'; '.join(self.differences)})"
        on_gpu = self.fresh.evidence.device not in (None, "cpu")
        return "A GPU adds up gradients in no fixed order" if on_gpu else None

    @property
    def holds(self) -> bool:
        close = self.largest == 0 or (self.why_inexact is not None and self.largest_mean <= TOLERANCE)
        return close and self.stored.verdict == self.fresh.verdict


def reproduce(run: Path, data: Path | None, resources: Resources) -> Reproduction:
    chain = Chain.read(run.parent)
    if faults := run_faults(chain, run.name):
        raise InputError(*faults)
    stored = read_results(run)
    source = _open(run, data or _card_folder(chain, run.name))
    if changed := changed_data(stored.frozen, frozen_card(source)):
        message = "this is not the data that the run used: its fingerprint differs."
        raise InputError(*(Problem(message, source.files.get(key, key)) for key in changed))
    fresh = conclude(source, replace(resources, cache=False))
    then, now = stored.set_up, fresh.set_up
    differing = [name for name in then | now if then.get(name) != now.get(name)]
    gaps = _gaps(stored, fresh)
    return Reproduction(
        stored,
        fresh,
        differences=[f"{name} {then.get(name)} then, {now.get(name)} now" for name in differing],
        largest=max(abs(gap) for each in gaps for gap in each),
        largest_mean=max(abs(sum(each)) / len(each) for each in gaps),
    )


def _card_folder(chain: Chain, run: str) -> Path:
    """Where the card stood when it was run. If that is gone, the current folder."""
    folder = chain.folder.parent / (chain.records[run]["card_folder"] or ".")
    return folder if folder.is_dir() else Path()


def _open(run: Path, folder: Path) -> Source:
    try:
        with cache.enabled(False):
            return open_card(run / "card.yaml", folder)
    except InputError as error:
        hint = "If the data has moved, give the folder that the card's paths start from as --data."
        raise InputError(*error.problems, hint) from None


def _gaps(stored: Results, fresh: Results) -> list[list[float]]:
    """For each arm, measure and control, how far each seed moved."""
    old, new = ({(m.arm, m.measure, m.control, m.seed): m.value for m in run.measurements} for run in (stored, fresh))
    gaps = defaultdict(list)
    for key in old | new:
        gaps[key[:3]].append(_gap(old.get(key), new.get(key)))
    return list(gaps.values())


def _gap(before: float | None, after: float | None) -> float:
    if before == after:
        return 0.0
    return math.inf if before is None or after is None else after - before
