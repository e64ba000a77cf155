"""The dashboard: the machine, above the timeline and the metrics of the same run."""

from bisect import bisect_left

from purgatory_lab.broker import Parts
from purgatory_lab.runs.trace import Kind
from purgatory_lab.sim import Run, simulate
from purgatory_lab.views.cast import Cast
from purgatory_lab.views.drawing.axes import Scale, across
from purgatory_lab.views.drawing.film import Film, Sprite
from purgatory_lab.views.drawing.player import Player, slider
from purgatory_lab.views.drawing.shapes import WIDTH, Box, Line, Text
from purgatory_lab.views.drawing.vocabulary import key
from purgatory_lab.views.fetch import fetch_headline, fetch_sliders
from purgatory_lab.views.lanes import LEFT, RIGHT, draw_lanes
from purgatory_lab.views.machine.playback import play_back
from purgatory_lab.views.machine.stage import HEIGHT

_WINDOW_MS = 2200
_MOST_REQUESTS_DRAWN = 600
_REMOTE = Scale(0, 2000, 734, WIDTH - 20)
_TOP = HEIGHT + 22
_LATEST = (Line(((0, 0), (-4, -6), (4, -6)), "", fill="ink"),)


def dashboard_run(
    parts: Parts | None = None,
    *,
    min_bytes: int = 10_000,
    max_wait_ms: int = 500,
    follower_lag_ms: int = 100,
) -> Run:
    """Five seconds of 20 acks=all produces a second on 8 connections, and one consumer."""
    settings = {
        "fetch.min.bytes": min_bytes,
        "fetch.max.wait.ms": max_wait_ms,
        "follower.lag.ms": follower_lag_ms,
    }
    return simulate(settings | {"producers": 8, "produce.rate": 20, "duration.ms": 5000}, parts)


def dashboard_film(
    run: Run, start_ms: float = 0, end_ms: float = _WINDOW_MS, at_ms: float | None = None
) -> Film:
    """A busy run gets a shorter window. The medians are always the whole run's.
    With `at_ms`, it has only that moment's frame."""
    later = [r.created_ms for r in run.trace.requests if r.created_ms >= start_ms]
    crowded_ms = later[_MOST_REQUESTS_DRAWN:][:1]
    end_ms = max(start_ms + 1, min(end_ms, run.settings.duration_ms, *crowded_ms))
    waits_ms = run.timing(Kind.PRODUCE, "RemoteTimeMs").p50
    produces = (
        "No produce is answered" if waits_ms is None else f"Produces park for {waits_ms:,} ms"
    )
    alt = "The broker, opened up, above a timeline of its requests and their RemoteTimeMs."
    film = _machine_and_timeline(
        run, f"{produces}; {fetch_headline(run)}", alt, Scale(start_ms, end_ms, 100, 600), at_ms
    )
    _draw_metrics(film, run)
    film.poster = (
        _frame_at(film, (start_ms + end_ms) / 2) if at_ms is None else len(film.frames) - 1
    )
    return film


def _machine_and_timeline(
    run: Run, title: str, alt: str, time: Scale, at_ms: float | None = None, links: bool = False
) -> Film:
    film, cast = Film(title, alt, 0), Cast(run)
    waits = "blocked" if run.settings.handler_mode == "block" else "parked"
    film.backdrop += key(
        time.low_px,
        _TOP - 10,
        {state: state for state in ("working", waits, "released", "expired")} | {"rule": "storing"},
    )
    bottom = draw_lanes(film, run, cast, time, _TOP, 16, links)
    film.backdrop += across(time, bottom, "time (ms)")
    film.height = max(bottom, _TOP + 88) + 22
    start_ms, end_ms = time[:2] if at_ms is None else (at_ms, at_ms)
    play_back(film, run, start_ms, end_ms, cast, playhead=(time, _TOP, bottom))
    return film


def _draw_metrics(film: Film, run: Run) -> None:
    film.backdrop += [
        Text(626, _TOP - 10, "Median RemoteTimeMs", bold=True),
        Text(WIDTH - 4, _TOP - 10, "▾ the latest", "end", "soft", 11),
        *across(_REMOTE, _TOP + 88, "", 2),
    ]
    for row, kind in enumerate(Kind):
        y, median = _TOP + 17 + 28 * row, run.timing(kind, "RemoteTimeMs").p50
        right = _REMOTE(median or 0)
        words = Text(right + 5, y, "none" if median is None else f"{median:,}", bold=True)
        if right > _REMOTE.high_px - 30:
            words = words._replace(x=right - 5, anchor="end", fill="black")
        bar = Box(_REMOTE.low_px, y - 7, max(1, right - _REMOTE.low_px), 14, "parked")
        film.backdrop += [Text(626, y, kind), bar, words]
        answered = sorted(run.trace.finished(kind), key=lambda r: r.answered_ms)
        latest = {_frame_at(film, r.answered_ms): max(0, r.remote_ms) for r in answered}
        latest.pop(len(film.frames), None)
        film.tracks[f"latest {kind}"] = [
            (frame, Sprite(_REMOTE(remote_ms), y - 7, _LATEST))
            for frame, remote_ms in latest.items()
        ]


def _frame_at(film: Film, at_ms: float) -> int:
    return bisect_left(film.frames, round(at_ms, 3), key=lambda frame: frame.at_ms or 0)


def dashboard(parts: Parts | None = None) -> Player:
    lags_ms = 0, 10, 20, 50, 100, 200, 400, 800
    lag = slider("follower lag (ms)", lags_ms, 100, stored=(0, 100, 400, 800))
    return Player(
        lambda at_ms=None, **values: dashboard_film(dashboard_run(parts, **values), at_ms=at_ms),
        {**fetch_sliders(10_000), "follower_lag_ms": lag},
        glimpses=True,
    )


def opened_up(run: Run, title: str, start_ms: float, end_ms: float) -> Player:
    """A short stretch of a run, to step through: the machine, above the timeline."""
    alt = "The broker, opened up, above a timeline of its requests."
    film = _machine_and_timeline(run, title, alt, Scale(start_ms, end_ms, LEFT, RIGHT), links=True)
    film.poster = 0
    return Player(lambda: film)
