"""A card's names resolved into objectives, probes and controls. This needs no data, only its kind."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from audit.card.fields import keyword
from audit.card.registry import with_defaults
from audit.card.review import is_own_loss, repeated_guardrail
from audit.card.schema import Card
from audit.data.corpus import Corpus
from audit.evaluation.controls import CONTROLS, Control
from audit.evaluation.probes import PROBES
from audit.evaluation.probes.base import Probe
from audit.objectives import OBJECTIVES
from audit.objectives.base import Objective
from audit.objectives.incentives import QUANTITIES
from audit.objectives.variants import Variants
from audit.support.errors import Problem, Problems, suggest


@dataclass
class Design:
    objectives: dict[str, Objective] = field(default_factory=dict)
    variants: dict[str, Variants] = field(default_factory=dict)
    probes: dict[str, Probe] = field(default_factory=dict)
    controls: dict[str, Control] = field(default_factory=dict)

    def can_plan(self, card: Card) -> bool:
        """Whether all that training depends on was resolved."""
        resolved = len(self.objectives) == len(card.arms) and len(self.controls) == len(card.controls)
        return resolved and card.deciding in self.probes


def check_objective_names(card: Card, problems: Problems) -> None:
    for key, arm in card.arms.values():
        with problems.gathered():
            OBJECTIVES.classes(arm.objective, (*key, "objective"))


def with_plain_names(card: Card) -> Card:
    """With `Reverse Cloze` read as `reverse_cloze`.

    Imported measures keep their spelling, so this is not the schema's job.
    """

    def plain(name: str) -> str:
        return name if name in card.measures else keyword(name)

    conditional, rule = card.required_conditional, card.stop_rule
    rails = [rail.model_copy(update={"measure": plain(rail.measure)}) for rail in rule.guardrails]
    changes: dict[str, Any] = {
        "required_conditional": conditional.model_copy(update={"probe": plain(conditional.probe)}),
        "stop_rule": rule.model_copy(update={"guardrails": rails}),
        "probes": [plain(name) for name in card.probes],
        "shortcut_control": [
            entry.model_copy(update={"control": keyword(entry.control)}) for entry in card.shortcut_control
        ],
    }
    return card.model_copy(update=changes)


def design(card: Card, kind: str | None, problems: Problems, defaults: Mapping[str, Any]) -> Design:
    """What could be resolved; the rest is in `problems`.

    `defaults` stand in for probe settings that the card leaves out.
    """
    found = Design()
    for name, (key, arm) in card.arms.items():
        with problems.gathered():
            variants = Variants.of(arm.objective, arm.settings, kind, key, card.design_of(arm) == "modern")
            found.objectives[name], found.variants[name] = variants.build(), variants
        for quantity in [quantity for quantity in arm.expect if quantity not in QUANTITIES]:
            problems.add(f"this is not measured. {suggest(quantity, QUANTITIES)}", *key, "expect", quantity)
    for name, key in card.measure_keys.items():
        measure = card.measures.get(name)
        probe = measure.probe or name if measure else name
        if is_own_loss(probe) and name in card.decisive_measures:
            continue  # The review has refused it, and said why.
        with problems.gathered():
            key = ("measures", name, "probe") if measure and measure.probe else key
            built = PROBES.build(probe, measure.settings if measure else {}, kind, key, ("measures", name, "settings"))
            found.probes[name] = with_defaults(built, defaults)
            if measure and measure.better not in (None, built.better):
                problems.add(f"{built.better} is better on this probe. Remove this line.", "measures", name, "better")
    for index, (name, entry) in enumerate(card.controls.items()):
        key = ("shortcut_control", index)
        with problems.gathered():
            found.controls[name] = CONTROLS.build(
                entry.control, entry.settings, kind, (*key, "control"), (*key, "settings")
            )
            if entry.when not in found.controls[name].times:
                problems.add(f"this control works only with 'when: {found.controls[name].times[0]}'.", *key, "when")
    for name, objective in found.objectives.items():
        for measure_name, asked in found.probes.items():
            if not can_answer(objective, asked):
                message = (
                    f"this probe needs a model that writes tokens, and {card.arms[name][1].objective} trains none."
                )
                problems.add(f"{message} Choose another probe.", *card.measure_keys[measure_name])
    problems += _unguarded_side_effect(card, found)
    if not problems:  # The review has refused a guardrail that is written as the deciding measure is.
        problems += _repeated_guardrails(card, found)
    return found


def can_answer(objective: Objective, probe: Probe) -> bool:
    if probe.needs_writer:
        return objective.writes
    return probe.needs is None or objective.scores_gaps


def _unguarded_side_effect(card: Card, found: Design) -> Iterator[Problem]:
    """The easiest way to lessen a side effect of training is to learn less."""
    if card.deciding not in found.probes or not found.probes[card.deciding].side_effect:
        return
    rails = [found.probes.get(rail.measure) for rail in card.stop_rule.guardrails if rail.against == "rival"]
    if all(probe is not None and probe.side_effect for probe in rails):
        fix = "Add a guardrail on a skill, such as {measure: likelihood, max_loss: 0.02}."
        yield Problem(f"a model that learns nothing scores best on {card.deciding}. {fix}", key=("stop_rule",))
    for variants in found.variants.values():
        for setting in variants.listed:
            message = f"{card.deciding} cannot choose among these: the value that teaches least would win."
            yield Problem(f"{message} Give each value an arm.", key=(*variants.key, "settings", setting))


def _repeated_guardrails(card: Card, found: Design) -> Iterator[Problem]:
    def definition(name: str) -> tuple[Any, ...]:
        probe, measure = found.probes[name], card.measures.get(name)
        return type(probe), probe.model_dump(), measure.test if measure else None

    for index, rail in enumerate(card.stop_rule.guardrails):
        if (
            rail.against == "rival"
            and rail.measure != card.deciding
            and definition(rail.measure) == definition(card.deciding)
        ):
            yield repeated_guardrail(index, f"with its defaults it is the same probe as '{card.deciding}'")


def with_settings(card: Card, found: Design) -> Card:
    """With the settings that were written read by their types, so that `25%` and `0.25` are the same card."""

    def typed(holder: Any, built: Any, listed: Mapping[str, Any] | None = None) -> Any:
        values = {**built.model_dump(), **(listed or {})}
        return holder.model_copy(update={"settings": {name: values[name] for name in holder.settings}})

    arms = [typed(arm, found.objectives[name], found.variants[name].listed) for name, (_, arm) in card.arms.items()]
    changes: dict[str, Any] = {
        "incentive_vector": arms[0],
        "matched_rival": arms[1],
        "other_candidates": arms[2 : len(card.judged_arms)],
        "extra_arms": arms[len(card.judged_arms) :],
        "shortcut_control": [typed(entry, found.controls[name]) for name, entry in card.controls.items()],
        "measures": {name: typed(measure, found.probes[name]) for name, measure in card.measures.items()},
    }
    return card.model_copy(update=changes)


def check_against_data(card: Card, found: Design, corpus: Corpus, problems: Problems) -> None:
    for name, probe in found.probes.items():
        if obstacle := probe.obstacle(corpus.for_measure(name)):
            problems.add(f"the data cannot support this probe: {obstacle}", *card.measure_keys[name])
    for index, name in enumerate(card.controls):
        control, probe = found.controls.get(name), found.probes.get(card.deciding)  # type: ignore[assignment]
        if control and probe and (obstacle := control.obstacle(probe, corpus.for_measure(card.deciding))):
            problems.add(f"this control does not fit: {obstacle}", "shortcut_control", index, "control")
