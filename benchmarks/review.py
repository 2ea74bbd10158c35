"""Time and memory of `audit review` on many decisions, beside a tenth as many."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from audit.archive.store import writing

STORED = Path(__file__).parents[1] / "tests/stored/format-1/reverse-lookup"


def fill(archive: Path, count: int) -> None:
    """Copies of a lab run of the first release. Such runs cost most, since their challenges are worked out anew."""
    run = next(path for path in STORED.iterdir() if path.is_dir())
    manifest = json.loads((run / "manifest.json").read_bytes())
    files = {name: (run / name).read_bytes() for name in manifest["files"]}
    recorded = {key: manifest[key] for key in ("card", "data", "gain", "caveats", "registration", "seeds")}
    for number in range(count):
        with writing(archive, f"decision-{number:04}") as writer:
            writer.add_run(files, manifest["verdict"], **recorded)


def review(count: int) -> dict[str, float]:
    """The cost of the whole process, with its imports."""
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, "reports")
        fill(archive, count)
        start = time.perf_counter()
        command = [sys.executable, "-m", "audit", "review", "--out", str(archive), "--to", scratch]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            raise SystemExit(f"audit review exited with {os.waitstatus_to_exitcode(status)}.")
    peak_bytes = usage.ru_maxrss if sys.platform == "darwin" else 1024 * usage.ru_maxrss
    return {
        "decisions": count,
        "seconds": round(seconds, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_megabytes": round(peak_bytes / 1e6),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=300)
    count = parser.parse_args().decisions
    few, many = review(max(count // 10, 1)), review(count)
    print(json.dumps({"few": few, "many": many, "time_ratio": round(many["seconds"] / few["seconds"], 1)}, indent=2))


if __name__ == "__main__":
    main()
