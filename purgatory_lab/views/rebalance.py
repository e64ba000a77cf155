"""A consumer group forms, loses a member, and recovers."""

from purgatory_lab.broker import Parts
from purgatory_lab.runs.trace import Doing, Gauge
from purgatory_lab.sim import Run, simulate
from purgatory_lab.views.drawing.axes import Scale, across
from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Player, slider
from purgatory_lab.views.drawing.shapes import Box, Line, Shape, Text
from purgatory_lab.views.drawing.vocabulary import cross, key
from purgatory_lab.views.lanes import RIGHT

_CRASH_MS = 20_000
_DURATION_MS = 80_000
_LEFT = 150
_TIME = Scale(0, _DURATION_MS / 1000, _LEFT, RIGHT)
_COLOURS = {
    Doing.JOINING: "parked",
    Doing.SYNCING: "parked",
    Doing.CONSUMING: "accent",
    Doing.CRASHED: "rule",
}


def rebalance_run(
    parts: Parts | None = None,
    *,
    initial_delay_ms: int = 3000,
    gap_ms: int = 2000,
    session_ms: int = 10_000,
    heartbeat_ms: int = 3000,
) -> Run:
    """Three members start `gap_ms` apart. After 20 seconds the first one crashes."""
    settings = {
        "group.initial.rebalance.delay.ms": initial_delay_ms,
        "group.join.gap.ms": gap_ms,
        "session.timeout.ms": session_ms,
        "heartbeat.interval.ms": heartbeat_ms,
        "group.members": 3,
        "group.crash.ms": _CRASH_MS,
        "duration.ms": _DURATION_MS,
    }
    return simulate(settings | {"producers": 0, "consumers": 0, "replication.factor": 1}, parts)


def rebalance_film(run: Run) -> Film:
    events = run.trace.group_events
    evictions_ms = [e.at_ms for e in events if e.doing is Doing.EVICTED and e.member == 0]
    gone_ms = max(evictions_ms[-1] if evictions_ms else _DURATION_MS, _CRASH_MS)
    resumed = (e.at_ms for e in events if e.doing is Doing.CONSUMING and e.at_ms >= gone_ms)
    resumed_ms = next(resumed, _DURATION_MS)
    formed = len({e.generation for e in events if e.doing is Doing.SYNCING and e.at_ms < _CRASH_MS})
    unread_s, unnoticed_s = (round((ms - _CRASH_MS) / 1000, 1) for ms in (resumed_ms, gone_ms))
    title = f"Rebalances to form: {formed}. Unread after the crash: {unread_s:.1f} s"
    alive = (e for e in events if e.member > 0 or e.at_ms < _CRASH_MS)
    if healthy := sum(e.doing is Doing.EVICTED for e in alive):
        title = f"Heartbeats come too seldom: healthy members are evicted {healthy} times"
    alt = "Three members' timelines, above the number of operations in two purgatories."
    film = Film(title, alt, 256)
    film.caption = (
        f"The crash goes unnoticed for {unnoticed_s:.1f} s, until the session runs out. "
        f"Then the DelayedJoin waits {unread_s - unnoticed_s:.1f} s, for the survivors to rejoin. "
        f"Evictions in all: {sum(event.doing is Doing.EVICTED for event in events)}."
    )
    if healthy:
        film.caption = "Each member's session runs out between two of its own heartbeats."
    words = {
        "parked": "parked, joining",
        "accent": "consuming",
        "rule": "crashed",
        "expired": "evicted",
    }
    film.backdrop += [*key(_LEFT, 8, words), Text(640, 8, "| a rebalance ends", fill="soft")]
    for member in range(3):
        film.backdrop += _member(run, member, 40 + 30 * member)
    film.backdrop += [
        Text(_LEFT - 8, 134, "member 0's partitions", "end"),
        _span(_CRASH_MS, resumed_ms, 134, "backlog"),
        Text(_TIME(_CRASH_MS / 1000) - 6, 134, "left unread by the crash", "end", "soft"),
        *_gauge("Rebalance", run.trace.purgatories["Rebalance"].num_delayed, 176),
        *_gauge("Heartbeat", run.trace.purgatories["Heartbeat"].num_delayed, 206),
        *across(_TIME, 230, "time (s)", 8),
    ]
    return film


def _span(start_ms: float, end_ms: float, y: float, fill: str) -> Box:
    x = _TIME(start_ms / 1000)
    return Box(x, y - 10, _TIME(end_ms / 1000) - x, 20, fill)


def _member(run: Run, member: int, y: float) -> list[Shape]:
    own = [event for event in run.trace.group_events if event.member == member]
    spans: list[Shape] = [Text(_LEFT - 8, y, f"member {member}", "end")]
    marks: list[Shape] = []
    for event, until_ms in zip(own, [*(e.at_ms for e in own[1:]), _DURATION_MS], strict=False):
        x = _TIME(event.at_ms / 1000)
        if event.doing is Doing.EVICTED:
            marks += cross(x, y, r=6)
        else:
            spans.append(_span(event.at_ms, until_ms, y, _COLOURS[event.doing]))
        if event.doing is Doing.SYNCING:
            marks.append(Line(((x, y - 13), (x, y + 13)), weight=2))
    return spans + marks


def _gauge(name: str, gauge: Gauge, y: float) -> list[Shape]:
    """A bar while anything is parked, with the count on it if there is room."""
    shapes: list[Shape] = [
        Text(_LEFT - 8, y, f"{name} purgatory", "end"),
        _span(0, _DURATION_MS, y, "panel"),
    ]
    ends_ms = [*gauge.times_ms[1:], _DURATION_MS]
    for start_ms, end_ms, count in zip(gauge.times_ms, ends_ms, gauge.values, strict=True):
        box = _span(start_ms, end_ms, y, "parked")
        if count and box.width > 0.2:
            label = Text(box.x + box.width / 2, y, str(count) * (box.width > 10), "middle", "black")
            shapes += box._replace(stroke="paper"), label
    return shapes


def rebalance_explorer(parts: Parts | None = None) -> Player:
    controls = {
        "initial_delay_ms": slider("initial delay (ms)", (0, 1000, 3000, 6000), 3000, (0, 3000)),
        "gap_ms": slider(
            "starts apart (ms)", (0, 2000, 4000, 5000, 7000), 2000, (2000, 4000, 7000)
        ),
        "session_ms": slider("session.timeout.ms", (6000, 10_000, 20_000, 45_000), 10_000),
        "heartbeat_ms": slider(
            "heartbeat.interval.ms", (500, 1000, 3000, 5000, 8000), 3000, (500, 3000, 8000)
        ),
    }
    return Player(lambda **values: rebalance_film(rebalance_run(parts, **values)), controls)
