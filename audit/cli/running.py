"""Commands that execute a card, and that render its results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from audit.cli import options as o
from audit.cli.terminal import progress_bar, say, say_json, say_table, say_verdict, write_file
from audit.wording import ADVICE, duration, listing, number

if TYPE_CHECKING:
    from audit.results import Results


def plan(
    card: o.CardPath,
    seeds: Annotated[int, Option("--seeds", min=3, max=100, help="Seeds in the pilot.")] = 4,
    jobs: o.Jobs = None,
    device: o.Device = "auto",
    no_cache: o.NoCache = False,
) -> None:
    """Run a pilot on other seeds, and say how many the stop rule needs."""
    from audit.lab.workers import Resources
    from audit.pilot import START_SECONDS, run_pilot
    from audit.study import open_study

    study = open_study(card)
    with progress_bar() as progress:
        pilot = run_pilot(study, seeds, Resources(jobs, device, not no_cache, progress=progress))
    found, planned = pilot.comparison, len(study.card.lab.seeds)
    say(f"Pilot on seeds {listing(pilot.seeds)}, which the real run will not use. Nothing is archived.")
    say(f"The gain on {found.measure} is {found}; between seeds it varies by {number(found.spread)}.")
    say(*(f"The run would be INVALID. {gate.reason}" for gate in pilot.faults))
    if pilot.needed is None:
        say(
            "No number of seeds would settle the stop rule: "
            "the gain is too near min_gain for this spread and these items."
        )
    else:
        time = duration(START_SECONDS + pilot.needed * pilot.seconds_per_seed)
        say(f"The stop rule needs {pilot.needed} seeds to be settled four times in five. They take about {time}.")
    say(f"The card has {planned} seeds, which take about {duration(START_SECONDS + planned * pilot.seconds_per_seed)}.")


def register(card: o.CardPath, out: o.Out = o.REPORTS) -> None:
    """Freeze a card and its data in the archive, before any result exists."""
    from audit import pipeline
    from audit.study import open_study

    path, statement = pipeline.register(open_study(card, before_results=True), out)
    say(f"Registered as {path}", f"Its next report will say: {statement}")


def run(
    card: o.CardPath,
    out: o.Out = o.REPORTS,
    as_json: o.AsJson = False,
    no_cache: o.NoCache = False,
    jobs: o.Jobs = None,
    device: o.Device = "auto",
    ray: o.Ray = None,
    require_registered: Annotated[
        bool, Option("--require-registered", help="Refuse a card that is not as registered.")
    ] = False,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
    csv: o.Csv = None,
    team: o.Team = None,
    logo: o.Logo = None,
    templates: o.Templates = None,
    paper: o.Paper = "a4",
) -> None:
    """Execute, judge, render and archive a card.

    Exits 0 on PASS, 1 FAIL, 2 bad input, 3 INCONCLUSIVE, 4 INVALID, and 5 if the run broke.
    """
    from audit.study import open_study

    study = open_study(card)

    from audit.lab.workers import Resources
    from audit.pipeline import run_study
    from audit.report.pages import Look
    from audit.verdict.gate import EXIT_CODES

    look = Look(team, logo, templates, paper)
    with progress_bar() as progress:
        results, folder = run_study(
            study, out, Resources(jobs, device, not no_cache, ray, progress), look, require_registered
        )
    _export(results, junit, markdown, csv)
    if as_json:
        say_json(
            results.model_dump(mode="json", include={"verdict", "gates", "caveats", "comparison"})
            | {"run": str(folder.absolute())}
        )
    else:
        say_verdict(results)
        say("", f"Report: {folder / 'report.pdf'}", f"        {folder / 'report.html'}")
    raise Exit(EXIT_CODES[results.verdict])


def render(
    run: o.Run,
    to: Annotated[Path | None, Option("--to", help="Where to write.  [default: ./DECISION-RUN]")] = None,
    out: o.Out = o.REPORTS,
    team: o.Team = None,
    logo: o.Logo = None,
    templates: o.Templates = None,
    paper: o.Paper = "a4",
) -> None:
    """Render a stored run again, or finish one whose PDF failed."""
    from audit import rendering
    from audit.archive.overview import find_run
    from audit.report.pages import Look

    folder = rendering.render(find_run(run, out), to, Look(team, logo, templates, paper))
    say(folder / "report.pdf", folder / "report.html")


def export(
    run: o.Run, junit: o.Junit = None, markdown: o.Markdown = None, csv: o.Csv = None, out: o.Out = o.REPORTS
) -> None:
    """Write a stored run as JUnit XML, Markdown or CSV. With no option, print the Markdown."""
    from audit.archive.overview import find_run, stored_results
    from audit.report import exports

    results = stored_results(find_run(run, out))
    _export(results, junit, markdown, csv)
    if not (junit or markdown or csv):
        say(exports.markdown(results))


def _export(results: "Results", junit: Path | None, markdown: Path | None, csv: Path | None) -> None:
    from audit.report import exports

    for path, write in ((junit, exports.junit), (markdown, exports.markdown), (csv, exports.measurements_csv)):
        if path:
            write_file(path, write(results))


def review(
    decisions: Annotated[list[str] | None, Argument(help="The decisions' ids.  [default: all]")] = None,
    out: o.Out = o.REPORTS,
    to: Annotated[Path, Option("--to", help="Where to write review.pdf and review.html.")] = Path("review"),
    title: Annotated[str, Option("--title", help="The release's name.")] = "Release review",
    team: o.Team = None,
    logo: o.Logo = None,
    templates: o.Templates = None,
    paper: o.Paper = "a4",
) -> None:
    """Put the latest run of several decisions into one report. Exits as 'run' would for the worst of them."""
    from audit.report.pages import Look
    from audit.review import review
    from audit.verdict.gate import EXIT_CODES

    verdict, entries = review(out, decisions or [], to, title, Look(team, logo, templates, paper))
    say_table(("verdict", "decision", "advice"), [(e["verdict"], e["id"], ADVICE[e["verdict"]]) for e in entries])
    for entry in entries:
        notes = entry["results"].caveats if entry["results"] else entry["faults"] or ["It has no run yet."]
        say("", f"{entry['id']}:", *(f"- {note}" for note in notes))
    say("", to / "review.pdf", to / "review.html")
    raise Exit(EXIT_CODES[verdict])
