"""The training loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from audit.data.arrays import Array
from audit.lab.arm import Training
from audit.lab.net.losses import Prepared
from audit.lab.net.model import Model
from audit.lab.net.optimiser import Adam
from audit.lab.objectives.base import Term

GRADIENT_READINGS = 20


@dataclass(frozen=True)
class Update:
    number: int  # from 1
    terms: Sequence[list[Term]]  # for each seed
    loss: Tensor  # [S], before the update
    products: Array | None  # [S, terms, terms]: dot products of the terms' weighted gradients, where they were read


def train(
    model: Model, training: Training, feeds: Sequence[Iterator[list[Term]]], pixels: Array | None
) -> Iterator[Update]:
    """Train all seeds together, and yield after each update. Summed losses keep each seed's gradient its own."""
    weights = list(model.weights.values())
    optimiser, previous = Adam(weights), None
    for update, terms in enumerate(zip(*feeds, strict=True)):
        if terms[0] is not previous:
            prepared, previous = [Prepared(term, model.device, pixels) for term in zip(*terms, strict=True)], terms[0]
        losses = [term.coefficient * term.loss(model).trained for term in prepared]
        due = len(losses) > 1 and update % max(training.updates // GRADIENT_READINGS, 1) == 0
        products = _gradient_products(losses, weights) if due else None
        loss = sum(losses[1:], losses[0])
        optimiser.step(torch.autograd.grad(loss.sum(), weights, allow_unused=True), training.rate_at(update))
        yield Update(update + 1, terms, loss.detach(), products)


def _gradient_products(losses: Sequence[Tensor], weights: Sequence[Tensor]) -> Array:
    each = [torch.autograd.grad(loss.sum(), weights, retain_graph=True, materialize_grads=True) for loss in losses]
    flat = torch.stack([torch.cat([gradient.flatten(1) for gradient in gradients], 1) for gradients in each], 1)
    return np.asarray((flat @ flat.transpose(1, 2)).cpu())
