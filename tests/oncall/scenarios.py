"""Simulated brokers, and what `explain` and the alerts must say of each."""

from purgatory_lab import HeapTimer
from purgatory_lab.broker import Parts
from purgatory_lab.runs.prometheus import prometheus_text
from purgatory_lab.sim import simulate

SECONDS = 8
DEAD = {"follower.lag.ms": 10**6, "replica.lag.time.max.ms": 1000}

# name: settings, the finding that must come first, the alerts that must fire
SICK = {
    "slow follower": ({"follower.lag.ms": 200}, "slow_follower", ["KafkaProducesWaitForFollowers"]),
    "followers' minimum": (
        {"replica.fetch.min.bytes": 10**5},
        "follower_min_bytes",
        ["KafkaProducesWaitForFollowers"],
    ),
    "consumer's minimum": (
        {"fetch.min.bytes": 10**6},
        "unmet_min_bytes",
        ["KafkaConsumerMinimumNotMet"],
    ),
    "small ISR": (
        DEAD | {"min.insync.replicas": 3, "request.timeout.ms": 50},
        "under_min_isr",
        ["KafkaUnderMinIsr"],
    ),
    "starved": (
        {"num.io.threads": 1, "handler.ms": 15, "consumers": 4, "acks": 1},
        "starved_handlers",
        ["KafkaHandlersStarved"],
    ),
    "slow disk": ({"disk.stall.ms": 300, "producers": 4}, "slow_disk", ["KafkaSlowLocalWrites"]),
}
# name: settings, a finding that must be there
HEALTHY = {
    "busy": ({}, "healthy_produces"),
    "idle": ({"produce.rate": 0}, "idle_long_polls"),
    "quiet": ({"produce.rate": 0.5, "consumers": 5}, "idle_long_polls"),
    "patient": ({"produce.rate": 0, "fetch.max.wait.ms": 5000}, "idle_long_polls"),
    "dead entries": ({"produce.rate": 0, "partitions": 50}, "dead_watcher_entries"),
    "a minimum that is met": ({"fetch.min.bytes": 3000}, "healthy_produces"),
    "no consumers": ({"consumers": 0}, "no_requests"),
}


def exported(settings, seed=0):
    load = {"duration.ms": SECONDS * 1000, "produce.rate": 20, "seed": seed}
    return prometheus_text(simulate(load | settings, Parts(timer=HeapTimer))).decode()
