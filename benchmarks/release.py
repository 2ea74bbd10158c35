"""A default audit of BANKING77 with five seeds, under this installation and under another release.

    python benchmarks/release.py FOLDER OTHER

FOLDER holds train.csv and test.csv. OTHER is the `audit` command of the other release. Both run at once, on one core
each and without a cache. Times are processor time.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def card_for(folder: Path) -> dict:
    files = {"labelled": str(folder / "train.csv"), "test": str(folder / "test.csv")}
    return {
        "format": 2,
        "id": "banking77",
        "title": "Causal or masked pretraining for intents",
        "decision": {"question": "Should the encoder be pretrained on the next token?", "interface": "encode"},
        "required_conditional": {"predict": "the intent", "from": "a query", "probe": "frozen_probe"},
        "incentive_vector": {"objective": "causal"},
        "matched_rival": {"objective": "masked"},
        "shortcut_control": [{"control": "shuffle_word_order", "max_gain": 0.02}],
        "stop_rule": {"min_gain": 0.02},
        "lab": {"data": files | {"columns": {"label": "category"}}, "seeds": 5},
    }


def main(folder: Path, other: Path) -> None:
    commands = {"this": Path(sys.executable).with_name("audit"), "other": other}
    with tempfile.TemporaryDirectory() as scratch:
        card = Path(scratch, "card.yaml")
        card.write_text(json.dumps(card_for(folder.resolve())))
        running = {
            name: subprocess.Popen([command, "run", card, "--out", Path(scratch, name), "--no-cache", "--jobs", "1"])
            for name, command in commands.items()
        }
        seconds, widths = {}, {}
        for name, process in running.items():
            usage = os.wait4(process.pid, 0)[2]
            [path] = Path(scratch, name).glob("*/*/results.json")
            results = json.loads(path.read_text("utf-8"))
            found = results["comparison"]
            seconds[name], widths[name] = usage.ru_utime + usage.ru_stime, found["high"] - found["low"]
            gain = "{gain:+.4f} ({low:+.4f} to {high:+.4f})".format(**found)
            print(f"| {name} | {seconds[name]:.0f} s | {results['verdict']} | {gain} |", flush=True)
    print(
        f"Time: {seconds['this'] / seconds['other']:.2f}×. Interval: {widths['this'] / widths['other']:.2f}× as wide."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("other", type=Path)
    main(**vars(parser.parse_args()))
