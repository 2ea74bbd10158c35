"""A small Transformer on copying: it reads a row of symbols, a separator, and then the row again.

`--loss=all` scores every next token, as ordinary pretraining does. `--loss=answer` scores only the copy, the part
that can be predicted. Both are evaluated in the same way: on the copies of rows that training never saw.
"""

import argparse
import json
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

SYMBOLS, LENGTH, BATCH = 64, 12, 16
SEPARATOR = SYMBOLS


def rows(count: int, generator: torch.Generator) -> Tensor:
    symbols = torch.randint(SYMBOLS, (count, LENGTH), generator=generator)
    return torch.cat([symbols, torch.full((count, 1), SEPARATOR), symbols], 1)


class Model(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.tokens, self.places = nn.Embedding(SYMBOLS + 1, width), nn.Embedding(2 * LENGTH, width)
        self.layer = nn.TransformerEncoderLayer(width, 2, 2 * width, dropout=0, batch_first=True, norm_first=True)
        self.head = nn.Linear(width, SYMBOLS + 1)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = self.tokens(inputs) + self.places.weight
        mask = nn.Transformer.generate_square_subsequent_mask(2 * LENGTH, inputs.device)
        return self.head(self.layer(hidden, mask, is_causal=True))


def token_losses(model: Model, batch: Tensor) -> Tensor:
    """One loss for each row and place. The last LENGTH places are the copy."""
    return cross_entropy(model(batch[:, :-1]).transpose(1, 2), batch[:, 1:], reduction="none")


@torch.no_grad()
def evaluate(model: Model, held_out: Tensor) -> dict[str, float]:
    # The control: each copy follows another row's symbols, so there is nothing to copy from.
    swapped = torch.cat([held_out[:, :LENGTH].roll(1, 0), held_out[:, LENGTH:]], 1)
    scores = {}
    for name, batch in {"copy_accuracy": held_out, "copy_accuracy_without_source": swapped}.items():
        right = model(batch[:, :-1]).argmax(2) == batch[:, 1:]
        scores[name] = right[:, LENGTH:].float().mean().item()
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loss", choices=["all", "answer"], required=True)
    parser.add_argument("--lr", type=float, default=1e-2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()

    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(args.seed)
    model = Model(args.width).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), args.lr)
    training = torch.Generator().manual_seed(args.seed)
    held_out = rows(512, torch.Generator().manual_seed(2**40)).to(device)

    args.out.mkdir(parents=True, exist_ok=True)
    with (args.out / "log.jsonl").open("w") as log:
        for step in range(1, args.steps + 1):
            losses = token_losses(model, rows(BATCH, training).to(device))
            loss = (losses if args.loss == "all" else losses[:, LENGTH:]).mean()
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimiser.step()
            if step % 10 == 0 or step == args.steps:
                record = {"step": step, "tokens": step * BATCH * 2 * LENGTH, "train_loss": loss.item()}
                print(json.dumps(record | evaluate(model, held_out)), file=log, flush=True)


if __name__ == "__main__":
    main()
