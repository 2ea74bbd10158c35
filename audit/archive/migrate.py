"""What earlier releases stored, in today's form. No other file knows an old format.

Nothing on disk is changed, and a stored verdict, its gates and its caveats stay as they are.
"""

from dataclasses import replace
from typing import Any

from audit.card.schema import CANDIDATE, PAIR, RIVAL, Card
from audit.evidence.schema import Evidence
from audit.verdict.case import Case
from audit.verdict.comparison import largest_gain
from audit.verdict.conclusion import add_advice
from audit.verdict.judge import judge
from audit.verdict.results import CaveatWeight, Results

# That release had no ids, roles or weights, so they are recovered from the words that it wrote.
_CAVEAT_WEIGHTS: dict[str, CaveatWeight] = {
    "cannot rule out a collapse": "routine",
    "This evidence cannot show": "routine",
    "they promise nothing about large": "routine",
    "their training was not observed": "routine",
    "the runs behind them were not observed": "routine",
    "the gain would be": "challenge",
    "so it holds by construction": "challenge",
    "With no pretraining at all": "challenge",
    "The shortcut_control gate is waived": "challenge",
}


def upgraded_results(tree: dict[str, Any]) -> Results:
    results = Results.model_validate(tree)
    if results.strength is None:
        _add_advice(results)
    return results


def _add_advice(results: Results) -> None:
    card = Card.model_validate(results.card)
    _complete_evidence(card, results.evidence)
    evidence = results.evidence.model_copy(
        update={"measurements": results.measurements, "incentives": results.incentives, "errors": {}}
    )
    for found in [results.comparison, *results.comparisons]:
        found.clip(largest_gain(evidence, found.measure))
        if found.item_error:  # Only the error of each difference was stored. It is put on the side of the arm.
            evidence.errors[found.arm, found.measure, found.control] = found.item_error
            evidence.errors[RIVAL, found.measure, found.control] = 0
    judgement = replace(judge(card, evidence, CANDIDATE), gates=results.gates, comparison=results.comparison)
    add_advice(results, Case(card, evidence, [judgement]))
    results.caveat_weights = {
        text: weight for text in results.caveats for words, weight in _CAVEAT_WEIGHTS.items() if words in text
    }


def _complete_evidence(card: Card, evidence: Evidence) -> None:
    for row in evidence.match:
        if row.what == "Readout":
            row.id = "readout"
        elif row.what == "Parameters":
            for arm, count in zip(PAIR, (row.candidate, row.rival), strict=True):
                digits = (count or "").replace(",", "")
                evidence.arms[arm].parameters = int(digits) if digits.isdecimal() else None
    for words in evidence.diverged:
        arm, _, seed = words.partition(" seed ")
        evidence.arms[arm].diverged.append(int(seed) if seed.isdecimal() else seed)
    for name, info in evidence.arms.items():
        if name in card.arms:
            info.role = "blind" if card.arms[name][1].blind else None
        elif name == "blind":
            info.role = "blind"
        else:
            info.role, info.part = "without_part", name.removeprefix("without ")
