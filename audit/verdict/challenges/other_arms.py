"""Does an arm that was not recommended clearly beat the one that was?"""

from collections.abc import Iterator
from dataclasses import replace

from audit.verdict.case import Case
from audit.verdict.findings import Finding


def findings(case: Case) -> Iterator[Finding]:
    winner, arms = case.recommended, case.evidence.arms
    others = [arm for arm in arms if arm not in case.pair and case.score(arm) is not None]
    # A candidate that failed a gate of its own is ruled out, however well it scores.
    ruled_out = [each.arm for each in case.judgements[1:] if each.verdict in ("FAIL", "INVALID")]
    gains = sorted(
        (case.gain(arm, winner) for arm in others if arm not in ruled_out), key=lambda each: -(each.gain or 0)
    )
    # The arms that the lab adds by itself are diagnostics. They count only where they are clearly better.
    options = [arm for arm in others if arm in case.card.arms or arms[arm].role is None]
    if ahead := [found.arm for found in gains if found.clearly_ahead]:
        yield _as_candidate(case, Finding("other_arms", "overturns", "other_arm_wins", [ahead[0], winner]))
    elif unsure := [each.arm for each in gains if each.arm in options and not each.interval and (each.gain or 0) > 0]:
        yield _as_candidate(case, Finding("other_arms", "untested", "other_arm_may_win", [unsure[0], winner]))
    elif options:
        yield Finding("other_arms", "holds", "no_other_arm_wins", [winner], names=options)
    if invalid := [each.arm for each in case.judgements[1:] if each.verdict == "INVALID"]:
        yield Finding("other_arms", "untested", "other_arm_invalid", invalid)


def _as_candidate(case: Case, found: Finding) -> Finding:
    arm = found.arms[0]
    if arm in case.card.candidates or case.evidence.arms[arm].role:
        return found
    entry = {"name": arm, "objective": "ITS OBJECTIVE"}
    if arm in case.card.arms:
        entry = case.on_card(arm).model_dump(mode="json", exclude_defaults=True)
    return replace(found, change={"other_candidates": [entry]})
