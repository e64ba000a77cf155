"""What a run's clients saw, and the judgement on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from purgatory_lab.broker import Error
from purgatory_lab.failover.settings import Settings


def find_losses(
    told: dict[int, Error], read: list[int], log: list[int]
) -> tuple[set[int], set[int]]:
    """The records that are lost, and those that were read and have vanished."""
    acknowledged = {record for record, error in told.items() if error is Error.NONE}
    return acknowledged - set(log), set(read) - set(log)


class News(NamedTuple):
    at_ms: float
    text: str
    is_routine: bool = False  # a story leaves it out


@dataclass(repr=False)
class History:
    """A record's id is its place in the order of sending, from 1."""

    settings: Settings
    steps: list[str] = field(default_factory=list)  # what was done to the cluster
    ending: list[str] = field(default_factory=list)  # the steps that then ended every fault
    news: list[News] = field(default_factory=list)  # what came of it all
    told: dict[int, Error] = field(default_factory=dict)
    read: list[int] = field(default_factory=list)
    log: list[int] = field(default_factory=list)  # of the broker that was the last to lead
    remote_times_ms: list[float] = field(default_factory=list)  # of the acknowledged produces
    duration_ms: float = 0
    unavailable_ms: float = 0  # in which no produce could have been acknowledged

    @property
    def acknowledged(self) -> set[int]:
        return {record for record, error in self.told.items() if error is Error.NONE}

    @property
    def lost(self) -> set[int]:
        return find_losses(self.told, self.read, self.log)[0]

    @property
    def vanished(self) -> set[int]:
        return find_losses(self.told, self.read, self.log)[1]

    @property
    def verdict(self) -> str:
        lost = f"Acknowledged, and lost: {records(sorted(self.lost))}." * bool(self.lost)
        vanished = f"Read, and vanished: {records(sorted(self.vanished))}." * bool(self.vanished)
        return f"{lost} {vanished}".strip() or "No record that was acknowledged or read is missing."

    def __repr__(self) -> str:
        lines = (f"{at_ms:7,.0f} ms  {text}" for at_ms, text, routine in self.news if not routine)
        return "\n".join([*lines, "", self.verdict])


def records(ids: Sequence[int]) -> str:
    return f"record{'s' * (len(ids) > 1)} {', '.join(map(str, ids))}"
