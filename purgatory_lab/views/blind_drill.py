"""A blind drill: see the metrics, name the cause, try a fix, and then see the trace."""

from numbers import Integral
from typing import Any

from purgatory_lab.oncall import incidents
from purgatory_lab.oncall.drills import DRILLS, Drill
from purgatory_lab.oncall.evidence import STAGES, shown
from purgatory_lab.oncall.signs import KINDS, Cause, Figures, figures_of
from purgatory_lab.sim import Run
from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Control, Player, choice, slider
from purgatory_lab.views.drawing.shapes import Box, Shape, Text, number
from purgatory_lab.views.drawing.vocabulary import key, listed
from purgatory_lab.views.lanes import timeline_film

_BARS = dict(zip(STAGES, ("queued", "ink", "parked"), strict=False))
_LABELS = {  # not to be taken for settings of Kafka's
    "follower.lag.ms": "the follower's delay (ms)",
    "disk.stall.ms": "the disk's stall (ms)",
}
_CAUSES = {cause.words: cause for cause in sorted(Cause, key=lambda cause: cause.words)}
_UNNAMED = "choose one"
_SHORTEST_AXIS_MS = 500  # so that a short wait is a short bar, even where nothing is longer


def drill(number: int) -> Player:
    if number not in range(1, len(DRILLS) + 1):
        raise ValueError(f"the drills are 1 to {len(DRILLS)}, not {number!r}")
    return _blind(f"Drill {number}", DRILLS[number - 1], DRILLS[number - 1].run())


def incident(seed: int) -> Player:
    """A drill that nobody has seen. The same seed gives the same one."""
    if not isinstance(seed, Integral):
        raise TypeError(f"a seed is a whole number, not {seed!r}")
    return _blind(f"Incident {seed}", *incidents.incident(int(seed)))


def _blind(name: str, chosen: Drill, first: Run) -> Player:
    runs: dict[tuple[tuple[str, int], ...], Run] = {(): first}
    evidence = figures_of(first)
    longest_ms = max(_SHORTEST_AXIS_MS, *(tail or 0 for tail in _tails(runs[()]).values()))

    def draw(cause: str, view: str, **levers: int) -> Film:
        is_named = _CAUSES.get(cause) is chosen.cause
        changes = tuple(item for item in levers.items() if item[1] != chosen.levers[item[0]][0])
        changes = changes if is_named else ()
        run = runs[changes] = runs.get(changes) or chosen.run(dict(changes))
        if is_named and view == "the trace":
            film = timeline_film(run, f"{name}: what is really happening", 400, 2100)
        else:
            film = _metrics_film(f"{name}: what is going on?", run, longest_ms)
        film.hidden = () if is_named else ("view", *levers)
        film.caption = _verdict(chosen, _CAUSES.get(cause), evidence, run)
        return film

    controls: dict[str, Any] = {
        "cause": Control("menu", "The cause:", (_UNNAMED, *_CAUSES), _UNNAMED),
        "view": choice("show:", ("the metrics", "the trace"), "the metrics"),
    }
    for lever, values in chosen.levers.items():
        controls[lever] = slider(_LABELS.get(lever, lever), sorted(values), values[0])
    return Player(draw, controls)


def _verdict(drill: Drill, cause: Cause | None, evidence: Figures, run: Run) -> str:
    if cause is None:
        return "Read the figures, and then name the cause."
    if cause in drill.near_misses:
        return f"Not the whole story. {drill.near_misses[cause]}"
    if lacking := cause.missing_from(evidence):
        sign = f"{lacking.words} ({lacking.bound})"
        return f"No. With that cause, {sign}. Here, {lacking.reading(evidence)}."
    signs = listed(sign.words for sign in cause.signs)
    if not drill.goal:
        return f"Yes: {signs}. Nothing needs fixing. The sliders change only the figures."
    p99 = run.delivery().p99
    delivery = "" if p99 is None else f" A record now takes {p99:,} ms to reach a consumer (p99)."
    if drill.is_met(run):
        return f"Goal met: {drill.goal}.{delivery}"
    return f"Yes: before any fix, {signs}. Goal not met yet: {drill.goal}.{delivery}"


def _tails(run: Run) -> dict[tuple[str, str], int | None]:
    return {(kind, stage): run.timing(kind, stage).p99 for kind in KINDS for stage in _BARS}


def _metrics_film(title: str, run: Run, longest_ms: int) -> Film:
    """Only what a broker's metrics would show. The numbers are on the left, for a narrow screen."""
    tails = _tails(run)
    readings = "; ".join(f"{kind} {stage} {tail}" for (kind, stage), tail in tails.items() if tail)
    shapes: list[Shape] = [Text(2, 8, "p99 (ms)", bold=True)]
    shapes += key(156, 8, {colour: stage for stage, colour in _BARS.items()})
    shapes.append(Text(856, 8, f"a full bar is {number(longest_ms)} ms", "end", "soft"))
    for row, ((kind, stage), tail) in enumerate(tails.items()):
        y, is_middle = 32 + 16 * row + 10 * (row // 3), row % 3 == 1
        width = 700 * min(1, (tail or 0) / longest_ms)
        label = "none" * is_middle if tail is None else number(tail)
        shapes += [Text(2, y, kind * is_middle), Text(150, y, label, "end", bold=bool(tail))]
        shapes.append(Box(156, y - 6, max(1, width), 13, _BARS[stage]))
    return Film(
        title, f"Bars of p99 times, in ms: {readings}.", 194, shapes, table=_table(figures_of(run))
    )


def _table(figures: Figures) -> dict[str, str]:
    return {name: shown(value) for name, value in figures.items() if not name.endswith("p99")}
