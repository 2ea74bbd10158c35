"""How often seeds as needed give a false PASS, and how many runs they save, in simulated audits.

    python benchmarks/rounds.py [TABLE] [--audits N]

TABLE holds real runs, as for calibration.py. Both designs pass nearly always, so it takes many audits to match them.
"""

import argparse
from itertools import count
from pathlib import Path

import numpy as np
from calibration import CARD, MIN_GAIN, WORLDS, Draw, evidence_of, pass_rate, print_header, real_runs

from audit.card.schema import CANDIDATE, PAIR, RIVAL
from audit.card.seeds import SeedRange, looks_of
from audit.verdict.judge import judge
from audit.verdict.rounds import needs_more_seeds

LOOKS = looks_of(SeedRange())


def in_rounds(draw: Draw, gain: float, audits: int, item_error: float = 0) -> tuple[float, float]:
    """The rate of PASS, and the mean number of seeds. All seeds of an arm share the luck of the test items."""
    rng, passes, used = np.random.default_rng(0), 0, 0
    for _ in range(audits):
        most, luck = LOOKS[-1], rng.normal(0, item_error)
        scores = {CANDIDATE: draw(rng, most) + gain + luck, RIVAL: draw(rng, most)}
        for look in LOOKS:
            evidence = evidence_of(CARD, {arm: values[:look] for arm, values in scores.items()}, paired=True)
            evidence.looks = LOOKS
            evidence.errors = {(arm, "score", None): item_error / 2**0.5 for arm in PAIR}
            if not needs_more_seeds(CARD, evidence):
                break
        passes, used = passes + (judge(CARD, evidence).verdict == "PASS"), used + look
    return passes / audits, used / audits


def main(table: Path | None, audits: int) -> None:
    real = {name: real_runs(table, "Run", name) for name in ("MNLI dev acc.", "Overall accuracy")} if table else {}
    columns = (
        "false PASS",
        "with an item error of half an sd",
        "PASS, 3 sd above",
        "mean seeds",
        "fixed seeds for that",
    )
    print_header("population", *columns)
    for name, draw in ({"normal": WORLDS["normal"]} | real).items():
        spread = draw(np.random.default_rng(1), 100_000).std()
        false = [in_rounds(draw, MIN_GAIN, audits, item_error)[0] for item_error in (0, spread / 2)]
        power, seeds = in_rounds(draw, MIN_GAIN + 3 * spread, audits)
        fixed = next(n for n in count(6) if pass_rate(draw, n, MIN_GAIN + 3 * spread, True, audits) >= power)
        print(f"| {name} | {false[0]:.1%} | {false[1]:.1%} | {power:.3%} | {seeds:.1f} | {fixed} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", nargs="?", type=Path)
    parser.add_argument("--audits", type=int, default=20_000)
    main(**vars(parser.parse_args()))
