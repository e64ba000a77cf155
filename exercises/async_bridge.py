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
    brings the timeout, by the purgatory's clock. The task sleeps until then, and never blocks
    the loop. If it is cancelled, it stays cancelled, and nothing stays parked. If the condition
    raises, so does this. Nothing else may raise, even in the loop's own callbacks.

        Until(condition, timeout_ms, wake)   an operation. Whoever completes it calls `wake()`
        its .result()                        what to return, once it has completed
    """
    raise NotImplementedError  # about 8 lines
