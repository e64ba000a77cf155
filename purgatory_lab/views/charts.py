"""Plain charts for lessons, so that plotting code stays out of the reader's way."""

from collections.abc import Mapping, Sequence

from purgatory_lab.views import plain_charts
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.drawing.shapes import PALETTE, number
from purgatory_lab.views.picture import ACCENT, INK, RULE, Picture

_SERIES = (("accent", "o"), ("ink", "s"), ("blocked", "^"), ("soft", "D"))


def bars(title: str, values: Mapping[str, float | None], unit: str) -> Picture | Player:
    lengths = [value or 0 for value in values.values()]
    labels = ["none" if value is None else number(value) for value in values.values()]
    alt = f"{title}. Bar chart, in {unit}. {'; '.join(map('{}: {}'.format, values, labels))}."
    if plain_charts.are_needed():
        return plain_charts.bars(
            title, alt, [*values], {unit: [*zip(lengths, labels, strict=True)]}
        )
    picture = Picture(80 + 28 * len(values), title, alt)
    left = 24 + 8 * max(map(len, values))
    axes = picture.axes(left, 32, 820 - left, 28 * len(values), unit)
    drawn = axes.barh(range(len(values)), lengths, 0.65, color=ACCENT)
    axes.bar_label(drawn, labels, padding=4, color=INK)
    axes.set_yticks(range(len(values)), list(values), parse_math=False)
    axes.set(xlim=(0, max(lengths) * 1.03 or 1), ylim=(len(values) - 0.5, -0.5))
    return picture


def lines(
    title: str,
    x: Sequence[float],
    series: Mapping[str, Sequence[float]],
    x_label: str,
    y_label: str,
    *,
    log: bool = False,
) -> Picture | Player:
    """Up to four series. With `log`, both axes are logarithmic."""
    alt = f"{title}. Line chart of {y_label} against {x_label}, for: {'; '.join(series)}."
    if plain_charts.are_needed():
        plain = {
            name: plain_charts.Series([*zip(x, values, strict=True)], colour)
            for (name, values), (colour, _) in zip(series.items(), _SERIES, strict=False)
        }
        return plain_charts.lines(title, alt, plain, x_label, y_label, log)
    from matplotlib.ticker import FuncFormatter, NullLocator

    picture = Picture(290, title, alt)
    axes = picture.axes(120, 58, 750, 182, x_label, y_label)
    for (name, values), (colour, marker) in zip(series.items(), _SERIES, strict=False):
        axes.plot(x, values, color=PALETTE[colour], marker=marker * (len(x) < 30), lw=2, label=name)
        if log:
            for point in (x[0], values[0]), (x[-1], values[-1]):
                axes.annotate(
                    number(point[1]), point, (-4, 9), textcoords="offset points", color=INK
                )
    if log:
        axes.margins(0.07, 0.16)
        axes.set(xscale="log", yscale="log")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
            axis.set_minor_locator(NullLocator())
    else:
        axes.set_ylim(bottom=0)
    axes.grid(axis="y", color=RULE, lw=0.5)
    if len(series) > 1:
        picture.legend(list(axes.lines), 30, 120)
    return picture
