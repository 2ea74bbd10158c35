"""The archive at a glance, for `audit list`, the index and reviews."""

from pathlib import Path
from typing import Any

from audit.archive.history import earlier_runs
from audit.archive.records import MANIFEST, Chain, Record, decisions, read_record
from audit.archive.results import read_results
from audit.archive.verify import is_run
from audit.card.schema import CANDIDATE, RIVAL
from audit.report.summary import Summary, summarise
from audit.support import fingerprint
from audit.support.errors import InputError, Problem, suggest
from audit.support.wording import number
from audit.verdict.results import EarlierRun, Results


def overview(chain: Chain) -> dict[str, Any]:
    """A decision with its runs, oldest first, and what people chose."""
    cards = [record["card"] for record in chain.records.values() if "card" in record]
    runs = [_run(chain, run) for run in earlier_runs(chain)]
    return {
        "id": chain.folder.name,
        "title": cards[-1]["title"] if cards else chain.folder.name,
        "question": cards[-1]["decision"]["question"] if cards else "",
        "registered": [record["created"] for record in chain.of_kind("registration")],
        "runs": runs,
    }


def _run(chain: Chain, run: EarlierRun) -> dict[str, Any]:
    record = chain.records.get(run.run, {})
    decided = [
        {key: entry[key] for key in ("choice", "by", "why", "created", "against_verdict")}
        | {"name": _chosen_name(record, entry["choice"])}
        for entry in chain.of_kind("decision")
        if entry["run"] == run.run
    ]
    return run.model_dump() | {
        "strength": (record.get("summary") or {}).get("strength"),
        "gain_text": record.get("gain_text") or _gain_of_first_release(record, run),
        "registration": record.get("registration"),
        "caveats": record.get("caveats", []),
        "files": sorted(chain.files_of(run.run)) if record else [],
        "decided": decided,
    }


def _gain_of_first_release(record: Record, run: EarlierRun) -> str:
    """Its manifests hold no unit, so the measure is named instead."""
    if run.gain is None or "card" not in record:
        return "no value"
    return f"{number(run.gain, signed=True)} on {record['card']['required_conditional']['probe']}"


def _chosen_name(record: Record, choice: str) -> str:
    """The name of the arm that people chose. The first release's manifests have the names only in their card."""
    if choice in record.get("arms", {}):
        return record["arms"][choice]
    section = {CANDIDATE: "incentive_vector", RIVAL: "matched_rival"}.get(choice)
    if section is None or "card" not in record:
        return choice
    arm = record["card"][section]
    return arm["name"] or arm["objective"]


def latest_summary(chain: Chain) -> Summary | None:
    """The opening sentences of a decision's latest run. None if there is no run, or if it cannot be trusted."""
    runs = earlier_runs(chain)
    if not runs or runs[-1].run not in chain.records:
        return None
    if stored := chain.records[runs[-1].run].get("summary"):
        return Summary(**stored)
    try:
        return summarise(stored_results(chain.folder / runs[-1].run))  # The first release stored no summary.
    except InputError:
        return None


def find_run(name: str, archive: Path) -> Path:
    """A run's folder, or its id in the archive, or a decision's id for its latest run."""
    path = Path(name)
    if is_run(path):
        return path.resolve() if path.name in ("", "..") else path
    chains = [Chain.read(path)] if path.is_dir() else []
    chains += decisions(archive)
    for chain in chains:
        runs = [run for run, record in chain.records.items() if record["kind"] == "run"]
        if name in (*runs, *(f"{chain.folder.name}/{run}" for run in runs)):
            return chain.folder / path.name
        if runs and (chain.folder == path or chain.folder.name == name):
            return chain.folder / runs[-1]
    known = [chain.folder.name for chain in chains]
    fix = suggest(name, known) if known else "Give a run's folder, or the archive as --out."
    raise InputError(Problem(f"there is no such run or decision. {fix}", name))


def stored_results(run: Path) -> Results:
    """Refuses results that are not the ones archived: nothing that looks official is made from them."""
    results, manifest = read_results(run), read_record(run / MANIFEST)
    if manifest is None or manifest["files"]["results.json"] != fingerprint.of_file(run / "results.json"):
        raise InputError(Problem("these results do not match their manifest. 'audit verify' says what changed.", run))
    return results
