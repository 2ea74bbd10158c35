"""Planning: what a card will cost, by formula or from a pilot on seeds that the real run will not use."""

from dataclasses import dataclass, replace
from itertools import count, islice

from audit.evidence.lab.source import LabSource
from audit.evidence.source import Source
from audit.support.errors import InputError, Problem
from audit.support.resources import Resources
from audit.training.cost import seed_cost
from audit.training.machine import cores
from audit.training.plan import LabPlan
from audit.verdict.comparison import Comparison
from audit.verdict.findings import VALIDITY
from audit.verdict.judge import seeds_needed
from audit.verdict.merit import least_gain
from audit.workflows.conclude import judged
from audit.workflows.opening import reopen

FIRST_PILOT_SEED = 1_000_000


@dataclass(frozen=True)
class Pilot:
    seeds: list[int]
    comparison: Comparison
    needed: int | None
    seconds_per_seed: float  # of wall time, on this machine's workers
    faults: list[str]


def run_pilot(source: Source, size: int, resources: Resources) -> Pilot:
    """Only the judged arms are trained, at the top size and with no control. Their time is scaled up to the card."""
    card = source.card
    if not isinstance(source, LabSource):
        raise InputError(Problem("a pilot trains in the lab, and this card trains nothing.", card._document.path, 1))
    seeds = list(islice((seed for seed in count(FIRST_PILOT_SEED) if seed not in card.lab.seeds), size))
    lab = card.lab.model_copy(update={"seeds": seeds})
    waive = {"shortcut_control": "This is a pilot."}
    card = card.model_copy(update={"lab": lab, "extra_arms": [], "shortcut_control": [], "waive": waive})
    piloted = reopen(card)
    assert isinstance(piloted, LabSource)
    top = piloted.plan.top
    evidence = replace(piloted, plan=LabPlan([top])).gather(resources)
    results = judged(card, evidence)
    scale = seed_cost(source.plan.rungs).flops / seed_cost([top]).flops
    seconds = scale * sum(arm.seconds or 0 for arm in evidence.arms.values()) / size / (resources.jobs or cores())
    faults = [gate.reason for gate in results.gates if gate.family in VALIDITY and gate.status == "fail"]
    needed = seeds_needed(card, [least_gain(card, results.comparison)])
    return Pilot(seeds, results.comparison, needed, seconds, faults)
