"""Large frames are taken in one at a time, so that busy producers wait instead of using up memory.

Whoever is slow loses the turn to two others. Each round of stalled clients is then twice as large
as the last, and thousands of them delay a healthy client by only a few rounds.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator

TURN_S = 0.25


class Turns:
    def __init__(self) -> None:
        self._free = asyncio.Semaphore()
        self._waiting = 0
        self._extra = 0  # turns beyond the one, which go again as they are finished in time

    @contextlib.asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        self._waiting += 1
        try:
            await self._free.acquire()
        finally:
            self._waiting -= 1
        is_lost = False

        def lose() -> None:
            nonlocal is_lost
            is_lost = True
            self._free.release()
            if self._waiting > self._extra + 1:
                self._extra += 1
                self._free.release()

        alarm = asyncio.get_running_loop().call_later(TURN_S, lose)
        try:
            yield
        finally:
            alarm.cancel()
            if not is_lost and self._extra:
                self._extra -= 1
            elif not is_lost:
                self._free.release()
