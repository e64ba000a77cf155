"""Chapter 14: the same waits on a watcher list and on a ring in order, and what each looks at."""

from collections.abc import Callable
from functools import partial
from typing import Any

from purgatory_lab.broker import Parts
from purgatory_lab.offsets import chains
from purgatory_lab.offsets.kernels import OffsetKernels, chain_waits, release_reached
from purgatory_lab.timers import ManualClock
from purgatory_lab.timers.nodes import node_of
from purgatory_lab.views.drawing.film import Scene, Sprite
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.drawing.shapes import Box, Text
from purgatory_lab.views.drawing.vocabulary import key, listed, panel, pill
from purgatory_lab.views.mechanisms.mechanism import Actions, Mechanism

PARK, LATE, REACH = "Park four more", "Park one out of order", "The watermark rises by 1"

_MOST, _TIMEOUT_MS = 16, 30_000


class _Offsets(Mechanism):
    title = "An event tries the whole list, but only the front of the ring"
    alt = "The waits of one key, on a watcher list and on a ring, with those looked at marked."
    height = 200
    opening = "One partition, with its high watermark at 0. Each wait shows the offset it needs."

    def __init__(self, parts: Parts, kernels: OffsetKernels) -> None:
        from purgatory_lab.offsets import OffsetPurgatory

        super().__init__()
        self.watermark = self.highest = 0
        self.needs: list[int] = []  # by the wait's number
        self.handles: list[int] = []
        self.looked: dict[str, set[int]] = {"list": set(), "ring": set()}
        self.left: set[int] = set()  # the list
        self.parts, self.purgatory = parts, parts.new_purgatory("Produce", ManualClock())
        watched = OffsetKernels(self._watched(kernels.chain), self._watched(kernels.release))
        self.waits = OffsetPurgatory(1, kernels=watched)

    def _watched(self, kernel: Callable[..., Any]) -> Any:
        """The kernel, with a note made of each wait whose offset it reads."""
        import numpy as np

        looked, number_of = self.looked["ring"], self._number_of

        class Watched(np.ndarray[Any, Any]):
            def __getitem__(self, index: Any) -> Any:
                if isinstance(index, int | np.integer) and index % chains.WIDTH == chains.OFFSET:
                    looked.update(number_of(int(index) // chains.WIDTH))
                return super().__getitem__(index)

        return lambda *given: kernel(
            *(array.view(Watched) if array is self.waits.chains else array for array in given)
        )

    def _number_of(self, node: int) -> list[int]:
        return [n for n, handle in enumerate(self.handles) if node_of(handle) == node][-1:]

    def actions(self) -> Actions:
        room, ahead = _MOST - len(self.needs) + len(self.left), self.highest - self.watermark
        rising = list(range(self.highest + 1, self.highest + 5))
        return {
            PARK: partial(self._park, rising) if room >= 4 else None,
            LATE: partial(self._park, [self.highest - 2]) if room and ahead > 2 else None,
            REACH: self._reach if ahead else None,
        }

    def _park(self, offsets: list[int]) -> None:
        for offset in offsets:
            self._forget()
            self.purgatory.try_complete_else_watch(self._wait(len(self.needs), offset), [0])
            self.handles += self.waits.park([0], [offset], [_TIMEOUT_MS]).tolist()
            self.needs.append(offset)
            self.highest = max(self.highest, offset)
            self.looked["list"].clear()  # it tried only the newcomer
            self.snap(f"A wait for {offset} joins the end of the list, and its place in the ring.")

    def _wait(self, number: int, offset: int) -> Any:
        def try_complete(wait: Any) -> bool:
            self.looked["list"].add(number)
            return self.watermark >= offset and bool(wait.force_complete())

        methods = {"try_complete": try_complete, "on_complete": lambda _: self.left.add(number)}
        return type("Wait", (self.parts.operation,), methods)(_TIMEOUT_MS)

    def _reach(self) -> None:
        self._forget()
        self.watermark += 1
        self.purgatory.check_and_complete(0)
        released = self.waits.reach([0], [self.watermark]).tolist()
        needs = [self.needs[self.handles.index(h)] if h in self.handles else "?" for h in released]
        gone = f"each wait for {listed(needs)}, which counts as looked at" if needs else "nothing"
        self.snap(f"The watermark reaches {self.watermark}. The ring releases {gone}.")

    def _forget(self) -> None:
        for looked in self.looked.values():
            looked.clear()

    def scene(self) -> Scene:
        scene = Scene()
        in_ring = [n for at in chains.ring_of(self.waits.chains, 0) for n in self._number_of(at)]
        on_list = [number for number in range(len(self.needs)) if number not in self.left]
        for row, title, top, numbers in (
            ("list", "A watcher list, in order of arrival", 1, on_list),
            ("ring", "A ring, in order of offset", 91, in_ring),
        ):
            scene.add(*panel(1, top, 898, 82, title))
            scene.add(Text(890, top + 13, f"Looked at: {len(self.looked[row])}", "end", bold=True))
            for place, number in enumerate(numbers[:_MOST]):
                x, y = 40 + 54 * place, top + 52
                if number in self.looked[row]:
                    scene.add(Box(x - 23, y - 15, 46, 30, "queued", radius=15))
                scene.sprites[f"{row} {number}"] = Sprite(
                    x, y, pill(str(self.needs[number]), "parked")
                )
        scene.add(*key(2, 189, {"parked": "waiting for that offset", "queued": "just looked at"}))
        scene.add(Text(890, 189, f"High watermark: {self.watermark}", "end", bold=True))
        return scene


def list_and_ring(
    parts: Parts | None = None,
    chain: Callable[..., None] = chain_waits,
    release: Callable[..., int] = release_reached,
) -> Player:
    """The kernels run as plain Python."""
    kernels = OffsetKernels(getattr(chain, "py_func", chain), getattr(release, "py_func", release))
    tour = PARK, PARK, PARK, LATE, REACH
    return Player(lambda presses: _Offsets(parts or Parts(), kernels).play(presses), tour=tour)
