"""results.json, format 1: all that a report shows. Add fields with defaults; never rename or remove one."""

from typing import Any, Literal, get_args

from audit.card.schema import RIVAL
from audit.evidence.schema import Evidence, Measurement, Stored, Tuning
from audit.verdict.comparison import Comparison
from audit.verdict.gate import Gate, Verdict
from audit.verdict.judge import Standing

FORMAT = 1
Strength = Literal["firm", "conditional"]
Trend = Literal["steady", "grows", "shrinks", "flips", "unclear"]
ChallengeStatus = Literal["overturns", "untested", "declared", "holds"]
WORST_FIRST: tuple[ChallengeStatus, ...] = get_args(ChallengeStatus)
CaveatWeight = Literal["weighty", "challenge", "routine"]
"""A `weighty` caveat belongs beside the verdict. A `challenge` says the same as one of the run's challenges."""


class Change(Stored):
    key: str
    before: str
    after: str


class EarlierRun(Stored):
    run: str
    created: str | None = None
    verdict: str  # "MISSING" where the archive knows of a run that is gone
    gain: float | None = None


class Move(Change):
    """A change that makes a PASS easier. For `seeds`, the key is the arm, and both sides list its seeds."""

    kind: Literal["threshold", "measure", "gate", "seeds", "unknown"]
    """`unknown` where the earlier run is damaged or gone, so that nothing can be compared."""


class SecondTry(Stored):
    """An earlier run that did not pass, and what has moved in the candidate's favour since."""

    run: str
    verdict: str
    moves: list[Move]


class History(Stored):
    """How this run stands to the registrations and earlier runs of its decision."""

    status: Literal["registered", "amended", "registered after results", "never registered"]
    statement: str
    registered: str | None = None
    confirming: bool = False  # registered anew, on seeds that no earlier run has used
    changes: list[Change] = []
    earlier: list[EarlierRun] = []
    second_tries: list[SecondTry] = []
    """Oldest first. Empty where this run is no second try."""

    @property
    def preregistered(self) -> bool:
        return self.status == "registered" or self.confirming


class Provenance(Stored):
    created: str
    data: dict[str, str]  # SHA-256 of each file, by its place in the card
    equivalent_data: dict[str, list[str]] = {}  # of the same text files with other line ends
    versions: dict[str, str]
    platform: str
    seconds: float


class Challenge(Stored):
    """One thing besides the objective that could have decided the verdict."""

    id: Literal["tuning", "readout", "scale", "match", "control", "floor", "other_arms"]
    status: ChallengeStatus
    reason: str
    """What was found, in sentences that need no manual."""
    remedy: str | None = None
    """The one line of a card that would test it, where there is one."""


class RungGain(Stored):
    size: float
    gain: float | None
    low: float | None
    high: float | None
    label: str = ""
    flops: float | None = None
    usable: bool = True
    """False where neither arm beats chance and its untrained model, or a seed diverged: shown, but no trend."""


class Ladder(Stored):
    trend: Trend
    rungs: list[RungGain]


class RankedCandidate(Stored):
    arm: str
    verdict: Verdict
    gates: list[Gate]
    comparison: Comparison


class Ranking(Stored):
    """Of several candidates, best first. The run's own verdict, gates and comparison are those of the first."""

    candidates: list[RankedCandidate]
    confidence: float
    """Of each interval, raised to allow for the number of candidates."""
    top_two: Comparison
    """The gain of the first over the second."""
    told_apart: bool


class Results(Stored):
    format: int = FORMAT
    run: str | None = None
    verdict: Verdict
    recommended: str | None = None
    """The name of the arm to go with."""
    strength: Strength | None = None
    condition: str | None = None
    """The first reason why the verdict is not firm."""
    shows_nothing: bool = False
    """Whether neither arm beats chance and its untrained model on the deciding measure."""
    too_small_to_tell: bool = False
    """Whether the candidate shows no lead in a lab that is too small to show one. The `floor` challenge says why."""
    next_step: str | None = None
    """What would settle an INCONCLUSIVE verdict or an experiment that is too small, in words that fit its source."""
    challenges: list[Challenge] = []
    """Worst first."""
    tuning: dict[str, Tuning] = {}
    ladder: Ladder | None = None
    ranking: Ranking | None = None
    gates: list[Gate]
    caveats: list[str]
    caveat_weights: dict[str, CaveatWeight] = {}
    """By a caveat's text. One that is not listed is weighty."""
    comparison: Comparison
    """Of the best candidate, which `comparison.arm` names, over the rival."""
    comparisons: list[Comparison]  # other measures, other arms, and the deciding measure under each control
    against_start: list[Comparison] = []  # one for each guardrail with `against: start`
    drops: list[Comparison]
    standings: list[Standing]
    seeds_needed: int | None = None
    cost_ratio: float | None = None
    measurements: list[Measurement]
    incentives: dict[str, dict[str, float | None]]
    evidence: Evidence
    card: dict[str, Any]
    card_text: str
    history: History | None = None
    provenance: Provenance

    @property
    def recommended_arm(self) -> str:
        """The key in `evidence.arms` of the arm to go with."""
        return self.comparison.arm if self.verdict == "PASS" else RIVAL

    def caveats_of(self, weight: CaveatWeight) -> list[str]:
        return [text for text in self.caveats if self.caveat_weights.get(text, "weighty") == weight]

    @property
    def frozen(self) -> dict[str, Any]:
        """The card and its data's fingerprints, as a registration holds them."""
        return {"card": self.card, "data": self.provenance.data, "equivalent_data": self.provenance.equivalent_data}

    @property
    def set_up(self) -> dict[str, str]:
        """What may change a run's measurements besides its card and data."""
        return {"machine": self.provenance.platform, "device": str(self.evidence.device), **self.provenance.versions}

    def to_json(self) -> bytes:
        """Strict JSON: pydantic writes null for what is not finite."""
        return self.model_dump_json(indent=1).encode() + b"\n"
