"""Kafka's purgatory and wheel, and ours, given the same programs and compared at every step."""

import itertools
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from purgatory_lab import (
    DelayedOperation,
    HeapTimer,
    ManualClock,
    NumbaWheelTimer,
    WheelTimer,
)
from purgatory_lab.purgatory import DelayedOperationPurgatory
from tools.conformance import jars

STEPS = 40_000
PURGE_INTERVALS = (0, 25, 1000)  # one program for each


class Probe(DelayedOperation):
    def __init__(self, number: int, timeout_ms: int, tries: int, calls: list[str]) -> None:
        super().__init__(timeout_ms)
        self._number, self._tries_until_ready, self._calls = number, tries, calls

    def try_complete(self) -> bool:
        self._tries_until_ready -= 1
        return self._tries_until_ready <= 0 and self.force_complete()

    def on_complete(self) -> None:
        self._calls.append(f"c{self._number}")

    def on_expiration(self) -> None:
        self._calls.append(f"x{self._number}")


def program(seed: int) -> Iterator[str]:
    dice, parked = random.Random(seed), 0
    for _ in range(STEPS):
        roll = dice.random()
        if roll < 0.4 or not parked:
            timeout_ms = dice.randint(1, dice.choice((20, 500, 30_000, 500_000)))
            keys = " ".join(map(str, dice.sample(range(40), dice.randint(1, 4))))
            yield f"park {timeout_ms} {dice.choice((1, 2, 3, 5, 30, 999))} {keys}"
            parked += 1
        elif roll < 0.6:
            yield f"event {dice.randrange(30)}"  # ten keys never have one
        elif roll < 0.65:
            yield f"force {dice.randrange(max(0, parked - 100), parked)}"
        elif roll < 0.652:
            yield f"cancel {dice.randrange(40)}"
        else:
            yield f"advance {dice.randint(0, dice.choice((1, 1, 3, 30, 30, 3000)))}"


def run_ours(steps: list[str], interval: int, timer: Callable[[], Any]) -> Iterator[str]:
    clock = ManualClock()
    purgatory = DelayedOperationPurgatory("x", clock=clock, timer=timer, purge_interval=interval)
    probes: list[Probe] = []
    calls: list[str] = []
    for step in steps:
        action, first, *rest = step.split()
        result = 0
        if action == "park":
            probes.append(Probe(len(probes), int(first), int(rest[0]), calls))
            result = purgatory.try_complete_else_watch(probes[-1], rest[1:])
        elif action == "event":
            result = purgatory.check_and_complete(first)
        elif action == "force":
            result = probes[int(first)].force_complete()
        elif action == "cancel":
            result = len(purgatory.cancel_for_key(first))
        else:
            clock.advance(int(first))
            purgatory.advance_clock()
        yield f"{result:d} {purgatory.watched} {purgatory.num_delayed} {' '.join(calls)}"
        calls.clear()


def comparable(steps: list[str], outputs: list[str]) -> Iterator[object]:
    """Kafka defines no order among equal deadlines, so those are put in one."""
    now_ms, deadlines_ms = 0, []
    for step, output in zip(steps, outputs, strict=True):
        (action, first, *_), words = step.split(), output.split()
        if action == "park":
            deadlines_ms.append(now_ms + int(first))
        if action != "advance":
            yield words
            continue
        now_ms += int(first)
        pairs = zip(words[3::2], words[4::2], strict=True)
        ties = itertools.groupby(pairs, lambda pair: deadlines_ms[int(pair[0][1:])])
        yield words[:3], [(deadline_ms, sorted(tied)) for deadline_ms, tied in ties]


def main() -> bool:
    differences = expiries = 0
    with tempfile.TemporaryDirectory() as folder:
        compile_driver = ["javac", "-cp", jars.classpath(), "-d", folder, "-proc:none"]
        subprocess.run([*compile_driver, jars.HERE / "Driver.java"], check=True)
        for seed, interval in enumerate(PURGE_INTERVALS):
            steps = list(program(seed))
            driver = [
                "java",
                "-cp",
                jars.classpath(Path(folder)),
                "org.apache.kafka.server.util.timer.Driver",
            ]
            output = subprocess.check_output(
                [*driver, str(interval)], input="\n".join(steps), text=True
            )
            expiries += output.count(" x")
            theirs = list(comparable(steps, output.splitlines()))
            for timer in (HeapTimer, WheelTimer, NumbaWheelTimer):
                ours = comparable(steps, list(run_ours(steps, interval, timer)))
                for number, (kafka, course) in enumerate(zip(theirs, ours, strict=True)):
                    if kafka != course:
                        print(f"{timer.__name__}, seed {seed}, step {number}: {steps[number]}")
                        print(f"  Kafka: {kafka}\n  ours:  {course}")
                        differences += 1
                        break
    total = STEPS * len(PURGE_INTERVALS)
    print(
        f"Kafka {jars.VERSION}: {total:,} steps, {expiries:,} expiries, {differences} differences."
    )
    return differences == 0
