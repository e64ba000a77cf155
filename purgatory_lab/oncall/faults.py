"""Rules for what can be wrong: the ISR, the leader itself, and what produces wait for."""

from collections.abc import Iterator

from purgatory_lab.oncall import evidence
from purgatory_lab.oncall.errors import Failures
from purgatory_lab.oncall.evidence import ISR_GAUGES, KINDS, short_fetches, shown, tail, tail_over
from purgatory_lab.oncall.finding import (
    BUSY_HANDLERS,
    SLOW_STAGE_MS,
    SLOW_WAIT_MS,
    Finding,
    Severity,
)
from purgatory_lab.oncall.snapshot import Snapshot

_STAGE_FAULTS = {
    "slow_disk",
    "starved_handlers",
    "blocking_handlers",
    "busy_network_threads",
    "slow_send",
}
_SLOW_PRODUCE_MS = {
    "RemoteTimeMs": SLOW_WAIT_MS,
    "LocalTimeMs": SLOW_STAGE_MS,
    "RequestQueueTimeMs": SLOW_STAGE_MS,
    "TotalTimeMs": SLOW_WAIT_MS + SLOW_STAGE_MS,
}
_MANY_PARKED = 1000
_SLOW_TAIL_MS = 1000
_MOSTLY_IDLE = 0.5
# Other requests that wait: the p99 at which that is too long, and what they wait for.
_OTHER_WAITS = {
    "OffsetCommit": (500, "slow_commits", "A commit waits for the offsets topic's followers."),
    "TxnOffsetCommit": (500, "slow_commits", "A commit waits for the offsets topic's followers."),
    "JoinGroup": (
        30_000,
        "slow_rebalance",
        "A rebalance waits for a member that has not rejoined.",
    ),
    "SyncGroup": (10_000, "slow_rebalance", "A rebalance waits for its leader's assignment."),
}
_MEANT_TO_BE_FULL = ("Produce", "Fetch", "ShareFetch", "Heartbeat")


def isr(snapshot: Snapshot, failures: list[Failures]) -> Iterator[Finding]:
    """`failures` are the produces' that it accounts for."""
    signs = [each.text for each in failures]
    below, short = (snapshot.get(name) for name in ISR_GAUGES)
    if below:
        signs.insert(0, f"UnderMinIsrPartitionCount is {shown(below)}")
    if signs:
        signs += [f"UnderReplicatedPartitions is {shown(short)}"] if short else []
        waits = tail_over(snapshot, "RemoteTimeMs", KINDS[:1], SLOW_WAIT_MS)
        wait = f": {waits.text}" if waits else ""
        yield Finding(
            Severity.PROBLEM,
            "under_min_isr",
            f"An ISR is below min.insync.replicas: {'; '.join(signs)}. There, acks=all produces "
            f"are refused, and those already parked can time out{wait}. Likely causes: a broker "
            "that is down, then a follower that cannot keep up. Next, run kafka-topics --describe "
            "--under-min-isr-partitions, and look at the broker that they lack.",
        )
    elif short:
        yield Finding(
            Severity.WARNING,
            "under_replicated",
            f"A follower is out of the ISR: UnderReplicatedPartitions is {shown(short)}. Produces "
            "no longer wait for it, so their latency can look fine with a copy missing. Next, run "
            "kafka-topics --describe --under-replicated-partitions.",
        )
    if count := snapshot.get("OfflinePartitionsCount"):
        text = f"OfflinePartitionsCount is {shown(count)}. Find the broker that is down."
        yield Finding(Severity.PROBLEM, "offline_partitions", text)


def slow_tail(snapshot: Snapshot) -> Iterator[Finding]:
    """One produce in a thousand is a great many, on a busy broker."""
    if evidence.produces_have_stopped(snapshot):
        return
    stat, name = ("max", "max") if snapshot.is_log else ("p999", "p99.9")
    for timing in (*evidence.STAGES, "TotalTimeMs"):
        rare, usual = snapshot.get(timing, "Produce", stat), tail(snapshot, timing, "Produce")
        if rare and rare >= _SLOW_TAIL_MS and (usual is None or usual.value < SLOW_WAIT_MS):
            text = f"A few produces are very slow: Produce {timing} {name} is {shown(rare)} ms."
            advice = "Suspect a pause, here or on a follower. Next, look at GC and disk stalls."
            yield Finding(Severity.WARNING, "slow_tail", f"{text} {advice}")
            return


def other_purgatories(snapshot: Snapshot) -> Iterator[Finding]:
    for kind, (limit_ms, code, meaning) in _OTHER_WAITS.items():
        slow = tail_over(snapshot, "TotalTimeMs", (kind,), limit_ms)
        if slow := slow or tail_over(snapshot, "RemoteTimeMs", (kind,), limit_ms):
            yield Finding(Severity.WARNING, code, f"{slow.text}. {meaning}")
    for kind, what, of in (
        ("RemoteFetch", "fetches", "FetchConsumer"),
        ("RemoteListOffsets", "offset look-ups", "ListOffsets"),
    ):
        own = "ExpiresPerSec", kind
        found = evidence.activity(snapshot, own, ("RequestsPerSec", of)) or evidence.activity(
            snapshot, own
        )
        if found and found.values[0] >= max(0.01, 0.001 * sum(found.values[1:])):
            among = "".join(f", of {shown(total)} {of} requests" for total in found.values[1:])
            yield Finding(
                Severity.WARNING,
                "tiered_reads_expire",
                f"{shown(found.values[0])} tiered {what} expired{found.span}{among}. These are no "
                "idle polls: the remote store did not answer in time. Next, look at its latency, "
                "at remote.log.reader.threads and at remote.fetch.max.wait.ms.",
            )
    for (metric, name, _), count in snapshot.values.items():
        is_other = metric == "NumDelayedOperations" and name not in _MEANT_TO_BE_FULL
        if is_other and count >= _MANY_PARKED:
            text = (
                f"{shown(count)} operations wait in the {name} purgatory, which is usually empty."
            )
            yield Finding(Severity.WARNING, "crowded_purgatory", text)


def leader(snapshot: Snapshot) -> Iterator[Finding]:
    stale = evidence.produces_have_stopped(snapshot)
    kinds = KINDS[1:] if stale else KINDS
    local = tail_over(snapshot, "LocalTimeMs", kinds, SLOW_STAGE_MS)
    if local and evidence.handlers_block(snapshot):
        text = f"Fetches wait on their handlers, and none is parked: {local.text}."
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
        text = f"Handlers are slow, most likely because of a slow local disk: {local.text}."
        yield Finding(Severity.PROBLEM, "slow_disk", f"{text} {advice}")
    queue, idle = (
        tail_over(snapshot, "RequestQueueTimeMs", kinds, SLOW_STAGE_MS),
        evidence.handler_idle(snapshot),
    )
    is_idle = idle is not None and idle.value >= _MOSTLY_IDLE
    if (
        queue
        and idle
        and is_idle
        and not local
        and _is_a_blip(snapshot, "RequestQueueTimeMs", queue)
    ):
        text = f"A request or two queued: {queue.text}. Yet {idle.text}, so they are not too few."
        yield Finding(Severity.OK, "brief_queue", text)
    elif queue and idle and is_idle and not local and "last minute" in idle.text:
        text = f"Requests queue at times: {queue.text}, though {idle.text}. More threads will not"
        text += " help. Next, look for bursts of requests, and for GC pauses."
        yield Finding(Severity.WARNING, "brief_queue", text)
    elif queue or (idle and idle.value < BUSY_HANDLERS):
        signs = ([queue.text] if queue else []) + ([idle.text] if idle and not is_idle else [])
        signs += ["their idle share is not known"] * (idle is None)
        causes = (
            "The slow work above is probably what holds them: fix that first."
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
        text = f"Responses wait for a network thread: {response.text}."
        if spare is not None and spare >= _MOSTLY_IDLE:
            is_blip = _is_a_blip(snapshot, "ResponseQueueTimeMs", response)
            text += f" Yet those threads are {spare:.0%} idle, so suspect a pause, and add none."
            yield Finding(Severity.OK if is_blip else Severity.WARNING, "brief_queue", text)
        else:
            text += (
                " Next, look at NetworkProcessorAvgIdlePercent, to tell too few from a pause."
                if spare is None
                else f" Those threads are {spare:.0%} idle. Unless the request queue is full, "
                "raise num.network.threads."
            )
            yield Finding(Severity.WARNING, "busy_network_threads", text)
    if send := tail_over(snapshot, "ResponseSendTimeMs", kinds, SLOW_WAIT_MS):
        text = f"Responses are slow to send: {send.text}. Suspect their size, then the client."
        yield Finding(Severity.WARNING, "slow_send", text)
    if throttle := tail_over(snapshot, "ThrottleTimeMs", kinds, SLOW_STAGE_MS):
        text = f"A quota is delaying clients: {throttle.text}, which is outside TotalTimeMs."
        text += " Next, list the quotas with kafka-configs --describe."
        yield Finding(Severity.WARNING, "throttled", text)


def _is_a_blip(snapshot: Snapshot, timing: str, figure: evidence.Figure) -> bool:
    """The figure is the slowest of a few requests, and the usual one was quick."""
    kind = figure.text.partition(" ")[0]
    return (
        evidence.is_few(snapshot, kind) and (snapshot.get(timing, kind, "p50") or 0) < SLOW_STAGE_MS
    )


def produce_waits(snapshot: Snapshot, known: set[str]) -> Iterator[Finding]:
    if evidence.produces_have_stopped(snapshot):
        for timing, limit_ms in _SLOW_PRODUCE_MS.items():
            if slow := tail_over(snapshot, timing, ("Produce",), limit_ms):
                text = f"No produces are arriving, and the last were slow: {slow.text}. The data"
                yield Finding(Severity.OK, "undecided", f"{text} cannot decide if that has passed.")
                break
        return
    remote = tail(snapshot, "RemoteTimeMs", "Produce")
    if remote is None or remote.value < SLOW_WAIT_MS:
        total = tail_over(snapshot, "TotalTimeMs", ("Produce",), _SLOW_PRODUCE_MS["TotalTimeMs"])
        if total and not known & _STAGE_FAULTS:
            text = f"Produces are slow: {total.text}. The data cannot decide in which stage."
            yield Finding(Severity.WARNING, "undecided", text)
        elif (
            remote is None
            and (parked := snapshot.get("NumDelayedOperations", "Produce") or 0) >= _MANY_PARKED
        ):
            text = f"{shown(parked)} produces await followers. Next, look at their RemoteTimeMs."
            yield Finding(Severity.WARNING, "many_parked_produces", text)
        return
    lead = f"acks=all produces wait long for their followers: {remote.text}."
    queued = tail_over(snapshot, "RequestQueueTimeMs", KINDS, remote.value / 4)
    if "starved_handlers" in known and queued:
        text = f"{lead} Followers' fetches queue for the same handlers, which may be all of it."
        yield Finding(Severity.WARNING, "produces_wait_for_handlers", text)
    elif held := short_fetches(snapshot, "FetchFollower") or evidence.never_woken(
        snapshot, "FetchFollower"
    ):
        yield Finding(
            Severity.PROBLEM,
            "follower_min_bytes",
            f"{lead} The followers' own fetches are being held: {held.text}. An append should "
            "release them. Next, look for a replica.fetch.min.bytes above 1 on the followers.",
        )
    elif "under_min_isr" not in known:  # which has given this figure, and its cause
        yield Finding(
            Severity.PROBLEM,
            "slow_follower",
            f"{lead} Likely causes: a slow follower (its disk, then its network), then a raised "
            "replica.fetch.min.bytes, then followers' fetches queueing here. These metrics "
            "do not say which. Next, compare each follower's disk latency, and its MaxLag.",
        )
