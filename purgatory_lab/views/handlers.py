"""The handler pool: what each thread is doing, and what queues when none is free."""

import math
from collections import defaultdict
from typing import Any

from purgatory_lab.broker import Parts
from purgatory_lab.runs.trace import Kind
from purgatory_lab.sim import Run, simulate
from purgatory_lab.timers import HeapTimer
from purgatory_lab.views import lanes
from purgatory_lab.views.live import Live, choice, slider
from purgatory_lab.views.picture import BLOCKED, WORKING, Picture

_LOADS = ("long polls", "acks=all")
_DURATION_MS = 1200


def handler_run(
    parts: Parts | None = None,
    *,
    load: str = "long polls",
    clients: int = 9,
    handlers: int = 8,
    mode: str = "block",
) -> Run:
    """`clients` consumers and a slow trickle of produces, or `clients` busy acks=all producers."""
    if load not in _LOADS:
        raise ValueError(f"load is one of {_LOADS}, not {load!r}")
    settings: dict[str, object]
    if load == "long polls":
        settings = {"consumers": clients, "producers": 1, "produce.rate": 2, "seed": 5}
        settings |= {"acks": 1, "replication.factor": 1}
    else:
        settings = {"consumers": 0, "producers": clients, "produce.rate": 50}
        settings |= {"follower.lag.ms": 100, "request.timeout.ms": 500}
    settings |= {"num.io.threads": handlers, "handler.mode": mode, "duration.ms": _DURATION_MS}
    return simulate(settings, parts or Parts(timer=HeapTimer))


class HandlerPool(Picture):
    def __init__(self) -> None:
        super().__init__(500)
        self.alt = "Two timelines: what each handler thread does, and where each request waits."
        self.legend(lanes.key(blocked=True), 36)
        self.handlers = self.axes(100, 68, 790, 160, y="handler thread")
        self.clients = self.axes(100, 258, 790, 190, "time (ms)")

    def draw(self, run: Run) -> "HandlerPool":
        self.wipe()
        count, end_ms = run.settings.num_io_threads, run.settings.duration_ms
        boxes: dict[str, list[Any]] = defaultdict(list)
        for request in run.trace.requests:
            for colour, begin, finish in lanes.phases(request, run):
                if colour in (WORKING, BLOCKED):
                    boxes[colour].append(lanes.box(begin, finish, request.handler + 1, 0.36))
        lanes.draw_boxes(self.handlers, boxes)
        self.handlers.set(xlim=(0, end_ms), ylim=(count + 0.5, 0.5), yticks=sorted({1, count}))
        lanes.draw_lanes(self.clients, run, 0, end_ms)
        queued_ms = max(
            (end_ms if math.isnan(r.taken_ms) else r.taken_ms) - r.read_ms
            for r in run.trace.requests
            if not math.isnan(r.read_ms)
        )
        self.title = (
            f"Handlers are idle {run.handler_idle():.1%} of the time, "
            f"and the longest wait for one is {queued_ms:,.0f} ms"
        )
        other = Kind.CONSUMER if run.settings.consumers else Kind.FOLLOWER
        self.caption = lanes.releases(run, Kind.PRODUCE, other)
        return self


def handler_pool(parts: Parts | None = None, *, mode: str = "block") -> Live:
    picture = HandlerPool()
    return Live(
        lambda **values: picture.draw(handler_run(parts, **values)),
        clients=slider("clients", range(1, 25), 9),
        handlers=slider("num.io.threads", range(1, 25), 8),
        load=choice("load", _LOADS, "long polls"),
        mode=choice("a request that waits", ("block", "park"), mode),
    )
