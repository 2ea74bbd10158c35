"""The scores of a run, and why they give its verdict, in words that need no manual."""

from audit.card.schema import RIVAL
from audit.evidence.units import Units
from audit.report.names import gate_subject
from audit.report.view import RunView, mean
from audit.support.wording import counted, first_sentence, listing, sentence, shorten
from audit.verdict.comparison import Comparison
from audit.verdict.gate import VALIDITY, Gate

LONGEST_REASON = 260  # characters of a quoted reason; the report has each in full


def quoted(reason: str) -> str:
    return sentence(shorten(reason, LONGEST_REASON))


def scores(run: RunView) -> str:
    if lacking := [run.names[arm] for arm in run.pair if run.score(arm) is None]:
        return f"On {run.title()}, there is no score for {listing(lacking)}."
    name = run.names[run.judged]
    if len(run.candidates) > 1:
        name = f"{name}, the best of {len(run.candidates)} candidates,"
    text = (
        f"On {run.title()}, {name} scores {_score(run, run.judged)} "
        f"against {_score(run, RIVAL)} for {run.names[RIVAL]}{_how_to_read(run, run.card.deciding)}"
    )
    gain = run.results.comparison.gain
    if gain is None or not run.scores_tell:
        return f"{text}."
    if gain == 0:
        difference = "no difference"
    else:
        difference = f"{run.units.gain(abs(gain), signed=False)} {'better' if gain > 0 else 'worse'}"
    least = run.card.stop_rule.least_gain
    required = f"a lead of more than {run.units.threshold(least)}" if least else "a clear lead"
    text = f"{text}: {difference}, where the team required {required}."
    if bounded := [run.names[arm] for arm in run.pair if run.is_bound(arm)]:
        text += f" The true score of {listing(bounded)} may be better than its bound."
    return text


def starting_score(run: RunView) -> str | None:
    """Continued pretraining must beat doing nothing, too."""
    score = run.best_untrained(run.evidence) if run.evidence.start else None
    return None if score is None else f"Before any further training, the model scores {run.units.score(score)}."


def runner_up(run: RunView) -> str | None:
    ranking = run.results.ranking
    if ranking is None or run.results.shows_nothing or ranking.top_two.gain is None:
        return None
    second = ranking.candidates[1]
    name = f"{run.names[second.arm]} ({_score(run, second.arm)})"
    if not ranking.told_apart:
        return f"It cannot be told apart from the runner-up, {name}."
    if ranking.top_two.gain > 0:
        return f"It is clearly ahead of the runner-up, {name}."
    return f"The runner-up, {name}, scores better, but its own verdict is {second.verdict}."


def why_invalid(run: RunView) -> str:
    gate = next(gate for gate in run.gates_with("fail") if gate.family in VALIDITY)
    return f"{quoted(gate.reason)} So the scores say nothing about which objective is better."


def why_failed(run: RunView) -> str | None:
    """Only where the two scores do not show it."""
    failed = run.gates_with("fail")
    if not failed:
        return None
    if any(gate.family == "stop_rule" for gate in failed):
        ends = run.units.ends(run.results.comparison)
        if ends is not None and ends[1] > 0 and ends[0] != ends[1]:
            return f"Allowing for luck, it could lead by no more than {run.units.gain(ends[1], signed=False)}."
        return None
    gate = failed[0]
    if gate.family == "shortcut_control" and (shortcut := _under_control(run, gate)):
        return f"But the lead seems to come from a shortcut: {shortcut}."
    if gate.family == "guardrail" and (harm := _on_guardrail(run, gate)):
        return f"But it does too much harm elsewhere: {harm}."
    return f"But it fails the check for {gate_subject(gate)}. {quoted(gate.reason)}"


def why_too_small(run: RunView) -> str:
    """The challenge's first sentence says what the advice has said already."""
    reason = next(found.reason for found in run.results.challenges if found.id == "floor")
    sign = reason.removeprefix(first_sentence(reason)).strip()
    return f"{quoted(sign or reason)} So this is no evidence that {run.names[run.judged]} does harm."


def why_unsettled(run: RunView) -> str:
    if run.results.shows_nothing:
        return _shows_nothing(run)
    comparison, gates = run.results.comparison, run.gates_with("inconclusive")
    families, ends = [gate.family for gate in gates], run.units.ends(comparison)
    if comparison.incomplete:
        return f"There is no value for {listing(comparison.incomplete, 3)}."
    if "seeds" in families:
        fewest = min(len(run.seeds(arm)) for arm in run.pair)
        return f"With only {counted(fewest, 'training run')} to go on, the difference may be luck."
    if "stop_rule" in families and ends is not None:
        return (
            f"Allowing for luck, the true gain could be anywhere from {run.units.figure(ends[0], True)} "
            f"to {run.units.gain(ends[1])}, so it may or may not be enough."
        )
    if "stop_rule" in families and comparison.seeds == 1:
        return "With only 1 training run to go on, the difference may be luck."
    gate = gates[0]
    if gate.family == "shortcut_control" and (shortcut := _under_control(run, gate)):
        return f"A shortcut is not ruled out: {shortcut}, and the runs vary too much to be sure."
    if gate.family == "guardrail" and (harm := _on_guardrail(run, gate)):
        return f"Harm elsewhere is not ruled out: {harm}, and the runs vary too much to be sure."
    return f"The check for {gate_subject(gate)} is not settled. {quoted(gate.reason)}"


def _shows_nothing(run: RunView) -> str:
    floors = [] if run.deciding.chance is None else ["guessing"]
    if run.evidence.untrained:
        floors.append("the model they started from" if run.evidence.start else "an untrained model")
    if not floors:
        finding = "neither shows any skill"
    else:
        finding = f"neither clearly beats {'both ' if len(floors) > 1 else ''}{listing(floors)}"
    return (
        f"The experiment shows nothing, since {finding}: "
        "the models may be too small, or trained too briefly, to tell the objectives apart."
    )


def _has_interval(found: Comparison | None) -> bool:
    """One from every run, that is."""
    return found is not None and found.interval is not None and not found.incomplete


def _score(run: RunView, arm: str) -> str:
    score = run.units.score(run.score(arm))
    return f"at most {score} (an upper bound)" if run.is_bound(arm) else score


def _how_to_read(run: RunView, measure: str) -> str:
    remarks = run.reading_notes(measure)
    return f" ({'; '.join(remarks)})" if remarks else ""


def _under_control(run: RunView, gate: Gate) -> str | None:
    """None where there is no clear lead, or no interval. The gate's own reason then says more."""
    left = run.gains[run.judged, run.card.deciding, gate.id.partition(":")[2]]
    if not run.results.comparison.clearly_ahead or not _has_interval(left):
        return None
    return f"with the information that it should depend on taken away, the gain is {run.units.gain(left.gain)}"


def _on_guardrail(run: RunView, gate: Gate) -> str | None:
    """None for one against the starting model, or with no interval. The gate's own reason then says more."""
    measure = gate.id.partition(":")[2]
    rails = [rail for rail in run.card.stop_rule.guardrails if rail.measure == measure and rail.against == "rival"]
    if not rails or not _has_interval(run.gains.get((run.judged, measure, None))):
        return None
    units = Units(run.evidence.measures[measure])
    ours, theirs = (units.score(mean(run.seeds(arm, measure).values())) for arm in run.pair)
    return (
        f"on {run.title(measure)} it scores {ours} against {theirs}{_how_to_read(run, measure)}, "
        f"where the team allowed a loss of {units.threshold(rails[0].max_loss)}"
    )
