"""A request purgatory, after Apache Kafka's."""

from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.timers import HeapTimer, ManualClock, NumbaWheelTimer, WheelTimer

__all__ = [
    "DelayedOperation",
    "DelayedOperationPurgatory",
    "HeapTimer",
    "ManualClock",
    "NumbaWheelTimer",
    "WheelTimer",
]
