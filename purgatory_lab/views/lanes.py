"""Requests as bars along the time axis: where each one waited, and what released it."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from purgatory_lab.runs.trace import Kind, Release, RequestTrace
from purgatory_lab.sim import Run
from purgatory_lab.views.picture import (
    BACKLOG,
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


def key(blocked: bool = False) -> list[Any]:
    states = {"backlog": BACKLOG, "queued": QUEUED, "working": WORKING}
    states |= {"blocked": BLOCKED} if blocked else {}
    states |= {"parked": PARKED}
    return [
        *(Patch(color=colour, label=name) for name, colour in states.items()),
        *outcome_key(),
        Line2D([], [], color=MUTED, ls=":", label="what released it"),
    ]


def outcome_key() -> list[Any]:
    return [
        Line2D([], [], color=COMPLETED, marker="o", ls="", label="released"),
        Line2D([], [], color=EXPIRED, marker="X", ms=8, ls="", label="expired"),
    ]


def mark_outcomes(axes: Axes, points: Iterable[tuple[RequestTrace, float, float]]) -> None:
    """A dot for each request that an event released, and a cross for each that expired."""
    groups: dict[bool, list[tuple[float, float]]] = defaultdict(list)
    for request, x, y in points:
        groups[request.release is Release.DEADLINE].append((x, y))
    for expired, group in groups.items():
        colour, marker, size = (EXPIRED, "X", 9) if expired else (COMPLETED, "o", 7)
        xs, ys = zip(*group, strict=True)
        axes.plot(
            xs, ys, color=colour, marker=marker, ms=size, mec="white", mew=0.5, ls="", zorder=4
        )


def _client_lanes(run: Run, start_ms: float, end_ms: float, always: Iterable[str]) -> Lanes:
    apart = run.settings.replication_factor - 1 <= _MOST_FOLLOWER_LANES
    lanes: Lanes = defaultdict(list, {name: [] for name in always})
    for request in run.trace.requests:
        if request.created_ms < end_ms and not request.answered_ms < start_ms:
            alone = request.kind is Kind.FOLLOWER and apart
            lanes[request.client if alone else request.client.split()[0] + "s"].append(request)
    return dict(sorted(lanes.items(), key=lambda lane: ("pfc".index(lane[0][0]), lane[0])))


def draw_lanes(
    axes: Axes, run: Run, start_ms: float, end_ms: float, always: Iterable[str] = ()
) -> None:
    """Requests that overlap in time share a taller lane. A strip above it marks any backlog."""
    boxes: dict[str, list[Any]] = defaultdict(list)
    middles: dict[RequestTrace, float] = {}
    labels: dict[str, float] = {}
    top = 0.0
    for name, requests in _client_lanes(run, start_ms, end_ms, always).items():
        read = [request for request in requests if not math.isnan(request.read_ms)]
        rows = _pack(read)
        size = 2.4 if max(rows, default=0) > 1 else 1
        height = (size - 0.25) / (max(rows, default=0) + 1)
        for request, row in zip(read, rows, strict=True):
            middles[request] = middle = top + 0.2 + (row + 0.5) * height
            for colour, begin, finish in phases(request, run):
                boxes[colour].append(box(begin, finish, middle, min(height * 0.48, 0.25)))
        if name == "producers":
            backlog = run.trace.client_backlog
            changes = itertools.pairwise([*backlog.times_ms, run.settings.duration_ms])
            spans = (span for span, size in zip(changes, backlog.values, strict=True) if size)
            boxes[BACKLOG] += [box(a, b, top + 0.07, 0.07) for a, b in spans if a < end_ms]
        labels[name] = top + 0.08 + size / 2
        top += size
    draw_boxes(axes, boxes)
    waited = [r for r in middles if r.release not in (None, Release.AT_ONCE)]
    links = [
        [(r.answered_ms, middles[r.released_by]), (r.answered_ms, middles[r])]
        for r in waited
        if r.released_by in middles and r.released_by
    ]
    axes.add_collection(LineCollection(links, colors=MUTED, linestyles=":", lw=1), autolim=False)
    mark_outcomes(axes, ((request, request.answered_ms, middles[request]) for request in waited))
    axes.set_yticks(list(labels.values()), list(labels))
    axes.set(xlim=(start_ms, end_ms), ylim=(max(top, 1), 0))


def phases(request: RequestTrace, run: Run) -> list[tuple[str, float, float]]:
    """Each state that the request was in at the broker: its colour, start and end."""
    r = request
    moments = (r.read_ms, r.taken_ms, r.waiting_ms, r.handled_ms, r.answered_ms)
    edges = [run.settings.duration_ms if math.isnan(at) else at for at in moments]
    spans = zip((QUEUED, WORKING, BLOCKED, PARKED), edges, edges[1:], strict=False)
    return [(colour, begin, finish) for colour, begin, finish in spans if finish > begin]


def box(begin: float, finish: float, middle: float, half: float) -> list[tuple[float, float]]:
    low, high = middle - half, middle + half
    return [(begin, low), (finish, low), (finish, high), (begin, high)]


def draw_boxes(axes: Axes, boxes: dict[str, list[Any]]) -> None:
    for colour, shapes in boxes.items():
        # Work takes a fraction of a pixel, so it gets an outline to be seen by.
        # A white one keeps a request apart from the next.
        edge, width, order = (colour, 1, 3) if colour in (WORKING, BACKLOG) else ("white", 0.7, 2)
        shape = PolyCollection(shapes, fc=colour, ec=edge, lw=width, zorder=order)
        axes.add_collection(shape, autolim=False)


def releases(run: Run, *kinds: Kind) -> str:
    """For each kind of request, how many were answered in each way."""
    sentences = []
    for kind in kinds:
        counts = Counter(request.release for request in run.trace.finished(kind))
        ways = ", ".join(f"{count:,} {release}" for release, count in counts.most_common())
        sentences.append(f"{_NAMES[kind]}: {ways or 'none answered'}.")
    return " ".join(sentences)


def deliveries(run: Run) -> str:
    sent = sum(request.kind is Kind.PRODUCE for request in run.trace.requests)
    wanted = (sent + run.trace.client_backlog.last) * run.settings.consumers
    median = "" if (p50 := run.delivery().p50) is None else f", after a median of {p50:,} ms"
    return f"Consumers got {len(run.trace.delivery_ms):,} of {wanted:,} batches{median}."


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
