"""The handler pool: what each thread is doing, and what queues when none is free."""

import math

from purgatory_lab.broker import Parts
from purgatory_lab.runs.trace import Kind
from purgatory_lab.sim import Run, simulate
from purgatory_lab.timers import HeapTimer
from purgatory_lab.views.cast import Cast, releases
from purgatory_lab.views.drawing.axes import Scale, across
from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Player, choice, slider
from purgatory_lab.views.drawing.shapes import Box, Group, Text
from purgatory_lab.views.drawing.vocabulary import key
from purgatory_lab.views.lanes import BAR_INVITATION, LEFT, RIGHT, bar, draw_lanes

_STATES = ("working", "blocked", "parked", "released", "expired")
_POOL_PX = 120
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


def handler_film(run: Run) -> Film:
    count, end_ms = run.settings.num_io_threads, run.settings.duration_ms
    queued_ms = max(
        (end_ms if math.isnan(r.taken_ms) else r.taken_ms) - r.read_ms
        for r in run.trace.requests
        if not math.isnan(r.read_ms)
    )
    title = (
        f"Handlers are idle {run.handler_idle():.1%} of the time, "
        f"and the longest wait for a handler is {queued_ms:,.0f} ms"
    )
    alt = "Two timelines: what each handler thread does, and where each request waits."
    film, cast = Film(title, alt, 350, invitation=BAR_INVITATION), Cast(run)
    time, pitch = Scale(0, end_ms, LEFT, RIGHT), _POOL_PX / count
    film.backdrop += [
        *key(LEFT, 8, {"queued": "waiting for a handler"} | {state: state for state in _STATES}),
        Text(LEFT - 8, 20 + _POOL_PX / 2, f"{count} handler{'s' * (count > 1)}", "end", bold=True),
        *(Box(LEFT, 20 + pitch * n, RIGHT - LEFT, pitch - 1, "panel") for n in range(count)),
    ]
    for r in run.trace.requests:
        if r.handler >= 0:
            y = 19.5 + pitch * (r.handler + 0.5)
            shapes = bar(r, run, time, y, pitch - 1, ("working", "blocked"))
            film.backdrop.append(Group(cast.name(r), tuple(shapes)))
    bottom = draw_lanes(film, run, cast, time, _POOL_PX + 34, 38, links=False)
    film.backdrop += across(time, bottom, "time (ms)")
    other = Kind.CONSUMER if run.settings.consumers else Kind.FOLLOWER
    film.caption = releases(run, Kind.PRODUCE, other)
    return film


def handler_pool(parts: Parts | None = None, *, mode: str = "block") -> Player:
    controls = {
        "clients": slider("clients", range(1, 25), 9, stored=(1, 7, 8, 9, 24)),
        "handlers": slider("num.io.threads", range(1, 25), 8, stored=(1, 8, 16)),
        "load": choice("load:", _LOADS, "long polls"),
        "mode": choice("to wait:", ("block", "park"), mode),
    }
    return Player(lambda **values: handler_film(handler_run(parts, **values)), controls)
