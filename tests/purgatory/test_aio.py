import asyncio
import threading

import pytest

from purgatory_lab import DelayedOperationPurgatory, HeapTimer, ManualClock
from purgatory_lab.aio import wait_until


def test_another_threads_event_and_a_real_reapers_timeout_both_reach_the_loop():
    async def main(purgatory):
        posted = []
        waiting = asyncio.create_task(wait_until(purgatory, ["a"], lambda: posted, 10**7))
        assert await wait_until(purgatory, ["b"], lambda: False, 1) is False
        posted.append(1)
        threading.Thread(target=purgatory.check_and_complete, args=["a"]).start()
        assert await waiting is True

    with DelayedOperationPurgatory("Chat", timer=HeapTimer) as purgatory:
        asyncio.run(main(purgatory), debug=True)


def test_cancelled_tasks_leave_at_once_and_raise_nothing_later(caplog):
    purgatory = DelayedOperationPurgatory("Chat", clock=(clock := ManualClock()), timer=HeapTimer)

    async def main():
        tasks = [asyncio.create_task(wait_until(purgatory, ["a"], bool, 500)) for _ in range(20)]
        await asyncio.sleep(0)
        assert purgatory.num_delayed == 20
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        assert purgatory.num_delayed == 0 and all(task.cancelled() for task in tasks)
        clock.advance(500)
        purgatory.advance_clock()

    asyncio.run(main())
    assert (caplog.records, purgatory.expired) == ([], 0)


@pytest.mark.parametrize("ending", [lambda it: it.close(), lambda it: it.cancel_for_key("a")])
def test_a_task_is_told_when_its_purgatory_closes_or_its_key_is_dropped(ending):
    purgatory = DelayedOperationPurgatory("Chat", clock=ManualClock(), timer=HeapTimer)

    async def main():
        task = asyncio.create_task(wait_until(purgatory, ["a", "b"], bool, 500))
        await asyncio.sleep(0)
        assert not ending(purgatory)
        for _ in range(3):
            await asyncio.sleep(0)
        return task.result()

    assert asyncio.run(main()) is False


async def never():
    return False


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("keys", "condition", "error"),
    [
        ("lobby", bool, TypeError),
        ([], bool, ValueError),
        (["a"], lambda: 1 / 0, ZeroDivisionError),
        (["a"], never, TypeError),
        (["a"], lambda: never(), TypeError),
        (["a"], lambda: asyncio.get_running_loop().create_future(), TypeError),
    ],
)
def test_an_error_goes_to_the_task_and_leaves_nothing_parked(keys, condition, error):
    purgatory = DelayedOperationPurgatory("Chat", clock=ManualClock(), timer=HeapTimer)
    with pytest.raises(error):
        asyncio.run(wait_until(purgatory, keys, condition, 500))
    assert (purgatory.num_delayed, purgatory.watched) == (0, 0)
