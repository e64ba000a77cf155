"""A small timing wheel, one step at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.collections import PolyCollection

from purgatory_lab.timers import WheelTimer
from purgatory_lab.views.lanes import box
from purgatory_lab.views.live import Live, slider
from purgatory_lab.views.picture import EXPIRED, MUTED, PARKED, WORKING, Picture

SLOTS, LEVELS = 8, 3
_MOST_TIMERS = 12

Place = tuple[int, int]  # level, slot


@dataclass(frozen=True)
class Frame:
    now_ms: int
    places: dict[int, Place]  # where each pending deadline is
    cascaded: dict[int, Place]  # where those that have just moved came from
    fired: list[int]


def wheel_frames(
    wheel_class: Callable[..., Any] = WheelTimer,
    deadlines_ms: Sequence[int] = (3, 6, 21, 23, 70, 150),
) -> list[Frame]:
    """A wheel of 8 slots: at the start, and after each advance to its next wake-up."""
    reach_ms = SLOTS**LEVELS
    if len(deadlines_ms) > _MOST_TIMERS or not all(0 < at < reach_ms for at in deadlines_ms):
        raise ValueError(f"give at most {_MOST_TIMERS} deadlines, from 1 to {reach_ms - 1} ms")
    wheel = wheel_class(SLOTS)
    for deadline_ms in sorted(set(deadlines_ms)):
        wheel.add(deadline_ms, deadline_ms)
    frames = [Frame(0, _places(wheel), {}, [])]
    while (wake_ms := wheel.next_wake_ms()) is not None:
        if len(frames) > reach_ms:
            raise ValueError(f"the wheel keeps asking to be woken at {wake_ms} ms, and never ends")
        fired, before = wheel.advance(wake_ms), frames[-1].places
        places = _places(wheel)
        cascaded = {
            at: before[at] for at, place in places.items() if place != before.get(at, place)
        }
        frames.append(Frame(wake_ms, places, cascaded, fired))
    return frames


def _places(wheel: WheelTimer[int]) -> dict[int, Place]:
    return {
        entry.deadline_ms: (level, slot)
        for level, buckets in enumerate(wheel.levels)
        for slot, bucket in enumerate(buckets)
        for entry in bucket
    }


class WheelPicture(Picture):
    def __init__(self) -> None:
        super().__init__(330)
        self.alt = (
            "Three levels of eight slots. Timers sit in slots, and cascade down as time passes."
        )
        self.grid = self.axes(110, 42, 795, 255)
        names = [f"level {level}\n{SLOTS**level} ms a slot" for level in range(LEVELS)]
        self.grid.set_yticks(range(LEVELS), names)
        self.grid.set_xticks(range(SLOTS), [f"slot {slot}" for slot in range(SLOTS)])
        self.grid.set(xlim=(-0.52, SLOTS - 0.48), ylim=(-0.45, LEVELS - 0.55))
        self.grid.spines[:].set_visible(False)
        self.grid.tick_params(length=0)

    def draw(self, frame: Frame) -> "WheelPicture":
        self.wipe()
        for level in range(LEVELS):
            self._draw_level(frame, level)
        for deadline_ms, (level, slot) in frame.cascaded.items():
            to_level, to_slot = frame.places[deadline_ms]
            arrow = {"arrowstyle": "-|>", "color": WORKING, "lw": 1.5}
            self.grid.annotate(
                "", (to_slot, to_level + 0.33), (slot, level - 0.3), arrowprops=arrow
            )
        events = [f"timer {at} cascades" for at in frame.cascaded]
        events += [f"timer {at} fires" for at in frame.fired]
        start = "each timer is on the lowest level that reaches its deadline"
        self.title = f"At {frame.now_ms} ms: {', '.join(events[:3]) or start}" + (
            ", …" if events[3:] else ""
        )
        self.caption = (
            "A bold number is a timer, named by its deadline: blue while it waits, and orange as "
            "it fires. Small text is the span that a slot covers. A heavy outline is the present."
        )
        return self

    def _draw_level(self, frame: Frame, level: int) -> None:
        tick_ms, fills, edges = SLOTS**level, [], []
        now_ticks = frame.now_ms // tick_ms
        for slot in range(SLOTS):
            start_ms = (now_ticks + (slot - now_ticks) % SLOTS) * tick_ms
            span = f"{start_ms}–{start_ms + tick_ms - 1}" if level else str(start_ms)
            self.grid.text(slot, level + 0.17, span, ha="center", size=10)
            is_now = slot == now_ticks % SLOTS
            fired = frame.fired if is_now and level == 0 else []
            held = fired or [at for at, place in frame.places.items() if place == (level, slot)]
            if held:
                names = " ".join(map(str, held)) if len(held) < 3 else f"{held[0]} +{len(held) - 1}"
                size = 14 if len(names) < 7 else 12
                self.grid.text(slot, level - 0.17, names, ha="center", size=size, weight="bold")
            fills.append(EXPIRED if fired else PARKED if held else "white")
            edges.append((WORKING, 2.5) if is_now else (MUTED, 0.8))
        cells = [box(slot - 0.47, slot + 0.47, level, 0.33) for slot in range(SLOTS)]
        colours, widths = zip(*edges, strict=True)
        self.grid.add_collection(PolyCollection(cells, fc=fills, ec=colours, lw=widths))


def wheel_stepper(
    wheel_class: Callable[..., Any] = WheelTimer,
    deadlines_ms: Sequence[int] = (3, 6, 21, 23, 70, 150),
) -> Live:
    frames = {frame.now_ms: frame for frame in wheel_frames(wheel_class, deadlines_ms)}
    picture = WheelPicture()
    return Live(lambda now_ms: picture.draw(frames[now_ms]), now_ms=slider("time (ms)", frames, 0))
