"""Shapes as plain values, and their SVG. Lengths are pixels, from the top left."""

from collections.abc import Iterable, Iterator
from html import escape
from typing import NamedTuple

WIDTH = 900

# A state keeps its colour through the whole course. They are from Okabe and Ito's set.
PALETTE = {
    "queued": "#E69F00",
    "blocked": "#CC79A7",
    "parked": "#56B4E9",
    "released": "#009E73",
    "expired": "#E26A12",
    "backlog": "#A67C3B",
    "accent": "#2384C6",
    "black": "#000000",  # for words on any of the colours above
    # In the browser, these follow the theme: see player.css.
    "ink": "#1B1B1B",
    "soft": "#5C5C5C",
    "rule": "#B5B5B5",
    "panel": "#F2F2F2",
    "mark": "#D3EBF9",
    "paper": "#FFFFFF",
}

MONO_PX = 7.25  # the width of a character, in 12 px monospace

Point = tuple[float, float]


def _paint(fill: str, stroke: str = "", weight: float = 1, dashed: bool = False) -> str:
    classes = f"f-{fill or 'none'} s-{stroke}" if stroke else f"f-{fill or 'none'}"
    width = f' stroke-width="{weight:g}"' if weight != 1 else ""
    dashes = ' stroke-dasharray="3 3"' if dashed else ""
    return f'class="{classes}"{width}{dashes}'


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str = ""
    stroke: str = ""
    radius: float = 0
    weight: float = 1
    dashed: bool = False

    def svg(self) -> str:
        x, y, width, height, fill, stroke, radius, weight, dashed = self
        corners = f' rx="{radius:g}"' if radius else ""
        return (
            f'<rect x="{x:.4g}" y="{y:.4g}" width="{width:.4g}" height="{height:.4g}"{corners} '
            f"{_paint(fill, stroke, weight, dashed)}/>"
        )


class Line(NamedTuple):
    """Straight pieces through the points. With a `fill`, it is a polygon."""

    points: tuple[Point, ...]
    stroke: str = "ink"
    weight: float = 1
    dashed: bool = False
    fill: str = ""

    def svg(self) -> str:
        points = " ".join(f"{x:.4g},{y:.4g}" for x, y in self.points)
        paint = _paint(self.fill, self.stroke, self.weight, self.dashed)
        return f'<{"polygon" if self.fill else "polyline"} points="{points}" {paint}/>'


class Text(NamedTuple):
    """`y` is the middle of the line. `anchor` says which end of it, or its middle, is at `x`."""

    x: float
    y: float
    text: str
    anchor: str = "start"
    fill: str = "ink"
    size: float = 12
    bold: bool = False
    mono: bool = False

    def svg(self) -> str:
        x, y, text, anchor, fill, size, bold, mono = self
        classes = f"f-{fill} {anchor}{' bold' * bold}{' mono' * mono}"
        place = f'x="{x:.4g}" y="{y + size * 0.35:.4g}"'
        return f'<text {place} font-size="{size:g}" class="{classes}">{escape(text)}</text>'


class Group(NamedTuple):
    """Shapes that can be clicked, to show the film's note of this name."""

    name: str
    shapes: tuple[Box | Line | Text, ...]

    def svg(self) -> str:
        return f'<g data-note="{escape(self.name)}">{markup(self.shapes)}</g>'


Shape = Box | Line | Text | Group
Look = tuple[Shape, ...]


def markup(shapes: Iterable[Shape]) -> str:
    return "".join([shape.svg() for shape in shapes])


def ungrouped(shapes: Iterable[Shape]) -> Iterator[Box | Line | Text]:
    for shape in shapes:
        yield from shape.shapes if isinstance(shape, Group) else (shape,)


def palette_css(colour_of: str = "{colour}") -> str:
    """The classes that shapes use. `colour_of` is a format, given each `name` and `colour`."""
    rules = [
        "text{font-family:system-ui,sans-serif;white-space:pre}",
        ".mono{font-family:ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace}",
        ".bold{font-weight:600}",
        ".middle{text-anchor:middle}",
        ".end{text-anchor:end}",
        ".f-none{fill:none}",
    ]
    for name, colour in PALETTE.items():
        value = colour_of.format(name=name, colour=colour)
        rules += [f".f-{name}{{fill:{value}}}", f".s-{name}{{stroke:{value}}}"]
    return "".join(f".pl-svg {rule}" for rule in rules)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.3g}"
