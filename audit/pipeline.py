"""The whole path: card, evidence, verdict, report, archive."""

import os
from pathlib import Path
from typing import Any

from audit.archive.history import history, history_caveats
from audit.archive.records import Chain
from audit.archive.store import check_writable, writing
from audit.archive.verify import run_faults
from audit.card.schema import PAIR
from audit.conclude import conclude, portable
from audit.errors import InputError, Problem, RunError
from audit.lab.workers import Resources
from audit.rendering import render_into, write_index
from audit.report.pages import Look
from audit.results import Results
from audit.study import Study


def _frozen(study: Study) -> dict[str, Any]:
    return {"card": portable(study.card)[0], "data": study.fingerprints()}


def register(study: Study, archive: Path) -> tuple[Path, str]:
    """The registration's file, and what a run of this card would now say of it."""
    check_writable(archive, study.card.id)
    frozen = _frozen(study)
    with writing(archive, study.card.id) as writer:
        path = writer.add_record("registration", **frozen, text=portable(study.card)[1])
        write_index(writer, Look())
    return path, history(Chain.read(path.parent), frozen).statement


def run_study(
    study: Study, archive: Path, resources: Resources, look: Look, require_registered: bool = False
) -> tuple[Results, Path]:
    card = study.card
    check_writable(archive, card.id)
    if require_registered and not (found := history(Chain.read(archive / card.id), _frozen(study))).preregistered:
        fix = "Register it with 'audit register', before any result or with fresh seeds."
        raise InputError(Problem(f"{history_caveats(found)[0]} {fix}", card._document.path, 1))
    results = conclude(study, resources)
    with writing(archive, card.id) as writer:
        results.run, results.history = writer.name, history(writer.chain, results.frozen)
        results.caveats[-1:-1] = history_caveats(results.history)
        files, failure = {"card.yaml": card._document.data, "results.json": results.to_json()}, None
        try:
            render_into(files, results, look)
        except Exception as error:  # Whatever went wrong in drawing, the results are worth keeping.
            failure = error
        folder = writer.add_run(
            files,
            results.verdict,
            **results.frozen,
            gain=results.comparison.gain,
            caveats=results.caveats,
            registration=results.history.status,
            seeds=list(dict.fromkeys(row.seed for row in results.measurements if row.arm in PAIR)),
            versions=results.provenance.versions,
            device=results.evidence.device,
            card_folder=Path(os.path.relpath(card._document.folder.resolve(), archive.resolve())).as_posix()
            if study.files
            else None,
        )
        write_index(writer, look)
    if failure:
        kept = f"The results ({results.verdict}) are kept; finish the job with: audit render {folder}"
        raise RunError(f"the report could not be rendered: {failure}\n{kept}") from failure
    return results, folder


def decide(run: Path, choice: str, by: str, why: str) -> bool:
    """Append what people chose. Returns whether that goes against the verdict."""
    with writing(run.parent.parent, run.parent.name) as writer:
        if faults := run_faults(writer.chain, run.name):
            raise InputError(*faults)
        against = choice != "defer" and (choice == "candidate") != (writer.chain.records[run.name]["verdict"] == "PASS")
        writer.add_record("decision", run=run.name, choice=choice, by=by, why=why, against_verdict=against)
        write_index(writer, Look())
    return against
