"""What a check concludes."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_STARTED = "not started"


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str
    in_cell: str = ""  # the message with a notebook cell's line numbers, if it has any
    scenario: int | None = None  # the one to debug, counting the loading of the file as 0
    can_run: bool = False  # the file loads, and running it did not end the process
    is_partial: bool = False  # it passed, but there was no compiler to try it with

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        scenario = None if fields["scenario"] is None else int(fields["scenario"])
        texts = str(fields["message"]), str(fields["in_cell"])
        flags = bool(fields["can_run"]), bool(fields["is_partial"])
        return cls(Status(fields["status"]), *texts, scenario, *flags)
