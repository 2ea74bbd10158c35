"""The rows of a release review: what was chosen for each decision, and what is still open."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from markupsafe import Markup

from audit.card.schema import RIVAL, Card
from audit.report.summary import ListedFinding, Summary, action, challenge_points, open_points, summary_of
from audit.report.view import RunView
from audit.support.wording import counted, listing, sentence, short_amount, shorten
from audit.verdict.findings import Verdict, deciding_gate
from audit.verdict.results import Results

DEFER = "defer"
LONGEST_POINT = 170  # characters; the decision's own page has each reason in full


@dataclass(frozen=True)
class ReviewEntry:
    """One decision. Teams' own review templates read its attributes, so add to them and never rename one."""

    id: str
    title: str
    question: str
    registered: list[str]
    runs: list[dict[str, Any]]
    """As `audit list --json` gives them, oldest first."""
    faults: list[str]
    view: RunView | None
    """The latest run. None if there is none, or if the decision's records are damaged."""

    @property
    def results(self) -> Results | None:
        return self.view.results if self.view else None

    @property
    def card(self) -> Card | None:
        return self.view.card if self.view else None

    @property
    def verdict(self) -> Verdict:
        """A damaged decision is INVALID, whatever its files now say. One with no run is INCONCLUSIVE."""
        if self.view:
            return self.view.results.verdict
        return "INVALID" if self.faults else "INCONCLUSIVE"

    @cached_property
    def summary(self) -> Summary | None:
        return summary_of(self.view) if self.view else None

    @property
    def label(self) -> str:
        if self.summary:
            return self.summary.label
        return "Damaged" if self.faults else "No run yet"

    @property
    def decided(self) -> dict[str, Any] | None:
        """What people last recorded for the latest run. A choice on an earlier run does not carry over."""
        recorded = self.runs[-1]["decided"] if self.view else []
        return recorded[-1] if recorded else None

    @property
    def chosen_arm(self) -> str | None:
        if self.decided is None or self.decided["choice"] == DEFER:
            return None
        return self.decided["choice"]

    @property
    def against_verdict(self) -> bool:
        return bool(self.decided and self.decided["against_verdict"])

    @property
    def was_amended(self) -> bool:
        history = self.view.results.history if self.view else None
        return history is not None and history.status == "amended" and not history.confirming

    @property
    def choice(self) -> str:
        if self.view and self.chosen_arm:
            return action(self.view, self.chosen_arm)
        if self.faults:
            return "Not known"
        return "Deferred" if self.decided else "Not decided"

    @property
    def advice(self) -> str | None:
        """What the evidence says, unless people chose just that."""
        if self.view is None or self.chosen_arm == self.view.recommended:
            return None
        advice = action(self.view, self.view.recommended)
        advice = advice[0].lower() + advice[1:]
        is_settled = self.verdict in ("PASS", "FAIL") and self.view.scores_tell
        if not is_settled:
            return f"{advice} for now"
        return advice if self.view.results.strength == "firm" else f"{advice}, with a condition"

    @property
    def scores(self) -> list[str]:
        run = self.view
        if run is None:
            return []
        lines = []
        for arm in dict.fromkeys([run.judged, self.chosen_arm or RIVAL, RIVAL]):
            bound = " (an upper bound)" if run.is_bound(arm) else ""
            lines.append(f"{run.names[arm]}: {run.units.score(run.score(arm))}{bound}")
        if len(run.candidates) > 1:
            lines[0] += f" (best of {len(run.candidates)})"
        return lines

    @property
    def measure(self) -> str:
        if self.view is None:
            return ""
        words = [self.view.title(), *self.view.reading_notes()]
        if size := self.view.parameters(self.view.judged):
            words.append(f"at {short_amount(size)} parameters")
        return "; ".join(words)

    @cached_property
    def attention(self) -> list[str]:
        """Why the row is marked. A FAIL is no reason."""
        if self.summary is None:
            return ["damaged" if self.faults else "not yet run"]
        reasons = {
            "undecided": self.chosen_arm is None,
            "decided against the verdict": self.against_verdict,
            "conditional": self.summary.strength == "conditional",
            "not settled by the evidence": self.verdict in ("INCONCLUSIVE", "INVALID"),
            "amended after registration": self.was_amended,
        }
        return [reason for reason, applies in reasons.items() if applies]

    @property
    def open_points(self) -> list[str]:
        run = self.view
        if run is None:
            return ["Its records were changed or lost." if self.faults else "It is registered, and has not been run."]
        points = []
        if self.decided and self.against_verdict:
            points.append(f"Decided against the verdict: {sentence(self.decided['why'])}")
        if self.verdict in ("INVALID", "INCONCLUSIVE"):
            points.append(deciding_gate(run.results.gates).reason)
        points += [each.reason for each in run.results.doubts if each.status in ("overturns", "pass")]
        points += [gate.reason for gate in run.results.gates if gate.status == "waived"]
        if untested := [point.title.lower() for point in open_points(run) if point.status == "untested"]:
            points.append(f"Could still change the result: {listing(untested, 7)}.")
        if any(challenge.status == "declared" for challenge in run.results.challenges):
            points.append(f"It rests partly on the word of {run.vouched_by}.")
        if self.was_amended:
            points.append("The test was amended after it was registered.")
        earlier = dict.fromkeys(entry["verdict"] for entry in self.runs[:-1] if entry["verdict"] != self.verdict)
        if earlier:
            points.append(f"An earlier experiment ended {' or '.join(earlier)}.")
        if self.chosen_arm is None:
            points.append("The team has yet to decide.")
        return [shorten(point, LONGEST_POINT) for point in dict.fromkeys(points)]

    @property
    def challenges(self) -> list[ListedFinding]:
        return challenge_points(self.view) if self.view else []

    @property
    def figure(self) -> Markup | None:
        """Drawn only if a template asks for it."""
        from audit.report.figures import deciding_figure

        return deciding_figure(self.view) if self.view else None


@dataclass(frozen=True)
class Tally:
    need_attention: int
    headline: str
    text: str


def tally(entries: Sequence[ReviewEntry]) -> Tally:
    marked = sum(bool(entry.attention) for entry in entries)
    kept = sum(entry.chosen_arm == RIVAL for entry in entries)
    undecided = sum(entry.chosen_arm is None for entry in entries)
    adopted = len(entries) - kept - undecided
    text = f"New objective adopted: {adopted}. Present one kept: {kept}. Not decided: {undecided}."
    if not marked:
        return Tally(0, f"{counted(len(entries), 'decision')} made, on firm evidence.", text)
    reasons = Counter(reason for entry in entries for reason in entry.attention)
    tallies = listing((f"{count} {reason}" for reason, count in reasons.most_common()), 7)
    text += f" Why they need attention, some for several reasons: {tallies}."
    verb = "needs" if marked == 1 else "need"
    return Tally(marked, f"{marked} of {counted(len(entries), 'decision')} {verb} attention before you sign.", text)
