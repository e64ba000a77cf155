"""Rules for what looks alarming and mostly is not: long polls, and the gauges."""

from collections.abc import Iterator

from purgatory_lab.oncall import evidence
from purgatory_lab.oncall.evidence import KINDS, SHORT_FETCHES, STAGES, short_fetches, shown, tail
from purgatory_lab.oncall.finding import SLOW_WAIT_MS, Finding, Severity, Verdict
from purgatory_lab.oncall.snapshot import BROKER, Snapshot

_ACCOUNTS_FOR = {"FetchFollower": "follower_min_bytes", "FetchConsumer": "tiered_reads_expire"}
_HOLD_BACK_COMMITS = {
    *("under_min_isr", "slow_follower", "follower_min_bytes"),
    *("produces_wait_for_handlers", "many_parked_produces"),
}


def fetch_waits(snapshot: Snapshot, faults: list[Finding]) -> Iterator[Finding]:
    if evidence.handlers_block(snapshot):
        return
    halves = [k for k in KINDS[1:3] if _wait(snapshot, k) or evidence.never_woken(snapshot, k)]
    codes = {fault.code for fault in faults}
    for kind in (*(halves or ["Fetch"]), "ShareFetch"):
        wait = _wait(snapshot, kind)
        if _ACCOUNTS_FOR.get(kind) in codes:
            continue
        if kind == "FetchConsumer" and (unmet := _unmet_minimum(snapshot, faults)):
            yield unmet
        elif wait and (held := _behind_the_watermark(snapshot, kind, wait, faults)):
            yield held
        elif wait and kind == "ShareFetch":
            text = f"{wait.text}. A share group's fetch is a long poll, so its wait is no fault."
            yield Finding(Severity.OK, "idle_long_polls", text)
        elif wait and wait.value >= SLOW_WAIT_MS / 2:
            setting = (
                "replica.fetch.wait.max.ms" if kind == "FetchFollower" else "fetch.max.wait.ms"
            )
            doubt = (
                ""
                if "Remote" in wait.text
                else " Without RemoteTimeMs, that is likely but not certain."
            )
            code, meaning = _long_poll(wait.value, setting)
            yield Finding(Severity.OK, code, f"{wait.text}, {meaning}{doubt}")
        elif wait and wait.value:
            yield Finding(Severity.OK, "prompt_fetches", f"{wait.text}: these fetches hardly wait.")
        elif wait and kind == "FetchConsumer" and evidence.requests_seen(snapshot, kind):
            text = f"{wait.text}: consumers are catching up, or their fetch.max.wait.ms is 0."
            yield Finding(Severity.OK, "prompt_fetches", text)
    rate = snapshot.get("RequestsPerSec", "FetchFollower", "rate")
    if rate and evidence.produces_have_stopped(snapshot):
        text = f"{shown(rate)} follower fetches a second, and no produces: each idle one sends 2."
        yield Finding(Severity.OK, "idle_long_polls", text)


def _behind_the_watermark(
    snapshot: Snapshot, kind: str, wait: evidence.Figure, faults: list[Finding]
) -> Finding | None:
    """A consumer that waits for followers has the timings of one with nothing to read."""
    if kind == "FetchFollower" or wait.value < SLOW_WAIT_MS / 2:
        return None
    rule = "Consumers cannot read past the high watermark, which waits for the whole ISR."
    if any(fault.code in _HOLD_BACK_COMMITS for fault in faults):
        text = f"{wait.text}. {rule} The fault above holds it back, so records reach them late."
        return Finding(Severity.OK, "held_behind_watermark", text)
    is_slow = any(f.code == "undecided" and f.severity is not Severity.OK for f in faults)
    if is_slow or _fed_in_lumps(snapshot, kind):
        return Finding(
            Severity.OK,
            "undecided",
            f"{wait.text}, though produces are arriving. {rule} The data cannot decide if a slow "
            "follower holds it back. Next, look at the followers' MaxLag.",
        )
    return None


def _fed_in_lumps(snapshot: Snapshot, kind: str) -> bool:
    """Many produces go by for each fetch, and none is acks=all, which would time the followers."""
    kinds = ("Produce", kind, "FetchFollower")
    found = evidence.activity(snapshot, *(("RequestsPerSec", each) for each in kinds))
    produces, fetches, followers = found.values if found else (0, 0, 0)
    return (
        produces >= 5 * fetches > 0 < followers
        and snapshot.get("RemoteTimeMs", "Produce", "p99") == 0
        and (snapshot.get("RemoteTimeMs", kind, "p50") or 0) >= SLOW_WAIT_MS
    )


def _long_poll(wait_ms: float, setting: str) -> tuple[str, str]:
    if wait_ms < 450:
        return "early_long_polls", (
            f"so these long polls end before the default {setting} of 500: records arrive, or "
            "the setting was lowered. The wait is no fault in itself."
        )
    verdict = "That is normal." if wait_ms <= 1000 else "That is normal if the setting was raised."
    return "idle_long_polls", (
        "which fits idle long polls: with nothing to read, a fetch waits out its "
        f"{setting}, 500 by default. {verdict}"
    )


def _wait(snapshot: Snapshot, kind: str) -> evidence.Figure | None:
    return tail(snapshot, "RemoteTimeMs", kind) or tail(snapshot, "TotalTimeMs", kind)


def _unmet_minimum(snapshot: Snapshot, faults: list[Finding]) -> Finding | None:
    sign = short_fetches(snapshot, "FetchConsumer")
    sent = evidence.activity(snapshot, ("BytesOutPerSec", BROKER))
    expiring = evidence.never_woken(snapshot, "FetchConsumer")
    if not sign and expiring and sent and sent.values[0] >= 1:
        # While commits are held back, fetches expire empty. Then only "all of them" is a sign.
        is_held = any(f.code in (*_HOLD_BACK_COMMITS, "under_replicated") for f in faults)
        if expiring.value < 0.98 and is_held:
            text = "The data cannot decide if that is the fault above, or a fetch.min.bytes too."
            return Finding(Severity.OK, "undecided", f"{expiring.text}. {text}")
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


def gauges(snapshot: Snapshot) -> Iterator[Finding]:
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


def produces(snapshot: Snapshot, faults: list[Finding]) -> Iterator[Finding]:
    for kind in KINDS[:3]:
        if evidence.requests_seen(snapshot, kind) == 0:
            text = f"No {kind} request has been seen, so there is no timing for it, not even 0."
            yield Finding(Severity.OK, "no_requests", text)
    stages = [figure for name in STAGES if (figure := tail(snapshot, name, "Produce"))]
    total = tail(snapshot, "TotalTimeMs", "Produce")
    if any(fault.verdict is not Verdict.OK for fault in faults) or not (total or stages):
        return
    figures = [f"{total.text}"] if total else []
    figures += (
        [f"of the stages given, the longest is {max(stages).text.replace(' is ', ' at ')}"]
        if stages
        else []
    )
    text = f"{'; '.join(figures)}."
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
