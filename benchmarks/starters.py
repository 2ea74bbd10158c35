"""The time that `audit check` expects for each card, beside what `audit run` then takes with an empty cache.

    python benchmarks/estimate.py cards/*.yaml [--out DIR]

Run it on an idle machine: the estimate assumes that every core is free.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from audit.training.estimate import expected_seconds

from audit.evidence.lab.source import LabSource
from audit.workflows.opening import open_card


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(card: Path, out: Path | None) -> dict[str, object]:
    source = open_card(card)
    if not isinstance(source, LabSource):
        raise SystemExit(f"{card} trains nothing, so it has no estimate.")
    expected = expected_seconds(source.plan)
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "audit", "run", str(card), "--json", "--out", str(out or Path(scratch, "out"))]
        environment = os.environ | {"AUDIT_CACHE": str(Path(scratch, "cache"))}
        began, cpu_before = time.perf_counter(), cpu_seconds_of_children()
        finished = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - began
    if not finished.stdout:
        raise SystemExit(f"{card} did not run:\n{finished.stderr}")
    return {
        "card": source.card.id,
        "verdict": json.loads(finished.stdout)["verdict"],
        "expected_seconds": round(expected),
        "seconds": round(seconds),
        "cpu_seconds": round(cpu_seconds_of_children() - cpu_before),
        "taken_over_expected": round(seconds / expected, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cards", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, help="an archive in which to keep the runs")
    arguments = parser.parse_args()
    for card in arguments.cards:
        print(json.dumps(measure(card, arguments.out)), flush=True)


if __name__ == "__main__":
    main()
