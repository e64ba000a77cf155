import itertools
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from purgatory_lab import ManualClock
from purgatory_lab.purgatory import DelayedOperationPurgatory
from purgatory_lab.races.scenarios import Probe
from purgatory_lab.rivals import replay as replaying
from purgatory_lab.rivals.delay_queue import DelayQueue
from purgatory_lab.rivals.flat_heap import FlatHeap
from purgatory_lab.rivals.load_2015 import latencies_ms
from purgatory_lab.rivals.replay import replay
from purgatory_lab.timers.flat_wheel import FlatWheel

rounds = st.tuples(
    st.lists(st.integers(1, 3000), max_size=40), st.lists(st.integers(0, 99)), st.integers(0, 900)
)


@given(program=st.lists(rounds, max_size=12))
def test_the_flat_heap_and_the_flat_wheel_fire_the_same_timers(program):
    def history(timer):
        handles, now_ms, seen = [], 0, []
        for timeouts_ms, victims, step_ms in program:
            handles += timer.add(np.array(timeouts_ms, np.int64) + now_ms).tolist()
            chosen = [handles[victim] for victim in victims if victim < len(handles)]
            cancelled = timer.cancel(np.array(chosen, np.int64))
            now_ms += step_ms
            seen.append((cancelled, sorted(map(handles.index, timer.advance(now_ms).tolist()))))
        return seen

    assert history(FlatHeap(1)) == history(FlatWheel())


def test_the_delay_queue_keeps_a_finished_operation_until_it_is_swept():
    queue, done, waiting = DelayQueue(), Probe(), Probe()
    purgatory = DelayedOperationPurgatory("Old", clock=ManualClock(), timer=queue)
    for operation in (done, waiting):
        purgatory.try_complete_else_watch(operation, ["a"])
    done.force_complete()
    assert purgatory.num_delayed == 2
    queue.sweep()
    assert (queue.pushes, queue.scanned, queue.next_wake_ms()) == (2, 2, 500)
    assert (queue.advance(499), queue.advance(500)) == ([], [waiting])


@pytest.mark.parametrize(("case", "quartiles_ms"), [("few", [20, 60]), ("many", [200, 400])])
def test_the_2015_load_has_the_published_quartiles(case, quartiles_ms):
    sample = itertools.islice(latencies_ms(case), 20_000)
    assert statistics.quantiles(sample)[1:] == pytest.approx(quartiles_ms, rel=0.05)


def test_idle_requests_cost_kafkas_rule_but_not_a_purge_ratio():
    def growth(purge_ratio):
        few, many = (
            replay(DelayedOperationPurgatory, "few", idle=idle, purge_ratio=purge_ratio).scanned
            for idle in (2000, 20_000)
        )
        return many / few

    assert growth(0) > 2
    assert growth(1) < 1.1


def test_a_replay_that_never_sweeps_says_so(monkeypatch):
    monkeypatch.setattr(replaying, "_GIVE_UP_MS", 10)
    with pytest.raises(RuntimeError, match="no watcher list was swept in 250 requests"):
        replay(DelayedOperationPurgatory, "few")
