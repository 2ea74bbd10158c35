"""The training loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from audit.data.arrays import Array
from audit.models.interface import Model
from audit.models.optimisers import OPTIMISERS
from audit.models.optimisers.base import gradients_of
from audit.objectives.base import Term, step_of
from audit.objectives.step import Loss, Step
from audit.support.errors import InputError
from audit.training.job import Training

GRADIENT_READINGS = 20


@dataclass(frozen=True)
class Update:
    number: int  # from 1
    terms: Sequence[list[Term]]  # for each seed
    loss: Tensor  # [S], before the update
    products: Array | None  # [S, terms, terms]: dot products of the terms' weighted gradients, where they were read


def train(
    model: Model,
    training: Training,
    loaders: Sequence[Iterator[list[Term]]],
    pixels: Array | None,
    read_gradients: bool = False,
) -> Iterator[Update]:
    """Train all seeds together, and yield after each update. Summed losses keep each seed's gradient its own."""
    optimiser = OPTIMISERS[model.config.optimiser](model.weights, model.block_matrices)
    reading_every = max(training.updates // GRADIENT_READINGS, 1)
    previous = None
    for update, terms in enumerate(zip(*loaders, strict=True)):
        if terms[0] is not previous:
            previous, steps = terms[0], [step_of(each, model.device, pixels) for each in zip(*terms, strict=True)]
        losses = [_weighted_loss(model, term, step) for term, step in zip(terms[0], steps, strict=True)]
        reading_is_due = read_gradients and len(losses) > 1 and update % reading_every == 0
        products = _gradient_products(model, losses) if reading_is_due else None
        loss = sum(losses[1:], losses[0])
        optimiser.step(gradients_of(loss.sum(), model.weights), training.rate_at(update))
        yield Update(update + 1, terms, loss.detach(), products)


def _weighted_loss(model: Model, term: Term, step: Step) -> Tensor:
    loss = term.objective.compute_loss(model, step)
    if not (isinstance(loss, Loss) and loss.trained.shape == loss.own.shape == (len(step.batches),)):
        name = type(term.objective).__name__
        raise InputError(f"{name}.compute_loss must return a Loss of tensors [S], with one number for each seed.")
    return term.coefficient * loss.trained


def _gradient_products(model: Model, losses: Sequence[Tensor]) -> Array:
    gradients = [gradients_of(loss.sum(), model.weights, retain_graph=True) for loss in losses]
    products = []
    for name, weight in model.weights.items():
        each = torch.stack([found.get(name, torch.zeros_like(weight)).flatten(1) for found in gradients], 1)
        products.append(each @ each.transpose(1, 2))
    return np.asarray(torch.stack(products).sum(0).cpu())
