"""Requests as bars along the time axis: where each one waited, and what released it."""

import math
from collections.abc import Iterator, Sequence

from purgatory_lab.runs.trace import Kind, Release, RequestTrace
from purgatory_lab.sim import Run
from purgatory_lab.views.cast import Cast, outcome
from purgatory_lab.views.drawing.axes import Scale, across
from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.drawing.shapes import WIDTH, Box, Group, Line, Text
from purgatory_lab.views.drawing.vocabulary import ending, key

LEFT, RIGHT = 100, WIDTH - 24
BAR_INVITATION = "Each bar is a request. Click one to see what it waits for, and what releases it."

_MOST_FOLLOWER_LANES = 2
_STATES = ("queued", "working", "blocked", "parked")


def timeline(run: Run, title: str, start_ms: float = 0, end_ms: float = 1000) -> Player:
    """The run's requests between two times."""
    film = timeline_film(run, title, start_ms, end_ms)
    return Player(lambda: film)


def timeline_film(run: Run, title: str, start_ms: float, end_ms: float) -> Film:
    if not end_ms > start_ms:
        raise ValueError(f"end_ms must be after start_ms, not {end_ms} after {start_ms}")
    film = Film(title, "A timeline of requests, with a lane for each kind of client.", 0)
    time = Scale(start_ms, end_ms, LEFT, RIGHT)
    waits = "blocked" if run.settings.handler_mode == "block" else "parked"
    film.backdrop += key(LEFT, 8, ("queued", "working", waits, "released", "expired"))
    bottom = draw_lanes(film, run, Cast(run), time, 24, 32)
    film.backdrop += across(time, bottom, "time (ms)")
    film.height, film.invitation = bottom + 24, BAR_INVITATION
    return film


def between(run: Run, start_ms: float, end_ms: float) -> list[RequestTrace]:
    return [r for r in run.trace.requests if r.created_ms < end_ms and not r.answered_ms < start_ms]


def client_groups(run: Run) -> list[str]:
    s = run.settings
    followers = [f"follower {number}" for number in range(1, s.replication_factor)]
    return [
        *["producers"] * bool(s.producers),
        *(followers if len(followers) <= _MOST_FOLLOWER_LANES else ["followers"]),
        *["consumers"] * bool(s.consumers),
    ]


def client_group(r: RequestTrace, run: Run) -> str:
    if r.kind is not Kind.FOLLOWER:
        return "producers" if r.kind is Kind.PRODUCE else "consumers"
    return r.client if run.settings.replication_factor - 1 <= _MOST_FOLLOWER_LANES else "followers"


def draw_lanes(
    film: Film, run: Run, cast: Cast, time: Scale, top: float, lane_px: float, links: bool = True
) -> float:
    """Returns their bottom. The lanes of those who can have many requests at once are taller."""
    lanes: dict[str, list[RequestTrace]] = {name: [] for name in client_groups(run)}
    for r in between(run, time.low, time.high):
        if r.read_ms < time.high:
            lanes.setdefault(client_group(r, run), []).append(r)
    clients = {"producers": run.settings.producers, "consumers": run.settings.consumers}
    middles: dict[RequestTrace, float] = {}
    bars: list[Group] = []
    endings: list[Group] = []
    for name, requests in lanes.items():
        height = lane_px * (2.5 if clients.get(name, 1) > 1 or name == "followers" else 1)
        label = name.removesuffix("s") if clients.get(name) == 1 else name
        film.backdrop.append(Text(time.low_px - 8, top + height / 2, label, "end"))
        film.backdrop.append(Box(time.low_px, top, time.high_px - time.low_px, height - 2, "panel"))
        if name.startswith("follower "):
            film.backdrop += _storing(requests, time, top + (height - 2) / 2)
        rows = _pack(requests)
        pitch = (height - 2) / (max(rows, default=0) + 1)
        for r, row in zip(requests, rows, strict=True):
            middles[r] = top + pitch * (row + 0.5)
            shapes = bar(r, run, time, middles[r], min(pitch * 0.85, lane_px * 0.55))
            if _has_waited(r) and r.answered_ms <= time.high:
                radius = max(2, min(pitch / 3, lane_px / 5, 4.5))
                mark = ending(outcome(r), time(r.answered_ms), middles[r], radius)
                endings.append(Group(cast.name(r), mark))
            bars.append(Group(cast.name(r), tuple(shapes)))
            film.notes[cast.name(r)] = cast.note(r)
        top += height
    for r, y in middles.items() if links else ():
        if _has_waited(r) and r.answered_ms <= time.high and r.released_by in middles:
            x = time(r.answered_ms)
            film.backdrop.append(Line(((x, middles[r.released_by]), (x, y)), "soft", dashed=True))
    film.backdrop += bars + endings
    return top


def bar(
    r: RequestTrace, run: Run, time: Scale, y: float, height: float, states: Sequence[str] = _STATES
) -> list[Box | Line | Text]:
    """A box for each state that the request was in. Work is so brief that it is drawn wider, and
    that also keeps each request apart from the one before."""
    moments = r.read_ms, r.taken_ms, r.waiting_ms, r.handled_ms, r.answered_ms
    edges = [run.settings.duration_ms if math.isnan(at) else at for at in moments]
    boxes = {}
    for state, begin, finish in zip(_STATES, edges, edges[1:], strict=False):
        if state in states and begin < finish and finish > time.low and begin < time.high:
            x, is_work = time(begin), state == "working"
            width = max(time(finish) - x, 1 if is_work else 0)
            boxes[is_work, state] = Box(
                x, y - height / 2, width, height, "ink" if is_work else state
            )
    return [box for _, box in sorted(boxes.items())]


def _storing(fetches: Sequence[RequestTrace], time: Scale, y: float) -> Iterator[Box | Text]:
    """What a slow follower is doing between its fetches."""
    next_ms = [*(fetch.read_ms for fetch in fetches[1:]), time.high]
    for before, until_ms in zip(fetches, next_ms, strict=False):
        x = time(before.sent_ms) if before.finished else time.high_px
        if (width := time(until_ms) - x) > 8 and until_ms - before.sent_ms > 10:
            yield Box(x + 1, y - 5, width - 2, 10, "rule", radius=3)
            yield Text(x + width / 2, y, "storing" * (width > 42), "middle", size=10)


def _has_waited(r: RequestTrace) -> bool:
    return r.release not in (None, Release.AT_ONCE)


def _pack(requests: Sequence[RequestTrace]) -> list[int]:
    free_at_ms: list[float] = []
    rows = []
    for request in requests:
        row = next((n for n, at in enumerate(free_at_ms) if at <= request.read_ms), None)
        if row is None:
            row = len(free_at_ms)
            free_at_ms.append(0)
        free_at_ms[row] = math.inf if math.isnan(request.answered_ms) else request.answered_ms
        rows.append(row)
    return rows
