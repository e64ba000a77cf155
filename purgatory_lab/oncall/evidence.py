"""The questions that a diagnosis asks of a snapshot. Each answers None if the data cannot."""

from typing import NamedTuple

from purgatory_lab.oncall.snapshot import BROKER, Key, Snapshot

KINDS = ("Produce", "FetchConsumer", "FetchFollower", "Fetch")
STAGES = (
    "RequestQueueTimeMs",
    "LocalTimeMs",
    "RemoteTimeMs",
    "ResponseQueueTimeMs",
    "ResponseSendTimeMs",
)
ISR_GAUGES = ("UnderMinIsrPartitionCount", "UnderReplicatedPartitions")
SHORT_FETCHES = "FetchesExpiredBelowMinBytes"  # ours: only a log can count these

_FEW = 100  # of fewer, the p99 is simply the slowest


class Figure(NamedTuple):
    value: float
    text: str


def shown(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def requests_seen(snapshot: Snapshot, kind: str) -> float | None:
    counts = (
        snapshot.get(name, kind, "count") for name in ("TotalTimeMs", *STAGES, "RequestsPerSec")
    )
    count = next((count for count in counts if count is not None), None)
    if count == 0 and any(snapshot.get(name, kind, "p99") for name in ("TotalTimeMs", *STAGES)):
        return None  # something was timed, so that figure was no count of requests
    return count


def tail(snapshot: Snapshot, timing: str, kind: str) -> Figure | None:
    """The p99, or the nearest thing to it. A histogram with no samples has no figures."""
    if requests_seen(snapshot, kind) == 0:
        return None
    for stat in ("p99", "p98", "p95", "p999", "p75", "p50", "mean"):
        if (value := snapshot.get(timing, kind, stat)) is not None:
            text = f"{kind} {timing} {stat} is {shown(value)} ms"
            if is_few(snapshot, kind):
                count = requests_seen(snapshot, kind) or 0
                text += f" (of only {shown(count)} sample{'s' * (count != 1)})"
            return Figure(value, text)
    return None


def is_few(snapshot: Snapshot, kind: str) -> bool:
    return 0 < (requests_seen(snapshot, kind) or 0) < _FEW


def tail_over(
    snapshot: Snapshot, timing: str, kinds: tuple[str, ...], limit_ms: float
) -> Figure | None:
    figures = filter(None, (tail(snapshot, timing, kind) for kind in kinds))
    return max((figure for figure in figures if figure.value >= limit_ms), default=None)


class Activity(NamedTuple):
    """Figures that can be compared, and the time that they cover."""

    values: list[float]
    span: str
    is_recent: bool


def activity(snapshot: Snapshot, *series: tuple[str, str]) -> Activity | None:
    """Gains since the last sample, or else last-minute rates, or else counts since the start."""
    for values, stat, span in (
        (snapshot.since_last or {}, "count", " since the sample before"),
        (snapshot.values, "rate", " each second, in the last minute"),
        (snapshot.values, "count", "" if snapshot.is_log else " since the broker started"),
    ):
        found = [_figure(values, Key(metric, of, stat)) for metric, of in series]
        if None not in found:
            return Activity([each or 0 for each in found], span, "started" not in span)
    return None


def _figure(values: dict[Key, float], key: Key) -> float | None:
    """Each timing counts the requests too."""
    is_total = (key.metric, key.stat) == ("RequestsPerSec", "count")
    names = ("TotalTimeMs", *STAGES, key.metric) if is_total else (key.metric,)
    found = (values.get(Key(name, key.of, key.stat)) for name in names)
    return next((each for each in found if each is not None), None)


def never_woken(snapshot: Snapshot, kind: str) -> Figure | None:
    """Nearly all these fetches wait out their deadline, though produces should wake many more.
    Its value is the share that expire."""
    found = activity(
        snapshot, ("ExpiresPerSec", kind), ("RequestsPerSec", kind), ("RequestsPerSec", "Produce")
    )
    if found is None:
        return None
    expired, fetches, produces = found.values
    if not (produces >= 0.02 * fetches > 0 and fetches - expired <= 0.1 * min(produces, fetches)):
        return None
    text = f"{shown(min(expired, fetches))} of {shown(fetches)} {kind} requests expired{found.span}"
    return Figure(min(1, expired / fetches), f"{text}, beside {shown(produces)} produces")


def handlers_block(snapshot: Snapshot) -> bool:
    """Long polls show as work. Kafka never does that, but `serve --blocking` does."""
    local, remote = (snapshot.get(name, "Fetch", "p50") for name in ("LocalTimeMs", "RemoteTimeMs"))
    never_parked = snapshot.get("RemoteTimeMs", "Fetch", "p999") == remote == 0
    return never_parked and local is not None and local >= 100


def handler_idle(snapshot: Snapshot) -> Figure | None:
    """Over 1, it is a broker's pool and a controller's added up, and says nothing of either."""
    spans = {"rate": " in the last minute", "value": "", "mean_rate": " since the broker started"}
    for metric in ("BrokerRequestHandlerAvgIdlePercent", "RequestHandlerAvgIdlePercent"):
        for stat, span in spans.items():
            if (value := snapshot.get(metric, BROKER, stat)) is not None:
                text = f"handlers were idle {value:.0%} of the time{span}"
                return Figure(value, text) if value < 1.005 else None
    return None


def produces_have_stopped(snapshot: Snapshot) -> bool:
    """Only new samples push old ones out of a percentile, so it freezes when traffic stops."""
    found = activity(snapshot, ("RequestsPerSec", "Produce"))
    return bool(found and found.is_recent and found.values[0] < 0.01 and not snapshot.is_log)


def short_fetches(snapshot: Snapshot, kind: str) -> Figure | None:
    count, total = (
        snapshot.get(SHORT_FETCHES, kind, "count"),
        requests_seen(snapshot, kind),
    )
    if not count or not total:
        return None
    text = f"{shown(count)} of {shown(total)} {kind} requests expired with too few bytes"
    return Figure(count, text)
