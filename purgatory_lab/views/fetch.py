"""A fetch ends on its bytes or on its deadline."""

from typing import Any

from purgatory_lab.broker import Parts
from purgatory_lab.runs.trace import Kind
from purgatory_lab.sim import Run, simulate
from purgatory_lab.views import lanes
from purgatory_lab.views.live import Live, slider
from purgatory_lab.views.picture import COMPLETED, EXPIRED, Picture

_WINDOW_MS = 2000


def fetch_run(
    parts: Parts | None = None, *, min_bytes: int = 5000, max_wait_ms: int = 500, rate: int = 10
) -> Run:
    """Five seconds of one consumer, with `rate` batches of 1,000 bytes a second."""
    settings = {"fetch.min.bytes": min_bytes, "fetch.max.wait.ms": max_wait_ms}
    return simulate(settings | {"produce.rate": rate, "duration.ms": 5000}, parts)


def fetch_sliders(min_bytes: int) -> dict[str, Any]:
    sizes = (1, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000)
    return {
        "min_bytes": slider("fetch.min.bytes", sizes, min_bytes),
        "max_wait_ms": slider("fetch.max.wait.ms", (10, 20, 50, 100, 250, 500, 1000, 2000), 500),
    }


def fetch_headline(run: Run) -> str:
    delivery_ms = run.delivery().p50
    delivery = (
        "nothing is delivered" if delivery_ms is None else f"median delivery {delivery_ms:,} ms"
    )
    return f"{run.per_second(Kind.CONSUMER):.3g} consumer fetches a second, {delivery}"


class FetchPicture(Picture):
    def __init__(self) -> None:
        super().__init__(530)
        self.alt = "A timeline of requests, above each fetch's bytes against its wait."
        self.legend(lanes.key(), 36)
        self.requests = self.axes(100, 68, 790, 180, "the first two seconds (ms)")
        self.ends = self.axes(100, 312, 790, 166, "each consumer fetch's RemoteTimeMs", "its bytes")

    def draw(self, run: Run) -> "FetchPicture":
        self.wipe()
        lanes.draw_lanes(self.requests, run, 0, _WINDOW_MS)
        fetches = run.trace.finished(Kind.CONSUMER)
        lanes.mark_outcomes(self.ends, ((r, r.remote_ms, r.size_bytes) for r in fetches))
        min_bytes, wait_ms = run.settings.fetch_min_bytes, run.settings.fetch_max_wait_ms
        top = max(1000, min_bytes, *(request.size_bytes for request in fetches)) * 1.3
        self.ends.axhline(min_bytes, color=COMPLETED, lw=1)
        self.ends.axvline(wait_ms, color=EXPIRED, lw=1)
        self.ends.text(wait_ms * 1.22, min_bytes + 0.03 * top, "fetch.min.bytes", ha="right")
        self.ends.text(wait_ms * 0.99, top, "fetch.max.wait.ms", ha="right", va="top")
        self.ends.set(xlim=(-0.01 * wait_ms, wait_ms * 1.22), ylim=(-0.06 * top, top))
        self.title = fetch_headline(run)
        self.caption = lanes.releases(run, Kind.CONSUMER, Kind.FOLLOWER)
        return self


def fetch_explorer(parts: Parts | None = None) -> Live:
    picture = FetchPicture()
    return Live(
        lambda **values: picture.draw(fetch_run(parts, **values)),
        **fetch_sliders(5000),
        rate=slider("batches a second", (0, 1, 2, 5, 10, 20, 50), 10),
    )
