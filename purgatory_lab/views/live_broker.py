"""The last few seconds of a real-time broker."""

from typing import TYPE_CHECKING

from purgatory_lab.runs.trace import Kind
from purgatory_lab.views import lanes
from purgatory_lab.views.live import Live, slider
from purgatory_lab.views.picture import Picture

if TYPE_CHECKING:
    from purgatory_lab.server import Server

_WINDOW_MS = 4000
_LAGS_MS = (0, 20, 50, 100, 200, 400, 800)


class LiveBroker(Picture):
    def __init__(self, server: "Server") -> None:
        super().__init__(340)
        self.alt = "A timeline of the requests of the last four seconds, on the real-time broker."
        self.legend(lanes.key(blocked=server.settings.handler_mode == "block"), 36)
        self.requests = self.axes(100, 68, 780, 220, "time since the broker started (ms)")
        self._server = server

    def draw(self) -> "LiveBroker":
        if self._server.is_closed:
            self.title = "This broker has stopped. Run this cell again, for the newest one"
            return self
        self.wipe()
        run = self._server.observe()
        end_ms = max(run.settings.duration_ms, _WINDOW_MS)
        lanes.draw_lanes(
            self.requests, run, end_ms - _WINDOW_MS, end_ms, ("producers", "consumers")
        )
        waiting = {name: gauges.num_delayed.last for name, gauges in run.trace.purgatories.items()}
        self.title = "Waiting now: " + ", ".join(
            f"{name} {count:,}" for name, count in waiting.items()
        )
        self.caption = (
            f"Connections: {len(self._server.connections):,}. Handlers idle: "
            f"{run.handler_idle():.1%}. Up to the last 5,000 requests: {lanes.releases(run, *Kind)}"
        )
        return self


def live_dashboard(server: "Server") -> Live:
    """The browser's play button drives it, so that no thread is left redrawing."""
    import ipywidgets

    picture = LiveBroker(server)
    lags_ms = sorted({*_LAGS_MS, round(server.follower_lag_ms)})
    lag = slider("follower lag (ms)", lags_ms, round(server.follower_lag_ms))
    lag.observe(lambda _: server.set_follower_lag(lag.value), "value")
    play = ipywidgets.Play(interval=500, max=10**6, show_repeat=False)
    return Live(lambda **_: picture.draw(), play=play, lag=lag)
