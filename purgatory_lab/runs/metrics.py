"""Kafka's request timings, worked out from a trace."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from purgatory_lab.runs.trace import RequestTrace

TIMINGS: dict[str, Callable[[RequestTrace], float]] = {
    "RequestQueueTimeMs": lambda r: r.taken_ms - r.read_ms,
    "LocalTimeMs": lambda r: r.handled_ms - r.taken_ms,
    "RemoteTimeMs": lambda r: r.remote_ms,
    "ResponseQueueTimeMs": lambda r: r.sent_ms - r.answered_ms,
    "ResponseSendTimeMs": lambda r: 0,  # a write takes no time in the model
    "TotalTimeMs": lambda r: r.sent_ms - r.read_ms,
    "ThrottleTimeMs": lambda r: 0,  # the model has no quotas
}


@dataclass(frozen=True, slots=True)
class Summary:
    """Each figure is None if there were no values."""

    mean: float | None = None
    p50: int | None = None
    p99: int | None = None
    p999: int | None = None
    max: int | None = None


def summarise(values_ms: Iterable[float]) -> Summary:
    """Round to whole milliseconds, as Kafka's histograms do, and rank every value."""
    ordered = sorted(max(0, math.floor(value + 0.5)) for value in values_ms)
    if not ordered:
        return Summary()

    def percentile(per_mille: int) -> int:
        return ordered[math.ceil(len(ordered) * per_mille / 1000) - 1]

    mean = round(sum(ordered) / len(ordered), 3)
    return Summary(mean, percentile(500), percentile(990), percentile(999), ordered[-1])
