"""The options and refusals that the course keeps around the purgatory's methods."""

import pytest
from test_purgatory import Gate

from purgatory_lab import DelayedOperationPurgatory, HeapTimer, ManualClock


@pytest.mark.parametrize(("purge_ratio", "entries"), [(0, 6), (1, 10)])
def test_dead_entries_are_purged_unless_the_ratio_holds_that_back(purge_ratio, entries):
    purgatory = DelayedOperationPurgatory(
        "Gates", clock=ManualClock(), timer=HeapTimer, purge_interval=3, purge_ratio=purge_ratio
    )
    gates = [Gate() for _ in range(10)]
    for gate in gates:
        purgatory.try_complete_else_watch(gate, ["quiet"])
    for gate in gates[:4]:
        gate.force_complete()
    purgatory.advance_clock()
    assert purgatory.watched == entries


def test_a_closed_purgatory_refuses_to_park():
    purgatory = DelayedOperationPurgatory("Gates", timer=HeapTimer)
    purgatory.close()
    with pytest.raises(RuntimeError, match="closed"):
        purgatory.try_complete_else_watch(Gate(), ["north"])


@pytest.mark.parametrize(("keys", "error"), [([], ValueError), ("north", TypeError)])
def test_bad_keys_are_refused(keys, error):
    purgatory = DelayedOperationPurgatory("Gates", clock=ManualClock(), timer=HeapTimer)
    with pytest.raises(error):
        purgatory.try_complete_else_watch(Gate(), keys)
