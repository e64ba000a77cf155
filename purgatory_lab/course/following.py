"""Writes down which methods run, and whose they are, while a lesson drives a broker."""

import contextlib
import sys
from collections.abc import Iterator
from types import FrameType

from purgatory_lab.broker import ReplicaManager
from purgatory_lab.broker.partition import Partition
from purgatory_lab.course.answer import MODULE_PREFIX
from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.purgatory.system_timer import SystemTimer

_FOLLOWED = {
    ReplicaManager: ("handle_produce", "handle_fetch", "after_append", "after_high_watermark_rose"),
    Partition: ("next_high_watermark",),
    DelayedOperationPurgatory: ("try_complete_else_watch", "watch", "check_and_complete"),
    DelayedOperation: ("try_complete", "force_complete", "run", "on_complete", "on_expiration"),
    SystemTimer: ("add", "cancel"),
}


@contextlib.contextmanager
def follow(heading: str) -> Iterator[None]:
    """Print the block's calls to the main methods of a broker and its purgatories. The calls
    that each makes in turn are indented under it."""
    lines = [heading]
    open_calls: list[tuple[FrameType, int]] = []

    def on_event(frame: FrameType, event: str, result: object) -> None:
        code = frame.f_code
        if event == "call" and code.co_argcount:
            this = frame.f_locals.get(code.co_varnames[0])
            if any(isinstance(this, k) and code.co_name in names for k, names in _FOLLOWED.items()):
                if (
                    isinstance(this, SystemTimer)
                    and open_calls
                    and " timer: " in lines[open_calls[-1][1]]
                ):
                    return  # an add may begin by dropping a timeout that was never there
                is_mine = frame.f_globals["__name__"].startswith(MODULE_PREFIX)
                whose, indent = "yours" if is_mine else "ours ", "│ " * len(open_calls)
                open_calls.append((frame, len(lines)))
                lines.append(f"  {whose}  {indent}{_name_of(this)}: {code.co_name}")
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
        return f"{this.name} purgatory"
    if (replica_id := getattr(getattr(this, "request", None), "replica_id", ...)) is not ...:
        return "consumer's fetch" if replica_id is None else f"follower {replica_id}'s fetch"
    names = {"ReplicaManager": "broker", "SystemTimer": "timer", "DelayedProduce": "the produce"}
    return names.get(type(this).__name__, type(this).__name__.lower())
