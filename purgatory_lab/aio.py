"""Waiting in a purgatory from asyncio."""

import asyncio
import contextlib
import inspect
from collections.abc import Callable, Collection, Hashable

from purgatory_lab.purgatory import DelayedOperation, Purgatory


class Until(DelayedOperation):
    """Waits for `condition()`. However that ends, it calls `wake()`, on the winner's thread."""

    def __init__(
        self, condition: Callable[[], object], timeout_ms: float, wake: Callable[[], object]
    ) -> None:
        super().__init__(timeout_ms)
        self.condition, self.wake = condition, wake
        self.is_met = False
        self.error: Exception | None = None

    def try_complete(self) -> bool:
        try:
            found = self.condition()
            if inspect.isawaitable(found):  # which would count as true
                if inspect.iscoroutine(found):
                    found.close()
                raise TypeError("a condition cannot be async: any thread may have to try it")
            if not found:
                return False
            self.is_met = True
        except Exception as error:  # it is the waiting task's, and not this thread's
            self.error = error
        return self.force_complete()

    def on_complete(self) -> None:
        wake = self.wake
        self.condition = self.wake = bool  # a dead entry should not keep the request in memory
        with contextlib.suppress(RuntimeError):  # the event loop has closed
            wake()

    def result(self) -> bool:
        """Whether the condition held. If it raised, so does this."""
        if self.error:
            raise self.error
        return self.is_met


async def wait_until(
    purgatory: Purgatory,
    keys: Collection[Hashable],
    condition: Callable[[], object],
    timeout_ms: float,
) -> bool:
    """True once `condition()` holds, and False at the timeout or when the purgatory is closed.

    The condition is tried now, and then on whichever thread checks one of the keys. If the task is
    cancelled, it leaves the purgatory at once.
    """
    loop, done = asyncio.get_running_loop(), asyncio.Event()
    wait = Until(condition, timeout_ms, lambda: loop.call_soon_threadsafe(done.set))
    try:
        if not purgatory.try_complete_else_watch(wait, keys):
            await done.wait()
    finally:
        wait.force_complete()
    return wait.result()
