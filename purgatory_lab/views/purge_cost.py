"""What sweeps cost, before and after Kafka's redesign of 2015."""

from collections.abc import Mapping

from purgatory_lab.purgatory import DelayedOperationPurgatory
from purgatory_lab.rivals.replay import Work, replay
from purgatory_lab.views import plain_charts
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.drawing.shapes import number
from purgatory_lab.views.picture import ACCENT, INK, MUTED, Picture

# From "Apache Kafka, Purgatory, and Hierarchical Timing Wheels" on Confluent's blog: the requests
# a second at which each design fell behind. None if it did not, at any rate that was tried.
_PUBLISHED = {
    ("few", "old"): 40_000,
    ("few", "new"): None,
    ("many", "old"): 25_000,
    ("many", "new"): 105_000,
}


def entries_scanned(
    purgatory_class: type[DelayedOperationPurgatory],
    case: str,
    idle: int = 0,
    purge_ratio: float = 0,
) -> float:
    """Watcher entries looked at by sweeps, for each request of the 2015 benchmark."""
    return replay(purgatory_class, case, idle=idle, purge_ratio=purge_ratio).scanned


def beside_2015(work: Mapping[tuple[str, str], Work]) -> Picture | Player:
    """`work` is keyed by "few" or "many", and "old" or "new"."""
    rows = [f"{case} timeouts, {design} design" for case, design in _PUBLISHED]
    panels: dict[str, list[float | None]] = {
        "Replayed: entries swept\nper request (less is better)": [
            work[key].scanned for key in _PUBLISHED
        ],
        "Replayed: heap pushes\nper request (less is better)": [
            work[key].pushes for key in _PUBLISHED
        ],
        "Published: top requests\nper second (more is better)": list(_PUBLISHED.values()),
    }
    title = "The old design swept the same live requests again and again"
    bars = {
        heading: [(v or 0, "never fell behind" if v is None else number(v)) for v in values]
        for heading, values in panels.items()
    }
    readings = (
        f"{' '.join(heading.split())}: {'; '.join(label for _, label in each)}."
        for heading, each in bars.items()
    )
    alt = f"{title}. Bar charts for: {'; '.join(rows)}. {' '.join(readings)}"
    if plain_charts.are_needed():
        return plain_charts.bars(title, alt, rows, bars)
    picture = Picture(225, title, alt)
    for column, (heading, each) in enumerate(bars.items()):
        axes = picture.axes(220 + 228 * column, 80, 200, 135)
        lengths, labels = zip(*each, strict=True)
        drawn = axes.barh(range(len(rows)), lengths, 0.65, color=[MUTED, ACCENT] * 2)
        axes.bar_label(drawn, labels, padding=4, color=INK)
        axes.set_title(heading, size=10, color=INK, loc="left", y=1)
        axes.set(xlim=(0, max(lengths) * 1.5), ylim=(len(rows) - 0.5, -0.5), xticks=[])
        axes.set_yticks(range(len(rows)), [""] * len(rows) if column else rows)
        axes.spines["bottom"].set_visible(False)
    return picture
