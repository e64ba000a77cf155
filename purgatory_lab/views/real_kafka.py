"""A real Kafka's measurements, as points over the curve that the given parts produce."""

from typing import Any

from purgatory_lab.broker import Parts
from purgatory_lab.oncall.recordings import IDLE_PARTITIONS, SWEEPS, model_median, recorded_sweeps
from purgatory_lab.views.drawing.shapes import PALETTE
from purgatory_lab.views.picture import ACCENT, INK, Picture
from purgatory_lab.views.purge import purge_history


def against_kafka(name: str, parts: Parts | None = None) -> Picture:
    """`name` is "PurgatorySize", or a setting that was swept."""
    if name == "PurgatorySize":
        history = purge_history(parts, partitions=IDLE_PARTITIONS)
        curve = list(enumerate([0, *history.watched]))
        points = [(count, size) for count, size, _ in recorded_sweeps()["idle polls"]]
        labels = f"idle fetches so far, each on {IDLE_PARTITIONS} partitions", name
    elif name in SWEEPS:
        points = [(row["value"], row["RemoteTimeMs"]) for row in recorded_sweeps()[name]]
        curve = [(value, model_median(name, value, parts)) for value, _ in points]
        labels = name, f"{SWEEPS[name].kind}: median remote ms"
    else:
        raise ValueError(f"there are recordings of PurgatorySize and {', '.join(SWEEPS)}")
    ours = dict(curve)
    misses = [(x, y) for x, y in points if abs(ours[x] - y) > max(5, y / 10)]
    version = recorded_sweeps()["kafka"]
    share = f"{len(points) - len(misses)} of {len(points)}"
    picture = Picture(
        380, f"{share} points from a real Kafka {version} are close to the model's line"
    )
    picture.alt = (
        f"{picture.title}. A curve of {labels[1]} against {labels[0]}, under those points."
    )
    unit = " ms" if name in SWEEPS else " entries"
    axes = picture.axes(90, 60, 780, 270, *labels)
    axes.plot(*zip(*curve, strict=True), color=ACCENT, lw=2, label="the model")
    _mark(
        axes,
        [point for point in points if point not in misses],
        INK,
        "o",
        f"Kafka, within 10% or 5{unit}",
    )
    _mark(axes, misses, PALETTE["expired"], "D", "Kafka, further off")
    axes.set_ylim(bottom=0)
    picture.legend(list(axes.lines), 30, 85)
    return picture


def _mark(axes: Any, points: list[tuple[int, float]], colour: str, marker: str, label: str) -> None:
    if points:
        axes.plot(
            *zip(*points, strict=True),
            color=colour,
            marker=marker,
            ls="",
            label=label,
            clip_on=False,
        )
