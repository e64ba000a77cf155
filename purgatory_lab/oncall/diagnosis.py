"""What a snapshot means. docs/runbook.md gives the same rules for a person to follow."""

from purgatory_lab.oncall import errors, evidence, faults, waits
from purgatory_lab.oncall.evidence import ISR_GAUGES, KINDS, tail
from purgatory_lab.oncall.finding import Finding, Severity, Verdict, worst_first
from purgatory_lab.oncall.snapshot import BROKER, Snapshot

_FEWEST_LOGGED = 20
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


def diagnose(snapshot: Snapshot) -> list[Finding]:
    """Worst first. Among equals, a cause comes before what it causes."""
    failed = list(errors.failures(snapshot))
    is_below = snapshot.get(ISR_GAUGES[0]) or any(each.is_of_the_isr for each in failed)
    its_own = ("NOT_ENOUGH_REPLICAS", "REQUEST_TIMED_OUT")
    of_isr = [f for f in failed if is_below and f.kind == "Produce" and f.error.startswith(its_own)]
    leader = [*faults.isr(snapshot, of_isr), *faults.leader(snapshot)]
    remote = list(faults.produce_waits(snapshot, {finding.code for finding in leader}))
    found = remote + leader if _mostly_remote(snapshot) else leader + remote
    found += errors.findings(snapshot, [each for each in failed if each not in of_isr])
    found += [*faults.slow_tail(snapshot), *faults.other_purgatories(snapshot)]
    findings = [*found, *waits.fetch_waits(snapshot, found), *waits.gauges(snapshot)]
    findings += waits.produces(snapshot, found)
    if verdict_of(snapshot, findings) is Verdict.UNKNOWN and (wanted := lacking(snapshot)):
        text = "The data cannot decide: it shows no fault, but is too little to rule one out."
        findings.insert(
            0, Finding(Severity.OK, "undecided", f"{text} Collect {'; '.join(wanted)}.")
        )
    return worst_first(findings)


def verdict_of(snapshot: Snapshot, findings: list[Finding]) -> Verdict:
    best = Verdict.UNKNOWN if lacking(snapshot) else Verdict.OK
    return max([best, *(finding.verdict for finding in findings)], key=lambda each: each.rank)


def lacking(snapshot: Snapshot) -> list[str]:
    """What "ok" needs, and this does not have."""
    produces = evidence.requests_seen(snapshot, "Produce")
    if snapshot.is_log:
        is_enough = (produces or 0) >= _FEWEST_LOGGED
        return [] if is_enough else [f"a log with at least {_FEWEST_LOGGED} produces in it"]

    def has_tail(kind: str, *timings: str) -> bool:
        tails = (snapshot.get(t, kind, stat) for t in timings for stat in ("p99", "p999"))
        return evidence.requests_seen(snapshot, kind) == 0 or any(t is not None for t in tails)

    has_stages = all(has_tail("Produce", stage) for stage in evidence.STAGES[:3])
    has_errors = any(
        k.of.startswith("Produce/") or "FailedProduce" in k.metric for k in snapshot.values
    )
    needs = {
        "the p99 of TotalTimeMs for Produce": has_stages or has_tail("Produce", "TotalTimeMs"),
        "the p99 of RemoteTimeMs for Produce": has_tail("Produce", "RemoteTimeMs"),
        "ErrorsPerSec for Produce": has_errors or produces == 0,
        **{name: snapshot.get(name) is not None for name in ISR_GAUGES},
        "the p99 of RequestQueueTimeMs, or RequestHandlerAvgIdlePercent": bool(
            evidence.handler_idle(snapshot)
            or any(tail(snapshot, "RequestQueueTimeMs", k) for k in KINDS)
        ),
    }
    return [name for name, is_there in needs.items() if not is_there]


def _mostly_remote(snapshot: Snapshot) -> bool:
    stages = ("RemoteTimeMs", "LocalTimeMs", "RequestQueueTimeMs")
    remote, *others = (tail(snapshot, stage, "Produce") for stage in stages)
    return bool(remote and all(remote.value > 4 * other.value for other in others if other))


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
