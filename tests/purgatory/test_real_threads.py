import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from purgatory_lab import DelayedOperationPurgatory, HeapTimer, NumbaWheelTimer, WheelTimer
from purgatory_lab.races.scenarios import Probe

PATIENCE_S = 60  # only a bound on a hang


class Signalling(Probe):
    def __init__(self, timeout_ms, answered):
        super().__init__(timeout_ms)
        self.answered = answered

    def on_complete(self):
        super().on_complete()
        self.answered.release()


@pytest.fixture(autouse=True)
def switch_often():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("timer", [HeapTimer, WheelTimer, NumbaWheelTimer])
def test_events_race_timeouts_and_each_operation_completes_once(timer):
    answered = threading.Semaphore(0)
    operations = [Signalling(number % 3, answered) for number in range(4000)]

    def serve(number):
        operation, keys = operations[number], [number % 7, "all"]
        won = purgatory.try_complete_else_watch(operation, keys)
        operation.ready = number % 5 > 0
        return won + sum(map(purgatory.check_and_complete, keys))

    with DelayedOperationPurgatory("x", timer=timer, purge_interval=10) as purgatory:
        with ThreadPoolExecutor(8) as handlers:
            by_event = sum(handlers.map(serve, range(len(operations))))
        assert all(answered.acquire(timeout=PATIENCE_S) for _ in operations)
    assert {operation.answers for operation in operations} == {1}
    assert by_event + sum("on_expiration" in op.calls for op in operations) == len(operations)
    assert purgatory.num_delayed == 0


def test_twenty_threads_lose_no_completion():
    with DelayedOperationPurgatory("x") as purgatory:
        operations = [Probe(10**9) for _ in range(100)]
        for number, operation in enumerate(operations):
            purgatory.try_complete_else_watch(operation, [number])
        votes = [[] for _ in operations]

        def vote(thread):
            for number, operation in enumerate(operations):
                votes[number].append(thread)
                if len(votes[number]) == 20:
                    operation.ready = True
                purgatory.check_and_complete(number)

        with ThreadPoolExecutor(20) as pool:
            list(pool.map(vote, range(20)))
    assert [operation.calls for operation in operations] == [["on_complete"]] * 100


def test_the_reaper_expires_nothing_early_and_is_joined_on_leaving():
    answered, before = threading.Semaphore(0), set(threading.enumerate())
    with DelayedOperationPurgatory("Fetch") as purgatory:
        (reaper,) = set(threading.enumerate()) - before
        short, long = Signalling(20, answered), Probe(10**9)
        start_ms = purgatory.clock.now_ms
        purgatory.try_complete_else_watch(long, ["a"])
        purgatory.try_complete_else_watch(short, ["a"])
        assert answered.acquire(timeout=PATIENCE_S)
        assert purgatory.clock.now_ms - start_ms >= 20
    assert long.calls == ["on_complete", "on_expiration"]
    assert not reaper.is_alive()
    with pytest.raises(RuntimeError, match="closed"):
        purgatory.try_complete_else_watch(Probe(), ["a"])
