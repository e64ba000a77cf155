"""`python -m benchmarks [GROUP...]`. Each trial is a process of its own, and rivals take turns."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.load import Result
from conformance import jars
from purgatory_lab.course.catalogue import material
from purgatory_lab.views import bars

ROUNDS = 3

# Each group: ours, its rivals, and what each comparison is called.
RACES = {
    "batch": [("timers.wheel_batch", "java.wheel", "in batches, against Kafka's wheel")],
    "steady": [("timers.wheel_steady", "timers.heap_steady", "steady, against a numba heap")],
    "calls": [
        ("timers.wheel_calls", f"timers.{name}_calls", f"a call each, against {name}")
        for name in ("asyncio", "uvloop", "heapq")
    ],
    "purgatory": [
        ("purgatories.purgatory", "purgatories.tasks", "purgatory, against asyncio.timeout"),
        ("purgatories.purgatory_shared_lock", "purgatories.tasks", "the same, sharing a lock"),
    ],
    "2015": [
        (f"purgatories.{case}_timeouts", f"java.{case}", f"2015, {case} timeouts, against Kafka")
        for case in ("few", "many")
    ],
}
ALONE = {
    "scale": ["timers.wheel_ten_million", "purgatories.purgatory_ten_thousand"],
    "purge": ["purgatories.purge_kafka", "purgatories.purge_ratio"],
    "reaper": ["purgatories.reaper"],
    "lessons": ["browser.slider", "browser.run_all"],
}
_CALL = "import json, benchmarks.{0} as m; print(json.dumps(m.{1}(), default=vars))"


def trial(name: str, classes: Path) -> Result | str:
    module, function = name.split(".")
    if module == "java":
        classpath = jars.classpath(classes)
        if not any(classes.iterdir()):
            source = Path(__file__).with_name("Peers.java")
            subprocess.run(
                ["javac", "-proc:none", "-cp", classpath, "-d", classes, source], check=True
            )
        java = ["java", "-Xms4g", "-XX:+UseParallelGC", "-cp", classpath]
        output = subprocess.check_output(
            [*java, "org.apache.kafka.server.util.timer.Peers", function]
        )
        return Result(float(output.split()[-2]), int(output.split()[-1]))
    output = subprocess.check_output([sys.executable, "-c", _CALL.format(module, function)])
    found = json.loads(output.splitlines()[-1])
    return found if isinstance(found, str) else Result(**found)


def describe(result: Result) -> str:
    extras = {"bytes each": result.bytes_each, "ms longest pause": result.pause_ms}
    return ", ".join(
        [f"{result.ns_each:,.0f} ns", *(f"{v:,.0f} {k}" for k, v in extras.items() if v)]
    )


def race(pairs: list[tuple[str, str, str]], run: Callable[[str], Result | str]) -> dict[str, float]:
    results: dict[str, list[Result]] = {name: [] for pair in pairs for name in pair[:2]}
    for _ in range(ROUNDS):
        for name, so_far in results.items():
            result = run(name)
            assert isinstance(result, Result)
            so_far.append(result)
    if len({result.fired for rounds in results.values() for result in rounds}) > 1:
        sys.exit(f"They did not all fire the same timers: {results}")
    medians = {}
    for ours, rival, label in pairs:
        ratios = [b.ns_each / a.ns_each for a, b in zip(results[ours], results[rival], strict=True)]
        medians[label] = statistics.median(ratios)
        a, b = (
            sorted(results[name], key=lambda r: r.ns_each)[ROUNDS // 2] for name in (ours, rival)
        )
        spread = f"{medians[label]:.2f} times as fast ({min(ratios):.2f} to {max(ratios):.2f})"
        print(f"{label}: {spread}. Ours {describe(a)}; theirs {describe(b)}.", flush=True)
    return medians


def main(groups: list[str]) -> None:
    if not set(groups) <= {*RACES, *ALONE}:
        sys.exit(f"The groups are: {', '.join([*RACES, *ALONE])}.")
    ratios: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as classes:
        for group in groups or [*RACES, *ALONE]:
            ratios |= (
                race(RACES[group], lambda name: trial(name, Path(classes)))
                if group in RACES
                else {}
            )
            for name in ALONE.get(group, ()):
                found = trial(name, Path(classes))
                print(
                    found if isinstance(found, str) else f"{name}: {describe(found)}.", flush=True
                )
    if set(RACES) <= set(groups or RACES):
        bars("Ours against each peer: above 1 we win", ratios, "times as fast").save(
            material() / "docs" / "speed.png"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
