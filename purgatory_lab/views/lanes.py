"""Requests as bars along the time axis: where each one waited, and what released it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from purgatory_lab.broker.trace import Kind, Release, RequestTrace
from purgatory_lab.sim import Run
from purgatory_lab.views.picture import (
    BLOCKED,
    COMPLETED,
    EXPIRED,
    MUTED,
    PARKED,
    QUEUED,
    WORKING,
    Picture,
)

Lanes = dict[str, list[RequestTrace]]

_NAMES = {
    Kind.PRODUCE: "Produces",
    Kind.CONSUMER: "Consumer fetches",
    Kind.FOLLOWER: "Follower fetches",
}
_MOST_FOLLOWER_LANES = 3


def timeline(run: Run, title: str, start_ms: float = 0, end_ms: float = 1000) -> Picture:
    """The run's requests between two times."""
    picture = Picture(330)
    picture.title = title
    picture.alt = f"Timeline of requests, one lane for each kind of client. {title}."
    picture.legend(key(blocked=run.settings.handler_mode == "block"), 36)
    axes = picture.axes(100, 68, 790, 210, "time (ms)")
    draw_lanes(axes, run, start_ms, end_ms)
    return picture


def key(blocked: bool = False, parked: bool = True) -> list[Any]:
    states = {"queued": QUEUED, "working": WORKING}
    states |= {"blocked": BLOCKED} if blocked else {}
    states |= {"parked": PARKED} if parked else {}
    return [
        *(Patch(color=colour, label=name) for name, colour in states.items()),
        *outcome_key(),
        Line2D([], [], color=MUTED, ls=":", label="what released it"),
    ]


def outcome_key() -> list[Any]:
    return [
        Line2D([], [], color=COMPLETED, marker="o", ls="", label="released by an event"),
        Line2D([], [], color=EXPIRED, marker="X", ms=8, ls="", label="expired"),
    ]


def mark_outcomes(axes: Axes, points: Iterable[tuple[RequestTrace, float, float]]) -> None:
    """A dot for each request that an event released, and a cross for each that expired."""
    groups: dict[bool, list[tuple[float, float]]] = defaultdict(list)
    for request, x, y in points:
        groups[request.release is Release.DEADLINE].append((x, y))
    for expired, group in groups.items():
        colour, marker, size = (EXPIRED, "X", 10) if expired else (COMPLETED, "o", 7)
        xs, ys = zip(*group, strict=True)
        axes.plot(xs, ys, color=colour, marker=marker, ms=size, mec="white", ls="", zorder=4)


def _client_lanes(run: Run, start_ms: float, end_ms: float) -> Lanes:
    apart = run.settings.replication_factor - 1 <= _MOST_FOLLOWER_LANES
    lanes: Lanes = defaultdict(list)
    for request in run.trace.requests:
        if request.created_ms < end_ms and not request.answered_ms < start_ms:
            alone = request.kind is Kind.FOLLOWER and apart
            lanes[request.client if alone else request.client.split()[0] + "s"].append(request)
    return dict(sorted(lanes.items(), key=lambda lane: ("pfc".index(lane[0][0]), lane[0])))


def draw_lanes(axes: Axes, run: Run, start_ms: float, end_ms: float) -> None:
    """Requests that overlap in time share their lane's height."""
    lanes = _client_lanes(run, start_ms, end_ms)
    boxes: dict[str, list[Any]] = defaultdict(list)
    middles: dict[RequestTrace, float] = {}
    for lane, requests in enumerate(lanes.values()):
        rows = _pack(requests)
        height = 0.8 / (max(rows, default=0) + 1)
        for request, row in zip(requests, rows, strict=True):
            middles[request] = middle = lane - 0.4 + (row + 0.5) * height
            half = min(height * 0.4, 0.22)
            for colour, begin, finish in phases(request, run):
                boxes[colour].append(box(begin, finish, middle, half))
    draw_boxes(axes, boxes)
    waited = [r for r in middles if r.release not in (None, Release.AT_ONCE)]
    links = [
        [(r.answered_ms, middles[r.released_by]), (r.answered_ms, middles[r])]
        for r in waited
        if r.released_by in middles and r.released_by
    ]
    axes.add_collection(LineCollection(links, colors=MUTED, linestyles=":", lw=1), autolim=False)
    mark_outcomes(axes, ((request, request.answered_ms, middles[request]) for request in waited))
    axes.set_yticks(range(len(lanes)), list(lanes))
    axes.set(xlim=(start_ms, end_ms), ylim=(max(len(lanes), 1) - 0.5, -0.5))


def phases(request: RequestTrace, run: Run) -> list[tuple[str, float, float]]:
    """Each state that the request was in: its colour, start and end. Time on the wire is
    left out, and time in the client's backlog counts as queued."""
    moments = (request.taken_ms, request.waiting_ms, request.handled_ms, request.answered_ms)
    due_ms = round(request.created_ms + run.settings.network_delay_ms, 6)
    edges = [due_ms, *(run.settings.duration_ms if math.isnan(at) else at for at in moments)]
    spans = zip((QUEUED, WORKING, BLOCKED, PARKED), edges, edges[1:], strict=False)
    return [(colour, begin, finish) for colour, begin, finish in spans if finish > begin]


def box(begin: float, finish: float, middle: float, half: float) -> list[tuple[float, float]]:
    low, high = middle - half, middle + half
    return [(begin, low), (finish, low), (finish, high), (begin, high)]


def draw_boxes(axes: Axes, boxes: dict[str, list[Any]]) -> None:
    for colour, shapes in boxes.items():
        # Work takes a fraction of a pixel, so it gets an outline to be seen by.
        width, order = (1, 3) if colour == WORKING else (0, 2)
        shape = PolyCollection(shapes, color=colour, lw=width, zorder=order)
        axes.add_collection(shape, autolim=False)


def releases(run: Run, *kinds: Kind) -> str:
    """For each kind of request, how many were answered in each way."""
    sentences = []
    for kind in kinds:
        counts = Counter(request.release for request in run.trace.finished(kind))
        ways = ", ".join(f"{count:,} {release}" for release, count in counts.most_common())
        sentences.append(f"{_NAMES[kind]}: {ways or 'none answered'}.")
    return " ".join(sentences)


def _pack(requests: Sequence[RequestTrace]) -> list[int]:
    free_at_ms: list[float] = []
    rows = []
    for request in requests:
        row = next((n for n, at in enumerate(free_at_ms) if at <= request.created_ms), None)
        if row is None:
            row = len(free_at_ms)
            free_at_ms.append(0)
        free_at_ms[row] = math.inf if math.isnan(request.answered_ms) else request.answered_ms
        rows.append(row)
    return rows
