"""Could a shortcut, and not the skill that is wanted, explain the result?"""

from audit.data.load import data_kind
from audit.support.wording import listing
from audit.verdict.case import Case
from audit.verdict.comparison import compare
from audit.verdict.controls import quoted
from audit.verdict.results import Challenge

_CONTROL_BY_KIND_OF_DATA = {"facts": "shuffle_relations", "cues": "repeat_past_cue", "images": "replace_images"}
_CONTROL_FOR_TEXT = "shuffle_word_order"


def challenge(case: Case) -> Challenge:
    card = case.card
    if "shortcut_control" in card.waive:
        failed = any(gate.family == "shortcut_control" and gate.status == "fail" for gate in case.judgement.set_aside)
        outcome = "failed and was set aside" if failed else "was set aside"
        reason = f"The check for shortcuts {outcome}, so a shortcut may explain the result."
        return Challenge(id="control", status="untested", reason=reason, remedy=_a_control(case))
    controls = [name for name in card.controls if name not in case.empty_controls]
    if not controls:
        empty = listing(map(quoted, case.empty_controls))
        reason = f"The check for shortcuts could not have failed: any two models would tie under {empty}."
        return Challenge(id="control", status="untested", reason=reason, remedy=_a_control(case))
    not_passed = [name for name in controls if case.judgement.found(f"shortcut_control:{name}").status != "pass"]
    name = (not_passed or controls)[0]
    left = compare(card, case.evidence, card.deciding, name, case.arm)
    course = (
        f"Under the check for shortcuts ({quoted(name)}), the gain of {case.name(case.arm)} goes from "
        f"{case.units.gain(case.judgement.comparison.gain)} to {case.units.gain(left.gain)}"
    )
    if not not_passed:
        reason = f"{course}. That is the good outcome: it depends on the information that it should."
        return Challenge(id="control", status="holds", reason=reason)
    if case.verdict == "FAIL":
        return Challenge(id="control", status="holds", reason=f"{course}, which leaves the result as it is.")
    return Challenge(id="control", status="untested", reason=f"{course}, which does not rule out a shortcut.")


def _a_control(case: Case) -> str | None:
    if case.evidence.kind == "imported":
        name = "ITS NAME IN THE RESULTS"
    else:
        name = _CONTROL_BY_KIND_OF_DATA.get(data_kind(case.card.lab.data) or "", _CONTROL_FOR_TEXT)
    if name in case.card.controls:
        return None
    return f"shortcut_control: [{{control: {name}, max_gain: {case.card.stop_rule.least_gain:g}}}]"
