"""The picture on the speed page."""

from matplotlib.ticker import NullLocator

from purgatory_lab.views.picture import ACCENT, MUTED, Picture
from tools.benchmarks.contests import Outcome

_TICKS = (0.03, 0.1, 0.3, 1, 3, 10, 30)


def plot(outcomes: list[Outcome]) -> Picture:
    height = 28 * len(outcomes)
    picture = Picture(130 + height, "Right of the line we win, and left of it we lose")
    axes = picture.axes(350, 72, 530, height, "times as fast as the peer")
    rows = range(len(outcomes))
    axes.axvline(1, color=MUTED)
    axes.grid(axis="y", color="#e4e4e4")
    for row, outcome in enumerate(outcomes):
        ends = outcome.ratios[0], outcome.ratios[-1]
        (spread,) = axes.plot(ends, (row, row), color=ACCENT, lw=3, alpha=0.5, label="range")
    ratios = [outcome.ratio for outcome in outcomes]
    (medians,) = axes.plot(ratios, rows, "o", color=ACCENT, label="median")
    axes.set(xscale="log", ylim=(len(outcomes) - 0.5, -0.5))
    axes.set_xticks(_TICKS, [f"{tick:g}" for tick in _TICKS])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_yticks(rows, [outcome.contest.label for outcome in outcomes], size=11)
    picture.legend([medians, spread], 36, 350)
    return picture
