"""Clocks, and three timers behind one protocol."""

from purgatory_lab.timers.clock import Clock, ManualClock, MonotonicClock
from purgatory_lab.timers.heap import HeapTimer
from purgatory_lab.timers.numba_wheel import NumbaWheelTimer
from purgatory_lab.timers.timer import Timer
from purgatory_lab.timers.wheel import WheelTimer

__all__ = [
    "Clock",
    "HeapTimer",
    "ManualClock",
    "MonotonicClock",
    "NumbaWheelTimer",
    "Timer",
    "WheelTimer",
]
