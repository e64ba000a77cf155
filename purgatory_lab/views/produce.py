"""What an acks=all produce waits for."""

from collections import Counter

from purgatory_lab.broker import Error, Parts
from purgatory_lab.runs.trace import Kind, Release
from purgatory_lab.sim import Run, simulate
from purgatory_lab.views.cast import Cast, deliveries, is_refused, outcome
from purgatory_lab.views.drawing.axes import Scale, across, upwards
from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Player, choice, slider
from purgatory_lab.views.drawing.shapes import Box, Group, Text
from purgatory_lab.views.drawing.vocabulary import ending, key, listed
from purgatory_lab.views.lanes import BAR_INVITATION, LEFT, RIGHT, draw_lanes

_DURATION_MS = 5000
_TIME = Scale(0, _DURATION_MS, LEFT, RIGHT)
_WAIT = Scale(0, 2000, 322, 192)


def produce_run(
    parts: Parts | None = None,
    *,
    follower_lag_ms: int = 200,
    acks: str = "all",
    min_insync_replicas: int = 1,
    timeout_ms: int = 1000,
) -> Run:
    """Five seconds of 10 produces a second. A follower leaves the ISR after 1 s, not 30."""
    settings = {
        "follower.lag.ms": follower_lag_ms,
        "acks": acks,
        "min.insync.replicas": min_insync_replicas,
        "request.timeout.ms": timeout_ms,
        "replica.lag.time.max.ms": 1000,
        "produce.rate": 10,
        "duration.ms": _DURATION_MS,
    }
    return simulate(settings, parts)


def produce_film(run: Run) -> Film:
    alt = "A timeline of requests and of the ISR, above each produce's RemoteTimeMs."
    film, cast = Film(_headline(run), alt, 352, invitation=BAR_INVITATION), Cast(run)
    errors = Counter(r.error for r in run.trace.finished(Kind.PRODUCE) if r.error is not Error.NONE)
    failures = "".join(f"{error.name}: {count}. " for error, count in errors.items())
    film.caption = failures + deliveries(run)
    states = {state: state for state in ("parked", "released", "expired")}
    film.backdrop += key(
        LEFT, 8, states | {"soft": "did not wait", "backlog": "refused", "rule": "storing"}
    )
    _draw_isr(film, run, draw_lanes(film, run, cast, _TIME, 20, 21, links=False))
    film.backdrop += upwards(
        _WAIT, LEFT, RIGHT, "Each produce's RemoteTimeMs, when it was answered"
    )
    film.backdrop += across(_TIME, _WAIT.low_px + 6, "time (ms)")
    for r in run.trace.finished(Kind.PRODUCE):
        x, y = _TIME(r.answered_ms), _WAIT(r.remote_ms)
        state = "soft" if r.release is Release.AT_ONCE else outcome(r)
        mark = (Box(x - 3, y - 4, 6, 8, "backlog"),) if is_refused(r) else ending(state, x, y)
        film.backdrop.append(Group(cast.name(r), mark))
    return film


def _headline(run: Run) -> str:
    produces = [r for r in run.trace.requests if r.kind is Kind.PRODUCE]
    fates = Counter(
        "still waiting" if r.release is None
        else "refused" if is_refused(r)
        else "timed out" if r.release is Release.DEADLINE
        else "succeeded" if r.error is Error.NONE
        else "failed"
        for r in produces
    )  # fmt: skip
    counts = listed(f"{count} {fate}" for fate, count in fates.most_common())
    median_ms = run.timing(Kind.PRODUCE, "RemoteTimeMs").p50 or 0
    return f"Of {len(produces)} produces, {counts}. Median RemoteTimeMs: {median_ms:,}"


def _draw_isr(film: Film, run: Run, top: float) -> None:
    """A band for each stretch of time, with the ISR's size on it if there is room."""
    everyone = list(range(run.settings.replication_factor))
    starts = [(0.0, everyone), *((change.at_ms, change.isr) for change in run.trace.isr_changes)]
    ends_ms = [*(at_ms for at_ms, _ in starts[1:]), _DURATION_MS]
    film.backdrop.append(Text(LEFT - 8, top + 14, "in the ISR", "end"))
    for (start_ms, isr), end_ms in zip(starts, ends_ms, strict=True):
        x, width, name = _TIME(start_ms), _TIME(end_ms) - _TIME(start_ms), f"ISR at {start_ms}"
        band = Box(x, top + 4, width, 20, "mark" if isr == everyone else "paper", "soft")
        words = f"{len(isr)} of {len(everyone)}" if width > 44 else str(len(isr)) * (width > 10)
        film.backdrop.append(Group(name, (band, Text(x + width / 2, top + 14, words, "middle"))))
        film.notes[name] = f"From {start_ms:,.0f} ms, the ISR is replicas {listed(isr)}."


def produce_explorer(parts: Parts | None = None) -> Player:
    lags_ms, timeouts_ms = (0, 20, 50, 100, 200, 400, 1500, 3000), (50, 100, 200, 500, 1000, 2000)
    controls = {
        "follower_lag_ms": slider("follower lag (ms)", lags_ms, 200, stored=(0, 200, 400, 3000)),
        "acks": choice("acks", ("0", "1", "all"), "all"),
        "min_insync_replicas": slider("min.insync.replicas", (1, 2, 3), 1),
        "timeout_ms": slider("request.timeout.ms", timeouts_ms, 1000, stored=(100, 1000)),
    }
    return Player(lambda **values: produce_film(produce_run(parts, **values)), controls)
