"""A blind drill: see the metrics, name the cause, try a fix, and then see the trace."""

from typing import Any

from purgatory_lab.oncall.drills import DRILLS, Cause, Drill
from purgatory_lab.oncall.evidence import STAGES
from purgatory_lab.sim import Run
from purgatory_lab.views.cast import fetches_a_second
from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Control, Player, choice, slider
from purgatory_lab.views.drawing.shapes import Box, Shape, Text, number
from purgatory_lab.views.drawing.vocabulary import key
from purgatory_lab.views.lanes import timeline_film

_KINDS = ("Produce", "FetchConsumer", "FetchFollower")
_BARS = dict(zip(STAGES, ("queued", "ink", "parked"), strict=False))
_LABELS = {  # not to be taken for settings of Kafka's
    "follower.lag.ms": "the follower's delay (ms)",
    "disk.stall.ms": "the disk's stall (ms)",
}
_CAUSES = {cause.value[0]: cause for cause in sorted(Cause, key=lambda cause: cause.value)}
_UNNAMED = "choose one"


def drill(number: int) -> Player:
    if number not in range(1, len(DRILLS) + 1):
        raise ValueError(f"the drills are 1 to {len(DRILLS)}, not {number!r}")
    chosen = DRILLS[number - 1]
    runs: dict[tuple[tuple[str, int], ...], Run] = {(): chosen.run()}
    longest_ms = max(10, *(tail or 0 for tail in _tails(runs[()]).values()))

    def draw(cause: str, view: str, **levers: int) -> Film:
        is_named = _CAUSES.get(cause) is chosen.cause
        changes = tuple(item for item in levers.items() if item[1] != chosen.levers[item[0]][0])
        changes = changes if is_named else ()
        run = runs[changes] = runs.get(changes) or chosen.run(dict(changes))
        if is_named and view == "the trace":
            film = timeline_film(run, f"Drill {number}: what is really happening", 400, 2100)
        else:
            film = _metrics_film(f"Drill {number}: what is going on?", run, longest_ms)
        film.hidden = () if is_named else ("view", *levers)
        film.caption = _verdict(chosen, _CAUSES.get(cause), run)
        return film

    controls: dict[str, Any] = {
        "cause": Control("menu", "The cause:", (_UNNAMED, *_CAUSES), _UNNAMED),
        "view": choice("show:", ("the metrics", "the trace"), "the metrics"),
    }
    for name, values in chosen.levers.items():
        controls[name] = slider(_LABELS.get(name, name), sorted(values), values[0])
    return Player(draw, controls)


def _verdict(drill: Drill, cause: Cause | None, run: Run) -> str:
    if cause is None:
        return "Read the figures, and then name the cause."
    if cause is not drill.cause:
        return f"No. If that were the cause, you would see that {cause.value[1]}."
    if not drill.goal:
        return f"Yes: {cause.value[1]}. Nothing needs fixing. The sliders change only the figures."
    p99 = run.delivery().p99
    delivery = "" if p99 is None else f" A record now takes {p99:,} ms to reach a consumer (p99)."
    if drill.is_met(run):
        return f"Goal met: {drill.goal}.{delivery}"
    return f"Yes: before any fix, {cause.value[1]}. Goal not met yet: {drill.goal}.{delivery}"


def _tails(run: Run) -> dict[tuple[str, str], int | None]:
    return {(kind, stage): run.timing(kind, stage).p99 for kind in _KINDS for stage in _BARS}


def _metrics_film(title: str, run: Run, longest_ms: int) -> Film:
    """Only what a broker's metrics would show. The numbers are on the left, for a narrow screen."""
    tails = _tails(run)
    readings = "; ".join(f"{kind} {stage} {tail}" for (kind, stage), tail in tails.items() if tail)
    shapes: list[Shape] = [Text(2, 8, "p99 (ms)", bold=True)]
    shapes += key(156, 8, {colour: stage for stage, colour in _BARS.items()})
    for row, ((kind, stage), tail) in enumerate(tails.items()):
        y, is_middle = 32 + 16 * row + 10 * (row // 3), row % 3 == 1
        width = 700 * min(1, (tail or 0) / longest_ms)
        label = "none" * is_middle if tail is None else number(tail)
        shapes += [Text(2, y, kind * is_middle), Text(150, y, label, "end", bold=bool(tail))]
        shapes.append(Box(156, y - 6, max(1, width), 13, _BARS[stage]))
    return Film(title, f"Bars of p99 times, in ms: {readings}.", 194, shapes, table=_figures(run))


def _figures(run: Run) -> dict[str, str]:
    report, seconds = run.report(), run.settings.duration_ms / 1000
    requests, fetch = report["requests"], report["purgatories"]["Fetch"]

    def traffic(kind: str) -> str:
        count, expired = requests[kind]["count"], requests[kind]["released"].get("deadline", 0)
        rate = count / seconds if kind == "Produce" else round(fetches_a_second(run, kind), 1)
        return f"{number(rate)}  ({expired / count:.0%})" if count else "0"

    def kilobytes(kind: str) -> str:
        return number(sum(r.size_bytes for r in run.trace.finished(kind)) / seconds / 1000)

    return {
        "produces/s (expired)": traffic("Produce"),
        "consumer fetches/s (expired)": traffic("FetchConsumer"),
        "follower fetches/s (expired)": traffic("FetchFollower"),
        "kB a second produced": kilobytes("Produce"),
        "kB a second consumed": kilobytes("FetchConsumer"),
        "failed produces": number(
            requests["Produce"]["count"] - requests["Produce"]["errors"].get("NONE", 0)
        ),
        "partitions under min ISR": number(
            run.partitions_with_isr_below(run.settings.min_insync_replicas)
        ),
        "handlers idle": f"{run.handler_idle():.0%}",
        "Produce NumDelayedOperations": number(
            report["purgatories"]["Produce"]["NumDelayedOperations"]["last"]
        ),
        "Fetch PurgatorySize": number(fetch["PurgatorySize"]["last"]),
        "Fetch NumDelayedOperations": number(fetch["NumDelayedOperations"]["last"]),
    }
