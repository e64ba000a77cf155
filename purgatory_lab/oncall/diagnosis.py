"""What a snapshot means. docs/runbook.md gives the same rules for a person to follow."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from purgatory_lab.oncall import evidence
from purgatory_lab.oncall.evidence import KINDS, STAGES, shown, tail, tail_over
from purgatory_lab.oncall.request_log import SHORT_FETCHES
from purgatory_lab.oncall.snapshot import BROKER, Snapshot

SLOW_WAIT_MS = 100
SLOW_STAGE_MS = 50
BUSY_HANDLERS = 0.2

_WANTED = {
    **dict.fromkeys(("RemoteTimeMs", "TotalTimeMs", "RequestQueueTimeMs"), KINDS[:3]),
    "LocalTimeMs": KINDS[:1],
    **dict.fromkeys(("PurgatorySize", "NumDelayedOperations"), ("Produce", "Fetch")),
    "ExpiresPerSec": KINDS[1:3],
    **dict.fromkeys(
        (
            "RequestHandlerAvgIdlePercent",
            "UnderReplicatedPartitions",
            "UnderMinIsrPartitionCount",
            "BytesOutPerSec",
        ),
        (BROKER,),
    ),
}


class Severity(StrEnum):
    PROBLEM = "problem"
    WARNING = "warning"
    OK = "ok"


@dataclass(frozen=True)
class Finding:
    severity: Severity
    code: str
    text: str


def diagnose(snapshot: Snapshot) -> list[Finding]:
    """Worst first. Among equals, a cause comes before what it causes."""
    faults = [*_isr(snapshot), *_leader(snapshot)]
    faults += _produce_waits(snapshot, {finding.code for finding in faults})
    findings = [*faults, *_fetch_waits(snapshot, faults), *_gauges(snapshot)]
    findings += _produces(snapshot, faults)
    if not findings:
        findings = [
            Finding(
                Severity.OK,
                "undecided",
                "These figures show no fault, but are too few to rule one out.",
            )
        ]
    return sorted(findings, key=lambda finding: list(Severity).index(finding.severity))


def missing(snapshot: Snapshot) -> list[str]:
    """A bare name if the metric is absent altogether, and with a kind if only for that one."""
    present = {(key.metric, key.of) for key in snapshot.values}
    names = []
    for metric, kinds in _WANTED.items():
        absent = [kind for kind in kinds if (metric, kind) not in present]
        anywhere = any(name == metric for name, _ in present)
        if absent:
            names.append(f"{metric} of {' and '.join(absent)}" if anywhere else metric)
    return names


def _isr(snapshot: Snapshot) -> Iterator[Finding]:
    stat = "count" if snapshot.is_log else "rate"
    signs = [
        f"produces are failing with {error}"
        for error in ("NOT_ENOUGH_REPLICAS", "NOT_ENOUGH_REPLICAS_AFTER_APPEND")
        if (snapshot.get("ErrorsPerSec", f"Produce/{error}", stat) or 0) >= 0.01
    ]
    if count := snapshot.get("UnderMinIsrPartitionCount"):
        signs.insert(0, f"UnderMinIsrPartitionCount is {shown(count)}")
    if signs:
        yield Finding(
            Severity.PROBLEM,
            "under_min_isr",
            f"An ISR is below min.insync.replicas: {', and '.join(signs)}. There, acks=all "
            "produces are refused, and those already parked can time out. Likely causes: a "
            "broker that is down, then a follower that cannot keep up. Next, run kafka-topics "
            "--describe --under-min-isr-partitions, and look at the broker that they lack.",
        )
    elif count := snapshot.get("UnderReplicatedPartitions"):
        yield Finding(
            Severity.WARNING,
            "under_replicated",
            f"A follower is out of the ISR: UnderReplicatedPartitions is {shown(count)}. Produces "
            "no longer wait for it, so their latency can look fine with a copy missing. Next, run "
            "kafka-topics --describe --under-replicated-partitions.",
        )


def _leader(snapshot: Snapshot) -> Iterator[Finding]:
    stale = evidence.produces_have_stopped(snapshot)
    kinds = KINDS[1:] if stale else KINDS
    if local := tail_over(snapshot, "LocalTimeMs", kinds, SLOW_STAGE_MS):
        yield Finding(
            Severity.PROBLEM,
            "slow_disk",
            f"Handlers are slow, most likely because of a slow local disk: {local.text} "
            "ms. That is not the purgatory. After the disk, suspect garbage collection, then very "
            "large or recompressed batches. Next, look at its disk latency and GC pauses.",
        )
    queue, idle = (
        tail_over(snapshot, "RequestQueueTimeMs", kinds, SLOW_STAGE_MS),
        evidence.handler_idle(snapshot),
    )
    if queue or (idle and idle.value < BUSY_HANDLERS):
        signs = ([f"{queue.text} ms"] if queue else []) + ([idle.text] if idle else [])
        causes = (
            "The slow work above is probably what holds them: mend that first."
            if local
            else "Likely causes: too many small requests, then too few num.io.threads. Next, look "
            "at RequestsPerSec by kind, and at the processor."
        )
        severity = Severity.PROBLEM if queue else Severity.WARNING
        yield Finding(
            severity, "starved_handlers", f"Handlers are starved: {', and '.join(signs)}. {causes}"
        )
    if response := tail_over(snapshot, "ResponseQueueTimeMs", kinds, SLOW_STAGE_MS):
        yield Finding(
            Severity.WARNING,
            "busy_network_threads",
            f"Responses wait for a network thread: {response.text} ms. Next, look at "
            "NetworkProcessorAvgIdlePercent, and at whether the request queue is full.",
        )
    if send := tail_over(snapshot, "ResponseSendTimeMs", kinds, SLOW_WAIT_MS):
        text = f"Responses are slow to send: {send.text} ms. Suspect their size, then the client."
        yield Finding(Severity.WARNING, "slow_send", text)
    if throttle := tail_over(snapshot, "ThrottleTimeMs", kinds, SLOW_STAGE_MS):
        text = f"A quota is delaying clients: {throttle.text} ms, which is outside TotalTimeMs."
        yield Finding(Severity.WARNING, "throttled", text)


def _produce_waits(snapshot: Snapshot, known: set[str]) -> Iterator[Finding]:
    if evidence.produces_have_stopped(snapshot) or "under_min_isr" in known:
        return
    remote = tail(snapshot, "RemoteTimeMs", "Produce")
    if remote is None or remote.value < SLOW_WAIT_MS:
        total = tail_over(snapshot, "TotalTimeMs", ("Produce",), SLOW_WAIT_MS + SLOW_STAGE_MS)
        if total and not known - {"under_replicated"}:
            text = f"Produces are slow: {total.text} ms. The data cannot decide in which stage."
            yield Finding(Severity.WARNING, "undecided", text)
        return
    lead = f"acks=all produces wait long for their followers: {remote.text} ms."
    queued = tail_over(snapshot, "RequestQueueTimeMs", KINDS, remote.value / 4)
    if "starved_handlers" in known and queued:
        text = f"{lead} Followers' fetches queue for the same handlers, which may be all of it."
        yield Finding(Severity.WARNING, "produces_wait_for_handlers", text)
    elif held := _short_fetches(snapshot, "FetchFollower") or evidence.expiring_while_busy(
        snapshot, "FetchFollower"
    ):
        yield Finding(
            Severity.PROBLEM,
            "follower_min_bytes",
            f"{lead} The followers' own fetches are being held: {held.text}. An append should "
            "release them. Next, look for a replica.fetch.min.bytes above 1 on the followers.",
        )
    else:
        yield Finding(
            Severity.PROBLEM,
            "slow_follower",
            f"{lead} Likely causes: a slow follower (its disk, then its network), then a raised "
            "replica.fetch.min.bytes, then followers' fetches queueing here. A leader's metrics "
            "cannot say which follower. Next, compare the followers' disk latency and MaxLag.",
        )


def _short_fetches(snapshot: Snapshot, kind: str) -> evidence.Figure | None:
    count, total = (
        snapshot.get(SHORT_FETCHES, kind, "count"),
        evidence.requests_seen(snapshot, kind),
    )
    if not count or not total:
        return None
    text = f"{shown(count)} of {shown(total)} {kind} requests expired with too few bytes"
    return evidence.Figure(count, text)


def _fetch_waits(snapshot: Snapshot, faults: list[Finding]) -> Iterator[Finding]:
    halves = [kind for kind in KINDS[1:3] if _wait(snapshot, kind)]
    for kind in halves or ["Fetch"]:
        wait = _wait(snapshot, kind)
        if kind == "FetchFollower" and any(fault.code == "follower_min_bytes" for fault in faults):
            continue
        if kind == "FetchConsumer" and (unmet := _unmet_minimum(snapshot, faults)):
            yield unmet
        elif wait and wait.value >= SLOW_WAIT_MS / 2:
            setting = (
                "replica.fetch.wait.max.ms" if kind == "FetchFollower" else "fetch.max.wait.ms"
            )
            doubt = (
                ""
                if "Remote" in wait.text
                else " Without RemoteTimeMs, that is likely but not certain."
            )
            text = (
                f"{wait.text} ms, which fits idle long polls: with nothing to read, a fetch waits "
                f"out its {setting}, 500 by default. That is normal.{doubt}"
            )
            yield Finding(Severity.OK, "idle_long_polls", text)
        elif wait and wait.value:
            yield Finding(
                Severity.OK, "prompt_fetches", f"{wait.text} ms: these fetches hardly wait."
            )
    rate = snapshot.get("RequestsPerSec", "FetchFollower", "rate")
    if rate and evidence.produces_have_stopped(snapshot):
        text = f"{shown(rate)} follower fetches a second, and no produces: each idle one sends 2."
        yield Finding(Severity.OK, "idle_long_polls", text)


def _wait(snapshot: Snapshot, kind: str) -> evidence.Figure | None:
    return tail(snapshot, "RemoteTimeMs", kind) or tail(snapshot, "TotalTimeMs", kind)


def _unmet_minimum(snapshot: Snapshot, faults: list[Finding]) -> Finding | None:
    sign = _short_fetches(snapshot, "FetchConsumer")
    sent = evidence.activity(snapshot, ("BytesOutPerSec", BROKER))
    expiring = None if faults else evidence.expiring_while_busy(snapshot, "FetchConsumer")
    if not sign and expiring and sent and sent[0] >= 1:
        sign = expiring._replace(text=f"{expiring.text}, and yet consumers are being sent data")
    if sign:
        return Finding(
            Severity.WARNING,
            "unmet_min_bytes",
            f"A consumer probably has a fetch.min.bytes that is not being met: {sign.text}. Its "
            "records are then up to fetch.max.wait.ms late, which may be what its owner chose. "
            "Next, compare that setting with the topic's byte rate and max.partition.fetch.bytes.",
        )
    if expiring and sent is None and snapshot.get(SHORT_FETCHES, "FetchConsumer", "count") is None:
        return Finding(
            Severity.OK,
            "undecided",
            f"{expiring.text}. The data cannot decide between idle long polls on other partitions "
            "and a fetch.min.bytes that is not met. BytesOutPerSec would, or the request log.",
        )
    return None


def _gauges(snapshot: Snapshot) -> Iterator[Finding]:
    for name in ("Fetch", "Produce"):
        size, waiting = (
            snapshot.get("PurgatorySize", name),
            snapshot.get("NumDelayedOperations", name),
        )
        if size and waiting is None:
            text = (
                f"{name} PurgatorySize is {shown(size)}. That counts entries, dead ones too. "
                "Without NumDelayedOperations, the data cannot decide how many requests wait."
            )
            yield Finding(Severity.OK, "undecided", text)
        elif size and waiting is not None and size >= max(100, 10 * waiting):
            text = (
                f"{name} PurgatorySize is {shown(size)}, but NumDelayedOperations, the number of "
                f"requests waiting, is {shown(waiting)}. The size counts watcher entries: one for "
                "each partition of each request, and dead ones stay until the next purge. A "
                "sawtooth is normal. Look further only if it never falls."
            )
            yield Finding(Severity.OK, "dead_watcher_entries", text)


def _produces(snapshot: Snapshot, faults: list[Finding]) -> Iterator[Finding]:
    for kind in KINDS[:3]:
        if evidence.requests_seen(snapshot, kind) == 0:
            text = f"No {kind} request has been seen, so there is no timing for it, not even 0."
            yield Finding(Severity.OK, "no_requests", text)
    stages = [figure for name in STAGES if (figure := tail(snapshot, name, "Produce"))]
    total = tail(snapshot, "TotalTimeMs", "Produce")
    if faults or not (total or stages):
        return
    figures = [total.text] if total else []
    figures += (
        [f"of the stages given, the longest is {max(stages).text.replace(' is ', ' at ')}"]
        if stages
        else []
    )
    text = f"{'; '.join(figures)} ms."
    if evidence.produces_have_stopped(snapshot) or _all_fetches_expire(snapshot):
        text += " No produces seem to be arriving, so these figures are left over from earlier."
    else:
        text += " That is in the normal range."
    yield Finding(Severity.OK, "healthy_produces", text[0].upper() + text[1:])


def _all_fetches_expire(snapshot: Snapshot) -> bool:
    """By Little's law, the followers' expiries alone account for every fetch that is waiting."""
    rate = snapshot.get("ExpiresPerSec", "FetchFollower", "rate")
    wait, waiting = (
        tail(snapshot, "RemoteTimeMs", "FetchFollower"),
        snapshot.get("NumDelayedOperations", "Fetch"),
    )
    return bool(rate and wait and waiting and 0.95 < rate * wait.value / 1000 / waiting < 1.05)
