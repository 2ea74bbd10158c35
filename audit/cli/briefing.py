"""What `audit check` says of a valid card."""

from dataclasses import replace

from audit.card.schema import CANDIDATE, Card
from audit.cli.terminal import say, say_table
from audit.evidence.lab import unmentioned
from audit.evidence.lab_match import planned_match
from audit.lab import incentives
from audit.lab.feed import feed
from audit.lab.plan import LabPlan
from audit.lab.preview import layouts, marked_example
from audit.lab.recipes import with_recipe
from audit.pilot import expected_seconds
from audit.study import Study
from audit.wording import counted, duration, listing, shorten


def brief(study: Study) -> None:
    card, rule = study.card, study.card.stop_rule
    say(f"{card._document.path}: the card is valid.", f"Decision: {shorten(card.title, 200)} ({card.id})")
    say(f"Stop rule: the gain on {card.deciding} must be above {rule.min_gain:g}, at {rule.confidence:.0%} confidence.")
    say(
        f"Controls: {listing(card.controls) or 'none'}. Guardrails: "
        f"{listing(r.measure for r in rule.guardrails) or 'none'}."
    )
    warnings = [f"The {gate} gate is waived." for gate in card.waive]
    if study.plan:
        warnings += _brief_lab(card, study.plan)
    else:
        say(f"Evidence: {study.about}. Nothing will be trained.")
    say(*(f"Warning: {warning}" for warning in warnings), "")


def _brief_lab(card: Card, plan: LabPlan) -> list[str]:
    corpus, probe = plan.corpus, plan.design.probes[card.deciding]
    say(f"Data: {corpus.description}.", *corpus.notes)
    example = marked_example(probe, corpus)
    question = " ".join(
        f"[{piece['text']}?]" if piece["mark"] == "target" else piece["text"] for piece in example["pieces"]
    )
    say(
        f"One question: {shorten(question, 300)}"
        + (f" -> {shorten(example['answer'], 100)}" if example["answer"] else "")
    )
    for name in card.arms:
        training = plan.arms[name].training
        size = f"{training.shape.parameters:,} parameters, {training.updates:,} updates of {training.batch_size}"
        say("", f"{name}: {card.arms[name][1].objective}, {size}. One example, as it will see it:")
        for layout in layouts(training, corpus):
            say_table(
                [""] * (len(layout["inputs"]) + 1),
                [["  reads", *layout["inputs"]], ["  predicts", *(t or "." for t in layout["targets"])]],
            )
    models = counted(len(plan.jobs) * len(plan.corpora), "model")
    say(
        "",
        f"{models} over {counted(len(plan.corpora), 'seed')}: "
        f"about {duration(expected_seconds(plan))} on this machine's cores.",
    )
    warnings = [
        f"The arms differ in {row.what.lower()} ({row.candidate} against {row.rival}); "
        "unless waived, the verdict will be INVALID."
        for row in planned_match(card, plan)
        if row.required and not row.equal
    ]
    training = replace(plan.arms[CANDIDATE].training, updates=32)
    batches = feed(training, corpus, with_recipe(corpus.train, training.recipe), 0)
    sums = incentives.total(
        incentives.count(t, training.shape, probe.needs, training.blind) for terms in batches for t in terms
    )
    if incentives.vector(sums)["conditional_coverage"] == 0:
        warnings.append(
            "The candidate never scores the required conditional: no target of its loss is T with V in view."
        )
    if words := unmentioned(probe, corpus):
        warnings.append(f"The training captions never mention {listing(words)}, so this card cannot pass.")
    if card.decision.interface not in probe.interfaces:
        warnings.append(
            f"The deciding probe tests {listing(probe.interfaces)}, "
            f"not the stated interface, {card.decision.interface}."
        )
    if card.decision.interface == "generate" and not any(
        plan.design.probes[name].generated for name in card.decisive_measures
    ):
        warnings.append(
            "Neither the stop rule nor a guardrail judges generated output, so the generation gate will fail."
        )
    if len(plan.corpora) < 3:
        warnings.append("Fewer than three seeds cannot pass.")
    return warnings
