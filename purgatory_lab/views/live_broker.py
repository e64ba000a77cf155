"""The last few seconds of a real-time broker."""

from typing import TYPE_CHECKING

from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Player, slider
from purgatory_lab.views.overview import dashboard_film

if TYPE_CHECKING:
    from purgatory_lab.server import Server

_WINDOW_MS = 4000
_MOST_REQUESTS = 400
_LAGS_MS = (0, 20, 50, 100, 200, 400, 800)


def live_film(server: "Server") -> Film:
    if server.is_closed:
        return Film("This broker has stopped. Run this cell again, for the newest one", "", 0)
    run = server.observe()
    end_ms = run.settings.duration_ms
    crowded_ms = [r.created_ms for r in run.trace.requests[:-_MOST_REQUESTS][-1:]]
    film = dashboard_film(run, max(0, end_ms - _WINDOW_MS, *crowded_ms), end_ms)
    waiting = (f"{name} {each.num_delayed.last:,}" for name, each in run.trace.purgatories.items())
    film.title, film.poster = f"Waiting at {end_ms:,} ms: {', '.join(waiting)}", -1
    film.caption = (
        f"Connections: {len(server.connections):,}. Handlers idle: {run.handler_idle():.1%}. "
        "The log is that of the partition written to last."
    )
    return film


def live_dashboard(server: "Server") -> Player:
    """The browser asks for each new picture, so that no thread is left redrawing."""
    shown_ms = round(server.follower_lag_ms)

    def draw(lag_ms: int) -> Film:
        nonlocal shown_ms
        if lag_ms != shown_ms:  # or else it would undo a call to set_follower_lag
            server.set_follower_lag(shown_ms := lag_ms)
        return live_film(server)

    lag = slider("follower lag (ms)", sorted({*_LAGS_MS, shown_ms}), shown_ms, stored=(shown_ms,))
    return Player(draw, {"lag_ms": lag}, polls=True)
