"""Planning: what a card will cost, by formula or from a pilot on seeds that the real run will not use."""

from dataclasses import dataclass, replace
from itertools import count, islice

from audit.card.schema import PAIR
from audit.errors import InputError, Problem
from audit.evidence.lab import lab_evidence
from audit.lab.machine import cores
from audit.lab.plan import LabPlan, per_update
from audit.lab.workers import Resources
from audit.study import Study, reopen
from audit.verdict.comparison import Comparison
from audit.verdict.gate import VALIDITY, Gate
from audit.verdict.judge import judge, seeds_needed

FIRST_PILOT_SEED = 1_000_000
CORE_FLOPS = 20e9  # sustained by lab models on one core of a 2020s server
UPDATE_SECONDS = 0.004
START_SECONDS = 10  # imports, probes and rendering


def expected_seconds(plan: LabPlan) -> float:
    """Rough: it is found without training."""
    each = [
        job.training.updates * (per_update(job.training, plan.corpus)["flops"] / CORE_FLOPS + UPDATE_SECONDS)
        for job in plan.jobs.values()
    ]
    return START_SECONDS + len(plan.corpora) * sum(each) / min(cores(), len(each) * len(plan.corpora))


@dataclass(frozen=True)
class Pilot:
    seeds: list[int]
    comparison: Comparison
    needed: int | None
    seconds_per_seed: float  # of wall time, on this machine's workers
    faults: list[Gate]


def run_pilot(study: Study, size: int, resources: Resources) -> Pilot:
    """Only the pair is trained, on the original data. Its time is scaled up to all the arms of the card."""
    card = study.card
    if study.plan is None:
        raise InputError(Problem("a pilot trains in the lab, and this card trains nothing.", card._document.path, 1))
    seeds = list(islice((seed for seed in count(FIRST_PILOT_SEED) if seed not in card.lab.seeds), size))
    card = card.model_copy(
        update={"lab": card.lab.model_copy(update={"seeds": seeds}), "extra_arms": [], "shortcut_control": []}
    )
    card = card.model_copy(update={"waive": {"shortcut_control": "This is a pilot."}})
    plan = reopen(card).plan
    assert plan is not None
    plan = replace(plan, jobs={(arm, None): plan.arms[arm] for arm in PAIR})
    evidence = lab_evidence(card, plan, resources)
    judgement = judge(card, evidence)
    scale = sum(job.training.updates for job in study.plan.jobs.values()) / sum(
        job.training.updates for job in plan.jobs.values()
    )
    seconds = scale * sum(evidence.arms[arm].seconds or 0 for arm in PAIR) / size / (resources.jobs or cores())
    faults = [gate for gate in judgement.gates if gate.family in VALIDITY and gate.status == "fail"]
    stop_rule = judgement.thresholds[0]
    return Pilot(seeds, stop_rule.margins[0][0], seeds_needed(card, [stop_rule]), seconds, faults)
