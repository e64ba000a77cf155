"""A real Kafka's measurements, as points over the curve that the given parts produce."""

from typing import Any

from purgatory_lab.broker import Parts
from purgatory_lab.oncall.recordings import IDLE_PARTITIONS, SWEEPS, model_median, recorded_sweeps
from purgatory_lab.views import plain_charts
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.drawing.shapes import PALETTE
from purgatory_lab.views.picture import Picture
from purgatory_lab.views.plain_charts import Series
from purgatory_lab.views.purge import purge_history


def against_kafka(name: str, parts: Parts | None = None) -> Picture | Player:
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
    title = f"{share} points from a real Kafka {version} are close to the model's line"
    alt = f"{title}. A curve of {labels[1]} against {labels[0]}, under those points."
    close = f"Kafka, within 10% or 5 {'ms' if name in SWEEPS else 'entries'}"
    series = {
        "the model": Series(curve, "accent"),
        close: Series([point for point in points if point not in misses], "ink", False),
        "Kafka, further off": Series(misses, "expired", False),
    }
    series = {label: each for label, each in series.items() if each.points}
    if plain_charts.are_needed():
        return plain_charts.lines(title, alt, series, *labels)
    picture = Picture(380, title, alt)
    axes = picture.axes(90, 60, 780, 270, *labels)
    for label, (places, colour, is_joined) in series.items():
        marks = {"marker": "o" if label == close else "D", "ls": "", "clip_on": False}
        style: dict[str, Any] = {"lw": 2} if is_joined else marks
        axes.plot(*zip(*places, strict=True), color=PALETTE[colour], label=label, **style)
    axes.set_ylim(bottom=0)
    picture.legend(list(axes.lines), 30, 85)
    return picture
