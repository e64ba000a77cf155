"""Chapter 5: the flat wheel's rows, their links, the free list, and each handle's two halves."""

import inspect
import string
from collections.abc import Callable
from functools import partial
from typing import Any

from purgatory_lab.races.step_limit import limited
from purgatory_lab.timers import nodes
from purgatory_lab.timers.kernels import Kernels, uncompiled_kernels
from purgatory_lab.views.drawing.film import Scene
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.drawing.shapes import Box, Text
from purgatory_lab.views.drawing.vocabulary import arrow, key, listed, panel
from purgatory_lab.views.mechanisms.mechanism import Actions, Mechanism

SOON, LATER, ADVANCE = "Add, due in 7 ms", "Add, due in 300 ms", "Advance to the next bucket"

_CAPACITY, _MOST_BUCKETS, _MOST_HANDLES = 5, 4, 8
_RING_COLOURS = ("accent", "queued", "released", "blocked")
_COLUMNS = ("deadline", "prev", "next", "generation")
_TABLE_X, _CELL_PX, _ROW_PX, _HANDLES_X = 190, 76, 26, 626


class _Array(Mechanism):
    title = "A timer is a row of four numbers, and a link is another row's number"
    alt = "The array's rows, with an arrow for each link, beside the handles that were given out."
    height = 300
    opening = "Every timer's node is on the free list, chained through its next column."

    def __init__(self, kernels: Kernels) -> None:
        from purgatory_lab.timers.flat_wheel import FlatWheel

        super().__init__()
        self.wheel = FlatWheel(kernels, _CAPACITY)
        self.handles: dict[str, int] = {}
        self.before = self._rows()

    @property
    def now_ms(self) -> int:
        return self.wheel.now_ms

    def _rows(self) -> list[list[int]]:
        rows: list[list[int]] = self.wheel.array.reshape(-1, nodes.WIDTH).tolist()
        return rows

    def _free(self) -> list[int]:
        rows, chain, node = self._rows(), list[int](), int(nodes.first_free(self.wheel.array))
        while nodes.FIRST_TIMER <= node < len(rows) and node not in chain:
            chain.append(node)
            node = rows[node][nodes.NEXT]
        return chain

    def _buckets(self) -> list[int]:
        rows = self._rows()
        return [n for n in range(nodes.DUE, nodes.FIRST_TIMER) if rows[n][nodes.NEXT] != n]

    def actions(self) -> Actions:
        has_room = self._free() and len(self.handles) < _MOST_HANDLES
        has_room = has_room and len(self._buckets()) < _MOST_BUCKETS
        wake_ms = self.wheel.next_wake_ms()
        return {
            SOON: partial(self._add, 7) if has_room else None,
            LATER: partial(self._add, 300) if has_room else None,
            **{
                f"Cancel {n}": partial(self._cancel, n) if n in self.handles else None for n in "AB"
            },
            ADVANCE: None if wake_ms is None else partial(self._advance, max(wake_ms, self.now_ms)),
        }

    def snap(self, says: str) -> None:
        super().snap(says)
        self.before = self._rows()

    def _add(self, delay_ms: int) -> None:
        name = string.ascii_uppercase[len(self.handles)]
        (self.handles[name],) = self.wheel.add([self.now_ms + delay_ms]).tolist()
        node = nodes.node_of(self.handles[name])
        self.snap(
            f"Timer {name} takes node {node} from the free list, and is linked into a bucket."
        )

    def _cancel(self, name: str) -> None:
        node, was_live = nodes.node_of(self.handles[name]), self._is_live(name)
        self.wheel.cancel([self.handles[name]])
        if self._rows() == self.before:
            self.snap(f"Handle {name} is {'live' if was_live else 'stale'}, and nothing changes.")
        elif was_live:
            fate = "is on the free list" if node in self._free() else "is not on the free list"
            self.snap(f"Timer {name} is cancelled. Node {node} {fate}.")
        else:
            self.snap(f"Handle {name} was stale, and yet cancelling it has changed the array.")

    def _advance(self, now_ms: int) -> None:
        fired = self.wheel.advance(now_ms).tolist()
        names = [name for name, handle in self.handles.items() if handle in fired]
        if fired:
            self.snap(f"Fired: {listed(names) if names else 'a handle that nobody holds'}.")
        else:
            self.snap("Nothing fires. Any timer in that bucket has cascaded to a finer one.")

    def _is_live(self, name: str) -> bool:
        handle = self.handles[name]
        node = nodes.node_of(handle)
        generation = handle >> nodes.NODE_BITS
        return (
            0 <= int(node) < len(self.before)
            and self._rows()[int(node)][nodes.GENERATION] == generation
        )

    def scene(self) -> Scene:
        scene, rows, free = Scene(), self._rows(), self._free()
        timers = range(nodes.FIRST_TIMER, nodes.FIRST_TIMER + _CAPACITY)
        ys = {node: 40 + _ROW_PX * n for n, node in enumerate(timers)}
        ys |= {node: 180 + _ROW_PX * n for n, node in enumerate(self._buckets()[:_MOST_BUCKETS])}
        scene.add(Text(_TABLE_X - 10, 14, "node", "end", bold=True))
        for column, name in enumerate(_COLUMNS):
            scene.add(Text(_TABLE_X + _CELL_PX * (column + 0.5), 14, name, "middle", bold=True))
        for node, y in ys.items():
            self._draw_row(scene, node, rows[node], y, node in free)
        right = _TABLE_X + _CELL_PX * len(_COLUMNS) + 2
        colours = self._ring_colours(rows)
        for lane, (node, y) in enumerate(ys.items()):
            if (to := ys.get(rows[node][nodes.NEXT])) is not None:
                x, colour = right + 20 + 11 * lane, colours.get(node, "soft")
                scene.add(
                    *arrow((right, y + 4), (x, y + 4), (x, to - 4), (right, to - 4), colour=colour)
                )
        words = "An arrow is a next link: grey on the free list, and one colour to a ring"
        scene.add(*key(2, 290, {"mark": "just changed"}), Text(_TABLE_X, 290, words, fill="soft"))
        self._draw_handles(scene)
        return scene

    def _ring_colours(self, rows: list[list[int]]) -> dict[int, str]:
        colours: dict[int, str] = {}
        for node, colour in zip(self._buckets(), _RING_COLOURS, strict=False):
            while 0 < node < len(rows) and node not in colours:
                colours[node], node = colour, rows[node][nodes.NEXT]
        return colours

    def _draw_row(self, scene: Scene, node: int, row: list[int], y: float, is_free: bool) -> None:
        level, slot = divmod(node - nodes.FIRST_BUCKET, nodes.SLOTS)
        owners = [
            n for n, h in self.handles.items() if nodes.node_of(h) == node and self._is_live(n)
        ]
        if node < nodes.FIRST_TIMER:
            role = "the DUE bucket" if node == nodes.DUE else f"bucket {slot} of level {level}"
        elif is_free:
            role = "first free ▸" if node == nodes.first_free(self.wheel.array) else "free"
        else:
            role = f"timer {listed(owners)}" if owners else "lost: not free"
        scene.add(Text(2, y, role, fill="soft" if is_free else "ink", bold=not is_free))
        scene.add(Text(_TABLE_X - 10, y, str(node), "end", mono=True))
        for column, value in enumerate(row):
            is_new = node < len(self.before) and self.before[node][column] != value
            is_unused = node < nodes.FIRST_TIMER and column == nodes.GENERATION
            x = _TABLE_X + _CELL_PX * column
            fill = "mark" if is_new and not is_unused else "panel" if is_free else "paper"
            scene.add(Box(x, y - 12, _CELL_PX, 24, fill, "rule"))
            scene.add(
                Text(x + _CELL_PX / 2, y, "" if is_unused else str(value), "middle", mono=True)
            )

    def _draw_handles(self, scene: Scene) -> None:
        x = _HANDLES_X
        scene.add(*panel(x, 1, 273, 276, "Handles: one number, in two halves"))
        scene.add(
            Text(x + 78, 40, "generation", "middle", "soft"),
            Text(x + 162, 40, "node", "middle", "soft"),
        )
        for row, (name, handle) in enumerate(self.handles.items()):
            y, is_live = 64 + 27 * row, self._is_live(name)
            scene.add(Text(x + 18, y, name, "middle", bold=True))
            scene.add(
                Text(x + 214, y, "live" if is_live else "stale", fill="ink" if is_live else "soft")
            )
            for left, half in (36, handle >> nodes.NODE_BITS), (120, nodes.node_of(handle)):
                fill, ink = ("parked", "black") if is_live else ("", "soft")
                scene.add(Box(x + left, y - 11, 84, 22, fill, "soft", dashed=not is_live))
                scene.add(Text(x + left + 42, y, str(half), "middle", ink, mono=True))


def node_array(kernels: Kernels | None = None, place: Callable[..., Any] | None = None) -> Player:
    """The kernels run as plain Python, under a step limit. If `place` is given, they call that."""
    from purgatory_lab.timers.jit import calling

    given = Kernels(*(inspect.unwrap(kernel) for kernel in kernels or uncompiled_kernels()))
    plain = Kernels(*map(limited, calling(place and inspect.unwrap(place), given)))
    tour = SOON, SOON, LATER, "Cancel A", LATER, "Cancel A"
    return Player(lambda presses: _Array(plain).play(presses), tour=tour)
