"""One conclusion, and the thresholds that conclusions are drawn at."""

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

    def reaches(self, level: str) -> bool:
        return list(Verdict).index(self) >= list(Verdict).index(Verdict(level))


@dataclass(frozen=True)
class Finding:
    severity: Severity
    code: str
    text: str
