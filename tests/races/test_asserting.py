"""`assert_no_race`, on code as people write it."""

import contextlib
import queue
import sys
import threading
from dataclasses import dataclass, field
from threading import Condition, Lock
from time import sleep

import pytest

from purgatory_lab.races import Race, assert_no_race

SHARED = threading.Lock()
REAL = type(SHARED)


class Till:
    total, lock = 0, contextlib.nullcontext()

    def add(self):
        with self.lock:
            self.total += 1


class ByItsName(Till):
    def __init__(self):
        self.lock = Lock()


class WithACondition(Till):
    def __init__(self):
        self.lock = Condition()


class OfTheClass(Till):
    lock = threading.RLock()


@dataclass
class FromAFactory(Till):
    lock: object = field(default_factory=threading.Lock)


class OfTheModule(Till):
    def add(self):
        with SHARED:
            sleep(3600)
            super().add()


def two_sales(kind, verdict=None):
    def scenario():
        till = kind()

        def both_count():
            assert till.total == 2

        return Race({"first": till.add, "second": lambda: till.add()}, verdict or both_count)

    return scenario


def test_a_race_inside_one_line_is_shown_in_columns():
    with pytest.raises(AssertionError, match=r"(?s)assert 1 == 2.*first +second.*rest of self"):
        assert_no_race(two_sales(Till), watch=[Till])


@pytest.mark.parametrize("kind", [ByItsName, WithACondition, OfTheClass, FromAFactory, OfTheModule])
def test_a_lock_is_seen_wherever_it_was_made_and_is_put_back(kind):
    before = Lock, sleep, OfTheClass.lock
    assert_no_race(two_sales(kind), watch=[Till])
    assert (Lock, sleep, OfTheClass.lock) == before and type(SHARED) is REAL


def test_a_deadlock_and_a_threads_own_error_fail():
    def crossing():
        one, other = Lock(), Lock()

        def take(first, second):
            with first, second:
                pass

        return Race({"a": lambda: take(one, other), "b": lambda: take(other, one)}, lambda: None)

    def hasty():
        jobs = queue.Queue()
        return Race({"a": lambda: jobs.put(1), "b": lambda: jobs.get_nowait()}, lambda: None)

    for scenario, words in (crossing, "Deadlock"), (hasty, "The b raised Empty"):
        with pytest.raises(AssertionError, match=words):
            assert_no_race(scenario, watch=[sys.modules[__name__]])


def test_a_test_that_could_not_fail_is_refused():
    with pytest.raises(ValueError, match="nothing was tested"):
        assert_no_race(two_sales(Till), watch=[queue.Queue])
    with pytest.raises(TypeError, match="a verdict asserts"):
        assert_no_race(two_sales(Till, lambda: True), watch=[Till])
    with pytest.raises(TypeError, match="two or more threads"):
        assert_no_race(lambda: Race({"alone": Till().add}, lambda: None), watch=[Till])


def test_a_thread_that_the_code_starts_is_named_as_unseen():
    class Starter(Till):
        def add(self):
            threading.Thread(target=super().add).start()

    with pytest.raises(NotImplementedError, match="cannot see a thread"):
        assert_no_race(two_sales(Starter), watch=[Till])


@pytest.mark.parametrize("file", [__file__, "elsewhere"])
def test_what_a_thread_does_before_any_watched_line_may_come_late(file):
    def scenario():
        names = {"jobs": queue.SimpleQueue(), "done": [], "watched": queue.Queue()}
        first = eval(compile("lambda: jobs.put(1) or watched.qsize()", file, "eval"), names)
        second = eval(compile("lambda: done.append(jobs.empty())", file, "eval"), names)
        return Race({"first": first, "second": second}, lambda: "too soon" * names["done"][0])

    with pytest.raises(AssertionError, match="too soon"):
        assert_no_race(scenario, watch=[queue.Queue])
