"""`make bench ARGS=GROUP`. Each trial is a process of its own, and rivals take turns."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from purgatory_lab.course.exercise import material
from purgatory_lab.rivals.recorded import RECORDING
from tools.benchmarks.contests import ALONE, CONTESTS, Contest, Outcome, middle
from tools.benchmarks.load import Result
from tools.benchmarks.plot import plot
from tools.conformance import jars

ROUNDS = 3

_CALL = "import json, tools.benchmarks.{0} as m; print(json.dumps(m.{1}(), default=vars))"
# numpy's idle helper threads spin for a while after it loads, and would count as processor time.
_ENVIRONMENT = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}


def java_trial(case: str, classes: Path) -> Result:
    classpath = jars.classpath(classes)
    if not any(classes.iterdir()):
        source = Path(__file__).with_name("Peers.java")
        subprocess.run(["javac", "-proc:none", "-cp", classpath, "-d", classes, source], check=True)
    java = ["java", "-Xms4g", "-Xmx4g", "-XX:+UseParallelGC", "-cp", classpath]
    output = subprocess.check_output([*java, "org.apache.kafka.server.util.timer.Peers", case])
    ns_each, fired = output.split()[-2:]
    return Result(float(ns_each), int(fired))


def trial(name: str, classes: Path) -> Result | str:
    """A contender's result, or a sentence if it words its own."""
    module, *rest = name.split(".")
    if module == "java":
        return java_trial(rest[0], classes)
    command = [sys.executable, "-c", _CALL.format(module, *rest)]
    found = json.loads(subprocess.check_output(command, env=_ENVIRONMENT).splitlines()[-1])
    return found if isinstance(found, str) else Result(**found)


def run_contests(contests: list[Contest], classes: Path) -> list[Outcome]:
    results: dict[str, list[Result]] = {
        name: [] for contest in contests for name in (contest.ours, contest.theirs)
    }
    for _ in range(ROUNDS):
        for name, so_far in results.items():
            result = trial(name, classes)
            assert isinstance(result, Result)
            so_far.append(result)
    return [
        Outcome(contest, results[contest.ours], results[contest.theirs]) for contest in contests
    ]


def record(outcomes: list[Outcome]) -> None:
    """Chapter 14 shows these beside the learner's own."""
    by_name = {outcome.contest.ours: outcome for outcome in outcomes}
    figures: dict[str, object] = {"kafka": jars.VERSION, "command": "make bench"}
    for case in ("one", "ten"):
        outcome = by_name[f"offsets.{case}"]
        figures[case] = {
            name: round(statistics.median(result.ns_each for result in results))
            for name, results in (("ours", outcome.ours), ("kafka", outcome.theirs))
        }
    RECORDING.write_text(json.dumps(figures) + "\n", encoding="utf-8")


def main(groups: list[str]) -> None:
    if not set(groups) <= {*CONTESTS, *ALONE}:
        sys.exit(f"The groups are: {', '.join([*CONTESTS, *ALONE])}.")
    outcomes = []
    with tempfile.TemporaryDirectory() as classes:
        for group in dict.fromkeys(groups or [*CONTESTS, *ALONE]):
            for outcome in run_contests(CONTESTS.get(group, []), Path(classes)):
                outcomes.append(outcome)
                print(outcome.describe(), flush=True)
            for name in ALONE.get(group, ()):
                found = trial(name, Path(classes))
                print(
                    found if isinstance(found, str) else f"{name}: {middle([found])}.", flush=True
                )
    if set(CONTESTS) <= set(groups or CONTESTS):
        plot(outcomes).save(material() / "docs" / "speed.png")
        record(outcomes)


if __name__ == "__main__":
    main(sys.argv[1:])
