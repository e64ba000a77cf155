import random
import tracemalloc

import numpy as np
import pytest

from purgatory_lab import DelayedOperation, DelayedOperationPurgatory, HeapTimer, ManualClock
from purgatory_lab.offsets import OffsetPurgatory, chains
from purgatory_lab.offsets.jit import compile_offset_kernels


class Objects:
    """The same interface on the object purgatory. A wait is known by its number."""

    def __init__(self, keys):
        self.clock, self.reached, self.waits = ManualClock(), [0] * keys, []
        self.purgatory = DelayedOperationPurgatory("model", clock=self.clock, timer=HeapTimer)
        self.released, self.expired = [], []

    def park(self, keys, offsets, deadlines_ms):
        for key, offset, deadline_ms in zip(keys, offsets, deadlines_ms, strict=True):
            self.waits.append(wait := Wait(self, key, offset, deadline_ms))
            self.purgatory.try_complete_else_watch(wait, [key])

    def reach(self, keys, offsets):
        for key, offset in zip(keys, offsets, strict=True):
            self.reached[key] = max(self.reached[key], offset)
            self.purgatory.check_and_complete(key)
        released, self.released = self.released, []
        return released

    def advance(self, now_ms):
        self.clock.advance(now_ms - self.clock.now_ms)
        self.expired = []
        self.purgatory.advance_clock()
        return self.expired

    def cancel(self, number):
        if number in self.released:
            self.released.remove(number)
            return True
        return self.waits[number].force_complete()


class Wait(DelayedOperation):
    def __init__(self, model, key, offset, deadline_ms):
        super().__init__(deadline_ms - model.clock.now_ms)
        self.model, self.key, self.offset, self.number = model, key, offset, len(model.waits)

    def try_complete(self):
        if self.model.reached[self.key] < self.offset:
            return False
        self.model.released.append(self.number)
        return self.force_complete()

    def on_complete(self):
        pass

    def on_expiration(self):
        self.model.expired.append(self.number)


@pytest.mark.parametrize("given", [list, np.array, "kernels"])
@pytest.mark.parametrize("seed", range(12))
def test_it_does_what_the_object_purgatory_does(seed, given):
    """An array goes straight to compiled code, and a lesson's kernels are called from Python."""
    kernels, batch = (compile_offset_kernels(), list) if given == "kernels" else (None, given)
    dice, now_ms, handles = random.Random(seed), 0, []
    count = dice.choice((1, 3, 40))
    waits, model = OffsetPurgatory(count, capacity=1, kernels=kernels), Objects(count)

    def numbers(found):
        return sorted(map(handles.index, found.tolist()))

    for _ in range(300):
        keys = [dice.randrange(count) for _ in range(dice.choice((0, 1, 5, 30)))]
        match dice.choice(("park", "park", "reach", "advance", "cancel")):
            case "park":
                offsets = [model.reached[key] + dice.randint(-2, 30) for key in keys]
                deadlines = [now_ms + dice.randint(-2, dice.choice((9, 90_000))) for _ in keys]
                handles += waits.park(*map(batch, (keys, offsets, deadlines))).tolist()
                model.park(keys, offsets, deadlines)
            case "reach":
                offsets = [model.reached[key] + dice.randint(-3, 6) for key in keys]
                released = waits.reach(batch(keys), batch(offsets))
                assert numbers(released) == sorted(model.reach(keys, offsets))
            case "advance":
                now_ms += dice.choice((0, 1, 7, 300, 20_000))
                assert numbers(waits.advance(now_ms)) == sorted(model.advance(now_ms))
            case "cancel" if handles:
                chosen = dice.choices(range(len(handles))[-60:], k=len(keys))
                assert waits.cancel([handles[n] for n in chosen]) == sum(map(model.cancel, chosen))
        assert len(waits) == model.purgatory.num_delayed + len(model.released)
    assert len(set(handles)) == len(handles) > 100


@pytest.mark.parametrize("count", [4, 300_000])
def test_a_keys_waits_come_out_lowest_first_and_equal_ones_oldest_first(count):
    waits, offsets = OffsetPurgatory(1), np.random.default_rng(0).integers(1, count, 2 * count)
    parked = [waits.park(0 * half, half, 0 * half + 9) for half in np.split(offsets, 2)]
    wanted = np.concatenate(parked)[np.argsort(offsets, kind="stable")]
    assert (waits.reach([0], [count]) == wanted).all()


def test_a_wait_that_is_over_already_does_not_expire_and_comes_out_of_any_reach():
    waits = OffsetPurgatory(2)
    handles = waits.park([0], [0], [5]).tolist()
    assert waits.advance(10).tolist() == []
    assert waits.reach([], []).tolist() == handles


def test_waits_that_are_over_already_come_out_in_order_among_their_keys_others():
    waits = OffsetPurgatory(3, capacity=1)
    waits.reach([0, 1, 2], [10, 10, 10])
    pairs = [(1, 7), (0, 12), (2, 4), (0, 9), (1, 11), (0, -3), (2, 1), (0, 9), (1, 2), (0, 5)]
    handles = [waits.park([key], [offset], [99]).item() for key, offset in pairs]
    assert waits.cancel(handles[-1:]) == 1
    released = waits.reach([1, 0], [3, 12]).tolist()
    assert list(map(handles.index, released)) == [8, 0, 5, 3, 7, 1, 6, 2]
    assert waits.advance(99).tolist() == [handles[4]]


def test_an_offset_beside_a_float_is_not_released_early():
    waits = OffsetPurgatory(2)
    far, _ = waits.park([0, 1], [2**53 + 1, 1.0], [9, 9]).tolist()
    assert waits.reach([0], [2**53]).tolist() == []
    assert waits.reach([0, 1], [2**53 + 1, 0.0]).tolist() == [far]


def test_expired_and_cancelled_waits_on_a_quiet_key_do_not_pile_up():
    waits = OffsetPurgatory(1, capacity=2)
    size = waits.chains.nbytes
    for now_ms in range(1, 500):
        waits.cancel(waits.park([0, 0], [5, 5], [now_ms, now_ms])[:1])
        assert len(waits.advance(now_ms)) == 1
    assert (waits.chains.nbytes, chains.ring_of(waits.chains, 0)) == (size, [])


@pytest.mark.parametrize(
    ("method", "batch", "words"),
    [
        ("park", ([0, 2], [1, 1], [9, 9]), "2 is not one"),
        ("park", ([0, -1], [1, 1], [9, 9]), "-1 is not one"),
        ("park", ([0, 0.5], [1, 1], [9, 9]), "keys must be whole"),
        ("park", ([0, 1], [1], [9, 9]), "2 keys, but 1 offsets"),
        ("park", ([0, 1], [1, 1], [9]), "2 keys, but 1 deadlines"),
        ("park", ([0, 1], [0, 1], [9, 2**62 + 1]), "the wheel reaches"),
        ("park", ([0, 1], [1, 1], [9, float("nan")]), "finite"),
        ("park", ([0, 1], [1, 2**63], [9, 9]), "64 bits"),
        ("reach", ([0, 2], [9, 9]), "2 is not one"),
        ("reach", ([0, 1], [9, 1.5]), "offsets must be whole"),
        ("reach", ([0, 1], [9, "9"]), "numbers"),
        ("advance", (-1,), "cannot go back"),
    ],
)
@pytest.mark.parametrize("given", [lambda values: values, np.array])
def test_a_bad_batch_is_refused_whole(method, batch, words, given):
    batch = map(given, batch) if method != "advance" else batch
    waits = OffsetPurgatory(2)
    handles, before = waits.park([0], [3], [50]).tolist(), waits.chains.copy()
    with pytest.raises(ValueError, match=words):
        getattr(waits, method)(*batch)
    assert (waits.chains == before).all() and len(waits) == 1
    assert waits.advance(100).tolist() == handles


@pytest.mark.parametrize(
    "make",
    [
        lambda values: np.array(values, np.int32),
        lambda values: np.array(values, ">i8"),
        lambda values: np.array(values, object),
        lambda values: np.repeat(values, 2)[::2],
        lambda values: np.broadcast_to(values, len(values)),
    ],
)
def test_any_array_of_whole_numbers_will_do(make):
    waits = OffsetPurgatory(2)
    handles = waits.park(make([0, 1]), make([3, 4]), make([9, 9])).tolist()
    assert waits.reach(make([1, 0]), make([4, 2])).tolist() == handles[1:]


def test_a_batch_with_a_handle_that_was_never_given_cancels_nothing():
    waits = OffsetPurgatory(2)
    (handle,) = waits.park([0], [3], [50]).tolist()
    for forged in (-1, 0, handle - 1, handle + 1, 10**9):
        with pytest.raises(ValueError, match="not from this purgatory"):
            waits.cancel([handle, forged])
    assert waits.reach([0], [3]).tolist() == [handle]


@pytest.mark.parametrize("keys", [0, -1, 2.5, "9", 10**7 + 1])
def test_a_bad_number_of_keys_is_refused(keys):
    with pytest.raises(ValueError, match="keys must be an integer"):
        OffsetPurgatory(keys)


@pytest.mark.slow
def test_ten_million_waits_take_at_most_64_bytes_each():
    waits, keys = OffsetPurgatory(1000), np.arange(1000)
    tracemalloc.start()
    try:
        for offset in range(1, 10_001):
            waits.park(keys, 0 * keys + offset, 0 * keys + 30_000)
        assert tracemalloc.get_traced_memory()[0] <= 64 * len(waits)
    finally:
        tracemalloc.stop()
