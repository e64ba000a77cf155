import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from purgatory_lab import HeapTimer, ManualClock, NumbaWheelTimer, WheelTimer
from purgatory_lab.timers.flat_wheel import FlatWheel
from purgatory_lab.timers.jit import compile_kernels
from purgatory_lab.timers.nodes import FIRST_TIMER, MAX_TIME_MS, node_of

every_timer = pytest.mark.parametrize(
    "new_timer",
    [HeapTimer, WheelTimer, partial(WheelTimer, 3), NumbaWheelTimer],
    ids=["heap", "wheel", "wheel of 3", "numba"],
)
spans = st.integers(0, 25) | st.integers(0, 9000) | st.integers(0, 10**10)
programs = st.lists(
    st.tuples(st.sampled_from(["add", "add", "add late", "cancel", "advance"]), spans), max_size=80
)


@every_timer
@given(program=programs)
def test_agrees_with_a_plain_dictionary(new_timer, program):
    timer, pending, handles, now_ms = new_timer(), {}, [], 0
    for action, amount in program:
        if action.startswith("add"):
            deadline_ms = now_ms + (amount if action == "add" else -amount)
            pending[len(handles)] = max(deadline_ms, now_ms)
            handles.append(timer.add(deadline_ms, len(handles)))
        elif action == "cancel" and handles:
            task = amount % len(handles)
            assert timer.cancel(handles[task]) == (pending.pop(task, None) is not None)
        else:
            now_ms += amount
            due = sorted(deadline for deadline in pending.values() if deadline <= now_ms)
            assert [pending.pop(task) for task in timer.advance(now_ms)] == due
        assert len(timer) == len(pending)
        if pending:
            assert timer.next_wake_ms() <= min(pending.values())


@every_timer
def test_following_the_wake_times_fires_each_timer_on_its_millisecond(new_timer):
    timer, fired = new_timer(), []
    for deadline_ms in range(1, 800):
        timer.add(deadline_ms, deadline_ms)
    while len(timer):
        now_ms = timer.next_wake_ms()
        fired += [(now_ms, task) for task in timer.advance(now_ms)]
    assert fired == [(deadline_ms, deadline_ms) for deadline_ms in range(1, 800)]


@every_timer
def test_a_stale_handle_cancels_nothing_however_often_nodes_are_reused(new_timer):
    timer = new_timer()
    stale = [timer.add(1, "old") for _ in range(3000)]
    timer.advance(1)
    for _ in range(3000):
        timer.add(2, "new")
    assert not any(timer.cancel(handle) for handle in stale)
    assert timer.advance(2) == ["new"] * 3000


def test_the_kernels_are_machine_code():
    assert all(kernel.nopython_signatures for kernel in compile_kernels())


def test_the_compiled_kernels_refuse_stale_handles_themselves():
    wheel = FlatWheel(compile_kernels(), capacity=1)
    old = wheel.add([5])
    wheel.advance(5)
    new = wheel.add([9])
    assert wheel.cancel(old) == 0
    assert wheel.advance(9).tolist() == new.tolist()


def test_a_batch_grows_the_wheel_and_its_time_never_goes_back():
    wheel = FlatWheel(capacity=1)
    handles = wheel.add([500, 5, 30_000, 7])
    assert wheel.cancel(handles[3:]) == 1
    assert wheel.advance(1000).tolist() == [handles[1], handles[0]]
    with pytest.raises(ValueError, match="cannot go back"):
        wheel.advance(999)


@every_timer
def test_a_timer_added_and_cancelled_among_thousands_is_the_only_one_lost(new_timer):
    timer = new_timer()
    handles = [timer.add(number, number) for number in range(5000)]  # the flat wheel grows
    assert timer.cancel(handles[7])
    assert timer.cancel(handles[-1])
    assert not timer.cancel(handles[7])
    assert timer.advance(5000) == [number for number in range(4999) if number != 7]


@pytest.mark.parametrize("reserved", [0, 5])
def test_large_batches_reuse_only_the_nodes_that_are_free(reserved):
    wheel, dice, pending = FlatWheel(capacity=50_000), np.random.default_rng(0), {}
    held = wheel.reserve(reserved)
    for now_ms in range(0, 5000, 1000):
        deadlines = now_ms + dice.integers(1, 1500, 20_000)
        handles = wheel.add(deadlines)
        assert wheel.cancel(handles[::2]) == 10_000
        pending.update(zip(handles[1::2].tolist(), deadlines[1::2].tolist(), strict=True))
        due = sorted(deadline for deadline in pending.values() if deadline <= now_ms + 1000)
        assert [pending.pop(handle) for handle in wheel.advance(now_ms + 1000).tolist()] == due
    wheel.schedule(held, [9000] * reserved)
    assert sorted(wheel.advance(9000).tolist()) == sorted([*pending, *held.tolist()])


def test_a_large_batch_on_a_used_wheel_gets_its_nodes_in_order():
    wheel = FlatWheel(capacity=20_000)
    wheel.add(np.random.default_rng(0).integers(1, 1000, 20_000))
    wheel.advance(1000)
    assert (np.diff(node_of(wheel.add(np.full(20_000, 2000)))) == 1).all()


@pytest.mark.parametrize(
    "deadlines",
    [[5, 7], (4.2, 6.5), np.int32([5, 7]), np.arange(5, 9)[::2], np.broadcast_to([5, 7], 2)],
    ids=["list", "fractions", "int32", "strided", "read-only"],
)
def test_a_batch_takes_any_list_of_numbers_and_fires_none_early(deadlines):
    wheel = FlatWheel()
    wheel.add(deadlines)
    assert [len(wheel.advance(now_ms)) for now_ms in (4, 5, 6, 7)] == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("deadlines", "cause"),
    [
        ([[1, 2]], "flat list"),
        (["soon"], "flat list"),
        ({1, 2}, "flat list"),
        ([1, float("nan")], "finite"),
        ([1, 10**30], "64 bits"),
        ([1, MAX_TIME_MS + 1], "the wheel reaches"),
    ],
)
def test_a_bad_batch_is_refused_whole(deadlines, cause):
    wheel = FlatWheel()
    with pytest.raises(ValueError, match=cause):
        wheel.add(deadlines)
    assert wheel.next_wake_ms() is None


@pytest.mark.parametrize("stranger", [0, 7, FIRST_TIMER + 9, 10**9, -1])
def test_a_handle_that_the_wheel_never_gave_out_damages_nothing(stranger):
    wheel = FlatWheel()
    handles = wheel.add([5, 5])
    with pytest.raises(ValueError, match="not from this wheel"):
        wheel.cancel([stranger])
    assert wheel.advance(5).tolist() == handles.tolist()


@pytest.mark.parametrize("collect", [set, lambda handles: dict.fromkeys(handles).keys()])
def test_handles_may_come_in_no_order(collect):
    wheel = FlatWheel()
    first, second, third = wheel.add([5, 5, 5]).tolist()
    assert wheel.cancel(collect([])) == 0
    assert wheel.cancel(collect([first, third])) == 2
    assert wheel.advance(5).tolist() == [second]


def test_a_fraction_of_a_handle_does_not_cancel_its_neighbour():
    wheel = FlatWheel()
    handles = wheel.add([5, 5])
    with pytest.raises(ValueError, match="whole numbers"):
        wheel.cancel([handles[0] + 0.5])
    assert wheel.advance(5).tolist() == handles.tolist()


@pytest.mark.parametrize("now_ms", [None, "5", [100]])
def test_a_time_that_is_no_number_is_named(now_ms):
    with pytest.raises(TypeError, match="now_ms must be a number"):
        FlatWheel().advance(now_ms)


def test_a_mistaken_capacity_is_named():
    with pytest.raises(TypeError, match="capacity=1000"):
        FlatWheel(1000)
    with pytest.raises(ValueError, match="capacity must be an integer"):
        FlatWheel(capacity=1e6)


def test_the_flat_wheel_reaches_its_stated_limit():
    wheel = FlatWheel()
    handles = wheel.add([MAX_TIME_MS])
    assert len(wheel.advance(MAX_TIME_MS - 1)) == 0
    assert wheel.advance(MAX_TIME_MS).tolist() == handles.tolist()


@pytest.mark.parametrize("capacity", [1, 3, 1000, 100_000])
def test_no_node_lies_across_two_cache_lines_as_the_wheel_grows(capacity):
    wheel = FlatWheel(capacity=capacity)
    for count in (0, capacity + 1):
        wheel.add([5] * count)
        assert wheel.array.ctypes.data % 64 == 0


@pytest.mark.parametrize("deadline_ms", [2.5, float("nan"), "5", None])
def test_a_deadline_that_is_no_integer_costs_the_staged_timers_nothing(deadline_ms):
    timer = NumbaWheelTimer()
    timer.add(5, "good")
    with pytest.raises(TypeError):
        timer.add(deadline_ms, "bad")
    assert len(timer) == 1
    assert timer.advance(5) == ["good"]


def test_a_deadline_beyond_the_flat_wheel_is_refused():
    timer = NumbaWheelTimer()
    with pytest.raises(ValueError, match="the wheel reaches"):
        timer.add(MAX_TIME_MS + 1, "never")
    assert len(timer) == 0


@pytest.mark.parametrize("delta_ms", [-1, float("nan"), float("inf")])
def test_a_clock_only_moves_forward(delta_ms):
    with pytest.raises(ValueError, match="forward"):
        ManualClock().advance(delta_ms)


def test_the_command_line_and_a_heap_purgatory_load_nothing_heavy():
    code = (
        "import sys, purgatory_lab.cli, purgatory_lab as lab\n"
        "lab.DelayedOperationPurgatory('x', timer=lab.HeapTimer).close()\n"
        "print({'numba', 'matplotlib', 'ipywidgets'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
