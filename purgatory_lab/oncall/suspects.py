"""Compares brokers. A leader whose follower is slow looks sick, and the follower may look well."""

from collections.abc import Mapping
from dataclasses import replace

from purgatory_lab.oncall.evidence import tail
from purgatory_lab.oncall.finding import SLOW_WAIT_MS, Finding, Severity
from purgatory_lab.oncall.snapshot import Snapshot

_OWN_FAULTS = {"slow_disk", "starved_handlers", "busy_network_threads"}


def name_the_suspect(brokers: Mapping[str, tuple[Snapshot, list[Finding]]], least: int) -> None:
    """Rewrites the findings. With no fault of its own, a suspect needs `least` victims."""
    codes = {name: {finding.code for finding in found} for name, (_, found) in brokers.items()}
    waiting = [name for name in brokers if "slow_follower" in codes[name]]
    slow = [name for name in brokers if codes[name] & _OWN_FAULTS]
    prompt = [
        name
        for name, (snapshot, _) in brokers.items()
        if (wait := tail(snapshot, "RemoteTimeMs", "Produce")) and wait.value < SLOW_WAIT_MS
    ]
    suspects = slow or prompt * (len(waiting) >= least)
    victims = [name for name in waiting if name not in suspects]
    if len(suspects) != 1 or not victims:
        return
    (suspect,) = suspects
    why = "it is slow itself" if slow else "it is the only one whose produces do not wait"
    verb = "waits" if len(victims) == 1 else "wait"
    text = (
        f"The suspect is {suspect}: {why}, while {', '.join(victims)} {verb} for a follower. If "
        "they are one cluster, it is probably that follower. Next, look at its disk, its network "
        "and its MaxLag."
    )
    own = brokers[suspect][1]
    own[:] = [finding for finding in own if finding.code not in ("healthy_produces", "undecided")]
    own.append(Finding(Severity.WARNING, "suspect_broker", text))
    for name in victims:
        found = brokers[name][1]
        for at, finding in enumerate(found):
            if finding.code == "slow_follower":
                lead = finding.text.partition(" Likely causes")[0]
                blame = f"This broker is probably a victim of {suspect}. Look there first."
                found[at] = replace(finding, text=f"{lead} {blame}")
