"""The questions that a diagnosis asks of a snapshot. Each answers None if the data cannot."""

from typing import NamedTuple

from purgatory_lab.oncall.readers.request_log import SHORT_FETCHES
from purgatory_lab.oncall.snapshot import BROKER, Snapshot

KINDS = ("Produce", "FetchConsumer", "FetchFollower", "Fetch")
STAGES = (
    "RequestQueueTimeMs",
    "LocalTimeMs",
    "RemoteTimeMs",
    "ResponseQueueTimeMs",
    "ResponseSendTimeMs",
)


class Figure(NamedTuple):
    value: float
    text: str


def shown(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def requests_seen(snapshot: Snapshot, kind: str) -> float | None:
    counts = (
        snapshot.get(name, kind, "count") for name in ("TotalTimeMs", *STAGES, "RequestsPerSec")
    )
    return next((count for count in counts if count is not None), None)


def tail(snapshot: Snapshot, timing: str, kind: str) -> Figure | None:
    """The p99, or the nearest thing to it. A histogram with no samples has no figures."""
    if requests_seen(snapshot, kind) == 0:
        return None
    for stat in ("p99", "p98", "p95", "p999", "p75", "p50", "mean"):
        if (value := snapshot.get(timing, kind, stat)) is not None:
            return Figure(value, f"{kind} {timing} {stat} is {shown(value)}")
    return None


def tail_over(
    snapshot: Snapshot, timing: str, kinds: tuple[str, ...], limit_ms: float
) -> Figure | None:
    figures = filter(None, (tail(snapshot, timing, kind) for kind in kinds))
    return max((figure for figure in figures if figure.value >= limit_ms), default=None)


def activity(snapshot: Snapshot, *series: tuple[str, str]) -> list[float] | None:
    """Figures that can be compared: all last-minute rates, or else all counts since the start."""
    for stat in ("rate", "count"):
        values = [
            requests_seen(snapshot, of)
            if (metric, stat) == ("RequestsPerSec", "count")
            else snapshot.get(metric, of, stat)
            for metric, of in series
        ]
        if None not in values:
            return [value for value in values if value is not None]
    return None


def expiring_while_busy(snapshot: Snapshot, kind: str) -> Figure | None:
    """Nearly all these fetches wait out their deadline, though produces outnumber them."""
    found = activity(
        snapshot, ("ExpiresPerSec", kind), ("RequestsPerSec", kind), ("RequestsPerSec", "Produce")
    )
    if found is None:
        return None
    expired, fetches, produces = found
    if not (0 < 0.9 * fetches <= expired and produces >= fetches):
        return None
    share = min(1, expired / fetches)
    text = f"{share:.0%} of {kind} requests expire, with {produces / fetches:.1f} produces for each"
    return Figure(share, text)


def handlers_block(snapshot: Snapshot) -> bool:
    """Long polls show as work. Kafka never does that, but `serve --blocking` does."""
    local, remote = (snapshot.get(name, "Fetch", "p50") for name in ("LocalTimeMs", "RemoteTimeMs"))
    never_parked = snapshot.get("RemoteTimeMs", "Fetch", "p999") == remote == 0
    return never_parked and local is not None and local >= 100


def handler_idle(snapshot: Snapshot) -> Figure | None:
    spans = {"rate": "in the last minute", "value": "", "mean_rate": "since the broker started"}
    for stat, span in spans.items():
        if (value := snapshot.get("RequestHandlerAvgIdlePercent", BROKER, stat)) is not None:
            return Figure(
                value, f"handlers were idle {min(value, 1):.0%} of the time {span}".strip()
            )
    return None


def produces_have_stopped(snapshot: Snapshot) -> bool:
    """Only new samples push old ones out of a percentile, so it freezes when traffic stops."""
    rate = snapshot.get("RequestsPerSec", "Produce", "rate")
    return rate is not None and rate < 0.01


def short_fetches(snapshot: Snapshot, kind: str) -> Figure | None:
    count, total = (
        snapshot.get(SHORT_FETCHES, kind, "count"),
        requests_seen(snapshot, kind),
    )
    if not count or not total:
        return None
    text = f"{shown(count)} of {shown(total)} {kind} requests expired with too few bytes"
    return Figure(count, text)
