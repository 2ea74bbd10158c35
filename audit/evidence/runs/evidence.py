"""Evidence from each arm's runs."""

from collections.abc import Mapping, Sequence
from statistics import fmean, median_low

from audit.card.schema import RIVAL, Card
from audit.evidence.declared import declared_arms
from audit.evidence.runs import facts
from audit.evidence.runs.caveats import chosen_by_result, later_steps, other_steps, runs_without_value, unnamed_arms
from audit.evidence.runs.match import match_runs
from audit.evidence.runs.measures import UNSEEN, imported_info, value_faults
from audit.evidence.runs.run import Run, Series
from audit.evidence.runs.scores import Score, Scores, curve, decisive_series, has_curves, scores, steps_of
from audit.evidence.runs.sizes import Rung, rungs_of, size_label
from audit.evidence.schema import ArmInfo, Cell, Evidence, Measurement, RungEvidence, SeedId
from audit.support import limits
from audit.support.errors import InputError, Problem, Problems
from audit.support.wording import counted, listing

INDEPENDENT = "'independent: true' under 'results'"


def evidence_of_runs(card: Card, runs: Mapping[str, Sequence[Run]], origin: str) -> Evidence:
    """`runs` has a list for every arm of the card, and perhaps for more. `origin` follows "6 runs from"."""
    rungs, caveats = rungs_of(card, runs)
    for rung in rungs:
        _check_runs(card, rung)
    _check_step(card, rungs[-1])
    top = _scores(card, rungs[-1])
    measures = {measure for each in top.values() for measure, _ in each}
    evidence = Evidence(
        kind="imported",
        description=f"{counted(sum(map(len, runs.values())), 'run')} from {origin}",
        paired=bool(card.results and card.results.paired),
        arms=declared_arms(card) | {arm: ArmInfo(label=arm, objective=arm) for arm in runs if arm not in card.arms},
        measures={name: imported_info(card, name) for name in [*card.measure_keys, *sorted(measures)]},
        measurements=_measurements(card, top),
        errors=_item_errors(card, top),
        leakage=UNSEEN,
        caveats=[*runs_without_value(card, top), *other_steps(card, top), *caveats],
    )
    _check_values(card, evidence, top)
    for arm, info in evidence.arms.items():
        _describe_arm(card, info, top[arm])
    evidence.caveats += [*later_steps(card, evidence), *unnamed_arms(card, evidence), *chosen_by_result(card)]
    for candidate in card.candidates:
        match = match_runs(card, candidate, _decisive(card, top))
        evidence.match_of(candidate).extend(match.rows)
        prefix = f"For {evidence.name_of(candidate)}: " if card.other_candidates else ""
        evidence.caveats += [prefix + caveat for caveat in match.caveats]
    if len(rungs) > 1:
        for rung in rungs:
            _add_rung(card, evidence, rung)
    return evidence


def _named_step(card: Card) -> int | None:
    assert card.results is not None
    return None if card.results.step == "last" else card.results.step


def _scores(card: Card, rung: Rung) -> Scores:
    found: Scores = {}
    for arm, runs in rung.runs.items():
        present = {series for run in runs for series in run.points}
        if arm in card.judged_arms:
            present.update(decisive_series(card))
        ordered = sorted(present, key=lambda series: (series[0], series[1] or ""))
        found[arm] = {series: scores(runs, series, _named_step(card)) for series in ordered}
    return found


def _decisive(card: Card, found: Scores) -> Scores:
    return {arm: {series: found[arm][series] for series in decisive_series(card)} for arm in card.judged_arms}


def _measurements(card: Card, found: Scores) -> list[Measurement]:
    """A run that lacks a value which decides is shown as missing, and never dropped."""
    decisive, rows = decisive_series(card), []
    for arm, each in found.items():
        for (measure, control), arm_scores in each.items():
            decides = arm in card.judged_arms and (measure, control) in decisive
            values = {s.run.seed: s.value for s in arm_scores if decides or (measure, control) in s.run.points}
            if decides:
                values = dict.fromkeys(_partner_seeds(card, found, arm)) | values
            rows += [
                Measurement(arm=arm, seed=seed, measure=measure, control=control, value=values[seed])
                for seed in sorted(values, key=lambda seed: (isinstance(seed, str), seed))
            ]
    return rows


def _partner_seeds(card: Card, found: Scores, arm: str) -> set[SeedId]:
    """In paired runs, the seeds that an arm ought to have because the arms it is compared with have them."""
    if not (card.results and card.results.paired):
        return set()
    partners = card.candidates if arm == RIVAL else [RIVAL]
    return set.intersection(*({score.run.seed for score in found[other][card.deciding, None]} for other in partners))


def _item_errors(card: Card, found: Scores) -> dict[Cell, float]:
    """Leaving out a standard error would narrow the interval, so a measure that decides has all or none."""
    for series in decisive_series(card):
        usable = [score for arm in card.judged_arms for score in found[arm][series] if score.usable]
        lacking = [score for score in usable if score.point and score.point.stderr is None]
        if 0 < len(lacking) < len(usable):
            message = f"other runs have a standard error for '{series[0]}', and this one has none. Fill it in."
            raise InputError(_problem_at(lacking[0], message))
    errors: dict[Cell, float] = {}
    for arm, each in found.items():
        for (measure, control), arm_scores in each.items():
            given = [score.point.stderr for score in arm_scores if score.usable and score.point]
            if given and None not in given:
                errors[arm, measure, control] = fmean(error or 0 for error in given)
    return errors


def _problem_at(score: Score, message: str) -> Problem:
    return Problem(message, score.run.path, score.point.line if score.point else None)


def _check_runs(card: Card, rung: Rung) -> None:
    """Runs of one arm that share a seed, as in a sweep over learning rates, are not independent."""
    assert card.results is not None
    for runs in (rung.runs[arm] for arm in card.arms):
        if len(runs) > limits.SEEDS:
            raise InputError(Problem(f"an arm has more runs than the limit of {limits.SEEDS:,}.", runs[0].path, 1))
        by_seed: dict[float | str, Run] = {}
        for run in runs:
            seed = facts.facts_in(run.settings).get(facts.SEED)
            if seed in (None, "None", "null") or card.results.independent or run.finished is False:
                continue
            if (first := by_seed.setdefault(seed, run)) is not run:
                message = (
                    f"the runs '{first.name}' and '{run.name}' both have the seed {seed}, so they are not separate "
                    f"seeds. Keep one or, if each was seeded in another way, add {INDEPENDENT}."
                )
                raise InputError(Problem(message, run.path))


def _check_step(card: Card, rung: Rung) -> None:
    step = _named_step(card)
    if step is None:
        return
    for arm in card.judged_arms:
        for series in decisive_series(card):
            logged = {other for run in rung.runs[arm] for other in steps_of(run, series)}
            if step not in logged:
                nearest = sorted(sorted(logged, key=lambda other: abs(other - step))[:3])
                fix = f"The nearest steps are {listing(nearest)}." if nearest else "Its files give no steps."
                message = f"no run of '{arm}' has '{series[1] or series[0]}' at step {step}. {fix}"
                raise InputError(Problem(message, key=("results", "step")))


def _check_values(card: Card, evidence: Evidence, found: Scores) -> None:
    problems = Problems()
    for row, problem in value_faults(card, evidence):
        if row is None:
            problems.append(problem)
        else:
            score = next(s for s in found[row.arm][row.measure, row.control] if s.run.seed == row.seed)
            problems.append(_problem_at(score, problem.message))
    problems.raise_any()


def _typical(found: Sequence[Score], *wanted: facts.Fact) -> float | None:
    """The middle run's count, of the first of these facts that the runs show."""
    for fact in wanted:
        values = [score.facts.get(fact) for score in found if score.usable]
        if numbers := [value for value in values if isinstance(value, float)]:
            return median_low(numbers)
    return None


def _describe_arm(card: Card, info: ArmInfo, found: Mapping[Series, list[Score]]) -> None:
    series: Series = (card.deciding, None)
    deciding = found.get(series, [])
    parameters, updates = _typical(deciding, facts.PARAMETERS), _typical(deciding, facts.STEPS, facts.ALL_STEPS)
    info.parameters = None if parameters is None else round(parameters)
    info.updates = None if updates is None else round(updates)
    info.tokens = _typical(deciding, facts.TOKENS) or None
    info.training_flops = info.training_flops or _typical(deciding, facts.FLOPS) or None
    diverged = [s.run.seed for each in decisive_series(card) for s in found.get(each, []) if s.diverged]
    info.diverged = list(dict.fromkeys(diverged))
    if has_curves([score.run for score in deciding], series):
        info.curve = curve(sorted(deciding, key=lambda s: (isinstance(s.run.seed, str), s.run.seed)), series)


def _add_rung(card: Card, evidence: Evidence, rung: Rung) -> None:
    found, label = _scores(card, rung), size_label(rung.size or 0)
    rows = _measurements(card, found)
    _check_values(card, evidence.model_copy(update={"measurements": rows}), found)
    flops = {arm: _typical(each.get((card.deciding, None), []), facts.FLOPS) for arm, each in found.items()}
    evidence.rungs.append(
        RungEvidence(
            size=rung.size or 0,
            label=label,
            flops={arm: count for arm, count in flops.items() if count},
            measurements=[row for row in rows if (row.measure, row.control) == (card.deciding, None)],
            errors=_item_errors(card, found),
        )
    )
    unequal = {
        row.what.lower()
        for candidate in card.candidates
        for row in match_runs(card, candidate, _decisive(card, found)).rows
        if row.required and row.equal is False and not row.declared
    }
    if unequal:
        evidence.caveats.append(f"At {label} parameters the arms differ in {listing(sorted(unequal))}.")
