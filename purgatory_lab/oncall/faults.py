"""Rules for what can be wrong: the ISR, the leader itself, and what produces wait for."""

from collections.abc import Iterator

from purgatory_lab.oncall import evidence
from purgatory_lab.oncall.evidence import KINDS, short_fetches, shown, tail, tail_over
from purgatory_lab.oncall.finding import (
    BUSY_HANDLERS,
    SLOW_STAGE_MS,
    SLOW_WAIT_MS,
    Finding,
    Severity,
)
from purgatory_lab.oncall.snapshot import Snapshot

_FAILING_SHARE = 0.05
_MANY_PARKED = 1000
_EXPLAINED_ERRORS = {  # by the rules on the ISR and on followers
    f"Produce/{name}"
    for name in (
        "NONE",
        "REQUEST_TIMED_OUT",
        "NOT_ENOUGH_REPLICAS",
        "NOT_ENOUGH_REPLICAS_AFTER_APPEND",
    )
}


def isr(snapshot: Snapshot) -> Iterator[Finding]:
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


def errors(snapshot: Snapshot) -> Iterator[Finding]:
    """A failure is quick, so it can hide behind good timings."""
    if count := snapshot.get("OfflinePartitionsCount"):
        text = f"OfflinePartitionsCount is {shown(count)}. Find the broker that is down."
        yield Finding(Severity.PROBLEM, "offline_partitions", text)
    names = {key.of for key in snapshot.values if key.of.startswith("Produce/")} - _EXPLAINED_ERRORS
    for name in sorted(names):
        found = evidence.activity(snapshot, ("ErrorsPerSec", name), ("RequestsPerSec", "Produce"))
        if found and found[1] >= 0.01 and found[0] >= _FAILING_SHARE * found[1]:
            yield Finding(
                Severity.WARNING,
                "failing_produces",
                f"{shown(found[0] / found[1] * 100)} {name.removeprefix('Produce/')} errors for "
                "every 100 produces. Next, look for that error in the broker's log.",
            )


def leader(snapshot: Snapshot) -> Iterator[Finding]:
    stale = evidence.produces_have_stopped(snapshot)
    kinds = KINDS[1:] if stale else KINDS
    local = tail_over(snapshot, "LocalTimeMs", kinds, SLOW_STAGE_MS)
    if local and evidence.handlers_block(snapshot):
        text = f"Fetches wait on their handlers, and none is parked: {local.text} ms."
        yield Finding(
            Severity.PROBLEM, "blocking_handlers", f"{text} `serve --blocking` does that."
        )
    elif local:
        advice = (
            "After the disk, suspect garbage collection, then very large or recompressed batches. "
            "Next, look at its disk latency and GC pauses."
            if tail_over(snapshot, "LocalTimeMs", KINDS[:1], SLOW_STAGE_MS)
            else "It is reads that are slow, so suspect a client that is far behind and reads old "
            "data. Next, look at consumer lag, and then at disk latency."
        )
        text = f"Handlers are slow, most likely because of a slow local disk: {local.text} ms."
        yield Finding(Severity.PROBLEM, "slow_disk", f"{text} {advice}")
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
        spare = snapshot.get("NetworkProcessorAvgIdlePercent")
        sign = "" if spare is None else f", and those threads are {spare:.0%} idle"
        yield Finding(
            Severity.WARNING,
            "busy_network_threads",
            f"Responses wait for a network thread: {response.text} ms{sign}. Unless the request "
            "queue is full, raise num.network.threads, if the processor has room.",
        )
    if send := tail_over(snapshot, "ResponseSendTimeMs", kinds, SLOW_WAIT_MS):
        text = f"Responses are slow to send: {send.text} ms. Suspect their size, then the client."
        yield Finding(Severity.WARNING, "slow_send", text)
    if throttle := tail_over(snapshot, "ThrottleTimeMs", kinds, SLOW_STAGE_MS):
        text = f"A quota is delaying clients: {throttle.text} ms, which is outside TotalTimeMs."
        text += " Next, list the quotas with kafka-configs --describe."
        yield Finding(Severity.WARNING, "throttled", text)


def produce_waits(snapshot: Snapshot, known: set[str]) -> Iterator[Finding]:
    if evidence.produces_have_stopped(snapshot) or "under_min_isr" in known:
        return
    remote = tail(snapshot, "RemoteTimeMs", "Produce")
    if remote is None or remote.value < SLOW_WAIT_MS:
        total = tail_over(snapshot, "TotalTimeMs", ("Produce",), SLOW_WAIT_MS + SLOW_STAGE_MS)
        if total and not known - {"under_replicated"}:
            text = f"Produces are slow: {total.text} ms. The data cannot decide in which stage."
            yield Finding(Severity.WARNING, "undecided", text)
        elif (
            remote is None
            and (parked := snapshot.get("NumDelayedOperations", "Produce") or 0) >= _MANY_PARKED
        ):
            text = f"{shown(parked)} produces await followers. Next, look at their RemoteTimeMs."
            yield Finding(Severity.WARNING, "many_parked_produces", text)
        return
    lead = f"acks=all produces wait long for their followers: {remote.text} ms."
    queued = tail_over(snapshot, "RequestQueueTimeMs", KINDS, remote.value / 4)
    if "starved_handlers" in known and queued:
        text = f"{lead} Followers' fetches queue for the same handlers, which may be all of it."
        yield Finding(Severity.WARNING, "produces_wait_for_handlers", text)
    elif held := short_fetches(snapshot, "FetchFollower") or evidence.expiring_while_busy(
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
            "cannot say which. Next, compare each follower's disk latency, and its MaxLag.",
        )
