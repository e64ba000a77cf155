"""Code as it ran, one line at a time, beside its variables."""

import ast
import html
import inspect
import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import FrameType
from typing import Any

from purgatory_lab.timers import WheelTimer, nodes
from purgatory_lab.timers.wheel import Bucket, Entry, describe_ring
from purgatory_lab.views.live import paragraph
from purgatory_lab.views.picture import PARKED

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
        what = f"{name} raises {_shown(arg[1])}"
    elif event == "return":
        what = f"{name} gives back {_shown(arg)}"
    else:
        what = f"{name} is about to run the marked line"
    variables = [row for item in frame.f_locals.items() for row in _rows(*item)]
    return Moment(frame.f_lineno, what, dict(variables))


def _shown(value: object) -> str:
    is_scalar = type(value).__module__ == "numpy" and not getattr(value, "shape", ())
    return str(value) if is_scalar else _short.repr(value)


def _rows(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if type(value).__module__ != "builtins" and getattr(value, "shape", ()) > (nodes.FIRST_TIMER,):
        yield from _flat_wheel_rows(value)
    elif name != "self":
        yield name, _shown(value)
        if isinstance(value, Entry):
            yield from ((f"{name}.{link}", _link(value, link)) for link in ("prev", "next"))
    elif isinstance(value, Bucket):
        yield "the ring", describe_ring(value)
        yield from ((f"self.{link}", _link(value, link)) for link in ("prev", "next"))
    else:
        slots = [slot for kind in type(value).__mro__ for slot in vars(kind).get("__slots__", ())]
        for attribute in (*getattr(value, "__dict__", ()), *slots):
            held = getattr(value, attribute, None)
            if isinstance(value, WheelTimer) and attribute == "levels":
                yield from _wheel_rows(value)
            elif not attribute.startswith("_") and not inspect.isroutine(held):
                yield f"self.{attribute}", _shown(held)


def _link(holder: object, name: str) -> str:
    linked = getattr(holder, name, None)
    return "the bucket" if isinstance(linked, Bucket) else _shown(linked)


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


def _function_around(source: str, line: int) -> list[tuple[int, str]]:
    """Its numbered lines, without the docstring or the indentation that they share."""
    functions: Any = (
        node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)
    )
    lines = source.split("\n")
    for node in functions:
        if node.lineno <= line <= node.end_lineno:
            text = node.body[0]
            hidden = range(text.lineno, text.end_lineno + 1) if ast.get_docstring(node) else ()
            numbers = range(node.lineno, node.end_lineno + 1)
            return [(n, lines[n - 1][node.col_offset :]) for n in numbers if n not in hidden]
    return [(line, lines[line - 1])]


class LineStepper:
    def __init__(self, source: str, moments: Sequence[Moment], heading: str) -> None:
        import ipywidgets

        self._source, self._moments = source, moments
        self.slider = ipywidgets.IntSlider(1, 1, len(moments), description="step")
        self.back = ipywidgets.Button(description="Back")
        self.next = ipywidgets.Button(description="Next line", button_style="primary")
        self.back.on_click(lambda _: setattr(self.slider, "value", self.slider.value - 1))
        self.next.on_click(lambda _: setattr(self.slider, "value", self.slider.value + 1))
        self.slider.observe(lambda _: self._show(), "value")
        self.board = ipywidgets.HTML()
        controls = ipywidgets.HBox([self.next, self.back, self.slider])
        self.widget = ipywidgets.VBox([ipywidgets.HTML(paragraph(heading)), controls, self.board])
        self._show()

    def _show(self) -> None:
        at = self.slider.value - 1
        moment, before = self._moments[at], self._moments[max(0, at - 1)]
        self.back.disabled, self.next.disabled = at == 0, at == len(self._moments) - 1
        marked = f"background:{PARKED}55"
        code = "".join(
            f'<div style="{marked if number == moment.line else ""}">'
            f"{'▸' if number == moment.line else ' '}{number:>3} {html.escape(text)}</div>"
            for number, text in _function_around(self._source, moment.line)
        )
        variables = "".join(
            f'<div style="{"" if before.variables.get(name) == value else marked}">'
            f"<b>{html.escape(name)}</b> = {html.escape(value)}</div>"
            for name, value in moment.variables.items()
        )
        column = "min-width:0;font:12px/1.45 monospace"
        self.board.value = (
            f"{paragraph(f'{moment.what}. Values that have just changed are marked too.')}"
            '<div style="display:flex;gap:16px;flex-wrap:wrap">'
            f'<div style="flex:3 1 420px;{column};white-space:pre-wrap">{code}</div>'
            f'<div style="flex:2 1 300px;{column};overflow-wrap:anywhere">{variables}</div></div>'
        )
