"""Kafka's request timings, worked out from a trace."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from purgatory_lab.runs.trace import RequestTrace


def stage_times(request: RequestTrace) -> dict[str, float]:
    """Kafka's stages, from the request's moments. The first four add up to the last."""
    local_end_ms = min(request.handled_ms, request.answered_ms)
    return {
        "RequestQueueTimeMs": request.taken_ms - request.read_ms,
        "LocalTimeMs": local_end_ms - request.taken_ms,
        "RemoteTimeMs": request.answered_ms - local_end_ms,
        "ResponseQueueTimeMs": request.sent_ms - request.answered_ms,
        "TotalTimeMs": request.sent_ms - request.read_ms,
    }


def _stage(name: str) -> Callable[[RequestTrace], float]:
    return lambda request: stage_times(request)[name]


TIMINGS: dict[str, Callable[[RequestTrace], float]] = {
    "RequestQueueTimeMs": _stage("RequestQueueTimeMs"),
    "LocalTimeMs": _stage("LocalTimeMs"),
    "RemoteTimeMs": _stage("RemoteTimeMs"),
    "ResponseQueueTimeMs": _stage("ResponseQueueTimeMs"),
    "ResponseSendTimeMs": lambda r: 0,  # a write takes no time in the model
    "TotalTimeMs": _stage("TotalTimeMs"),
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
