"""`audit gate`: whether a release may go ahead. That asks for people's decision, and not for a PASS."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from audit.archive.history import earlier_runs
from audit.archive.records import Chain, Record, decisions
from audit.archive.results import read_results
from audit.archive.verify import chain_faults
from audit.report.choices import DEFER
from audit.report.summary import summarise
from audit.support.errors import InputError, Problem, suggest
from audit.support.wording import sentence, shorten
from audit.verdict.results import Results


@dataclass(frozen=True)
class Demands:
    firm: bool = False
    registered: bool = False


@dataclass
class Readiness:
    id: str
    obstacles: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def release_gate(archive: Path, ids: Sequence[str], demands: Demands) -> list[Readiness]:
    """With no ids, every decision is checked. One that is named and not in the archive has not been decided."""
    chains = {chain.folder.name: chain for chain in decisions(archive)}
    if not chains:
        raise InputError(Problem("there is no decision in this archive. Give the archive as --out.", archive))
    found = []
    for name in dict.fromkeys(ids or chains):
        if name in chains:
            found.append(_readiness(chains[name], demands))
        else:
            found.append(Readiness(name, [f"The archive holds no such decision. {suggest(name, chains)}"]))
    return found


def _readiness(chain: Chain, demands: Demands) -> Readiness:
    found, runs = Readiness(chain.folder.name), [run.run for run in earlier_runs(chain)]
    for fault in chain_faults(chain):
        place = Path(str(fault.file)).relative_to(chain.folder)
        if place.parts[0] in runs[:-1]:
            found.notes.append(f"An earlier run is damaged: {place} {fault.message}")
        else:
            found.obstacles.append(f"Its records are damaged: {place} {fault.message}")
    if found.obstacles:
        return found
    if not runs:
        found.obstacles.append("It is registered, and has not been run.")
        return found
    results = read_results(chain.folder / runs[-1])
    choices = [record for record in chain.of_kind("decision") if record["run"] == runs[-1]]
    if not choices:
        command = f"audit decide {chain.folder / runs[-1]} --choice ARM --by NAME --why REASON"
        found.obstacles.append(f"Nobody has decided on its latest run. To record a decision: {command}")
    elif choices[-1]["choice"] == DEFER:
        found.obstacles.append(f"The decision was deferred {_by_whom_and_why(choices[-1])}")
    else:
        found.notes.append(_decided(results, choices[-1]))
    if demands.firm and results.strength != "firm":
        found.obstacles.append(f"Its verdict is not firm. {results.condition}")
    if demands.registered and not (results.history and results.history.preregistered):
        found.obstacles.append(results.history.statement if results.history else "This card was never registered.")
    summary = summarise(results)
    found.notes.append(f"{summary.label}: {summary.text}")
    return found


def _decided(results: Results, choice: Record) -> str:
    name = results.evidence.name_of(choice["choice"])
    chosen = f"{name}, against the verdict," if choice["against_verdict"] else name
    return f"Decided for {chosen} {_by_whom_and_why(choice)}"


def _by_whom_and_why(choice: Record) -> str:
    return f"by {shorten(choice['by'], 80)} on {choice['created'][:10]}: {sentence(shorten(choice['why'], 250))}"
