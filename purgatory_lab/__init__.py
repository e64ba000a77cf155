"""A request purgatory, after Apache Kafka's."""

from purgatory_lab.public import DelayedOperationPurgatory
from purgatory_lab.purgatory import DelayedOperation
from purgatory_lab.timers import HeapTimer, ManualClock, NumbaWheelTimer, WheelTimer

__all__ = [
    "DelayedOperation",
    "DelayedOperationPurgatory",
    "HeapTimer",
    "ManualClock",
    "NumbaWheelTimer",
    "WheelTimer",
]
