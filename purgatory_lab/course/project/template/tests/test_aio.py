import asyncio

from purgatory_lab import DelayedOperationPurgatory, HeapTimer, ManualClock
from purgatory_lab.aio import wait_until


def test_a_task_is_woken_by_an_event_or_by_its_timeout():
    clock, messages = ManualClock(), []
    purgatory = DelayedOperationPurgatory("Chat", clock=clock, timer=HeapTimer)

    async def main():
        lobby = asyncio.create_task(wait_until(purgatory, ["lobby"], lambda: messages, 500))
        cellar = asyncio.create_task(wait_until(purgatory, ["cellar"], lambda: False, 500))
        while purgatory.num_delayed < 2:
            await asyncio.sleep(0)
        messages.append("hello")
        purgatory.check_and_complete("lobby")
        clock.advance(500)
        purgatory.advance_clock()
        return await lobby, await cellar

    assert asyncio.run(main()) == (True, False)
