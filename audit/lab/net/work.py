"""Running a unit: train its seeds as one model, and examine each."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from audit import fingerprint
from audit.data.arrays import Array
from audit.data.corpus import Corpus
from audit.lab import incentives
from audit.lab.context_free import ContextFree
from audit.lab.examine import altering, examine, measured
from audit.lab.feed import feed
from audit.lab.net.leakage import leaks
from audit.lab.net.learning import native_probe, native_recall, own_loss
from audit.lab.net.model import Model
from audit.lab.net.reading import LabReader
from audit.lab.net.trainer import Update, train
from audit.lab.objectives.base import Term
from audit.lab.objectives.composite import Composite
from audit.lab.probes.base import Asking
from audit.lab.recipes import with_recipe
from audit.lab.unit import Job, Record, Unit
from audit.lab.worked import worked_example

LOSS_POINTS = 50
PROBED_AT = (0.25, 0.5, 0.75)


@contextmanager
def one_thread() -> Iterator[None]:
    """One thread for a unit: its sums keep their order however many cores there are, and workers do not compete."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # A loss near zero fills Adam's moments with denormals, which are very slow.
    # Freeing one large block makes glibc keep smaller ones, instead of faulting each update's buffers in anew.
    torch.empty(30_000_000, dtype=torch.uint8)
    try:
        with threadpool_limits(1), np.errstate(all="ignore"):
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def run_unit(unit: Unit, advance: Callable[[int], None]) -> dict[int, Record]:
    """A record for each seed. `advance` is told of updates as they finish, counted over all seeds."""
    training = unit.job.training
    with one_thread():
        began = time.perf_counter()
        detector = any("detect" in member.readings for member in training.objective.members.values())
        model = Model.fresh(training.shape, list(unit.corpora), unit.device, detector)
        seeds = [_Seed(unit.job, corpus, seed, model.one(n)) for n, (seed, corpus) in enumerate(unit.corpora.items())]
        feeds = [feed(training, seed.corpus, seed.examples, seed.seed) for seed in seeds]
        losses, seconds, clock = [], 0.0, time.perf_counter()
        for update in train(model, training, feeds, seeds[0].pixels):
            losses.append(update.loss)
            seconds += time.perf_counter() - clock
            for index, seed in enumerate(seeds):
                seed.watch(update, index)
            advance(len(seeds))
            clock = time.perf_counter()
        curves = torch.stack(losses, 1).cpu().numpy()
        records = {seed.seed: seed.finish(curve) for seed, curve in zip(seeds, curves, strict=True)}
    shared = {"training_seconds": seconds / len(seeds), "seconds": (time.perf_counter() - began) / len(seeds)}
    return {seed: record | shared for seed, record in records.items()}


class _Seed:
    """One seed's data, and the record of it that grows as training goes on."""

    def __init__(self, job: Job, corpus: Corpus, seed: int, model: Model) -> None:
        self.job, self.corpus, self.seed, self.model = job, corpus, seed, model
        training, self.examination = job.training, job.examination
        self.reader = LabReader(model, training, corpus)
        self.asking = Asking(corpus, rescore=self.examination.rescore)
        self.examples = with_recipe(corpus.train, training.recipe)
        self.probe = self.examination.deciding[1]
        if job.control:
            alter = altering(job.control, corpus, seed)
            self.examples = alter(self.probe.mark(self.examples))
            self.asking = replace(self.asking, alter=alter) if job.control.changes_world else self.asking
        self.pixels = None if corpus.pixels is None else training.shown(corpus.pixels)
        self.baselines: dict[str, ContextFree] = defaultdict(lambda: ContextFree(training.shape.vocabulary))
        self.native = native_probe(training.objective, corpus.kind)
        self.sums: dict[str, float] = defaultdict(float)
        self.last: tuple[list[Term], dict[str, float]] = ([], {})
        backbone = [model.weights[name].cpu().numpy() for name in training.shape.tensors()]
        self.record: Record = {"initial_weights": fingerprint.of_value(backbone), "curve": [], "gradients": []}
        self.record |= {"corpus": corpus.fingerprint, "tokenizer": corpus.vocabulary.fingerprint}
        if self.examination.full:
            detailed = replace(self.asking, detailed=True)
            measures = self.examination.measures.items()
            self.record["untrained"] = {
                name: measured(probe, self.reader, detailed) | {"items": []} for name, probe in measures
            }
            self.record["before"] = self._learning()

    def _learning(self) -> Record:
        loss, context_free = own_loss(
            self.model, self.job.training, self.corpus, self.examples, self.pixels, self.seed, self.baselines
        )
        recall = native_recall(self.reader, self.native, self.corpus) if self.native else None
        return {"loss": loss, "context_free": context_free, "probe": self.native, "recall": recall}

    def watch(self, update: Update, index: int) -> None:
        if not self.examination.full:
            return
        training, terms = self.job.training, update.terms[index]
        if terms is not self.last[0]:
            counts = (incentives.count(term, training.shape, self.probe.needs, training.blind) for term in terms)
            self.last = terms, incentives.total(counts)
            for term in terms:
                self.baselines[term.name].see(term.batch)
        for name, value in self.last[1].items():
            self.sums[name] += value
        if update.products is not None:
            reading = {
                "update": update.number,
                "names": [t.name for t in terms],
                "products": update.products[index].tolist(),
            }
            self.record["gradients"].append(reading)
        if self.probe.view != "adaptation" and update.number in {int(share * training.updates) for share in PROBED_AT}:
            self.record["curve"].append([update.number, measured(self.probe, self.reader, self.asking)["value"]])

    def finish(self, losses: Array) -> Record:
        training = self.job.training
        blocks = np.array_split(np.arange(len(losses)), min(LOSS_POINTS, len(losses)))
        self.record |= {
            "finite": all(bool(weight.isfinite().all()) for weight in self.model.weights.values()),
            "final_loss": float(losses[-1]),
            "losses": [[int(block[-1]) + 1, float(losses[block].mean())] for block in blocks],
            "scores": examine(self.reader, self.examination, self.asking, self.seed),
        }
        if not self.examination.full:
            return self.record
        objective = training.objective
        stages = [end - 1e-9 for end in objective.ends] if isinstance(objective, Composite) else [1.0]
        tests = [leaks(self.reader, objective, self.examples, self.seed, progress) for progress in stages]
        held_out = set() if self.corpus.test is None else set(self.corpus.test.identities())
        self.record |= {
            "sums": dict(self.sums),
            "after": self._learning(),
            "leak_tests": sum(count for count, _ in tests),
            "leaks": sorted({finding for _, findings in tests for finding in findings}),
            "test_items_trained_on": len(held_out.intersection(self.examples.identities())) if held_out else 0,
        }
        if "left_to_right" in objective.readings:
            self.record["worked"] = worked_example(self.reader, self.corpus)
        return self.record
