"""Chapter 5. A kernel is judged as plain Python first, where a mistake gives a line number,
and only then compiled and judged again."""

import random
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from purgatory_lab.course.assembly import kernels_from
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.timers import nodes
from purgatory_lab.timers.kernels import Kernels

if TYPE_CHECKING:
    from purgatory_lab.timers.flat_wheel import FlatWheel

COMPILE_LIMIT_S = 90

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

    plain = kernels_from({judge.exercise.name: judge.answer})
    name = judge.exercise.methods[0]
    run(plain._replace(**{name: _guarded(getattr(plain, name))}), "")
    judge.scenario("The kernel is right as plain Python, and numba compiles it.", COMPILE_LIMIT_S)
    run(compile_kernels(plain), "Compiled: ")


def _guarded(kernel: Callable[..., Any]) -> Any:
    import numpy as np

    class Wheel(np.ndarray[Any, Any]):
        def __setitem__(self, index: Any, value: Any) -> None:
            if isinstance(index, int | np.integer) and index < 0:  # numba would let it through
                raise IndexError(f"index {index} is before the start of the wheel")
            super().__setitem__(index, value)

    return lambda wheel, *rest: kernel(wheel.view(Wheel), *rest)


def _free_nodes(wheel: "FlatWheel") -> int:
    count, node = 0, nodes.first_free(wheel.array)
    while node != nodes.NONE and count <= len(wheel.array):
        count, node = count + 1, nodes.next_of(wheel.array, node)
    return count


def check_kernel_reserve(judge: Judge) -> None:
    _judge_twice(judge, _reserving)


def _reserving(judge: Judge, new_wheel: NewWheel) -> None:
    wheel = new_wheel("Three handles are reserved from a free list of 8 nodes.")
    taken = {int(nodes.node_of(handle)) for handle in wheel.reserve(3)} - {nodes.NONE}
    ask = "Does every element get a handle, and does the head move on each time?"
    judge.expect("different nodes:", len(taken), 3, ask)
    judge.expect("nodes left on the list:", _free_nodes(wheel), 5, "Where is the head now?")

    wheel = new_wheel("A timer is cancelled, and its node is reserved again.")
    wheel.cancel(wheel.add([5]))
    (handle,) = wheel.reserve(1)
    valid = int(nodes.handle_of(wheel.array, nodes.node_of(handle)))
    ask = "A handle is the node's number and its generation."
    judge.expect("the handle", int(handle), valid, ask)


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
