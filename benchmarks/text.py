"""Training on real text under the modern design, on one core, against a plain `nn.Module` loop of the same model.

    python benchmarks/text.py TEXT [--compile]

The trainers take turns on the same batches, so that a change in the machine's speed hits all alike.
Times are processor time.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from audit.data.corpus import Corpus
from audit.evaluation.probes.base import Asking
from audit.evidence.lab.source import LabSource
from audit.training.counting import per_update
from audit.training.job import CURVE_AT, Training
from audit.training.loop import train
from audit.training.observer import reader_of
from audit.training.work import one_thread
from audit.workflows.opening import open_card

WARM_UP, HEADS = 5, 4
LOCAL = (torch.arange(HEADS) < HEADS - 1)[:, None, None]  # The last head knows no distance.


def rotated(x: Tensor) -> Tensor:
    x = functional.rms_norm(x, x.shape[-1:], eps=1e-6) * torch.where(LOCAL, 1, 2**0.5)
    angles = LOCAL * torch.arange(x.shape[2])[:, None] / 100 ** (torch.arange(0, x.shape[3], 2) / x.shape[3])
    even, odd = x[..., ::2], x[..., 1::2]
    return torch.cat([even * angles.cos() - odd * angles.sin(), even * angles.sin() + odd * angles.cos()], -1)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.out = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        q, k, v = self.qkv(x).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.out(
            functional.scaled_dot_product_attention(rotated(q), rotated(k), v, bias).transpose(1, 2).flatten(2)
        )
        return x + self.mlp(x)


class Plain(nn.Module):
    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.embedding, self.output = nn.Embedding(vocabulary, width), nn.Linear(width, vocabulary)
        self.embedding.weight = self.output.weight
        self.blocks, self.norm = nn.ModuleList([Block(width), Block(width)]), nn.LayerNorm(width)

    def forward(self, inputs: Tensor, visible: Tensor, targets: Tensor) -> Tensor:
        position = torch.arange(inputs.shape[1])
        bias = -(0.5 ** torch.arange(HEADS))[:, None, None] * LOCAL * (position[:, None] - position).abs()
        x, bias = self.embedding(inputs.clamp(min=0)), torch.where(visible[:, None], bias, -torch.inf)
        for block in self.blocks:
            x = block(x, bias)
        return functional.cross_entropy(self.output(self.norm(x)).flatten(0, 1), targets.flatten(), ignore_index=-1)


def plain_loop(training: Training, corpus: Corpus, compiled: bool) -> Iterator[None]:
    model = Plain(training.model.vocabulary, training.model.width)
    matrices = [weight for weight in model.blocks.parameters() if weight.ndim == 2]
    rest = [weight for weight in model.parameters() if all(weight is not matrix for matrix in matrices)]
    optimisers = [torch.optim.Muon(matrices, lr=0.02, weight_decay=0), torch.optim.AdamW(rest, lr=5e-3, weight_decay=0)]
    forward = torch.compile(model, dynamic=True) if compiled else model
    for [term] in training.batches(corpus, 0):
        inputs, visible, targets = (
            torch.tensor(x) for x in (term.batch.inputs, term.batch.visible, term.batch.targets)
        )
        forward(inputs.long(), visible, targets.long()).backward()
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
        yield


def matrix_products() -> Iterator[Tensor]:
    square = torch.randn(1000, 1000)
    while True:
        yield square @ square


def seconds_in_turns(loops: dict[str, Iterator[object]], turns: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in loops}
    for _ in range(turns):
        for name, loop in loops.items():
            began = time.process_time()
            next(loop)
            times[name].append(time.process_time() - began)
    return times


def compare(source: LabSource, arm: str, updates: int, compiled: bool) -> tuple[float, float]:
    """Prints the trainers' speeds. Returns what the card's own run spends on this arm's training, and on its probe."""
    corpus, whole = source.plan.corpus, source.plan.top.training(arm)
    training = replace(whole, updates=WARM_UP + updates)
    model = training.model.build([0], "cpu")
    loops = {"product": train(model, training, [training.batches(corpus, 0)], None), "matrices": matrix_products()}
    loops |= {"a plain loop": plain_loop(training, corpus, compiled=False)}
    if compiled:
        loops |= {"torch.compile, without its compile time": plain_loop(training, corpus, compiled=True)}
    each = {name: sum(times[WARM_UP:]) / updates for name, times in seconds_in_turns(loops, training.updates).items()}
    ours, peak = each.pop("product"), 2e9 / each.pop("matrices")
    share = per_update(training, corpus)["flops"] / ours / peak
    print(
        f"{source.card.arms[arm][1].objective}: {1000 * ours:.0f} ms an update, {share:.0%} of {peak / 1e9:.0f} GFLOP/s"
    )
    for name, seconds in each.items():
        print(f"  {seconds / ours:.2f} times as fast as {name}")

    reader, probe = reader_of(model.of_seed(0), training.objective, corpus), source.plan.design.probes["span_infill"]
    times_measured = {False: 2 + len(CURVE_AT)} | ({} if reader.reads_right else {True: 1})
    probing = 0.0
    for rescore, count in times_measured.items():
        began = time.process_time()
        probe.measure(reader, Asking(corpus, rescore=rescore))
        probing += count * (time.process_time() - began)
    return ours * whole.updates, probing


def main(text: Path, updates: int, compiled: bool) -> None:
    card = (
        Path(__file__).with_name("text_card.yaml").read_text("utf-8").replace("TEXT", json.dumps(str(text.absolute())))
    )
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch) / "card.yaml").write_text(card, "utf-8")
        source = open_card(path)
    with one_thread():
        training, probing = map(
            sum, zip(*(compare(source, arm, updates, compiled) for arm in source.card.arms), strict=True)
        )
    print(f"span_infill takes {probing / (probing + training):.0%} of a run of {source.card.lab.updates} updates")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "text", type=Path, nargs="?", default=Path(__file__).parents[1] / "docs", help="a text file or folder"
    )
    parser.add_argument("--updates", type=int, default=48)
    parser.add_argument("--compile", dest="compiled", action="store_true", help="also time torch.compile")
    main(**vars(parser.parse_args()))
