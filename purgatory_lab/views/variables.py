"""A running frame's variables, as a learner would want to read them."""

import inspect
import reprlib
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any

from purgatory_lab.timers import WheelTimer, nodes
from purgatory_lab.timers.wheel import describe_ring

_MOST_ROWS = 12

_short = reprlib.Repr()
_short.maxother = _short.maxstring = 160


@dataclass(frozen=True)
class Moment:
    line: int
    what: str
    variables: dict[str, str]


def moment_of(frame: FrameType, event: str, arg: Any, thread: str) -> Moment:
    name = frame.f_code.co_name + (f", on the {thread}," if thread else "")
    if event == "exception":
        what = f"{name} raises {shown(arg[1])}"
    elif event == "return":
        what = f"{name} gives back {shown(arg)}"
    else:
        what = f"{name} is about to run the marked line"
    return Moment(frame.f_lineno, what, variables_of(frame))


def variables_of(frame: FrameType) -> dict[str, str]:
    return dict(row for item in frame.f_locals.items() for row in _rows(*item))


def shown(value: object) -> str:
    is_scalar = type(value).__module__ == "numpy" and not getattr(value, "shape", ())
    return str(value) if is_scalar else _short.repr(value)


def _rows(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if type(value).__module__ != "builtins" and getattr(value, "shape", ()) > (nodes.FIRST_TIMER,):
        yield from _flat_wheel_rows(value)
    elif name != "self":
        yield name, shown(value)
        if _is_a(value, "Entry"):
            yield from ((f"{name}.{link}", _link(value, link)) for link in ("prev", "next"))
    elif _is_a(value, "Bucket"):
        yield "the ring", describe_ring(value)
        yield from ((f"self.{link}", _link(value, link)) for link in ("prev", "next"))
    else:
        slots = [slot for kind in type(value).__mro__ for slot in vars(kind).get("__slots__", ())]
        for attribute in (*getattr(value, "__dict__", ()), *slots):
            held = getattr(value, attribute, None)
            if _is_a(value, "WheelTimer") and attribute == "levels":
                yield from _wheel_rows(value)
            elif not attribute.startswith("_") and not inspect.isroutine(held):
                yield f"self.{attribute}", shown(held)


def _is_a(value: object, name: str) -> bool:
    """By name, since a learner's package has classes of its own."""
    return type(value).__name__ == name


def _link(holder: object, name: str) -> str:
    linked = getattr(holder, name, None)
    return "the bucket" if _is_a(linked, "Bucket") else shown(linked)


def _wheel_rows(wheel: WheelTimer[Any]) -> Iterator[tuple[str, str]]:
    for level, buckets in enumerate(wheel.levels):
        for slot, bucket in enumerate(buckets):
            if (ring := describe_ring(bucket)) != "bucket ⇄ bucket":
                yield f"level {level}, slot {slot}", f"expiry {bucket.expiry_ms} ms: {ring}"


def _flat_wheel_rows(wheel: Any) -> Iterator[tuple[str, str]]:
    yield "time_of(wheel)", str(nodes.time_of(wheel))
    yield "first_free(wheel)", str(nodes.first_free(wheel))
    rows = wheel.reshape(-1, nodes.WIDTH).tolist()
    in_use = [n for n in range(nodes.DUE, len(rows)) if rows[n][nodes.PREV] not in (n, nodes.NONE)]
    for node in in_use[:_MOST_ROWS]:
        deadline_ms, before, after, generation = rows[node]
        links = f"prev {before}, next {after}"
        if node >= nodes.FIRST_TIMER:
            yield f"node {node}", f"timer for {deadline_ms} ms, {links}, generation {generation}"
        else:
            level, slot = divmod(node - nodes.FIRST_BUCKET, nodes.SLOTS)
            bucket = f"level {level}, slot {slot}, expiry {deadline_ms} ms"
            yield f"node {node}", f"{'DUE' if node == nodes.DUE else bucket}, {links}"
