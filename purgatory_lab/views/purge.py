"""Dead watcher entries, and what clears them."""

from dataclasses import dataclass, field

from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from purgatory_lab.broker import Parts
from purgatory_lab.races.scenarios import Probe
from purgatory_lab.timers import ManualClock
from purgatory_lab.views.live import Live, slider
from purgatory_lab.views.picture import MUTED, PARKED, WORKING, Picture

_WAIT_MS = 500
_DURATION_S = 1200


@dataclass
class PurgeHistory:
    times_s: list[float] = field(default_factory=list)
    watched: list[int] = field(default_factory=list)
    num_delayed: list[int] = field(default_factory=list)
    purges_s: list[float] = field(default_factory=list)


def purge_history(
    parts: Parts | None = None, *, partitions: int = 10, busy: int = 0, purge_interval: int = 1000
) -> PurgeHistory:
    """Twenty minutes of one consumer, whose fetch on every partition ends each 500 ms.

    If no partition is `busy` it expires. If some are, their appends complete it just in time.
    """
    parts, clock, history = parts or Parts(), ManualClock(), PurgeHistory()
    purgatory = parts.new_purgatory("Fetch", clock, purge_interval)
    fetch_class = type("Fetch", (Probe, parts.operation), {})
    while clock.now_ms < _DURATION_S * 1000:
        fetch = fetch_class(_WAIT_MS)
        purgatory.try_complete_else_watch(fetch, range(partitions))
        history.times_s.append(clock.now_ms / 1000)
        history.watched.append(purgatory.watched)
        history.num_delayed.append(purgatory.num_delayed)
        fetch.ready = busy > 0
        for key in range(min(busy, partitions)):
            purgatory.check_and_complete(key)
        clock.advance(_WAIT_MS)
        estimate = purgatory.estimate
        purgatory.advance_clock()
        if purgatory.estimate < estimate:
            history.purges_s.append(clock.now_ms / 1000)
    return history


class PurgePicture(Picture):
    def __init__(self) -> None:
        super().__init__(350)
        self.alt = "PurgatorySize rises and falls in a sawtooth, while one operation is waiting."
        self.plot = self.axes(85, 68, 805, 230, "time (s)", "count")
        key = [
            Patch(color=MUTED, alpha=0.5, label="PurgatorySize"),
            Line2D([], [], color=PARKED, lw=4, label="NumDelayedOperations"),
            Line2D([], [], color=WORKING, marker="v", ls="", label="purge"),
        ]
        self.legend(key, 36, 80)

    def draw(self, history: PurgeHistory) -> "PurgePicture":
        self.wipe()
        peak, purges = max(history.watched), history.purges_s
        self.plot.fill_between(history.times_s, history.watched, color=MUTED, alpha=0.5, lw=0)
        self.plot.plot(history.times_s, history.num_delayed, color=PARKED, lw=4)
        self.plot.plot(purges, [peak * 1.06] * len(purges), color=WORKING, marker="v", ls="")
        self.plot.set(xlim=(0, _DURATION_S), ylim=(-0.03 * peak, peak * 1.12))
        waiting = max(history.num_delayed)
        self.title = f"PurgatorySize reaches {peak:,}, with {waiting} request waiting"
        self.caption = (
            "Each finished fetch leaves a dead entry under every partition that had no append. "
            f"Purges in twenty minutes: {len(purges)}."
        )
        return self


def purge_explorer(parts: Parts | None = None) -> Live:
    picture = PurgePicture()
    return Live(
        lambda **values: picture.draw(purge_history(parts, **values)),
        partitions=slider("partitions", (1, 2, 5, 10, 20, 50), 10),
        busy=slider("of them, busy", (0, 1, 2, 5, 9, 10, 20, 50), 0),
        purge_interval=slider("purge interval", (10, 100, 250, 500, 1000, 2000, 5000), 1000),
    )
