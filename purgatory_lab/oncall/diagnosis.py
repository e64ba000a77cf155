"""What a snapshot means. docs/runbook.md gives the same rules for a person to follow."""

from purgatory_lab.oncall import faults, waits
from purgatory_lab.oncall.evidence import KINDS, tail
from purgatory_lab.oncall.finding import Finding, Severity
from purgatory_lab.oncall.snapshot import BROKER, Snapshot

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
    leader = [*faults.isr(snapshot), *faults.errors(snapshot), *faults.leader(snapshot)]
    remote = list(faults.produce_waits(snapshot, {finding.code for finding in leader}))
    found = remote + leader if _mostly_remote(snapshot) else leader + remote
    findings = [*found, *waits.fetch_waits(snapshot, found), *waits.gauges(snapshot)]
    findings += waits.produces(snapshot, found)
    if not findings:
        text = (
            "The data cannot decide: these figures show no fault, but are too few to rule one out."
        )
        findings = [Finding(Severity.OK, "undecided", text)]
    return sorted(findings, key=lambda finding: list(Severity).index(finding.severity))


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
