"""The charts again, in the pictures' own shapes, for a browser. It has no matplotlib."""

import importlib.util
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from purgatory_lab.views.drawing.axes import Scale
from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.drawing.shapes import WIDTH, Box, Line, Text, number
from purgatory_lab.views.drawing.vocabulary import key


class Series(NamedTuple):
    points: Sequence[tuple[float, float]]
    colour: str
    is_joined: bool = True


def are_needed() -> bool:
    return importlib.util.find_spec("matplotlib") is None


def bars(
    title: str, alt: str, rows: Sequence[str], panels: Mapping[str, Sequence[tuple[float, str]]]
) -> Player:
    """Each panel has a heading, and a length and a label for each row."""
    film = Film(title, alt, 40 + 28 * len(rows))
    left = 24 + 7 * max(map(len, rows))
    width = (WIDTH - left) / len(panels)
    film.backdrop += [Text(left - 8, 52 + 28 * n, row, "end") for n, row in enumerate(rows)]
    for column, (heading, values) in enumerate(panels.items()):
        x, longest = left + width * column, max(length for length, _ in values) or 1
        for up, words in enumerate(reversed(heading.split("\n"))):
            film.backdrop.append(Text(x, 26 - 16 * up, words, fill="soft"))
        for row, (length, label) in enumerate(values):
            y, across = 52 + 28 * row, max(0, length) / longest * (width - 70)
            film.backdrop += [Box(x, y - 9, across, 18, "accent"), Text(x + across + 5, y, label)]
    return Player(lambda: film)


def lines(
    title: str,
    alt: str,
    series: Mapping[str, Series],
    x_label: str,
    y_label: str,
    log: bool = False,
) -> Player:
    film = Film(title, alt, 290)
    xs, ys = zip(*(point for each in series.values() for point in each.points), strict=True)
    across, upwards = _Axis(xs, 90, WIDTH - 40, log), _Axis(ys, 250, 40, log)
    film.backdrop += [Text(90, 12, y_label, fill="soft"), Text(480, 281, x_label, "middle", "soft")]
    if len(series) > 1:
        film.backdrop += key(340, 12, {each.colour: name for name, each in series.items()})
    for value, y in upwards.ticks():
        film.backdrop += [Line(((90, y), (WIDTH - 40, y)), "rule", 0.5), Text(82, y, value, "end")]
    for value, x in across.ticks():
        film.backdrop += [Line(((x, 250), (x, 254)), "soft"), Text(x, 264, value, "middle")]
    for points, colour, is_joined in series.values():
        places = tuple((across(x), upwards(y)) for x, y in points)
        film.backdrop += [Line(places, colour, 2)] * is_joined
        if len(places) < 30 or not is_joined:
            film.backdrop += [Box(x - 3, y - 3, 6, 6, colour, radius=3) for x, y in places]
    return Player(lambda: film)


class _Axis:
    def __init__(self, values: Sequence[float], low_px: float, high_px: float, log: bool) -> None:
        self._log = log
        if log:
            powers = [math.log10(value) for value in values if value > 0] or [0]
            low, high = math.floor(min(powers)), math.floor(max(powers)) + 1
            self._scale = Scale(low, high, low_px, high_px)
        else:
            self._scale = Scale(min(0, *values), max(values) * 1.05 or 1, low_px, high_px)

    def __call__(self, value: float) -> float:
        return self._scale(math.log10(max(value, 1e-300)) if self._log else value)

    def ticks(self) -> list[tuple[str, float]]:
        low, high, *_ = self._scale
        powers = (10.0**n for n in range(int(low), int(high) + 1))
        return [(number(v), self(v)) for v in (powers if self._log else self._scale.ticks(5))]
