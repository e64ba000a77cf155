"""Runs a story, makes one from a seed, and hunts for the shortest that loses a record."""

import itertools
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from purgatory_lab.broker import Parts
from purgatory_lab.failover.cluster import BROKERS, SEND, Cluster, Impossible, wait
from purgatory_lab.failover.history import History
from purgatory_lab.failover.settings import Given, Settings, read
from purgatory_lab.timers import HeapTimer

_WAITS_MS = (10, 30, 1000, 5000)  # a hop, a commit, a session, and a follower's leaving the ISR
_SHRUNK = 3  # of the stories that a hunt finds


def play(steps: Iterable[str], settings: Given = None, parts: Parts | None = None) -> History:
    """Do the steps, and then end every fault."""
    return _run(lambda _: steps, read(settings), parts)


def run_with_faults(settings: Given = None, parts: Parts | None = None) -> History:
    """Do the steps that the seed gives, and then end every fault. At most one disk is lost."""
    known = read(settings)
    return _run(lambda cluster: _seeded(cluster, random.Random(known.seed)), known, parts)


def hunt(
    settings: Given = None,
    parts: Parts | None = None,
    seeds: int = 200,
    on_seed: Callable[[int], object] = int,
) -> History | None:
    """A short story in which a record that was acknowledged or read goes missing, if any of that
    many seeds has one."""
    known = read(settings)

    def stories() -> Iterator[History]:
        for seed in range(known.seed, known.seed + seeds):
            on_seed(seed)
            if _has_a_loss(history := run_with_faults(replace(known, seed=seed), parts)):
                yield _shrunk(history, parts)

    return min(itertools.islice(stories(), _SHRUNK), key=_size, default=None)


def _run(
    steps_for: Callable[[Cluster], Iterable[str]], settings: Settings, parts: Parts | None
) -> History:
    cluster = Cluster(settings, parts or Parts(timer=HeapTimer))
    for step in steps_for(cluster):
        cluster.do(step)
    history, repairs = cluster.history, [*cluster.repairs()]
    given, ending = [*history.steps], [*[wait(2000)] * bool(repairs), *repairs, wait(1000)]
    for step in ending:
        cluster.do(step)
    return replace(history, steps=given, ending=ending)


def _seeded(cluster: Cluster, dice: random.Random) -> Iterator[str]:
    """Faults are aimed at the leader more often than not."""
    yield from (SEND, wait(30))
    has_wiped = False
    for _ in range(dice.randint(4, 9)):
        for _ in range(dice.randint(0, 2)):
            yield from (SEND, *[wait(30)] * dice.randint(0, 1))
        is_aimed = cluster.leader and dice.random() < 0.5
        victim = cluster.controller.leader if is_aimed else dice.choice(BROKERS)
        link = "-".join(map(str, sorted(dice.sample(BROKERS, 2))))
        faults = [f"Crash {victim}"] * 5 + [f"Pause {victim}", f"Cut {link}", f"Slow {link}"]
        faults += [f"Wipe {victim}"] * 2 * (not has_wiped)
        possible, repairs = cluster.possible(), [*cluster.repairs()]
        step = dice.choice([each for each in faults if each in possible] + repairs * 3)
        has_wiped = has_wiped or step.startswith("Wipe")
        yield from (step, wait(dice.choices(_WAITS_MS, (2, 3, 4, 1))[0]))


def _has_a_loss(history: History) -> bool:
    return bool(history.lost or history.vanished)


def _size(history: History) -> int:
    return sum(not news.is_routine for news in history.news)


def _shrunk(history: History, parts: Parts | None) -> History:
    """Leave steps out, or make them plainer, for as long as the same kind of loss remains."""
    for most in (8, 4, 2, 1, 0, 2, 1):
        at = len(history.steps)
        while (at := min(at, len(history.steps)) - 1) >= 0:
            steps = [*history.steps]
            steps[at : at + (most or 1)] = [] if most else [_plainer(steps[at])]
            try:
                other = play(steps, history.settings, parts)
            except Impossible:
                continue
            if other.lost if history.lost else other.vanished:
                history = other
    return history


def _plainer(step: str) -> str:
    kind, _, broker = step.partition(" ")
    if kind in ("Wipe", "Pause"):
        return f"Crash {broker}"
    return wait(1000) if step == wait(5000) else wait(30)
