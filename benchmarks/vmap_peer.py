"""The best stock peer: the plain loop's models, stacked and trained under `torch.func.vmap`. Compile time counts."""

import argparse
import copy
import json
import time
import warnings

import plain_loop
import torch
from torch import Tensor
from torch.func import functional_call, stack_module_state, vmap
from torch.nn.attention import SDPBackend, sdpa_kernel


def train(objective: str, seeds: int, compiled: bool, device: str) -> list[float]:
    models = []
    for seed in range(seeds):
        torch.manual_seed(seed)
        models.append(plain_loop.Model().to(device))
    weights, _ = stack_module_state(models)
    skeleton = copy.deepcopy(models[0]).to("meta")
    batches = [plain_loop.batch(objective, plain_loop.facts(seed)) for seed in range(seeds)]
    inputs, targets = (torch.stack([batch[part] for batch in batches]).to(device) for part in (0, 1))
    blocked = None if batches[0][2] is None else batches[0][2].to(device)

    def loss(own: dict[str, Tensor], rows: Tensor, wanted: Tensor) -> Tensor:
        logits = functional_call(skeleton, own, (rows, blocked))
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), wanted.flatten())

    step = torch.compile(vmap(loss)) if compiled else vmap(loss)
    optimiser = torch.optim.AdamW(weights.values(), lr=0.01, weight_decay=0.0, fused=True)
    with sdpa_kernel(SDPBackend.MATH):  # The fused kernels have no batching rule.
        for _ in range(350):
            optimiser.zero_grad()
            losses = step(weights, inputs, targets)
            losses.sum().backward()
            optimiser.step()
    return losses.tolist()


if __name__ == "__main__":
    warnings.filterwarnings("ignore")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    plain_loop.train("causal", 0, 3, args.device)
    start = time.perf_counter()
    found = {name: train(name, args.seeds, args.compile, args.device) for name in ("causal", "masked", "span")}
    print(json.dumps({"seconds": time.perf_counter() - start, "losses": found}))
