"""A scale, and its axis. A picture gives the ends, so they hold still as sliders move."""

import math
from typing import NamedTuple

from purgatory_lab.views.drawing.shapes import Line, Shape, Text, number


class Scale(NamedTuple):
    low: float
    high: float
    low_px: float
    high_px: float
    knee: float = 0  # if set, the scale is logarithmic above about this value, and `low` is 0

    def __call__(self, value: float) -> float:
        """The value's place. One beyond an end is drawn at that end."""
        low, high, low_px, high_px, knee = self
        if knee:
            value, high = math.log1p(max(0, value) / knee), math.log1p(high / knee)
        share = (value - low) / (high - low)
        return (
            low_px if share < 0 else high_px if share > 1 else low_px + share * (high_px - low_px)
        )

    def ticks(self, most: int) -> list[float]:
        if self.knee:
            return [0, *(10**n for n in range(10) if self.knee < 10**n <= self.high)]
        rough = (self.high - self.low) / most
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * times for times in (1, 2, 5, 10) if power * times >= rough)
        return [n * step for n in range(math.ceil(self.low / step), int(self.high // step) + 1)]


def across(scale: Scale, y: float, label: str, most: int = 6) -> list[Shape]:
    """An axis along the bottom, with its label to the left of it."""
    shapes: list[Shape] = [
        Line(((scale.low_px, y), (scale.high_px, y)), "soft"),
        Text(scale.low_px - 24, y + 13, label, "end", "soft"),
    ]
    for value in scale.ticks(most):
        x = scale(value)
        shapes += [Line(((x, y), (x, y + 4)), "soft"), Text(x, y + 13, number(value), "middle")]
    return shapes


def upwards(scale: Scale, left: float, right: float, label: str, most: int = 4) -> list[Shape]:
    """Grid lines with their values, and a label above them."""
    shapes: list[Shape] = [Text(left, scale.high_px - 14, label, bold=True)]
    for value in scale.ticks(most):
        y = scale(value)
        shapes += [Line(((left, y), (right, y)), "rule", 0.5)]
        shapes += [Text(left - 8, y, number(value), "end")]
    return shapes
