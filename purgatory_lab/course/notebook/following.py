"""Writes down which methods run, and whose they are, while a lesson drives a broker."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.exercise import PACKAGE

_FOLLOWED = {
    "ReplicaManager": (
        "handle_produce",
        "handle_fetch",
        "after_append",
        "after_high_watermark_rose",
    ),
    "Partition": ("next_high_watermark",),
    "DelayedOperationPurgatory": ("try_complete_else_watch", "watch", "check_and_complete"),
    "DelayedOperation": ("try_complete", "force_complete", "run", "on_complete", "on_expiration"),
    "SystemTimer": ("add", "cancel"),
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
            if any(_is_a(this, k) and code.co_name in names for k, names in _FOLLOWED.items()):
                if (
                    _is_a(this, "SystemTimer")
                    and open_calls
                    and " timer: " in lines[open_calls[-1][1]]
                ):
                    return  # an add may begin by dropping a timeout that was never there
                file = Path(code.co_filename)
                is_mine = file.stem in exercises() and not file.is_relative_to(PACKAGE)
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


def _is_a(this: object, name: str) -> bool:
    """By name, since a learner's package has classes of its own."""
    return any(kind.__name__ == name for kind in type(this).__mro__)


def _name_of(this: Any) -> str:
    if _is_a(this, "DelayedOperationPurgatory"):
        return f"{this.name} purgatory"
    if (replica_id := getattr(getattr(this, "request", None), "replica_id", ...)) is not ...:
        return "consumer's fetch" if replica_id is None else f"follower {replica_id}'s fetch"
    names = {"ReplicaManager": "broker", "SystemTimer": "timer", "DelayedProduce": "the produce"}
    return names.get(type(this).__name__, type(this).__name__.lower())
