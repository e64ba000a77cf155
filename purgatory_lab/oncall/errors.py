"""Rules for requests that fail. A failure is quick, so it can hide behind good timings."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from purgatory_lab.oncall import error_codes
from purgatory_lab.oncall.evidence import activity, shown
from purgatory_lab.oncall.finding import Finding, Severity
from purgatory_lab.oncall.snapshot import BROKER, Snapshot

# What applications wait on. Clients provoke errors in the rest as they find their way about.
_JUDGED = (
    *("Produce", "Fetch", "FetchConsumer", "FetchFollower", "ShareFetch", "ShareAcknowledge"),
    *("OffsetCommit", "TxnOffsetCommit", "JoinGroup", "SyncGroup", "Heartbeat"),
    *("ConsumerGroupHeartbeat", "InitProducerId", "AddPartitionsToTxn", "EndTxn"),
)
_AT_START_UP = ("InitProducerId", "JoinGroup", "SyncGroup", "ConsumerGroupHeartbeat")
_MOST_AT_START_UP = 20
_GRAVE = ("REQUEST_TIMED_OUT", "KAFKA_STORAGE_ERROR", "UNKNOWN_SERVER_ERROR", "CORRUPT_MESSAGE")
_OF_THE_ISR = ("NOT_ENOUGH_REPLICAS", "NOT_ENOUGH_REPLICAS_AFTER_APPEND")


class Failures(NamedTuple):
    kind: str
    error: str
    share: float
    is_recent: bool
    text: str

    @property
    def is_of_the_isr(self) -> bool:
        return self.error in _OF_THE_ISR and self.is_recent


def failures(snapshot: Snapshot) -> Iterator[Failures]:
    """Those that are too many to pass over."""
    names = sorted({key.of for key in snapshot.values if key.metric == "ErrorsPerSec"})
    for kind, _, error in (name.partition("/") for name in names):
        if kind not in _JUDGED or error in error_codes.ROUTINE:
            continue
        own = "ErrorsPerSec", f"{kind}/{error}"
        everything = (("ErrorsPerSec", name) for name in names if name.startswith(f"{kind}/"))
        found = activity(snapshot, own, ("RequestsPerSec", kind)) or activity(
            snapshot, own, *everything
        )
        if not found or found.values[0] < 0.01:
            continue
        count, total = found.values[0], sum(found.values[1:])
        share = count / max(count, total)
        least = 0.05 if error in error_codes.PASSING else 0.001
        if error in (*_GRAVE, *_OF_THE_ISR):
            least = 0 if found.is_recent else 0.0001
        ever = snapshot.get(*own, "count") or math.inf
        number = min(ever, 60 * count if "each second" in found.span else count)
        if share >= least and not _are_retries(kind, error, number, ever, share):
            text = _worded(kind, count, total, f" with {error}{found.span}")
            yield Failures(kind, error, share, found.is_recent, text)
    for kind in ("Produce", "Fetch"):  # some exporters give only these
        series = ((f"{how}{kind}RequestsPerSec", BROKER) for how in ("Failed", "Total"))
        found = None if any(n.startswith(kind) for n in names) else activity(snapshot, *series)
        if found and found.values[0] >= max(0.01, 0.001 * found.values[1]):
            count, total = found.values
            text = _worded(kind, count, total, found.span)
            yield Failures(kind, "", count / max(count, total), found.is_recent, text)


def _are_retries(kind: str, error: str, number: float, ever: float, share: float) -> bool:
    """One, or a few that ended in success. More are usual while a coordinator is starting."""
    is_few = number < 3 or (kind in _AT_START_UP and ever <= _MOST_AT_START_UP)
    return error in error_codes.PASSING and (ever == 1 or (is_few and share < 1))


def _worded(kind: str, count: float, total: float, how: str) -> str:
    """Kafka counts an error for each partition, so there can be more errors than requests."""
    requests = "produces" if kind == "Produce" else f"{kind} requests"
    if "each second" in how:  # moving averages that began at different times need not add up
        return f"{shown(count)} {requests} failed{how}"
    if count > total:
        return f"{shown(count)} partitions of {shown(total)} {requests} failed{how}"
    return f"{shown(count)} of {shown(total)} {requests} failed{how}"


def findings(snapshot: Snapshot, found: list[Failures]) -> Iterator[Finding]:
    for each in found:
        advice = "Next, look for that error in the broker's log."
        longest = snapshot.get("RemoteTimeMs", each.kind, "max")
        if each.error == "REQUEST_TIMED_OUT":
            waited = f"The longest wait was {shown(longest)} ms. " if longest else ""
            advice = f"{waited}They waited for followers. Next, look for one that stalled then."
        is_produce = each.kind == "Produce"
        yield Finding(
            Severity.PROBLEM if each.share >= 0.5 else Severity.WARNING,
            "failing_produces" if is_produce else "failing_requests",
            f"{each.text}. {advice}",
        )
