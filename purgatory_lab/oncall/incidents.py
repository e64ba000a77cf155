"""A new drill for every seed: one of the ten causes, at another size, under another load."""

import random
from dataclasses import replace

from purgatory_lab.oncall.drills import DRILLS, Drill
from purgatory_lab.oncall.signs import Cause, causes_in, figures_of
from purgatory_lab.sim import Run

_LOAD = {
    "produce.rate": (8, 12, 20, 35, 50),
    "produce.bytes": (200, 500, 1000),
    "partitions": (1, 2, 3),
    "consumers": (1, 2, 3),
    "fetch.max.wait.ms": (250, 500, 1000),
    "replica.fetch.wait.max.ms": (300, 500),
}
_SIZES: dict[Cause, dict[str, tuple[int, ...]]] = {
    Cause.IDLE: {"fetch.max.wait.ms": (300, 500, 750, 1000)},
    Cause.DEAD_ENTRIES: {"partitions": (12, 20, 30, 45), "duration.ms": (30_000, 45_000)},
    Cause.MIN_BYTES: {"fetch.min.bytes": (300_000, 1_000_000), "fetch.max.wait.ms": (750, 1500)},
    Cause.NO_WAIT: {"produce.rate": (1, 2, 3), "consumers": (1,), "network.delay.ms": (1, 2, 3)},
    Cause.SMALL_SEGMENTS: {
        "network.delay.ms": (40, 50, 60),
        "produce.bytes": (700_000, 1_000_000),
        "produce.rate": (18, 22, 26),
        "partitions": (1,),
        "consumers": (1,),
    },
    Cause.SLOW_FOLLOWER: {"follower.lag.ms": (70, 120, 260, 400)},
    Cause.FOLLOWER_MIN_BYTES: {"replica.fetch.min.bytes": (65_536, 100_000, 1_000_000)},
    Cause.UNDER_MIN_ISR: {"replica.lag.time.max.ms": (600, 1000, 1500)},
    Cause.STARVED: {"handler.ms": (15, 20), "produce.rate": (25, 30, 40), "consumers": (3, 4, 5)},
    Cause.SLOW_DISK: {"disk.stall.ms": (120, 200, 350)},
}


def incident(seed: int) -> tuple[Drill, Run]:
    """It is drawn again until its metrics have the signs of its own cause, and of no other."""
    dice = random.Random(seed)
    base = dice.choice(DRILLS)
    while True:
        load = {name: values for name, values in _LOAD.items() if name not in base.levers}
        drawn = {name: dice.choice(values) for name, values in load.items()} | {**base.settings}
        drawn |= {name: dice.choice(values) for name, values in _SIZES[base.cause].items()}
        levers = {
            name: tuple(dict.fromkeys((int(drawn.get(name, values[0])), *values[1:])))
            for name, values in base.levers.items()
        }
        drill = replace(base, settings=drawn | {"seed": dice.randrange(2**31)}, levers=levers)
        if causes_in(figures_of(run := drill.run())) == [drill.cause]:
            return drill, run
