"""What follows an exercise's own scenarios: its methods race against themselves, and then it runs
inside the whole purgatory or broker."""

from functools import partial

from purgatory_lab.course.catalogue.cases.broker import a_brokers_day
from purgatory_lab.course.catalogue.cases.purgatory import a_purgatorys_life, a_reapers_day
from purgatory_lab.course.catalogue.contract import purgatory, threads
from purgatory_lab.course.catalogue.twins import TWINS
from purgatory_lab.course.checker.judge import Judge


def in_the_whole(judge: Judge) -> None:
    """A blank page has stages of its own for this."""
    if not judge.sees_inside:
        return
    for piece in judge.exercise.pieces:
        for name in piece.briefs:
            if set_up := TWINS.get(f"{piece.owner.__name__}.{name}"):
                judge.race_twins(name, set_up)
    match (judge.exercise.home or "").split(".")[1:]:
        case ["broker", _]:
            judge.compare(a_brokers_day, 150)
        case ["timers", _]:
            judge.compare(partial(a_brokers_day, timer="wheel"), 20)
        case ["purgatory", module]:
            if module != "reaper":
                for stage in (purgatory.timeouts, purgatory.callbacks, threads.races):
                    stage(judge)
                judge.compare(a_purgatorys_life, 120)
                judge.compare(a_brokers_day, 10)
            if module in ("reaper", "system_timer"):
                judge.compare(a_reapers_day, 30)
