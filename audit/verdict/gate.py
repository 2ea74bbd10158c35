"""A gate, and how gates make a verdict."""

from collections.abc import Iterable
from typing import Literal

from audit.evidence.schema import Stored

Status = Literal["pass", "fail", "inconclusive", "waived", "unchecked"]
Verdict = Literal["PASS", "FAIL", "INCONCLUSIVE", "INVALID"]
VALIDITY = ("leakage", "match", "learned", "incentive")
EXIT_CODES: dict[Verdict, int] = {"PASS": 0, "FAIL": 1, "INCONCLUSIVE": 3, "INVALID": 4}


class Gate(Stored):
    id: str  # the family, then ":" and the measure or control where a card may have several
    status: Status
    reason: str

    @property
    def family(self) -> str:
        return self.id.partition(":")[0]


def verdict_of(gates: Iterable[Gate]) -> Verdict:
    found = {(gate.status, gate.family in VALIDITY) for gate in gates}
    if ("fail", True) in found:
        return "INVALID"
    if ("fail", False) in found:
        return "FAIL"
    return "INCONCLUSIVE" if any(status == "inconclusive" for status, _ in found) else "PASS"
