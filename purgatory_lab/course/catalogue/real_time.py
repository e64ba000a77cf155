"""A reaper beside a handler, in virtual time. Chapters 6 and 13 judge and show reapers with it."""

from dataclasses import dataclass, field
from typing import Any

from purgatory_lab.broker import Parts
from purgatory_lab.races.primitives import RaceClock, now_ms, sleep
from purgatory_lab.races.scenarios import Probe
from purgatory_lab.timers import HeapTimer, WheelTimer


@dataclass
class ReaperAndHandler:
    """A reaper beside a handler that parks one operation, waits, and stops it."""

    parts: Parts
    operation: Probe | None
    parks_at_ms: float = 0
    stops_at_ms: int = 900
    give_up_after: int = 100
    timer: type[HeapTimer[Any] | WheelTimer[Any]] = HeapTimer
    looks_ms: list[float] = field(default_factory=list)
    returned_ms: float = -1

    def __post_init__(self) -> None:
        self.purgatory = self.parts.purgatory("Fetch", clock=RaceClock(), timer=self.timer)
        self.reaper = type(self.purgatory.reaper)(
            self.purgatory.clock, self.purgatory.timer, self._advance_clock
        )
        self.threads = {"handler": self._handle, "reaper": self._reap}

    def _advance_clock(self) -> None:
        self.looks_ms.append(now_ms())
        self.reaper.stopping |= len(self.looks_ms) >= self.give_up_after
        self.purgatory.advance_clock()

    def _reap(self) -> None:
        self.reaper.run()
        self.returned_ms = now_ms()

    def _handle(self) -> None:
        if self.operation:
            sleep(self.parks_at_ms / 1000)
            self.purgatory.try_complete_else_watch(self.operation, ["orders-0"])
        sleep((self.stops_at_ms - now_ms()) / 1000)
        self.reaper.stop()
