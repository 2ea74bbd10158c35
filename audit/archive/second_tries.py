"""What has moved in the candidate's favour since each earlier run of a decision that did not pass.

A bar that was lowered counts whatever else has changed. Other seeds count unless the experiment is a new one: a larger
model, or new data.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from audit.archive.changes import ABSENT, changed_data, differing, leaves
from audit.archive.migrate import stored_card
from audit.archive.results import stored_results
from audit.card.measure import Measure
from audit.card.schema import PAIR, RIVAL, Card
from audit.evidence.schema import Measurement, SeedId
from audit.support.errors import InputError
from audit.support.wording import listing
from audit.verdict.results import EarlierRun, Move, Results, SecondTry

LARGER = 1.1  # A model is larger from this many times the parameters.
_NO_PART_OF_A_MEASURE = {"unit", "same_targets", "by"}


def second_tries(decision: Path, earlier: list[EarlierRun], results: Results) -> list[SecondTry]:
    found = []
    for run in earlier:
        if run.verdict.endswith("PASS"):
            continue
        try:
            moves = _moves(stored_results(decision / run.run), results)
        except InputError:
            moves = [Move(kind="unknown", key="results.json", before=run.verdict, after="damaged or gone")]
        if moves:
            found.append(SecondTry(run=run.run, verdict=run.verdict, moves=moves))
    return found


def _moves(before: Results, after: Results) -> list[Move]:
    old, new = stored_card(before.card), stored_card(after.card)
    if old.looks != new.looks:  # Under the same rule, it is the results that decide how many seeds run.
        old, new = _as_it_ran(old, before), _as_it_ran(new, after)
    moves = [*_lowered_bars(old, new), *_other_measures(old, new), *_eased_gates(old, new)]
    return moves if _is_new_experiment(before, after, old, new) else [*moves, *_lost_seeds(before, after, old, new)]


def _as_it_ran(card: Card, results: Results) -> Card:
    return card.with_seeds(card.seeds[: results.seeds.used]) if results.seeds and len(card.looks) > 1 else card


@dataclass(frozen=True)
class _Bar:
    kind: Literal["threshold", "gate"]
    value: float | None
    harder: Literal["higher", "lower"]


def _bars(card: Card) -> dict[str, _Bar]:
    rule = card.stop_rule
    bars = {
        "stop_rule.min_gain": _Bar("threshold", rule.min_gain, "higher"),
        "stop_rule.min_speedup": _Bar("threshold", rule.min_speedup, "higher"),
        "stop_rule.confidence": _Bar("threshold", rule.confidence, "higher"),
        "stop_rule.max_cost_ratio": _Bar("gate", rule.max_cost_ratio, "lower"),
        "the number of candidates": _Bar("threshold", len(card.candidates), "higher"),  # Each widens the intervals.
    }
    for rail in rule.guardrails:
        bars[f"max_loss of {rail.measure} against the {rail.against}"] = _Bar("gate", rail.max_loss, "lower")
    for entry in card.shortcut_control:
        bars[f"max_gain of {entry.control} ({entry.when})"] = _Bar("gate", entry.max_gain, "lower")
    for name in card.judged_arms:
        arm = card.arms[name][1]
        for quantity, bounds in arm.expect.items():
            bars[f"expect.{quantity}.min of {name}"] = _Bar("gate", bounds.min, "higher")
            bars[f"expect.{quantity}.max of {name}"] = _Bar("gate", bounds.max, "lower")
        if rule.max_cost_ratio:
            harder: Literal["higher", "lower"] = "lower" if name == RIVAL else "higher"
            bars[f"declared.training_flops of {name}"] = _Bar("gate", arm.declared.training_flops, harder)
    return {key: bar for key, bar in bars.items() if bar.value is not None}


def _lowered_bars(old: Card, new: Card) -> Iterator[Move]:
    bars = _bars(new)
    for key, bar in _bars(old).items():
        before, after = bar.value or 0, bars[key].value if key in bars else None
        if after is None or (after < before if bar.harder == "higher" else after > before):
            yield Move(kind=bar.kind, key=key, before=f"{before:g}", after=ABSENT if after is None else f"{after:g}")


def _other_measures(old: Card, new: Card) -> Iterator[Move]:
    """Which of two measures favours the candidate cannot be known, so any change counts. A new name is none."""
    changed = list(_any_change("measure", new.deciding, _definition(old, old.deciding), _definition(new, new.deciding)))
    if changed and old.deciding != new.deciding:
        changed = [Move(kind="measure", key="required_conditional.probe", before=old.deciding, after=new.deciding)]
    yield from changed
    yield from _any_change("measure", "the stop rule", *({"speedup_in": x.stop_rule.speedup_in} for x in (old, new)))
    for name in new.decisive_measures[1:]:
        if name in old.decisive_measures:
            yield from _any_change("gate", name, _definition(old, name), _definition(new, name))


def _any_change(kind: Literal["measure", "gate"], name: str, *sides: dict[str, Any]) -> Iterator[Move]:
    for change in differing(*map(leaves, sides)):
        yield Move(kind=kind, key=f"{change.key} of {name}", before=change.before, after=change.after)


def _definition(card: Card, name: str) -> dict[str, Any]:
    """All that says what a measure measures, whatever it is called."""
    measure = card.measures.get(name) or Measure()
    values = measure.model_dump(mode="json", exclude=_NO_PART_OF_A_MEASURE) | {"probe": measure.probe or name}
    if card.results:
        values |= {"probe": card.results.columns.get(name, name), "step": card.results.step}
    if card.trainer:
        values["probe"] = card.trainer.columns.get(name, values["probe"])
    if logs := card.results or card.trainer:
        values["lines"] = [pattern for pattern in logs.lines if f"{{{values['probe']}" in pattern]
    if measure.average:
        values |= {"probe": None, "average": {part: _definition(card, part) for part in sorted(measure.average)}}
    return values


def _eased_gates(old: Card, new: Card) -> Iterator[Move]:
    for gate in new.waive:
        if gate not in old.waive:
            yield Move(kind="gate", key=f"the {gate} gate", before="checked", after="waived")
    if old.decision.interface == "generate" and new.decision.interface != "generate":
        yield Move(kind="gate", key="decision.interface", before="generate", after=new.decision.interface)
    if old.results and new.results:
        yield from _any_change("gate", "the results", {"paired": old.results.paired}, {"paired": new.results.paired})
    for name in new.controls:
        if name in old.controls:
            yield from _any_change("gate", name, old.controls[name].settings, new.controls[name].settings)


def _is_new_experiment(before: Results, after: Results, old: Card, new: Card) -> bool:
    smaller, larger = _parameters(before), _parameters(after)
    if smaller and larger and larger >= LARGER * smaller:
        return True
    if after.evidence.kind in ("world", "own_data"):
        other_world = (old.lab.data.world, old.lab.data.settings) != (new.lab.data.world, new.lab.data.settings)
        return other_world or any(key.startswith("lab.") for key in changed_data(before.frozen, after.frozen))
    if old.trainer and new.trainer:  # An edit to the script may change nothing, and then its scores come again.
        is_edited = changed_data(before.frozen, after.frozen) or old.trainer.command != new.trainer.command
        return bool(is_edited) and not any(_scores(before, old, arm) & _scores(after, new, arm) for arm in PAIR)
    # A file of results also changes when a seed is deleted from it. Only the runs themselves can tell.
    return not any(_marks(before, old, arm) & _marks(after, new, arm) for arm in old.judged_arms)


def _parameters(results: Results) -> float | None:
    evidence = results.evidence
    return evidence.rungs[-1].size if evidence.rungs else evidence.arms[RIVAL].parameters


def _marks(results: Results, card: Card, arm: str) -> Counter[object]:
    """What identifies each training run of an arm. One that was made elsewhere can be renamed, but keeps its score."""
    if not card.results or arm not in card.arms:
        return Counter(_seeds(results, card, arm))
    return _scores(results, card, arm)


def _scores(results: Results, card: Card, arm: str) -> Counter[object]:
    rows = [*results.measurements, *(row for rung in results.evidence.rungs[:-1] for row in rung.measurements)]
    scores = [f"{row.value:.9g}" for row in _deciding(rows, card, arm) if row.value is not None]
    return Counter([*scores, *(("diverged", seed) for seed in results.evidence.arms[arm].diverged)])


def _seeds(results: Results, card: Card, arm: str) -> Sequence[SeedId]:
    if arm not in card.arms:
        return []
    if card.results:
        return [row.seed for row in _deciding(results.measurements, card, arm)]
    return card.arms[arm][1].checkpoints or card.seeds


def _deciding(rows: list[Measurement], card: Card, arm: str) -> list[Measurement]:
    return [row for row in rows if (row.arm, row.measure, row.control) == (arm, card.deciding, None)]


def _lost_seeds(before: Results, after: Results, old: Card, new: Card) -> Iterator[Move]:
    yield from _any_change("gate", "the data", *({"split_seed": card.lab.data.split_seed} for card in (old, new)))
    for arm in old.judged_arms:
        if arm in new.arms and _marks(before, old, arm) - _marks(after, new, arm):
            then, now = listing(_seeds(before, old, arm), 12), listing(_seeds(after, new, arm), 12)
            yield Move(kind="seeds", key=arm, before=then, after=f"{now}, with other scores" if now == then else now)
