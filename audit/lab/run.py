"""Getting a record for every seed of every job: from the cache, or by training."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

from audit.data.corpus import Corpus
from audit.lab import cache
from audit.lab.machine import chunks, cores, resolve_device
from audit.lab.unit import Job, Record, Unit
from audit.lab.workers import Resources, run_units

Name = TypeVar("Name", bound=Hashable)


def run_jobs(
    jobs: Mapping[Name, Job], corpora: Mapping[int, Corpus], resources: Resources
) -> dict[Name, dict[int, Record]]:
    """Seeds are stored as their unit finishes, so an interrupted run resumes. Equal jobs are trained once."""
    device, corpus = resolve_device(resources.device), next(iter(corpora.values()))
    keys = {
        name: {seed: cache.key(job, corpora[seed].fingerprint, seed, device) for seed in corpora}
        for name, job in jobs.items()
    }
    records: dict[str, Record] = {}
    claimed: set[str] = set()
    units: list[tuple[Unit, Mapping[int, str]]] = []
    for name, job in jobs.items():
        wanted = {seed: key for seed, key in keys[name].items() if key not in claimed}
        claimed |= set(wanted.values())
        for key in wanted.values() if resources.cache else ():
            if stored := cache.load(key):
                records[key] = stored | {"reused": True}
        missing = [seed for seed, key in wanted.items() if key not in records]
        for seeds in chunks(missing, job.training, corpus, device, resources.jobs or cores()):
            units.append((Unit(job, {seed: corpora[seed] for seed in seeds}, device), wanted))
    units.sort(
        key=lambda entry: -entry[0].updates * entry[0].job.training.batch_size
    )  # Long ones first, so that workers finish together.
    for number, finished in run_units([unit for unit, _ in units], resources):
        for seed, record in finished.items():
            records[units[number][1][seed]] = record | {"reused": False}
            if resources.cache:
                cache.store(units[number][1][seed], record)
    return {name: {seed: records[key] for seed, key in keys[name].items()} for name in jobs}
