"""A consumer group forms, loses a member, and recovers."""

from collections import defaultdict
from typing import Any

from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from purgatory_lab.broker import Parts
from purgatory_lab.runs.trace import Doing
from purgatory_lab.sim import Run, simulate
from purgatory_lab.views import lanes
from purgatory_lab.views.live import Live, slider
from purgatory_lab.views.picture import COMPLETED, EXPIRED, MUTED, PARKED, WORKING, Picture

_CRASH_MS = 20_000
_DURATION_MS = 80_000
_COLOURS = {
    Doing.JOINING: PARKED,
    Doing.SYNCING: PARKED,
    Doing.CONSUMING: COMPLETED,
    Doing.CRASHED: MUTED,
}


def rebalance_run(
    parts: Parts | None = None,
    *,
    initial_delay_ms: int = 3000,
    gap_ms: int = 2000,
    session_ms: int = 10_000,
    heartbeat_ms: int = 3000,
) -> Run:
    """Three members start `gap_ms` apart. After 20 seconds the first one crashes."""
    settings = {
        "group.initial.rebalance.delay.ms": initial_delay_ms,
        "group.join.gap.ms": gap_ms,
        "session.timeout.ms": session_ms,
        "heartbeat.interval.ms": heartbeat_ms,
        "group.members": 3,
        "group.crash.ms": _CRASH_MS,
        "duration.ms": _DURATION_MS,
    }
    return simulate(settings | {"producers": 0, "consumers": 0, "replication.factor": 1}, parts)


class RebalancePicture(Picture):
    def __init__(self) -> None:
        super().__init__(420)
        self.alt = "Three members' timelines, above the number of operations in two purgatories."
        key: list[Any] = [
            Patch(color=PARKED, label="parked, joining"),
            Patch(color=COMPLETED, label="consuming"),
            Patch(color=MUTED, label="crashed, and nobody knows"),
            Line2D([], [], color=EXPIRED, marker="X", ms=9, ls="", label="evicted"),
            Line2D([], [], color=WORKING, marker="|", ms=12, mew=2, ls="", label="rebalance"),
        ]
        self.legend(key, 36)
        self.members = self.axes(100, 68, 790, 140)
        self.members.set_yticks(range(3), [f"member {number}" for number in range(3)])
        self.gauges = self.axes(100, 272, 790, 96, "time (s)", "waiting")
        self.legend(
            [
                Line2D([], [], color=WORKING, label="Heartbeat purgatory"),
                Line2D([], [], color=PARKED, lw=3, label="Rebalance purgatory"),
            ],
            242,
            95,
        )

    def draw(self, run: Run) -> "RebalancePicture":
        self.wipe()
        events, end_s = run.trace.group_events, _DURATION_MS / 1000
        boxes: dict[str, list[Any]] = defaultdict(list)
        for number in range(3):
            own = [event for event in events if event.member == number]
            for event, until_ms in zip(
                own, [*(e.at_ms for e in own[1:]), _DURATION_MS], strict=False
            ):
                if event.doing is Doing.EVICTED:
                    self.members.plot(
                        event.at_ms / 1000, number, color=EXPIRED, marker="X", ms=11, zorder=4
                    )
                else:
                    boxes[_COLOURS[event.doing]].append(
                        lanes.box(event.at_ms / 1000, until_ms / 1000, number, 0.3)
                    )
        starts = [(e.at_ms / 1000, e.member) for e in events if e.doing is Doing.SYNCING]
        self.members.plot(
            *zip(*starts, strict=True), color=WORKING, marker="|", ms=24, mew=2, ls="", zorder=3
        )
        lanes.draw_boxes(self.members, boxes)
        self.members.set(xlim=(0, end_s), ylim=(2.5, -0.5))
        for name, colour, width in ("Rebalance", PARKED, 3), ("Heartbeat", WORKING, 1):
            gauge = run.trace.purgatories[name].num_delayed
            times_s = [at_ms / 1000 for at_ms in (*gauge.times_ms, _DURATION_MS)]
            self.gauges.step(
                times_s, [*gauge.values, gauge.last], where="post", color=colour, lw=width
            )
        self.gauges.set(xlim=(0, end_s), ylim=(-0.2, 3.3))
        evictions_ms = [e.at_ms for e in events if e.doing is Doing.EVICTED and e.member == 0]
        gone_ms = evictions_ms[-1] if evictions_ms else _DURATION_MS
        resumed = (
            e.at_ms
            for e in events
            if e.doing is Doing.CONSUMING and e.at_ms >= max(gone_ms, _CRASH_MS)
        )
        formed = len(
            {e.generation for e in events if e.doing is Doing.SYNCING and e.at_ms < _CRASH_MS}
        )
        unread_s = (next(resumed, _DURATION_MS) - _CRASH_MS) / 1000
        self.title = f"Rebalances to form: {formed}. Unread after the crash: {unread_s:.1f} s"
        evicted = sum(event.doing is Doing.EVICTED for event in events)
        self.caption = f"Members evicted, by the expiry of a DelayedHeartbeat: {evicted}."
        return self


def rebalance_explorer(parts: Parts | None = None) -> Live:
    picture = RebalancePicture()
    return Live(
        lambda **values: picture.draw(rebalance_run(parts, **values)),
        initial_delay_ms=slider("initial delay (ms)", (0, 1000, 3000, 6000), 3000),
        gap_ms=slider("starts apart (ms)", (0, 2000, 4000, 5000, 7000), 2000),
        session_ms=slider("session.timeout.ms", (6000, 10_000, 20_000, 45_000), 10_000),
        heartbeat_ms=slider("heartbeat.interval.ms", (500, 1000, 3000, 5000, 8000), 3000),
    )
