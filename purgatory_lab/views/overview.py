"""Both purgatories at once: the requests, their timings, the gauges and the clients' backlog."""

from bisect import bisect_right
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from purgatory_lab.broker import Parts
from purgatory_lab.runs.trace import Gauge, Kind
from purgatory_lab.sim import Run, simulate
from purgatory_lab.views import lanes
from purgatory_lab.views.fetch import fetch_headline, fetch_sliders
from purgatory_lab.views.live import Live, slider
from purgatory_lab.views.picture import BACKLOG, PARKED, WORKING, Picture

_WINDOW_MS = 1500
_MOST_REQUESTS_DRAWN = 1500
_GAUGE_STEPS = 25  # each shows the highest value in its span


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


class Dashboard(Picture):
    def __init__(self, *, blocking: bool = False) -> None:
        super().__init__(560)
        self.alt = (
            "The broker dashboard: a timeline of requests, RemoteTimeMs for each kind, "
            "and the produce and fetch purgatories over time."
        )
        self.legend(lanes.key(blocked=blocking), 36)
        self.requests = self.axes(110, 68, 780, 205, "time (ms)")
        self.remote = self.axes(124, 372, 166, 136, "RemoteTimeMs")
        self.remote.set_yticks(range(len(Kind)), list(Kind))
        self.remote.locator_params(axis="x", nbins=2)
        self.produce = self.axes(355, 372, 235, 136, "Produce purgatory, by time (s)")
        self.fetch = self.axes(655, 372, 235, 136, "Fetch purgatory, by time (s)")
        median = Line2D([], [], color=PARKED, lw=4, label="median")
        self.legend(
            [median, Line2D([], [], color=WORKING, marker="|", ls="", label="p99")], 338, 105
        )
        gauges = [
            Line2D([], [], color=PARKED, lw=2, label="NumDelayedOperations"),
            Line2D([], [], color=WORKING, lw=1, label="PurgatorySize"),
            Line2D([], [], color=BACKLOG, lw=2, label="backlog at the producers"),
        ]
        self.legend(gauges, 338, 350)

    def draw(self, run: Run) -> "Dashboard":
        self.wipe()
        trace, duration_ms = run.trace, run.settings.duration_ms
        first = trace.requests[_MOST_REQUESTS_DRAWN:][:1]
        end_ms = max(1, min(_WINDOW_MS, duration_ms, *(request.created_ms for request in first)))
        lanes.draw_lanes(self.requests, run, 0, end_ms)

        summaries = [run.timing(kind, "RemoteTimeMs") for kind in Kind]
        tails = [summary.p99 or 0 for summary in summaries]
        self.remote.barh(range(len(Kind)), [s.p50 or 0 for s in summaries], 0.5, color=PARKED)
        for row, summary in enumerate(summaries):  # the axis changes, so the bars need numbers
            self.remote.text(0, row - 0.27, f" median {summary.p50 or 0:,}", va="bottom", size=9)
        self.remote.plot(tails, range(len(Kind)), color=WORKING, marker="|", ms=16, ls="")
        self.remote.set(xlim=(0, max(*tails, 1) * 1.08), ylim=(len(Kind) - 0.6, -0.65))

        for axes, name in ((self.produce, "Produce"), (self.fetch, "Fetch")):
            gauges = trace.purgatories[name]
            series = [(gauges.num_delayed, PARKED, 4), (gauges.watched, WORKING, 0.8)]
            series += [(trace.client_backlog, BACKLOG, 2)] if name == "Produce" else []
            _draw_gauges(axes, series, duration_ms)

        waits_ms = summaries[0].p50
        produces = (
            "No produce is answered" if waits_ms is None else f"Produces park for {waits_ms:,} ms"
        )
        self.title = f"{produces}; {fetch_headline(run)}"
        self.caption = (
            f"{lanes.releases(run, *Kind)} Backlog at the producers, which no broker metric "
            f"shows: {trace.client_backlog.last:,} at the end. "
            f"{lanes.deliveries(run)} Handlers idle: {run.handler_idle():.1%}."
        )
        return self


def _draw_gauges(axes: Axes, series: list[tuple[Gauge, str, float]], duration_ms: int) -> None:
    for gauge, colour, width in series:
        edges_ms = [duration_ms * step / _GAUGE_STEPS for step in range(_GAUGE_STEPS + 1)]
        changes = [bisect_right(gauge.times_ms, at_ms) for at_ms in edges_ms]
        peaks = [max(gauge.values[first - 1 : last]) for first, last in pairwise(changes)]
        times_s = [at_ms / 1000 for at_ms in edges_ms]
        axes.step(times_s, [*peaks, peaks[-1]], where="post", color=colour, lw=width)
    top = max(1, *(gauge.max for gauge, _, _ in series)) * 1.1
    axes.set(xlim=(0, duration_ms / 1000), ylim=(-0.03 * top, top))


def dashboard(parts: Parts | None = None) -> Live:
    picture = Dashboard()
    return Live(
        lambda **values: picture.draw(dashboard_run(parts, **values)),
        **fetch_sliders(10_000),
        follower_lag_ms=slider("follower lag (ms)", (0, 10, 20, 50, 100, 200, 400, 800), 100),
    )
