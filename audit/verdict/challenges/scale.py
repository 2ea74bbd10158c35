"""Could the verdict be another at a larger size?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from audit.verdict.case import Case
from audit.verdict.findings import Finding
from audit.verdict.judge import Judgement
from audit.verdict.ladder import ladder_of, supported_sign
from audit.verdict.results import Ladder

_FINAL_SIZE = {"declared": {"final_size": True}}


def findings(case: Case) -> Iterator[Finding]:
    """A declaration stands in for what cannot be seen. It never cancels a warning from the sizes that were tried."""
    declared = not case.evidence.in_lab and all(case.on_card(arm).declared.final_size for arm in case.contenders)
    for judgement in case.decisive:  # After a FAIL, any of the candidates may be catching up.
        ladder = ladder_of(case.card, case.evidence, judgement.arm)
        found = _by_trend(case, judgement, ladder) if ladder else _one_size(case)
        if found.status == "untested" and declared:
            yield Finding("scale", "declared", "final_size")
        elif found.status == "untested" and case.section is None:
            yield replace(found, change=_FINAL_SIZE, runs=0)
        else:
            yield found


def _one_size(case: Case) -> Finding:
    if case.section == "trainer":
        return Finding(
            "scale",
            "untested",
            "one_size",
            change={"trainer": {"ladder": ["A SMALLER SIZE", "THIS SIZE"]}},
            runs=case.runs_at_another_size,
        )
    if start := case.evidence.start:
        return Finding("scale", "untested", "one_size", change={"lab": {"start_from": ["A SMALLER MODEL", start]}})
    return Finding("scale", "untested", "one_size", change={"lab": {"ladder": 3}}, runs=2 * case.runs_at_another_size)


def _by_trend(case: Case, judgement: Judgement, ladder: Ladder) -> Finding:
    usable, found = [rung for rung in ladder.rungs if rung.usable], partial(Finding, "scale", arms=[judgement.arm])
    if ladder.trend == "flips":
        signed = [rung for rung in usable if supported_sign(rung)]
        other_way = [rung for rung in signed if supported_sign(rung) != supported_sign(signed[-1])]
        return found("overturns", "lead_flips", rungs=[other_way[-1], signed[-1]])
    if len(usable) < 2 or not ladder.rungs[-1].usable:
        return found("untested", "too_few_usable_sizes", rungs=ladder.rungs)
    if usable[0].low is None or usable[-1].low is None:
        return found("untested", "sizes_without_errors", rungs=ladder.rungs)
    if ladder.trend == "unclear":
        change, runs = more_seeds(case, max(2 * judgement.comparison.seeds, 5))
        return found("untested", "trend_unclear", rungs=ladder.rungs, change=change, runs=runs * len(ladder.rungs))
    # The ladder follows the final gain on the deciding measure alone: no guardrail, no control and no speed-up.
    if judgement.verdict == "FAIL" and judgement.found["stop_rule"].status != "fail":
        return found("untested", "failed_at_one_size")
    if ladder.trend != "steady" and (judgement.verdict, ladder.trend) not in (("PASS", "grows"), ("FAIL", "shrinks")):
        return found("overturns", "trend_threatens", rungs=usable)
    return (
        found("untested", "speedup_at_one_size") if judgement.speedup else found("holds", "trend_holds", rungs=usable)
    )


def more_seeds(case: Case, count: int) -> tuple[dict[str, object], int]:
    """The change that gives each arm so many seeds and keeps those that ran, and how many runs that adds."""
    ran = [seed for seed in case.evidence.values(case.arm, case.card.deciding) if isinstance(seed, int)]
    added = range(max(ran, default=-1) + 1, max(ran, default=-1) + 1 + count - len(ran))
    change = (
        {case.section: {"seeds": count if ran == list(range(len(ran))) else [*ran, *added]}} if case.section else {}
    )
    return dict(change), count * len(case.card.judged_arms) - case.runs
