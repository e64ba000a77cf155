"""Plain charts for lessons, so that plotting code stays out of the reader's way."""

from collections.abc import Mapping, Sequence

from matplotlib.ticker import FuncFormatter, NullLocator

from purgatory_lab.views.picture import ACCENT, BLOCKED, MUTED, WORKING, Picture, number

_SERIES = ((ACCENT, "o"), (WORKING, "s"), (BLOCKED, "^"), (MUTED, "D"))


def compare(what: str, guess: float | None, result: float, unit: str) -> Picture:
    """Your prediction beside what happened. `guess` is None if you made none.

    The title is one sentence: `what`, the result, and its unit.
    """
    if guess is not None and (not isinstance(guess, int | float) or not 0 <= guess < 1e15):
        raise ValueError(f"a prediction is a number of {unit}, or None, not {guess!r}")
    picture = bars(f"{what} {number(result)} {unit}", {"you": guess, "result": result}, unit)
    picture.figure.axes[0].patches[0].set_color(MUTED)
    return picture


def bars(title: str, values: Mapping[str, float | None], unit: str) -> Picture:
    picture = Picture(95 + 32 * len(values))
    picture.title = title
    left = 30 + 9 * max(map(len, values))
    axes = picture.axes(left, 42, 840 - left, 32 * len(values), unit)
    lengths = [value or 0 for value in values.values()]
    drawn = axes.barh(range(len(values)), lengths, 0.65, color=ACCENT)
    labels = ["no prediction yet" if value is None else number(value) for value in values.values()]
    readings = "; ".join(map("{}: {}".format, values, labels))
    picture.alt = f"{title}. Bar chart, in {unit}. {readings}."
    axes.bar_label(drawn, labels, padding=4, size=11)
    axes.set_yticks(range(len(values)), list(values), size=11, parse_math=False)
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
) -> Picture:
    """Up to four series. With `log`, both axes are logarithmic."""
    picture = Picture(360)
    picture.title = title
    picture.alt = f"{title}. Line chart of {y_label} against {x_label}, for: {'; '.join(series)}."
    axes = picture.axes(95, 70, 780, 235, x_label, y_label)
    axes.yaxis.set_label_coords(-0.095, 0.5)
    for (name, values), (colour, marker) in zip(series.items(), _SERIES, strict=False):
        axes.plot(x, values, color=colour, marker=marker if len(x) < 30 else "", lw=2, label=name)
        if log:
            for end in (0, -1):
                axes.annotate(
                    number(values[end]), (x[end], values[end]), (6, 6), textcoords="offset points"
                )
    if log:
        axes.margins(0.07, 0.12)
        axes.set(xscale="log", yscale="log")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
            axis.set_minor_locator(NullLocator())
    else:
        axes.set_ylim(bottom=0)
    axes.grid(axis="y", color="#e4e4e4")
    picture.legend(list(axes.lines), 36, 90)
    return picture
