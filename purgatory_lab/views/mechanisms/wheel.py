"""Chapter 4: three wheels that turn, the queue of their buckets, and each bucket's ring."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

from purgatory_lab.timers import WheelTimer
from purgatory_lab.views.drawing.film import Scene, Sprite
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.drawing.shapes import WIDTH, Box, Line, Point, Text
from purgatory_lab.views.drawing.vocabulary import arrow, cross, panel, pill
from purgatory_lab.views.mechanisms.mechanism import Actions, Mechanism

SLOTS, LEVELS = 8, 3
NEXT, TICK = "Advance to the next bucket", "Advance 1 ms"

_DEADLINES_MS = (3, 6, 21, 23, 70, 150)
_MOST_TIMERS = 12
_MOST_LINKS = 40
_RADIUS, _HUB, _MIDDLE_Y, _QUEUE_Y = 92, 30, 138, 262

Place = tuple[int, int]  # level, slot


@dataclass(frozen=True)
class Frame:
    now_ms: int
    places: dict[int, Place]  # where each pending deadline is
    cascaded: dict[int, Place]  # where those that have just moved came from
    fired: list[int]


def wheel_frames(
    wheel_class: Callable[..., Any] = WheelTimer, deadlines_ms: Sequence[int] = _DEADLINES_MS
) -> list[Frame]:
    """A wheel of 8 slots: at the start, and after each advance to its next wake-up."""
    wheel = wheel_class(SLOTS)
    for deadline_ms in _checked(deadlines_ms):
        wheel.add(deadline_ms, deadline_ms)
    frames = [Frame(0, _places(wheel), {}, [])]
    while (wake_ms := wheel.next_wake_ms()) is not None:
        if len(frames) > SLOTS**LEVELS:
            raise ValueError(f"the wheel keeps asking to be woken at {wake_ms} ms, and never ends")
        frames.append(_advanced(wheel, wake_ms))
    return frames


def _checked(deadlines_ms: Sequence[int]) -> list[int]:
    most_ms = SLOTS**LEVELS - 1
    are_fit = all(
        isinstance(at, Integral | float) and at in range(1, most_ms + 1) for at in deadlines_ms
    )
    if len(deadlines_ms) > _MOST_TIMERS or not are_fit:
        raise ValueError(
            f"give at most {_MOST_TIMERS} deadlines, each a whole number from 1 to {most_ms} ms, "
            f"not {list(deadlines_ms)}"
        )
    return sorted(set(map(int, deadlines_ms)))


def _advanced(wheel: Any, now_ms: int) -> Frame:
    before = _places(wheel)
    fired = list(wheel.advance(now_ms))
    places = _places(wheel)
    cascaded = {at: before[at] for at, place in places.items() if place != before.get(at, place)}
    return Frame(now_ms, places, cascaded, fired)


def _ring(bucket: Any) -> list[Any]:
    """Its entries, by following `next` for as long as that leads to a new one."""
    entries: list[Any] = []
    link = bucket.next
    while hasattr(link, "task") and link not in entries and len(entries) < _MOST_LINKS:
        entries.append(link)
        link = link.next
    return entries


def _is_whole(bucket: Any) -> bool:
    ring = [bucket, *_ring(bucket), bucket]
    return all(a.next is b and b.prev is a for a, b in itertools.pairwise(ring))


def _buckets(wheel: Any) -> dict[Place, Any]:
    levels = enumerate(wheel.levels)
    return {(level, slot): b for level, buckets in levels for slot, b in enumerate(buckets)}


def _places(wheel: Any) -> dict[int, Place]:
    return {e.deadline_ms: place for place, b in _buckets(wheel).items() for e in _ring(b)}


class _Wheels(Mechanism):
    title = "A timer waits on the lowest level that reaches it, and cascades as its time nears"
    alt = "Three wheels of eight slots, with timers named by their deadlines, above their buckets."
    height = 358
    opening = "Each pill is a timer, named by its deadline. Around each wheel are its slots' times."

    def __init__(self, wheel_class: Callable[..., Any], deadlines_ms: list[int]) -> None:
        super().__init__()
        self.fired: list[int] = []
        self.told_ms = 0
        self.wheel = wheel_class(SLOTS)
        # What a learner keeps in `wheel.queue` is up to them, so follow what goes in and out.
        self.queue: list[tuple[int, Any]] = []
        self.wheel.enqueue = partial(self._enqueue, self.wheel.enqueue)
        self.wheel.pop_bucket = partial(self._pop_bucket, self.wheel.pop_bucket)
        self.handles = {}
        for at_ms in deadlines_ms:
            self.snap(f"Timer {at_ms} is about to be added.")
            self.handles[at_ms] = self.wheel.add(at_ms, at_ms)

    def _enqueue(self, enqueue: Callable[..., None], bucket: Any, expiry_ms: int) -> None:
        enqueue(bucket, expiry_ms)
        self.queue.append((expiry_ms, bucket))

    def _pop_bucket(self, pop_bucket: Callable[[int], Any], now_ms: int) -> Any:
        bucket = pop_bucket(now_ms)
        if places := [at for at, (_, queued) in enumerate(self.queue) if queued is bucket]:
            del self.queue[places[0]]
        return bucket

    @property
    def now_ms(self) -> int:
        return self.told_ms

    def actions(self) -> Actions:
        wake_ms = self.wheel.next_wake_ms()
        places = _places(self.wheel)
        shared = [at for at in self.handles if list(places.values()).count(places.get(at)) > 1]  # type: ignore[arg-type]
        doomed = next(iter(shared or self.handles), None)
        later_ms = next(at for at in itertools.count(self.told_ms + 20) if at not in self.handles)
        has_room = len(self.handles) < _MOST_TIMERS and later_ms < 1000
        return {
            NEXT: None if wake_ms is None else partial(self._advance, max(wake_ms, self.told_ms)),
            TICK: partial(self._advance, self.told_ms + 1),
            f"Add a timer for {later_ms}": partial(self._add, later_ms) if has_room else None,
            f"Cancel {doomed or ''}": partial(self._cancel, doomed) if doomed else None,
        }

    def _advance(self, now_ms: int) -> None:
        self.told_ms, self.fired = now_ms, []
        frame = _advanced(self.wheel, now_ms)
        self.fired = frame.fired
        self.handles = {at: handle for at, handle in self.handles.items() if at not in frame.fired}
        news = [
            f"Timer {at} cascades from level {was[0]} to level {frame.places[at][0]}."
            for at, was in frame.cascaded.items()
        ]
        for at in frame.fired:
            wrongly = (
                ""
                if at == now_ms
                else f", {abs(at - now_ms)} ms too {'early' if at > now_ms else 'late'}"
            )
            news.append(f"Timer {at} fires{wrongly}.")
        self.snap(" ".join(news) or "Nothing is due.")

    def _add(self, deadline_ms: int) -> None:
        self.fired = []
        self.handles[deadline_ms] = self.wheel.add(deadline_ms, deadline_ms)
        place = _places(self.wheel).get(deadline_ms)
        where = "level {}, slot {}".format(*place) if place else "no slot"
        self.snap(f"Timer {deadline_ms} goes into {where}.")

    def _cancel(self, deadline_ms: int) -> None:
        self.fired = []
        bucket = _buckets(self.wheel).get(_places(self.wheel).get(deadline_ms, (-1, -1)))
        self.wheel.cancel(self.handles.pop(deadline_ms))
        if deadline_ms in _places(self.wheel):
            self.snap(f"Timer {deadline_ms} is cancelled, yet it is still in its bucket's ring.")
        elif bucket is not None and not _is_whole(bucket):
            self.snap(f"Timer {deadline_ms} is cancelled, and its bucket's ring is left broken.")
        else:
            self.snap(f"Timer {deadline_ms} is cut out of its ring. Its bucket stays in the queue.")

    def scene(self) -> Scene:
        scene, buckets = Scene(), _buckets(self.wheel)
        for level in range(LEVELS):
            self._draw_level(scene, level, buckets)
        for n, at_ms in enumerate(self.fired[:3]):
            x, y = _point(0, self.told_ms % SLOTS, 65)
            scene.sprites[f"timer {at_ms}"] = Sprite(x, y + 22 * n, pill(str(at_ms), "expired"))
        self._draw_queue(scene, buckets)
        return scene

    def _draw_level(self, scene: Scene, level: int, buckets: dict[Place, Any]) -> None:
        tick_ms = SLOTS**level
        now_ticks = self.wheel.now_ms // tick_ms
        x, y = _point(level, 0, 0)
        scene.add(Text(x, 10, f"Level {level}: {tick_ms} ms a slot", "middle", bold=True))
        hand = arrow((0, 0), (0, 2 - _HUB), weight=3)
        scene.sprites[f"hand {level}"] = Sprite(x, y, tuple(hand), degrees=now_ticks * 360 / SLOTS)
        for slot in range(SLOTS):
            arc = [slot - 0.5 + n / 4 for n in range(5)]
            wedge = (
                *(_point(level, a, _RADIUS) for a in arc),
                *(_point(level, a, _HUB) for a in arc[::-1]),
            )
            scene.add(Line(wedge, "rule", fill="mark" if slot == now_ticks % SLOTS else "panel"))
            start_ms = (now_ticks + (slot - now_ticks) % SLOTS) * tick_ms
            span = f"{start_ms}–{start_ms + tick_ms - 1}" if level else str(start_ms)
            anchor = "middle" if slot % 4 == 0 else "start" if slot < 4 else "end"
            place = _point(level, slot, _RADIUS + (10 if slot % 4 == 0 else 6))
            scene.add(Text(*place, span, anchor, "soft", 11))
            entries = _ring(buckets[level, slot]) if (level, slot) in buckets else []
            left, top = _point(level, slot, 65)
            for n, entry in enumerate(entries):
                down = (n - (len(entries) - 1) / 2) * min(21, 30 / max(1, len(entries) - 1))
                note = f"Timer {entry.task} is on level {level}, in slot {slot}."
                look = pill(str(entry.task), "parked")
                scene.sprites[f"timer {entry.task}"] = Sprite(left, top + down, look, note)

    def _draw_queue(self, scene: Scene, buckets: dict[Place, Any]) -> None:
        scene.add(
            Text(
                1,
                _QUEUE_Y,
                "The queue of buckets, earliest first. Each bucket (■) is a link in its own ring",
                bold=True,
            )
        )
        queue = sorted(self.queue, key=lambda item: item[0])
        x = 1.0
        for shown, (expiry_ms, bucket) in enumerate(queue):
            entries = _ring(bucket)
            width = max(132, 58 + 56 * len(entries))
            if x + width > WIDTH - 30 and shown:
                scene.add(Text(x + 2, _QUEUE_Y + 50, f"+{len(queue) - shown}"))
                break
            place = next((place for place, each in buckets.items() if each is bucket), None)
            card = panel(0, 0, width, 80, f"due at {expiry_ms}")
            card.append(
                Text(
                    8, 28, "level {}, slot {}".format(*place) if place else "", fill="soft", size=11
                )
            )
            name = (
                f"bucket {place} {expiry_ms} {[item[-1] for item in queue[:shown]].count(bucket)}"
            )
            scene.sprites[name] = Sprite(x, _QUEUE_Y + 14, (*card, *_links(bucket, entries)))
            x += width + 8


def _links(bucket: Any, entries: list[Any]) -> list[Any]:
    """The square is the bucket. An arrow is drawn only where the link really points."""
    ring, y = [bucket, *entries], 52
    xs = [24, *(74 + 56 * n for n in range(len(entries)))]
    shapes: list[Any] = [Box(14, y - 10, 20, 20, "ink", radius=3)]
    for before, entry, x in zip(ring, entries, xs[1:], strict=False):
        box, label = pill(str(entry.task), "parked")
        shapes += [box._replace(x=x - 18, y=y - 10), label._replace(x=x, y=y)]  # type: ignore[call-arg]
        shapes += arrow((x - 37, y - 4), (x - 19, y - 4))
        shapes += (
            arrow((x - 19, y + 4), (x - 37, y + 4))
            if entry.prev is before
            else cross(x - 28, y + 6)
        )
    if ring[-1].next is bucket and bucket.prev is ring[-1]:
        turn = xs[-1] + (0 if entries else 20)
        start: tuple[Point, ...] = ((turn, y + 10),) if entries else ((34, y), (turn, y))
        shapes += arrow(*start, (turn, y + 22), (24, y + 22), (24, y + 11))
    else:
        shapes += [*cross(24, y + 19), Text(34, y + 19, "not closed", size=11, bold=True)]
    return shapes


def _point(level: int, slot: float, radius: float) -> Point:
    angle = slot * math.tau / SLOTS
    return 140 + 300 * level + radius * math.sin(angle), _MIDDLE_Y - radius * math.cos(angle)


def wheel_stepper(
    wheel_class: Callable[..., Any] = WheelTimer, deadlines_ms: Sequence[int] = _DEADLINES_MS
) -> Player:
    deadlines_ms = _checked(deadlines_ms)
    player = Player(
        lambda presses: _Wheels(wheel_class, deadlines_ms).play(presses), tour=(), still_after=3
    )
    cancel = [label for label, _ in player.drawn([NEXT] * 3, {}).buttons if "Cancel" in label]
    player.tour = (*[NEXT] * 3, *cancel, *[NEXT] * 12)
    return player
