"""Writes down which taught methods run, and whose they are, while a lesson drives a broker."""

import contextlib
import sys
from collections.abc import Iterator
from types import FrameType

from purgatory_lab.broker import ReplicaManager
from purgatory_lab.broker.partition import Partition
from purgatory_lab.course.answer import MODULE_PREFIX
from purgatory_lab.course.mine import END_OF_PART_ONE, built_by
from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.purgatory.system_timer import SystemTimer

_OWNERS = (ReplicaManager, Partition, DelayedOperation, DelayedOperationPurgatory, SystemTimer)


@contextlib.contextmanager
def follow(heading: str) -> Iterator[None]:
    """Print each call that the block makes to a method of the course's broker, operations,
    purgatories and their timers. The calls that it makes in turn are indented under it."""
    taught = {
        name
        for exercise in built_by(END_OF_PART_ONE)
        for piece in exercise.pieces
        if piece.is_mixin and issubclass(piece.owner, _OWNERS)
        for name in piece.briefs
    } - {"__init__", "__len__"}
    lines = [heading]
    open_calls: list[tuple[FrameType, int]] = []

    def on_event(frame: FrameType, event: str, result: object) -> None:
        code = frame.f_code
        if event == "call" and code.co_name in taught and code.co_argcount:
            this = frame.f_locals.get(code.co_varnames[0])
            is_accessor = code.co_name in ("cancel", "produce_outcome") and not isinstance(
                this, SystemTimer | Partition
            )
            if isinstance(this, _OWNERS) and not is_accessor:
                is_mine = frame.f_globals["__name__"].startswith(MODULE_PREFIX)
                whose, indent = "yours" if is_mine else "ours ", "│ " * len(open_calls)
                open_calls.append((frame, len(lines)))
                lines.append(f"  {whose}  {indent}{_name_of(this)}.{code.co_name}")
        elif event == "return" and open_calls and open_calls[-1][0] is frame:
            _, at = open_calls.pop()
            lines[at] += "" if result is None else f" → {result!r}"

    outer = sys.getprofile()
    sys.setprofile(on_event)
    try:
        yield
    finally:
        sys.setprofile(outer)
        print("\n".join(lines))


def _name_of(this: object) -> str:
    if isinstance(this, DelayedOperationPurgatory):
        return f"{this.name.lower()}_purgatory"
    if (replica_id := getattr(getattr(this, "request", None), "replica_id", ...)) is not ...:
        return "consumer's fetch" if replica_id is None else f"follower {replica_id}'s fetch"
    return {ReplicaManager.__name__: "broker", SystemTimer.__name__: "timer"}.get(
        type(this).__name__, type(this).__name__
    )
