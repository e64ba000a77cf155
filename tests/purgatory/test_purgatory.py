import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purgatory_lab import (
    DelayedOperation,
    DelayedOperationPurgatory,
    HeapTimer,
    ManualClock,
    NumbaWheelTimer,
    WheelTimer,
)
from purgatory_lab.races.scenarios import Probe


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def purgatory(clock):
    return DelayedOperationPurgatory("Fetch", clock=clock)


def park(purgatory, *keys, timeout_ms=500):
    operation = Probe(timeout_ms)
    assert not purgatory.try_complete_else_watch(operation, keys)
    return operation


def test_one_that_is_ready_is_neither_watched_nor_timed(purgatory):
    operation = Probe()
    operation.ready = True
    assert purgatory.try_complete_else_watch(operation, ["a"])
    assert (operation.tries, purgatory.watched, purgatory.num_delayed) == (1, 0, 0)


def test_both_tries_hold_the_lock_that_was_supplied(purgatory):
    lock, held = threading.Lock(), []

    class Shared(DelayedOperation):
        def try_complete(self):
            held.append(lock.locked())
            return False

        def on_complete(self):
            pass

    purgatory.try_complete_else_watch(Shared(500, lock=lock), ["a"])
    assert held == [True, True]


def test_the_timeout_path_needs_no_reentrant_lock_and_answers_before_it_counts(purgatory, clock):
    operation = park(purgatory, "a", timeout_ms=20)
    operation.lock = threading.Lock()
    clock.advance(19.9)
    purgatory.advance_clock()
    assert operation.calls == []
    clock.advance(0.1)
    purgatory.advance_clock()
    assert operation.calls == ["on_complete", "on_expiration"]


def test_a_negative_timeout_runs_at_the_next_advance(purgatory):
    operation = park(purgatory, "a", timeout_ms=-5)
    assert not operation.is_completed
    purgatory.advance_clock()
    assert operation.is_completed


def test_completion_frees_the_timer_at_once_and_each_list_when_it_is_checked(purgatory):
    _, second, third = (park(purgatory, *"abc"[:count]) for count in (1, 2, 3))
    assert (purgatory.num_delayed, purgatory.watched) == (3, 6)
    second.force_complete()
    third.force_complete()
    assert (purgatory.num_delayed, purgatory.watched) == (1, 6)
    assert [(purgatory.check_and_complete(key), purgatory.watched) for key in "abc"] == [
        (0, 4),
        (0, 2),
        (0, 1),
    ]


def test_a_completion_leaves_nothing_in_the_wheel(clock):
    timer = HeapTimer()
    purgatory = DelayedOperationPurgatory("Fetch", clock=clock, timer=timer)
    for _ in range(5000):
        park(purgatory, "a").force_complete()
    assert len(timer) == 0


def test_a_cancelled_timeout_neither_runs_nor_counts_as_expired(purgatory, clock):
    operation = park(purgatory, "a")
    operation.cancel()
    clock.advance(500)
    purgatory.advance_clock()
    assert (operation.calls, purgatory.timer.expired) == ([], 0)


def test_cancel_for_key_returns_that_keys_operations_unanswered(purgatory, clock):
    first, second, other = park(purgatory, "a"), park(purgatory, "a", "b"), park(purgatory, "b")
    assert purgatory.cancel_for_key("a") == [first, second]
    assert purgatory.cancel_for_key("unknown") == []
    clock.advance(500)
    purgatory.advance_clock()
    assert [operation.answers for operation in (first, second, other)] == [0, 0, 1]


@pytest.mark.parametrize("by_event", [True, False])
def test_a_callback_that_raises_is_logged_and_costs_nobody_else(purgatory, clock, caplog, by_event):
    broken, healthy = park(purgatory, "a", timeout_ms=1), park(purgatory, "a", timeout_ms=2)
    broken.on_complete = lambda: 1 / 0
    broken.ready = healthy.ready = True
    if by_event:
        assert purgatory.check_and_complete("a") == 2
    else:
        clock.advance(2)
        purgatory.advance_clock()
    assert healthy.answers == 1
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize(("keys", "error"), [([], ValueError), ("orders", TypeError)])
def test_bad_keys_are_refused(purgatory, keys, error):
    with pytest.raises(error, match="key"):
        purgatory.try_complete_else_watch(Probe(), keys)


def test_a_sweep_is_held_back_until_as_many_have_finished_as_wait(clock):
    purgatory = DelayedOperationPurgatory("x", clock=clock, purge_interval=1)
    sizes = []
    for operation in [park(purgatory, "a") for _ in range(10)][:5]:
        operation.force_complete()
        purgatory.advance_clock()
        sizes.append(purgatory.watched)
    assert sizes == [10, 10, 10, 10, 5]


keys = st.integers(0, 4)
actions = st.one_of(
    st.tuples(st.just("park"), st.sets(keys, min_size=1), st.integers(0, 600)),
    st.tuples(st.just("ready"), st.integers(0, 50)),
    st.tuples(st.just("check"), keys),
    st.tuples(st.just("advance"), st.integers(0, 300)),
)


@pytest.mark.parametrize("timer", [HeapTimer, WheelTimer, NumbaWheelTimer])
@given(program=st.lists(actions, min_size=10, max_size=80), interval=st.integers(0, 4))
def test_agrees_with_a_naive_model(timer, program, interval):
    clock = ManualClock()
    purgatory = DelayedOperationPurgatory(
        "x", clock=clock, timer=timer, purge_interval=interval, purge_ratio=0
    )
    calls, deadlines, entries, estimate = {}, {}, [], 0
    for action, *arguments in program:
        if action == "park":
            operation = park(purgatory, *arguments[0], timeout_ms=arguments[1])
            calls[operation], deadlines[operation] = [], clock.now_ms + arguments[1]
            entries += [(key, operation) for key in arguments[0]]
            estimate += 1
        elif action == "ready" and calls:
            list(calls)[arguments[0] % len(calls)].ready = True
        elif action == "check":
            done = [op for key, op in entries if key == arguments[0] and op.ready and not calls[op]]
            assert purgatory.check_and_complete(arguments[0]) == len(done)
            calls |= {operation: ["on_complete"] for operation in done}
            entries = [(key, op) for key, op in entries if key != arguments[0] or not calls[op]]
        elif action == "advance":
            clock.advance(arguments[0])
            purgatory.advance_clock()
            for operation, deadline_ms in deadlines.items():
                if deadline_ms <= clock.now_ms and not calls[operation]:
                    calls[operation] = ["on_complete", "on_expiration"]
            if estimate - (pending := list(calls.values()).count([])) > interval:
                estimate, entries = pending, [(key, op) for key, op in entries if not calls[op]]
        assert {operation: operation.calls for operation in calls} == calls
        assert purgatory.watched == len(entries)
        assert purgatory.num_delayed == list(calls.values()).count([])
