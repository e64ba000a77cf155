"""One conclusion, and the thresholds that conclusions are drawn at."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

SLOW_WAIT_MS = 100
SLOW_STAGE_MS = 50
BUSY_HANDLERS = 0.2


class Severity(StrEnum):
    PROBLEM = "problem"
    WARNING = "warning"
    OK = "ok"


class Verdict(StrEnum):
    """Mildest first."""

    OK = "ok"
    UNKNOWN = "unknown"
    WARNING = "warning"
    PROBLEM = "problem"

    @property
    def rank(self) -> int:
        return list(Verdict).index(self)


@dataclass(frozen=True)
class Finding:
    severity: Severity
    code: str
    text: str

    @property
    def verdict(self) -> Verdict:
        """The best that a broker with this finding can get."""
        if self.severity is Severity.OK and self.code in ("undecided", "incomplete"):
            return Verdict.UNKNOWN
        return Verdict(self.severity)


def doubt(text: str) -> Finding:
    """Something is missing from the data, or was not understood."""
    return Finding(Severity.OK, "incomplete", text)


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -finding.verdict.rank)
