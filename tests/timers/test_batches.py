"""What every batch interface promises: a bad batch changes nothing, and no number is bent."""

import numpy as np
import pytest

from purgatory_lab.offsets import OffsetPurgatory
from purgatory_lab.rivals.flat_heap import FlatHeap
from purgatory_lab.timers import nodes
from purgatory_lab.timers.batches import as_integers, as_whole_numbers
from purgatory_lab.timers.flat_wheel import FlatWheel
from purgatory_lab.timers.handles import GENERATIONS


class Waits(OffsetPurgatory):
    def __init__(self):
        super().__init__(1)

    def add(self, deadlines_ms):
        return self.park([0] * len(deadlines_ms), [1] * len(deadlines_ms), deadlines_ms)


every_interface = pytest.mark.parametrize("new", [FlatWheel, FlatHeap, Waits])


@every_interface
def test_one_bad_handle_keeps_the_whole_batch_from_being_cancelled(new):
    timer = new()
    first, second = timer.add([5, 6]).tolist()
    never_given = [-1, 0, 10**9, second + 1, first + 2**32, 2**63 - 1, 2**64]
    for bad in *never_given, float(second), second + 0.5, None, "7":
        with pytest.raises(ValueError, match="handle"):
            timer.cancel([first, bad])
    assert timer.advance(6).tolist() == [first, second]


@every_interface
@pytest.mark.parametrize("reuses", [0, 3])
def test_anothers_handle_is_refused(new, reuses):
    ours, theirs = new(), new()
    for _ in range(reuses):
        ours.cancel(ours.add([5]))
    own, foreign = ours.add([5]).tolist(), theirs.add([5]).tolist()
    with pytest.raises(ValueError, match="not from this"):
        ours.cancel(own + foreign)
    assert (ours.advance(5).tolist(), theirs.advance(5).tolist()) == (own, foreign)


@every_interface
@pytest.mark.parametrize("bad", [2**62 + 1, 2**63, float("nan"), float("inf"), None, "7"])
def test_one_bad_deadline_keeps_the_whole_batch_out(new, bad):
    timer = new()
    with pytest.raises(ValueError):
        timer.add([5, bad])
    assert timer.advance(10).tolist() == []


@every_interface
def test_a_bad_time_is_refused_and_what_was_returned_stays_as_it_was(new):
    timer = new()
    handles = timer.add([5, 9.5]).tolist()
    fired = timer.advance(9.9)
    for bad in 8, float("nan"), float("inf"):
        with pytest.raises(ValueError):
            timer.advance(bad)
    assert [*timer.advance(10).tolist(), *fired.tolist()] == handles[::-1]


def test_a_deadline_beyond_the_heap_does_not_wrap_round():
    with pytest.raises(ValueError, match="within 2,147,483,648 ms"):
        FlatHeap().add(np.array([2**31]))


def test_a_bad_schedule_leaves_every_handle_reserved():
    wheel = FlatWheel()
    (pending,), (a, b) = wheel.add([1]).tolist(), wheel.reserve(2).tolist()
    before = wheel.array.copy()
    for handles, deadlines in [
        ([a, b], [5]),
        ([a], [5, 6]),
        ([a, b], [5, nodes.MAX_TIME_MS + 1]),
        *(([a, bad], [5, 6]) for bad in (a, pending, b + 1, -1, FlatWheel().reserve(3)[2])),
    ]:
        with pytest.raises(ValueError):
            wheel.schedule(handles, deadlines)
    with pytest.raises(ValueError, match="no deadline yet"):
        wheel.cancel([pending, a])
    assert (wheel.array == before).all()
    wheel.schedule([a, b], [5, 6])
    assert wheel.advance(6).tolist() == [pending, a, b]


def test_a_stale_handle_is_still_harmless_when_its_nodes_count_has_gone_full_circle():
    wheel = FlatWheel(capacity=1)
    generation = nodes.cell(nodes.FIRST_TIMER, nodes.GENERATION)
    wheel.array[generation] = (wheel.array[generation] - 1) % GENERATIONS
    wheel.takings = GENERATIONS - 1
    stale = wheel.add([5])
    assert [wheel.cancel(stale), wheel.cancel(stale)] == [1, 0]


@pytest.mark.parametrize(
    "values",
    [
        [2**53 + 1, 1.0],
        (2**63 - 1, np.float32(2)),
        [np.uint64(2**53 + 1), np.int64(-1)],
        np.array([2**63 - 1, 0], np.uint64),
        np.array([2**63 - 1, 0, -(2**63)])[::2],
    ],
)
def test_a_large_integer_keeps_every_digit(values):
    assert as_whole_numbers(values, "offsets").tolist() == [int(value) for value in values]


def test_a_fraction_beside_a_large_deadline_rounds_up_alone():
    assert as_integers([2**53 + 1, 0.5, -0.5], "deadlines").tolist() == [2**53 + 1, 1, 0]
