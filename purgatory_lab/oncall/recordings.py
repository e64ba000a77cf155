"""What a real Kafka cluster did, as `make conformance` recorded it, and the same loads for ours."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from purgatory_lab.broker import Parts
from purgatory_lab.sim import simulate

FOLDER = Path(__file__).with_name("recorded")
IDLE_PARTITIONS = 10

# All that is fitted to the real cluster, which ran on one machine.
_FITTED = {"network.delay.ms": 0.25, "handler.ms": 0.5}


@dataclass(frozen=True)
class Sweep:
    kind: str  # whose RemoteTimeMs
    values: tuple[int, ...]
    load: dict[str, float]


SWEEPS = {
    "fetch.min.bytes": Sweep(
        "FetchConsumer", (1, 2000, 5000, 10_000, 15_000, 20_000, 40_000), {"produce.rate": 50}
    ),
    "fetch.max.wait.ms": Sweep(
        "FetchConsumer",
        (20, 50, 100, 150, 250, 500),
        {"produce.rate": 50, "fetch.min.bytes": 10_000},
    ),
    "follower.lag.ms": Sweep("Produce", (0, 20, 50, 100, 150, 200, 300), {"produce.rate": 20}),
}
# What was wrong with each broker whose metrics were dumped.
RECORDED_BROKERS: dict[str, dict[str, float]] = {
    "healthy": {},
    "slow_follower": {"follower.lag.ms": 150},
    "unmet_min_bytes": {"fetch.min.bytes": 1_000_000},
    "under_min_isr": {
        "follower.lag.ms": 10**8,
        "min.insync.replicas": 3,
        "request.timeout.ms": 100,
    },
}


def sweep_settings(name: str, value: int) -> dict[str, float]:
    return {"duration.ms": 4000, **_FITTED, **SWEEPS[name].load, name: value}


def model_median(name: str, value: int, parts: Parts | None = None) -> int:
    return (
        simulate(sweep_settings(name, value), parts).timing(SWEEPS[name].kind, "RemoteTimeMs").p50
        or 0
    )


def recorded_sweeps() -> dict[str, Any]:
    recording: dict[str, Any] = json.loads((FOLDER / "sweeps.json").read_text(encoding="utf-8"))
    return recording


def recorded_dump(name: str) -> bytes:
    """Such as "healthy.prom". It is gzipped, which every reader takes."""
    return (FOLDER / f"{name}.gz").read_bytes()
