"""Running a unit: train its seeds as one model, and examine each."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from audit.data.arrays import Array
from audit.models.interface import Model
from audit.training.job import Unit
from audit.training.loop import train
from audit.training.observer import Observer
from audit.training.results import GradientReading, SeedResult, Trained, TrainingLog

LOSS_POINTS = 50


@contextmanager
def one_thread() -> Iterator[None]:
    """One thread for a unit: its sums keep their order however many cores there are, and workers do not compete."""
    threads = torch.get_num_threads()
    precision = torch.get_float32_matmul_precision()
    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("highest")  # Muon's iteration on Gram matrices breaks down under TF32.
    torch.set_flush_denormal(True)  # A loss near zero fills Adam's moments with denormals, which are very slow.
    # Freeing one large block makes glibc keep smaller ones, instead of faulting each update's buffers in anew.
    torch.empty(30_000_000, dtype=torch.uint8)
    try:
        with threadpool_limits(1), np.errstate(all="ignore"):
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_float32_matmul_precision(precision)
        torch.set_num_threads(threads)


def run_unit(unit: Unit, advance: Callable[[int], None]) -> dict[int, tuple[SeedResult, Trained]]:
    """By seed. `advance` is told of updates as they finish, counted over all seeds."""
    training = unit.job.training
    with one_thread():
        began = time.perf_counter()
        model = training.build(list(unit.corpora), unit.device)
        observers = [
            Observer(unit.job, corpus, seed, model.of_seed(index))
            for index, (seed, corpus) in enumerate(unit.corpora.items())
        ]
        if unit.trained:
            trained = [_restore(observer, unit.trained[observer.seed]) for observer in observers]
            advance(unit.updates)
            began -= sum(each.log.seconds for each in trained)  # Pilots plan by what a new seed takes.
        elif training.updates:
            trained = _train(model, observers, advance, unit.keep_weights)
        else:
            trained = [Trained(TrainingLog(), [])] * len(observers)
        results = [observer.result(each.log) for observer, each in zip(observers, trained, strict=True)]
    seconds = (time.perf_counter() - began) / len(observers)
    timed = [replace(result, seconds=seconds, reused=bool(unit.trained)) for result in results]
    return dict(zip(unit.corpora, zip(timed, trained, strict=True), strict=True))


def _train(
    model: Model, observers: Sequence[Observer], advance: Callable[[int], None], keep_weights: bool
) -> list[Trained]:
    job, pixels = observers[0].job, observers[0].corpus.pixels
    curve_updates = job.curve_updates
    loaders = [job.training.batches(each.corpus, each.seed, each.examples) for each in observers]
    readings: list[list[GradientReading]] = [[] for _ in observers]
    weights: list[list[bytes]] = [[] for _ in observers]
    losses, seconds, clock = [], 0.0, time.perf_counter()
    for update in train(model, job.training, loaders, pixels, read_gradients=job.for_report):
        losses.append(update.loss)
        seconds += time.perf_counter() - clock
        for index, observer in enumerate(observers):
            observer.counter.see(update.terms[index])
            if update.products is not None:
                names = [term.name for term in update.terms[index]]
                readings[index].append(GradientReading(update.number, names, update.products[index].tolist()))
            if update.number in curve_updates:
                observer.add_to_curve(update.number)
            if keep_weights and update.number in (*curve_updates, job.training.updates):
                weights[index].append(observer.model.to_bytes())
        advance(len(observers))
        clock = time.perf_counter()
    curves = torch.stack(losses, 1).cpu().numpy()
    seconds += time.perf_counter() - clock  # A GPU may only now have caught up.
    return [
        Trained(TrainingLog(_averaged(curve), float(curve[-1]), gradients, seconds / len(observers)), kept)
        for curve, gradients, kept in zip(curves, readings, weights, strict=True)
    ]


def _averaged(losses: Array) -> list[tuple[int, float]]:
    stretches = np.array_split(np.arange(len(losses)), min(LOSS_POINTS, len(losses)))
    return [(int(stretch[-1]) + 1, float(losses[stretch].mean())) for stretch in stretches]


def _restore(observer: Observer, trained: Trained) -> Trained:
    """Show the observer what it would have seen of training: the same batches, and the weights that were kept."""
    job = observer.job
    if observer.counter.wanted:
        for terms in job.training.batches(observer.corpus, observer.seed, observer.examples):
            observer.counter.see(terms)
    for update, weights in zip(job.curve_updates, trained.weights[:-1], strict=True):
        observer.model.load(weights)
        observer.add_to_curve(update)
    observer.model.load(trained.weights[-1])
    return Trained(trained.log, [])
