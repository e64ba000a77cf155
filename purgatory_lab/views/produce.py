"""What an acks=all produce waits for."""

from collections import Counter

from matplotlib.lines import Line2D

from purgatory_lab.broker import Error, Parts
from purgatory_lab.runs.trace import Kind, Release
from purgatory_lab.sim import Run, simulate
from purgatory_lab.views import lanes
from purgatory_lab.views.live import Live, choice, slider
from purgatory_lab.views.picture import MUTED, WORKING, Picture

_DURATION_MS = 5000
_WINDOW_MS = 2000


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


class ProducePicture(Picture):
    def __init__(self) -> None:
        super().__init__(530)
        self.alt = "A timeline of produces and fetches, above each produce's RemoteTimeMs."
        self.legend(lanes.key(), 36)
        self.requests = self.axes(100, 68, 790, 190, "the first two seconds (ms)")
        self.waits = self.axes(100, 340, 790, 138, "the whole run (ms)", "RemoteTimeMs")
        key = [
            *lanes.outcome_key(),
            Line2D([], [], color=MUTED, marker="o", ms=5, ls="", label="did not wait"),
            Line2D([], [], color=WORKING, marker="s", ms=5, ls="", label="refused"),
            Line2D([], [], color=WORKING, ls="--", label="ISR change"),
        ]
        self.legend(key, 308, 95)

    def draw(self, run: Run) -> "ProducePicture":
        self.wipe()
        lanes.draw_lanes(self.requests, run, 0, _WINDOW_MS)
        produces = run.trace.finished(Kind.PRODUCE)
        waited = [request for request in produces if request.release is not Release.AT_ONCE]
        lanes.mark_outcomes(self.waits, ((r, r.answered_ms, r.remote_ms) for r in waited))
        prompt = [request for request in produces if request.release is Release.AT_ONCE]
        for refused, colour, marker in ((False, MUTED, "o"), (True, WORKING, "s")):
            times_ms = [r.answered_ms for r in prompt if (r.error is not Error.NONE) == refused]
            self.waits.plot(times_ms, [0] * len(times_ms), color=colour, marker=marker, ms=5, ls="")
        remote = run.timing(Kind.PRODUCE, "RemoteTimeMs")
        top = max(remote.max or 0, 10) * 1.25
        for number, change in enumerate(run.trace.isr_changes):
            self.waits.axvline(change.at_ms, color=WORKING, ls="--", lw=1)
            height = top * (1 - 0.14 * (number % 3))
            self.waits.text(change.at_ms, height, f" ISR {change.isr}", va="top", clip_on=True)
        self.waits.set(xlim=(0, _DURATION_MS), ylim=(-0.06 * top, top))
        errors = Counter(r.error.name for r in produces if r.error is not Error.NONE)
        refusals, timeouts = errors["NOT_ENOUGH_REPLICAS"], errors["REQUEST_TIMED_OUT"]
        self.title = (
            f"Of {len(produces)} produces, {timeouts} timed out and {refusals} were refused; "
            f"median RemoteTimeMs {remote.p50 or 0:,}"
        )
        failures = "".join(f" {name}: {count}." for name, count in errors.items())
        self.caption = f"{lanes.releases(run, Kind.PRODUCE)}{failures} {lanes.deliveries(run)}"
        return self


def produce_explorer(parts: Parts | None = None) -> Live:
    picture = ProducePicture()
    return Live(
        lambda **values: picture.draw(produce_run(parts, **values)),
        follower_lag_ms=slider("follower lag (ms)", (0, 20, 50, 100, 200, 400, 1500, 3000), 200),
        acks=choice("acks", ("0", "1", "all"), "all"),
        min_insync_replicas=slider("min.insync.replicas", (1, 2, 3), 1),
        timeout_ms=slider("request.timeout.ms", (50, 100, 200, 500, 1000, 2000), 1000),
    )
