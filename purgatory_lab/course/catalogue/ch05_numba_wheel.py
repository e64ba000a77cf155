"""Chapter 5. A kernel is judged as plain Python first, where a mistake gives a line number,
and only then compiled and judged again."""

import itertools
import random
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from purgatory_lab.course.build.parts import plain_kernels
from purgatory_lab.course.catalogue.cases.timers import a_flat_wheels_life
from purgatory_lab.course.checker.judge import COMPILE_LIMIT_S, Judge
from purgatory_lab.course.exercise import Piece, exercise
from purgatory_lab.timers import nodes
from purgatory_lab.timers.kernels import (
    Kernels,
    advance_wheel,
    cancel_timers,
    reserve_nodes,
    uncompiled_kernels,
)

if TYPE_CHECKING:
    from purgatory_lab.timers.flat_wheel import FlatWheel

NewWheel = Callable[[str], "FlatWheel"]  # names the scenario, and makes a wheel for it


def _judge_twice(judge: Judge, scenarios: Callable[[Judge, NewWheel], None]) -> None:
    from purgatory_lab.timers.flat_wheel import FlatWheel
    from purgatory_lab.timers.jit import compile_kernels

    def run(kernels: Kernels, prefix: str) -> None:
        def new_wheel(text: str) -> FlatWheel:
            judge.scenario(prefix + text)
            return FlatWheel(kernels, capacity=8)

        scenarios(judge, new_wheel)
        _against_a_list(judge, new_wheel)

    run(Kernels(*(_guarded(kernel) for kernel in plain_kernels(judge.program))), "")
    judge.compare(a_flat_wheels_life, 80)
    judge.monitor.begin_compiling()
    judge.scenario("It is right as plain Python, and numba compiles it.", COMPILE_LIMIT_S)
    if scenarios is _placing:
        place = judge.answer
        ask = "The hard part is done. Now write @njit on the line above the def."
        judge.require(hasattr(place, "py_func"), "a compiled function", "a plain one", ask)
        wheel = FlatWheel(uncompiled_kernels())
        place(wheel.array, int(wheel.reserve(1)[0]))  # so that numba's errors are about this alone
    run(judge.built(compile_kernels)(), "Compiled: ")


def _guarded(kernel: Any) -> Any:
    import numpy as np

    class Wheel(np.ndarray[Any, Any]):
        def __setitem__(self, index: Any, value: Any) -> None:
            if isinstance(index, int | np.integer) and index < 0:  # numba would let it through
                raise IndexError(f"index {index} is before the start of the wheel")
            super().__setitem__(index, value)

    def run(wheel: Any, *rest: Any) -> Any:
        try:
            return kernel(wheel.view(Wheel), *rest)
        except OverflowError as error:
            error.args = ("a number here reaches 2**63. Compiled, it would wrap round",)
            raise
        except TypeError as error:
            if "bitwise_and" in str(error) or "for &: 'float'" in str(error):
                error.args = ("a node's number is a float here. Wherever you divide, use //",)
            raise

    return run


def _free_nodes(wheel: "FlatWheel") -> int:
    count, node = 0, nodes.first_free(wheel.array)
    while node != nodes.NONE and count <= len(wheel.array):
        count, node = count + 1, nodes.next_of(wheel.array, node)
    return count


@exercise(
    "Take nodes from the free list",
    Piece(
        "reserve_nodes",
        reserve_nodes,
        reserve_nodes="""Give each place in `handles` the handle of a node that nobody else has.

        The timer calls it before it adds timers, and there are enough free nodes. Use them from
        the head of the free list on. Afterwards the list must hold exactly those that are left.
        """,
    ),
    hints=[
        "The free list is a chain. After you take its head, which node is the head?",
        "For each index: read the head, make its successor the head, and store the handle of "
        "the node you took. A node's number is not its handle.",
    ],
)
def check_kernel_reserve(judge: Judge) -> None:
    _judge_twice(judge, _reserving)


def _reserving(judge: Judge, new_wheel: NewWheel) -> None:
    wheel = new_wheel("Three handles are reserved from a free list of 8 nodes.")
    taken = {int(nodes.node_of(handle)) for handle in wheel.reserve(3)} - {nodes.NONE}
    ask = "Does every element get a handle, and does the head move on each time?"
    judge.expect("different nodes:", len(taken), 3, ask)
    judge.expect("nodes left on the list:", _free_nodes(wheel), 5, "Where is the head now?")

    wheel = new_wheel("All 8 nodes of the free list are reserved.")
    wheel.reserve(8)
    judge.expect("nodes left on the list:", _free_nodes(wheel), 0, "What follows the last one?")

    wheel = new_wheel("A timer is cancelled, and its node is reserved again.")
    wheel.cancel(wheel.add([5]))
    (handle,) = wheel.reserve(1)
    valid = int(nodes.handle_of(wheel.array, nodes.node_of(handle)))
    ask = "A node's number alone is no handle. Which helper makes a handle from a node?"
    judge.expect("the handle", int(handle), valid, ask)


@exercise(
    "Place a timer, and compile it yourself",
    Piece(
        "place",
        nodes.place,
        place="""Chapter 4's `fits`, `locate` and `place` in one, compiled with `@njit`.

        The other kernels call it for a new timer, and for one that cascades. Afterwards the node
        is in DUE if its time has come. If not, it is in a bucket of the lowest level that
        reaches it, and that bucket is queued. Every level has SLOTS slots. A deadline can be as
        late as 2**62, and compiled code has no integer from 2**63 up.

            deadline_of(wheel, node)            a timer's deadline; a bucket's expiry, at first 0
            time_of(wheel)                      the wheel's time
            bucket_at(level, slot)              that bucket's node
            link(wheel, bucket, node)           append the node to the bucket's ring
            enqueue(wheel, bucket, expiry_ms)   set its expiry, and queue it

        `enqueue` does not notice repeats, and a bucket must be queued only once for one expiry.
        """,
    ),
    hints=[
        "Put your `place` from chapter 4 beside this, with `fits` and `locate` written out where "
        "it calls them. What is `self.now_ms` called here? And `bucket.expiry_ms`?",
        "Get it right as plain Python first. Keep to `//`: a `/` makes a float, and a float "
        "cannot be a node's number.",
        "Climb while `deadline_ms // tick_ms >= now_ms // tick_ms + SLOTS`. Link the node, and "
        "enqueue the bucket only if its expiry differs. Last, write `@njit` above the `def`.",
    ],
    decorator="numba.njit",
)
def check_kernel_place(judge: Judge) -> None:
    _judge_twice(judge, _placing)


def _placing(judge: Judge, new_wheel: NewWheel) -> None:
    climb = "Each level's tick is SLOTS times the one below. Take the lowest level that reaches."
    rounded = "A level's reach starts where now's tick started, not at now."
    for now_ms, deadline_ms, level, slot, ask in (
        (0, 7, 0, 7, "Level 0 has a slot for each millisecond."),
        (0, 255, 0, 255, climb),
        (0, 256, 1, 1, climb),
        (1000, 1100, 0, 76, "The reach moves on with the time, and the slots wrap round."),
        (300, 65_791, 1, 0, rounded),
        (300, 65_792, 2, 1, rounded),
        (0, 2**40 + 5, 5, 1, "A timeout can be as long as it likes."),
        (0, 2**56, 7, 1, "No number that you work out may reach 2**63."),
        (0, nodes.MAX_TIME_MS, 7, 64, "No number that you work out may reach 2**63."),
        (1000, 1000, None, 0, "A deadline of exactly now is due."),
        (1000, 995, None, 0, "A slot for the past would not come round for a whole turn."),
    ):
        wheel = new_wheel(f"It is {now_ms:,} ms, and a timer is added for {deadline_ms:,} ms.")
        wheel.advance(now_ms)
        wheel.add([deadline_ms])
        bucket = nodes.DUE if level is None else nodes.bucket_at(level, slot)
        used = [
            n for n in range(nodes.DUE, nodes.FIRST_TIMER) if not nodes.is_empty(wheel.array, n)
        ]
        got = " and ".join(map(_bucket_name, used)) or "nowhere"
        judge.require(used == [bucket], f"it in {_bucket_name(bucket)}", got, ask)
        ask = "link takes the bucket first, and then the node."
        first = nodes.next_of(wheel.array, bucket)
        is_ring = nodes.next_of(wheel.array, first) == bucket and first >= nodes.FIRST_TIMER
        judge.require(is_ring, "a ring of the bucket and the timer", "it does not close", ask)
        tick_ms = nodes.SLOTS ** (level or 0)
        expiries_ms = [] if level is None else [deadline_ms // tick_ms * tick_ms]
        ask = "Queue a bucket whose expiry differs, for when its tick starts. Never queue DUE."
        judge.expect("the queue's expiries to be", _queued(wheel), expiries_ms, ask)

    wheel = new_wheel("A timer for 300 ms is added and cancelled. Then come 310 and 320 ms.")
    wheel.cancel(wheel.add([300]))
    for deadline_ms in (310, 320):
        wheel.add([deadline_ms])
        ask = "A bucket is queued once for each expiry, and stays queued even if cancels empty it."
        judge.expect("the queue's expiries to be", _queued(wheel), [256], ask)

    wheel = new_wheel("A timer fires from slot 5 at 5 ms. At 10 ms, another is added for 261 ms.")
    wheel.add([5])
    wheel.advance(10)
    wheel.add([261])
    ask = "The bucket is in use again, with a new expiry. Was it queued again?"
    judge.expect("the queue's expiries to be", _queued(wheel), [261], ask)


def _bucket_name(bucket: int) -> str:
    level, slot = divmod(bucket - nodes.FIRST_BUCKET, nodes.SLOTS)
    return "DUE" if bucket == nodes.DUE else f"level {level}, slot {slot}"


def _queued(wheel: "FlatWheel") -> list[int]:
    """A bucket that was queued twice leads back to itself, so this takes only the first few."""
    array = wheel.array.copy()
    buckets = iter(lambda: nodes.pop_bucket(array, nodes.MAX_TIME_MS), nodes.NONE)
    return [int(nodes.deadline_of(array, bucket)) for bucket in itertools.islice(buckets, 2)]


@exercise(
    "Cancel, unless the handle is stale",
    Piece(
        "cancel_timers",
        cancel_timers,
        cancel_timers="""Cancel each timer whose handle is not stale, and return how many.

        The timer calls it with a batch, which may hold stale handles and repeats.

            node_of(handle)          the node that the handle was made for
            handle_of(wheel, node)   the one handle that is valid for that node now
            unlink(wheel, node)      take it out of its bucket
            release(wheel, node)     free it: this overwrites its links, and its handle goes stale
        """,
    ),
    hints=[
        "The handle's node may hold somebody else's timer by now. What can you compare the "
        "handle with?",
        "A handle is valid if it equals `handle_of(wheel, node_of(handle))`. `unlink` needs the"
        " links that `release` overwrites.",
    ],
)
def check_kernel_cancel(judge: Judge) -> None:
    _judge_twice(judge, _cancelling)


def _cancelling(judge: Judge, new_wheel: NewWheel) -> None:
    wheel = new_wheel("Three timers share a bucket, on a wheel of 8 nodes. Two are cancelled.")
    a, b, c = wheel.add([5, 5, 5])
    judge.expect("it to return", wheel.cancel([b, a]), 2, "Count each one that you cancel.")
    bucket = nodes.FIRST_BUCKET + 5
    first = nodes.next_of(wheel.array, bucket)
    judge.require(
        first == nodes.node_of(c) and nodes.next_of(wheel.array, first) == bucket,
        "only the third in the bucket",
        "the bucket's links lead elsewhere",
        "Is the node unlinked, and before release overwrites its links?",
    )
    judge.expect("free nodes:", _free_nodes(wheel), 7, "A node that is never released is a leak.")

    wheel = new_wheel("A timer fires, and a new one gets its node. The old handle is cancelled.")
    old = wheel.add([5])
    wheel.advance(5)
    wheel.add([9])
    ask = "That node is somebody else's now. What tells the two handles apart?"
    judge.expect("it to return", wheel.cancel(old), 0, ask)
    judge.expect("timers firing at 9 ms:", len(wheel.advance(9)), 1, ask)

    wheel = new_wheel("A timer on a reused node is cancelled. Its handle is not its node's number.")
    wheel.cancel(wheel.add([5]))
    judge.expect("it to return", wheel.cancel(wheel.add([9])), 1, "Which handle is valid now?")

    wheel = new_wheel("One batch holds a handle twice, and then another.")
    a, b = wheel.add([5, 6])
    judge.expect("it to return", wheel.cancel([a, a, b]), 2, "Skip a stale one, and carry on.")


@exercise(
    "Advance, on the flat wheel",
    Piece(
        "advance_wheel",
        advance_wheel,
        advance_wheel="""Chapter 4's `advance`, on the flat wheel.

        Write the handles of the due timers to the start of `fired`, earliest first, release their
        nodes, and return how many there are. `fired` is long enough.

            pop_bucket(wheel, now_ms)    the earliest queued bucket that is due by then, or NONE
            deadline_of(wheel, bucket)   when it came due
            set_time(wheel, time_ms)     move the wheel's time
            is_empty(wheel, bucket)      DUE is a bucket too
            take_first(wheel, bucket)    unlink the bucket's oldest node, and return it
            place(wheel, node)           judging by the wheel's time: to a lower level, or to DUE
            handle_of(wheel, node), release(wheel, node)

        NONE is the integer 0, not Python's None.
        numba may fail to compile `while (x := ...)`. Assign on a line of its own.
        """,
    ),
    hints=[
        "Put your `advance` from chapter 4 beside this. It does two things: it cascades the due "
        "buckets, and it empties the due list. What is each line called here?",
        "There is no `take_all`. Take the first node for as long as the bucket is not empty.",
        "`release` makes a node's handle stale. Write the handle to `fired[count]` before you "
        "release.",
    ],
)
def check_kernel_advance(judge: Judge) -> None:
    _judge_twice(judge, _advancing)


def _advancing(judge: Judge, new_wheel: NewWheel) -> None:
    def fire(wheel: "FlatWheel", deadlines_ms: list[int], *times_ms: int) -> list[list[object]]:
        names = dict(zip(wheel.add(deadlines_ms).tolist(), deadlines_ms, strict=True))
        fired = [wheel.advance(now_ms).tolist() for now_ms in times_ms]
        return [[names.get(handle, "a wrong handle") for handle in batch] for batch in fired]

    what = "these deadlines to fire:"
    wheel = new_wheel("Timers are due at 5 and 8 ms, on a wheel of 8 nodes. Advance to 4, 5, 12.")
    ask = "Write each handle before its node is released, and return the count."
    judge.expect(what, fire(wheel, [5, 8], 4, 5, 12), [[], [5], [8]], ask)
    judge.expect("free nodes:", _free_nodes(wheel), 8, "A node that is never released is a leak.")
    ask = "The time moves on past the last bucket."
    judge.expect("the wheel's time to be", int(nodes.time_of(wheel.array)), 12, ask)

    wheel = new_wheel("A timer for 300 ms is in the bucket for 256 to 511. Advance to 256, 300.")
    ask = "A bucket that is due may hold timers that are not. Place them again."
    judge.expect(what, fire(wheel, [300], 256, 300), [[], [300]], ask)

    wheel = new_wheel("Timers are added for 390, 270, 4,500 and 300 ms. The wheel jumps to 9,000.")
    ask = "Is every due bucket emptied? What is the wheel's time while its timers are placed?"
    judge.expect(what, fire(wheel, [390, 270, 4500, 300], 9000), [[270, 300, 390, 4500]], ask)


def _against_a_list(judge: Judge, new_wheel: NewWheel) -> None:
    wheel = new_wheel("Sixty rounds of random adds, cancels and advances, beside a plain list.")
    dice, now_ms = random.Random(0), 0
    pending: dict[int, int] = {}
    handles: list[int] = []
    for _ in range(60):
        span_ms = dice.choice((10, 3000, 90_000))
        deadlines = [now_ms + dice.randint(0, span_ms) for _ in range(dice.randint(0, 12))]
        added = wheel.add(deadlines).tolist()
        handles += added
        pending.update(zip(added, deadlines, strict=True))
        victims = dice.sample(handles[-20:], min(len(handles), dice.randint(0, 4)))
        valid = sum(pending.pop(handle, None) is not None for handle in victims)
        judge.expect("timers cancelled:", wheel.cancel(victims), valid)
        now_ms += dice.randint(0, span_ms)
        due = sorted(deadline for deadline in pending.values() if deadline <= now_ms)
        fired = [pending.pop(handle, "a wrong handle") for handle in wheel.advance(now_ms).tolist()]
        judge.expect(f"these deadlines to fire by {now_ms} ms:", fired, due)
