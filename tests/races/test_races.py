import threading

import pytest

from purgatory_lab import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.purgatory.reaper import Reaper
from purgatory_lab.purgatory.system_timer import SystemTimer
from purgatory_lab.purgatory.watchers import WatcherLists
from purgatory_lab.races import Race, explore, replay
from purgatory_lab.races.scenarios import (
    event_against_timeout,
    park_against_event,
    park_against_sleep,
    two_events,
)
from purgatory_lab.races.schedule import Schedule, Step

LIBRARY = [DelayedOperation, DelayedOperationPurgatory, WatcherLists]


class Unlocked(DelayedOperation):
    def force_complete(self):
        if self.completed_flag:
            return False
        self.completed_flag = True
        self.on_complete()
        return True


class OneLine(DelayedOperation):
    def force_complete(self):
        lost, self.completed_flag = self.completed_flag, True
        return not lost and self.on_complete() is None


def test_a_double_completion_is_found_the_same_way_every_time():
    found = [explore(event_against_timeout(Unlocked), [Unlocked]) for _ in range(5)]
    assert len(set(map(repr, found))) == 1
    failure = found[0].failure
    assert (failure.problem, failure.preemptions) == ("The request was answered 2 times.", 1)
    assert failure.table().count("if self.completed_flag:") == 2
    again = replay(event_against_timeout(Unlocked), [Unlocked], failure.choices)
    assert again.table() == failure.table()


def test_a_check_and_set_on_one_line_needs_the_lines_split():
    scenario = event_against_timeout(OneLine)
    assert explore(scenario, [OneLine]).failure is None
    assert "…rest of" in explore(scenario, [OneLine], split_lines=True).failure.table()


@pytest.mark.parametrize("kind", ["Lock", "RLock", "Condition"])
def test_a_lock_order_deadlock_is_found_with_locks_that_the_code_makes(kind):
    def both(outer, inner):
        with outer:  # noqa: SIM117 - on two lines, so that a thread can be stopped between
            with inner:
                pass

    def scenario():
        a, b = getattr(threading, kind)(), getattr(threading, kind)()
        return Race({"left": lambda: both(a, b), "right": lambda: both(b, a)}, lambda: None)

    problem = explore(scenario, [both]).failure.problem
    assert problem.startswith("Deadlock: the left waits for a lock that the right holds")
    assert isinstance(threading.Lock(), type(DelayedOperation.flag_lock))


def test_no_failure_is_reported_with_its_bound():
    found = explore(event_against_timeout(DelayedOperation), LIBRARY)
    assert repr(found) == "No failure in any schedule with at most 2 preemptions."
    assert found.schedules > 10


@pytest.mark.parametrize(
    ("scenario", "watch"),
    [(two_events(DelayedOperationPurgatory), LIBRARY), (park_against_sleep(Reaper), [Reaper])],
    ids=["two events", "reaper"],
)
def test_the_library_survives_two_threads(scenario, watch):
    assert explore(scenario, watch).failure is None


@pytest.mark.parametrize(
    ("preemptions", "split_lines"), [(1, True), pytest.param(2, False, marks=pytest.mark.slow)]
)
def test_the_library_survives_a_park_an_event_and_an_expiry(preemptions, split_lines):
    scenario = park_against_event(DelayedOperationPurgatory, expiry=True)
    found = explore(scenario, LIBRARY, preemptions=preemptions, split_lines=split_lines)
    assert found.failure is None, found
    assert found.schedules > 300


def test_the_timer_survives_a_park_an_event_and_an_expiry():
    scenario = park_against_event(DelayedOperationPurgatory, expiry=True)
    found = explore(scenario, [SystemTimer], preemptions=1)
    assert found.failure is None, found
    assert found.schedules > 50


def test_a_long_table_keeps_both_sides_of_each_switch():
    steps = [Step(n // 50 % 2, f"x{n}", n) for n in range(150)]
    table = Schedule(["a", "b"], steps).table()
    assert all(f"{n}: x{n}" in table for n in (0, 49, 50, 99, 100, 149))
    assert table.count("… 40 steps …") == 3 and "x25" not in table
