"""Chapter 14. As in chapter 5, a kernel is judged as plain Python, and only then compiled."""

from collections.abc import Callable
from typing import Any

from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import COMPILE_LIMIT_S, Judge
from purgatory_lab.course.exercise import Piece, exercise
from purgatory_lab.offsets import chains
from purgatory_lab.offsets.kernels import OffsetKernels, chain_waits, release_reached
from purgatory_lab.timers.nodes import node_of

_KEYS, _FAR_MS = 3, 30_000


class _Waits:
    """An OffsetPurgatory whose waits have names: "7" waits for offset 7, and "7b" came later."""

    def __init__(self, kernels: OffsetKernels) -> None:
        from purgatory_lab.offsets import OffsetPurgatory

        self.purgatory: OffsetPurgatory = OffsetPurgatory(_KEYS, capacity=2, kernels=kernels)
        self.names: dict[int, str] = {}

    def park(self, *pairs: tuple[int, int]) -> list[int]:
        keys, offsets = [key for key, _ in pairs], [offset for _, offset in pairs]
        handles: list[int] = self.purgatory.park(keys, offsets, [_FAR_MS] * len(keys)).tolist()
        for handle, offset in zip(handles, offsets, strict=True):
            twins = sum(name.rstrip("bcdefgh") == str(offset) for name in self.names.values())
            self.names[handle] = f"{offset}{' bcdefgh'[min(twins, 7)]}".strip()
        return handles

    def reach(self, *pairs: tuple[int, int]) -> list[str]:
        released = self.purgatory.reach([key for key, _ in pairs], [at for _, at in pairs])
        return [self.names.get(handle, "a wrong handle") for handle in released.tolist()]

    def ring(self, key: int) -> list[str]:
        names = {node_of(handle): name for handle, name in self.names.items()}
        return [names.get(node, "?") for node in chains.ring_of(self.purgatory.chains, key)]

    def offset(self, key: int) -> int:
        return int(chains.offset_of(self.purgatory.chains, chains.head_of(key)))


NewWaits = Callable[[str], _Waits]


def _plain(judge: Judge) -> OffsetKernels:
    mine: Any = getattr(judge.answer, "py_func", judge.answer)
    ours: Any = chain_waits, release_reached
    return OffsetKernels(*(mine if f.__name__ == judge.exercise.defines else f for f in ours))


def _judge_twice(
    judge: Judge,
    scenarios: Callable[[Judge, NewWaits], None],
    work: Callable[[Judge, NewWaits], None],
) -> None:
    from purgatory_lab.offsets import OffsetPurgatory
    from purgatory_lab.offsets.jit import compile_offset_kernels

    def using(kernels: OffsetKernels, prefix: str = "") -> NewWaits:
        def new_waits(text: str) -> _Waits:
            judge.scenario(prefix + text)
            return _Waits(kernels)

        return new_waits

    judge.scenario("numba compiles the library's loops.", COMPILE_LIMIT_S)
    OffsetPurgatory(1, kernels=_plain(judge))
    scenarios(judge, using(_plain(judge)))
    work(judge, using(_plain(judge)))
    judge.compare(_any_waits, 80)
    judge.monitor.begin_compiling()
    judge.scenario("It is right as plain Python, and numba compiles it.", COMPILE_LIMIT_S)
    scenarios(judge, using(compile_offset_kernels(*_plain(judge)), "Compiled: "))


def _any_waits(judge: Judge, case: Case) -> None:
    waits, handles = _Waits(_plain(judge)), list[int]()
    base = case.pick(0, 0, 2**40)

    def pairs() -> list[Any]:
        return [
            (case.pick(0, 1, 2), base + case.number(0, 9)) for _ in range(case.pick(1, 2, 6, 0))
        ]

    for _ in case.steps(7):
        action = case.pick("park", "reach", "park", "cancel")
        if action == "reach":
            batch = pairs()
            case.tell(f"Reach these, as (key, offset): {batch}.")
            ask = "Key by key, lowest offset first. 7b is the second wait that asked for 7."
            case.see("these to be released:", waits.reach(*batch), ask)
        elif action == "cancel" and handles:
            number = case.pick(*range(len(handles)))
            case.tell(f"Cancel wait number {number + 1}.")
            waits.purgatory.cancel([handles[number]])
        else:
            batch = pairs()
            case.tell(f"Park these, as (key, offset): {batch}.")
            handles += waits.park(*batch)
        ask = "Rising offsets, and equal ones oldest first. 7b is the second that asked for 7."
        case.see("the keys' rings to be", [waits.ring(key) for key in range(_KEYS)], ask)
        ask = "Only an event moves a key's offset, and never back."
        case.see("the keys' offsets to be", [waits.offset(key) for key in range(_KEYS)], ask)


@exercise(
    "Keep each key's waits in order",
    Piece(
        "chain_waits",
        chain_waits,
        chain_waits="""Put a batch of new waits into their keys' rings.

        `park` calls it. Wait i has the handle `handles[i]`, and waits until `keys[i]` reaches
        `offsets[i]`. Afterwards each wait's offset is stored, and each ring runs from its head in
        rising order of offset, with equal ones oldest first. Most waits come in rising order, and
        such a wait must cost the same however long the ring is. No key has reached its wait yet.

            head_of(key), node_of(handle)               their nodes
            offset_of(chains, node), set_offset(chains, node, offset)
            before(chains, node)                        before the head comes the last wait
            insert_after(chains, earlier, node)         `earlier` may be the head
        """,
    ),
    hints=[
        "A ring holds 3, 5 and 8, and a wait for 9 arrives. Which node does it go after, and how "
        "many steps is that node from the head? What if the wait is for 4? For 2?",
        "`before(chains, head)` is the last wait, or the head itself if the ring is empty. Walk "
        "backwards from there. Which two things can stop the walk?",
        "Step back for as long as you are not at the head, and that node's offset is greater than "
        "the new one. Insert after the node where you stopped, and store the new offset.",
    ],
)
def check_offset_chain(judge: Judge) -> None:
    _judge_twice(judge, _chaining, _chaining_is_quick)


def _chaining(judge: Judge, new_waits: NewWaits) -> None:
    for offsets, wanted, ask in (
        ([3], ["3"], "In an empty ring, the head is its own neighbour."),
        ([3, 5, 8], ["3", "5", "8"], "Does every wait in the batch get a place?"),
        ([3, 8, 9, 5], ["3", "5", "8", "9"], "Is each offset stored? How far back does 5 go?"),
        ([5, 3], ["3", "5"], "The lowest goes straight after the head."),
        ([5, 5, 5], ["5", "5b", "5c"], "5b came after 5. Does your walk pass an equal offset?"),
    ):
        waits = new_waits(f"Waits for offsets {offsets} are parked on one key, in that order.")
        waits.park(*((1, offset) for offset in offsets))
        judge.expect("the ring to be", waits.ring(1), wanted, ask)

    waits = new_waits("One batch parks 4 on key 0, 9 on key 2, and 2 on key 0.")
    waits.park((0, 4), (2, 9), (0, 2))
    rings = [waits.ring(key) for key in range(_KEYS)]
    judge.expect("the rings to be", rings, [["2", "4"], [], ["9"]], "Each key has its own head.")

    waits = new_waits("A wait for 3 is cancelled. A wait for 6 gets its node, with a new handle.")
    waits.purgatory.cancel(waits.park((0, 3)))
    waits.park((0, 6))
    judge.expect("the ring to be", waits.ring(0), ["6"], "A handle is not a node's number.")
    judge.expect("reaching 5 to release", waits.reach((0, 5)), [], "Is the new offset stored?")


def _chaining_is_quick(judge: Judge, new_waits: NewWaits) -> None:
    waits = new_waits("Waits for 1 to 200 are on one key. Two more are parked, for 200 and 201.")
    waits.park(*((0, offset) for offset in range(1, 201)))
    ask = "From which end of the ring do you walk?"
    judge.work(lambda: waits.park((0, 200), (0, 201)), 100, ask)


@exercise(
    "Release only what an event has reached",
    Piece(
        "release_reached",
        release_reached,
        release_reached="""`keys[i]` has reached `offsets[i]`. Release the waits that are over.

        `reach` calls it. A wait is over once its key has reached the offset that it waits for.
        Take those out of their rings, write their handles to the start of `released`, key by key
        and in ring order, and return how many there are. `released` is long enough, and `reach`
        cancels their timers.

        A head's offset records how far its key has come, and never goes back. The cost must not
        depend on how many waits stay.

            head_of(key), handle_of(wheel, node)
            offset_of(chains, node), set_offset(chains, node, offset)
            after(chains, node)     the next in the ring; after the last wait comes the head
            unchain(chains, node)   take it out of its ring: this wipes its own links
        """,
    ),
    hints=[
        "A ring holds 3, 5 and 8, and the key reaches 5. After which look do you know that you "
        "are done? And if the key reaches 9?",
        "The wait to look at is always the first: `after(chains, head)`. Ask for it again after "
        "each `unchain`.",
        "For each key, raise the head's offset with `max`. Then, while the first node is not the "
        "head and its offset is reached, write its handle and unchain it. One count runs through "
        "the whole batch.",
    ],
)
def check_offset_release(judge: Judge) -> None:
    _judge_twice(judge, _releasing, _releasing_is_quick)


def _releasing(judge: Judge, new_waits: NewWaits) -> None:
    for offset, count, ask in (
        (2, 0, "Nobody waits for so little."),
        (5, 2, "A wait for 5 is over at exactly 5. Which node do you look at after an unchain?"),
        (9, 3, "After the last wait comes the head, which is no wait."),
    ):
        waits = new_waits(f"Waits for 3, 5 and 8 are on one key, which reaches {offset}.")
        waits.park((1, 3), (1, 5), (1, 8))
        judge.expect("it to release", waits.reach((1, offset)), ["3", "5", "8"][:count], ask)
        ask = "A wait that is released leaves its ring."
        judge.expect("the ring to be", waits.ring(1), ["3", "5", "8"][count:], ask)
        ask = "Store it in the head, even if nobody is released. `park` reads it."
        judge.expect("the key's offset to be", waits.offset(1), offset, ask)

    waits = new_waits("Key 0 has a wait for 4, and key 2 for 6. One batch takes both keys to 7.")
    waits.park((0, 4), (2, 6))
    ask = "One count runs through the whole batch."
    judge.expect("it to release", waits.reach((0, 7), (2, 7)), ["4", "6"], ask)

    waits = new_waits("A key with no waits reaches 7. Then comes late news that it has reached 4.")
    waits.reach((0, 7), (0, 4))
    ask = "Can an offset go back?" if waits.offset(0) else "Store it, even if the ring is empty."
    judge.expect("the key's offset to be", waits.offset(0), 7, ask)

    waits = new_waits("A wait for 3 is cancelled. A wait for 6 gets its node, and 6 is reached.")
    waits.purgatory.cancel(waits.park((0, 3)))
    waits.park((0, 6))
    judge.expect("it to release", waits.reach((0, 6)), ["6"], "A handle is not a node's number.")


def _releasing_is_quick(judge: Judge, new_waits: NewWaits) -> None:
    waits = new_waits("Waits for 1 to 200 are on one key, which reaches 1.")
    waits.park(*((0, offset) for offset in range(1, 201)))
    ask = "The ring is in order. Once one wait is not over, can a later one be?"
    judge.work(lambda: waits.reach((0, 1)), 60, ask)
