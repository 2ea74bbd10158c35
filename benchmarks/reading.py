"""Reading a corpus: its time beside the tokenizers library alone, and its memory on gigabytes of shards.

    python benchmarks/reading.py time [--megabytes 50] [--words FILE_OR_FOLDER]
    python benchmarks/reading.py memory [--gigabytes 5] [--words FILE_OR_FOLDER]

The text is made of short runs of words from `--words`, so no passage repeats. It is deleted afterwards.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import psutil
import pyarrow
import pyarrow.parquet
import yaml

CARD = {
    "id": "reading",
    "title": "Reading a corpus",
    "decision": {"question": "How fast is a corpus read?", "interface": "fill"},
    "required_conditional": {"predict": "missing words", "from": "the rest of a passage", "probe": "span_infill"},
    "incentive_vector": {"objective": "masked"},
    "matched_rival": {"objective": "causal"},
    "stop_rule": {"min_gain": 0.05},
    "waive": {"shortcut_control": "Only time and memory are read."},
}
SHARD_BYTES = 250_000_000
LIBRARY_ALONE = """
import sys
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
lines = open(sys.argv[1], encoding="utf-8").read().splitlines()
tokenizer = Tokenizer(models.BPE())
tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
alphabet = pre_tokenizers.ByteLevel.alphabet()
trainer = trainers.BpeTrainer(vocab_size=1004, initial_alphabet=alphabet, show_progress=False)
tokenizer.train_from_iterator(lines[: len(lines) * 4 // 5], trainer)
for start in range(0, len(lines), 4096):
    ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(lines[start : start + 4096])]
"""
"""The least that the job takes: train the same tokenizer on four fifths of the text, and get the ids of all of it."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of the process and its workers together
    output: str


def cost_of(folder: Path, *arguments: str | Path) -> Cost:
    """What one whole Python process costs, with its cache in `folder`."""
    start, before, peak = time.perf_counter(), os.times(), 0
    with tempfile.TemporaryFile("w+") as output:
        environment = os.environ | {"AUDIT_CACHE": str(folder / "cache")}
        process = psutil.Popen([sys.executable, *arguments], stdout=output, stderr=subprocess.STDOUT, env=environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            time.sleep(0.05)
        output.seek(0)
        printed = output.read()
    if process.returncode in (2, 5) or "Traceback" in printed:
        sys.exit(printed)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(time.perf_counter() - start, cpu, peak / 1e6, printed)


def made_up_text(source: Path | None, size: int) -> str:
    files = [] if source is None else sorted(source.glob("*.txt")) if source.is_dir() else [source]
    words = " ".join([file.read_text("utf-8") for file in files] or topics.values()).split()
    rng, lines, written = np.random.default_rng(0), [], 0
    while written < size:
        for starts in rng.integers(len(words), size=(1000, 4)).tolist():
            lines.append(" ".join(word for start in starts for word in words[start : start + 5]))
            written += len(lines[-1]) + 1
    return "\n".join(lines)


def write_card(folder: Path, data: dict[str, object]) -> Path:
    lab = {"data": data, "seeds": 2, "updates": 200, "tune": False, "ladder": 1}
    (folder / "card.yaml").write_text(yaml.safe_dump(CARD | {"lab": lab}), "utf-8")
    return folder / "card.yaml"


def compare_time(folder: Path, source: Path | None, megabytes: float) -> None:
    (folder / "text.txt").write_text(made_up_text(source, int(megabytes * 1e6)), "utf-8")
    library = cost_of(folder, "-c", LIBRARY_ALONE, folder / "text.txt")
    print("| reader | seconds | CPU seconds | CPU against the library | MB |\n|---|---|---|---|---|")

    def row(name: str, cost: Cost) -> None:
        ratio = cost.cpu_seconds / library.cpu_seconds
        figures = f"{cost.seconds:.1f} | {cost.cpu_seconds:.1f} | {ratio:.2f}× | {cost.megabytes:,.0f}"
        print(f"| {name} | {figures} |", flush=True)

    row("`tokenizers` alone", library)
    cards = {"whole": {"sample": False}, "sampled": {}}
    for name, settings in cards.items():
        card = write_card(folder, {"text": "text.txt", **settings})
        row(f"`audit check`, {name}", cost_of(folder, "-m", "audit", "check", card))
        row("the same again", cost_of(folder, "-m", "audit", "check", card))


def write_shards(folder: Path, text: str, size: int) -> None:
    """JSON Lines and Parquet in turn, with documents of 1 to 8 kB."""
    folder.mkdir()
    rng = np.random.default_rng(1)
    for number in range(-(-size // SHARD_BYTES)):
        count = min(SHARD_BYTES, size) // 4500
        spans = zip(rng.integers(len(text) - 8000, size=count), rng.integers(1000, 8000, size=count), strict=True)
        documents = [text[start : start + length] for start, length in spans]
        if number % 2:
            table = pyarrow.table({"text": documents})
            pyarrow.parquet.write_table(table, folder / f"{number}.parquet", compression="none", use_dictionary=False)
        else:
            with (folder / f"{number}.jsonl").open("w", encoding="utf-8") as stream:
                stream.writelines(json.dumps({"text": document}) + "\n" for document in documents)


def measure_memory(folder: Path, source: Path | None, gigabytes: float) -> None:
    write_shards(folder / "shards", made_up_text(source, 20_000_000), int(gigabytes * 1e9))
    card = write_card(folder, {"text": "shards"})
    size = sum(path.stat().st_size for path in (folder / "shards").iterdir())
    print(f"{size / 1e9:.2f} GB of shards\n\n| command | seconds | CPU seconds | MB |\n|---|---|---|---|")
    commands = {
        "`audit check`": ["check", card],
        "the same again": ["check", card],
        "`audit run --jobs 2`": ["run", card, "--jobs", "2", "--out", folder / "reports"],
    }
    costs = {}
    for name, arguments in commands.items():
        cost = costs[name] = cost_of(folder, "-m", "audit", *arguments)
        print(f"| {name} | {cost.seconds:.1f} | {cost.cpu_seconds:.1f} | {cost.megabytes:,.0f} |", flush=True)
    print("", *(line for line in costs["`audit check`"].output.splitlines() if line.startswith("Data:")), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["time", "memory"])
    parser.add_argument("--words", type=Path, help="a text file, or a folder of them; by default Python's own help")
    parser.add_argument("--megabytes", type=float, default=50)
    parser.add_argument("--gigabytes", type=float, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.what == "time":
            compare_time(Path(scratch), options.words, options.megabytes)
        else:
            measure_memory(Path(scratch), options.words, options.gigabytes)


if __name__ == "__main__":
    main()
