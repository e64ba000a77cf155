from typing import Any

from purgatory_lab import WheelTimer


class Timeouts:
    """A wheel joined to the machine's clocks. One thread uses it.

    `clocks.wall_ms()` is the date and time, in milliseconds since 1970.
    `clocks.monotonic_ms()` counts milliseconds from some moment, such as the last boot.
    """

    def __init__(self, clocks: Any) -> None:
        self.clocks = clocks
        self.wheel: WheelTimer[str] = WheelTimer()
        self.origin_ms = clocks.monotonic_ms()

    def add(self, name: str, timeout_ms: int) -> None:
        self.wheel.add(self.clocks.monotonic_ms() - self.origin_ms + timeout_ms, name)

    def take_due(self) -> list[str]:
        now_ms = self.clocks.monotonic_ms() - self.origin_ms
        return self.wheel.advance(max(now_ms, self.wheel.now_ms))
