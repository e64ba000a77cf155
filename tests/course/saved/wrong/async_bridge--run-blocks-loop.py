import asyncio
from collections.abc import Callable, Collection, Hashable

from purgatory_lab.aio import Until
from purgatory_lab.purgatory import Purgatory


async def wait_until(
    purgatory: Purgatory,
    keys: Collection[Hashable],
    condition: Callable[[], object],
    timeout_ms: float,
) -> bool:
    """Wait until `condition()` holds, and return True, or until the timeout: False.

    A task on an event loop awaits it. Any thread may check a key, and the purgatory's reaper
    brings the timeout. The task sleeps until then, and never blocks the loop. If it is
    cancelled, it stays cancelled, and nothing stays parked.

        Until(condition, timeout_ms, wake)   an operation. Whoever completes it calls `wake()`
        its .result()                        what to return, once it has completed
    """
    loop, done = asyncio.get_running_loop(), asyncio.Event()
    wait = Until(condition, timeout_ms, lambda: loop.call_soon_threadsafe(done.set))
    try:
        purgatory.try_complete_else_watch(wait, keys)
        await done.wait()
    except asyncio.CancelledError:
        wait.run()
        raise
    return wait.result()


# It is told: The whole loop would wait.
