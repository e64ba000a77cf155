"""The things that many pictures have. A request is always a pill, coloured by its state."""

import functools
import math
from collections.abc import Iterable, Mapping

from purgatory_lab.views.drawing.shapes import Box, Line, Look, Point, Shape, Text

PILL_WIDTH, PILL_HEIGHT = 36, 20

# Fill, outline, and the colour of the label.
_STATES = {
    "sent": ("paper", "ink", "ink"),
    "working": ("ink", "", "paper"),
    "dead": ("", "soft", "soft"),
}


@functools.lru_cache(maxsize=4096)
def pill(label: str, state: str) -> Look:
    """Centred on the origin. An expired one is crossed, so that colour is not the only sign."""
    fill, stroke, words = _STATES.get(state, (state, "", "black"))
    left, top = -PILL_WIDTH / 2, -PILL_HEIGHT / 2
    box = Box(left, top, PILL_WIDTH, PILL_HEIGHT, fill, stroke, 10, dashed=state == "dead")
    badge = cross(-left - 1, top + 1, "ink", 3) if state == "expired" else ()
    return box, Text(0, 0, label, "middle", words, 11, bold=True), *badge


def cross(x: float, y: float, colour: str = "expired", r: float = 3.5) -> tuple[Line, Line]:
    return (
        Line(((x - r, y - r), (x + r, y + r)), colour, 2),
        Line(((x - r, y + r), (x + r, y - r)), colour, 2),
    )


def dot(x: float, y: float, colour: str = "released", r: float = 3.5) -> Box:
    return Box(x - r, y - r, 2 * r, 2 * r, colour, radius=r)


def ending(state: str, x: float, y: float, r: float = 3.5) -> tuple[Box | Line, ...]:
    """How a wait ended: a cross if it expired, and otherwise a dot."""
    return cross(x, y, r=r) if state == "expired" else (dot(x, y, state, r),)


def panel(x: float, y: float, width: float, height: float, title: str) -> list[Shape]:
    return [Box(x, y, width, height, "panel", "rule", 6), Text(x + 8, y + 13, title, bold=True)]


def arrow(*points: Point, colour: str = "ink", weight: float = 1.3) -> list[Shape]:
    (x0, y0), (x, y) = points[-2:]
    angle, size = math.atan2(y - y0, x - x0), 4 + 2 * weight
    barbs = [(x - size * math.cos(angle + d), y - size * math.sin(angle + d)) for d in (-0.4, 0.4)]
    return [Line(points, colour, weight), Line(((x, y), *barbs), "", fill=colour)]


def key(x: float, y: float, states: Iterable[str] | Mapping[str, str]) -> list[Shape]:
    """A row that names colours. Given a mapping, it has those words for them."""
    shapes: list[Shape] = []
    words = states if isinstance(states, Mapping) else {state: state for state in states}
    for state, label in words.items():
        if state in ("released", "expired", "soft"):
            shapes += ending(state, x + 7, y)
        elif state == "dead":
            shapes.append(Box(x, y - 5, 15, 10, "", "soft", 5, dashed=True))
        else:
            shapes.append(Box(x, y - 4, 14, 8, "ink" if state == "working" else state))
        shapes.append(Text(x + 19, y, label, fill="soft"))
        x += 38 + 6.4 * len(label) + 2 * sum(map(str.isupper, label))
    return shapes


def listed(names: Iterable[object]) -> str:
    *others, last = [*map(str, names)] or ["nothing"]
    return f"{', '.join(others)} and {last}" if others else last
