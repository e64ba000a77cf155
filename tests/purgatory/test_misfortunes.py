"""What the library promises beyond what the lessons teach."""

import asyncio
import contextlib
import gc
import threading
from decimal import Decimal
from types import SimpleNamespace

import pytest

from purgatory_lab import DelayedOperation, DelayedOperationPurgatory, HeapTimer, ManualClock
from purgatory_lab.broker import Parts
from purgatory_lab.broker.delayed_produce import DelayedProduce, ProduceStatus
from purgatory_lab.broker.messages import Error
from purgatory_lab.races import Race, explore
from purgatory_lab.races.scenarios import Probe, thread
from tests.purgatory.test_real_threads import PATIENCE_S, Signalling

EXITS = [asyncio.CancelledError, SystemExit, GeneratorExit, KeyboardInterrupt]


TAUGHT = Parts().purgatory


def raising(error, timeout_ms):
    def on_complete():
        raise error

    operation = Probe(timeout_ms)
    operation.on_complete = on_complete
    return operation


@pytest.mark.parametrize("error", EXITS)
def test_the_reaper_outlives_any_callback(error):
    answered = threading.Semaphore(0)
    with DelayedOperationPurgatory("x", timer=HeapTimer) as purgatory:
        for _ in range(2):
            for operation in raising(error, 5), raising(error, 5), Signalling(5, answered):
                purgatory.try_complete_else_watch(operation, ["a"])
            assert answered.acquire(timeout=PATIENCE_S)


@pytest.mark.parametrize("error", EXITS)
@pytest.mark.parametrize("by_event", [True, False])
def test_the_rest_of_a_batch_is_answered_and_only_ctrl_c_gets_through(error, by_event):
    purgatory = DelayedOperationPurgatory("x", clock=(clock := ManualClock()), timer=HeapTimer)
    operations = raising(error, 1), raising(error, 2), Probe(3)
    for operation in operations:
        purgatory.try_complete_else_watch(operation, ["a"])
        operation.ready = by_event
    clock.advance(3)
    is_ctrl_c = error is KeyboardInterrupt
    with pytest.raises(error) if is_ctrl_c else contextlib.nullcontext():
        purgatory.check_and_complete("a") if by_event else purgatory.advance_clock()
    assert operations[2].answers == 1 or (is_ctrl_c and by_event and purgatory.num_delayed == 2)


@pytest.mark.parametrize(
    ("keys", "timeout_ms"), [(["ok", ["bad"]], 5), (["ok"], Decimal(5)), (["ok"], "5")]
)
def test_a_refused_park_leaves_nothing_behind(keys, timeout_ms):
    with DelayedOperationPurgatory("x", timer=HeapTimer) as purgatory:
        with pytest.raises(TypeError):
            purgatory.try_complete_else_watch(Probe(timeout_ms), keys)
        assert (purgatory.watched, purgatory.num_delayed, purgatory.estimate) == (0, 0, 0)


@pytest.mark.parametrize("rival", ["parks", "expires", "checks"])
def test_what_cancel_for_key_returns_is_never_answered_and_nothing_is_lost(rival):
    def scenario():
        purgatory = DelayedOperationPurgatory("x", clock=(clock := ManualClock()), timer=HeapTimer)
        operation, returned = Probe(), []

        def park():
            purgatory.try_complete_else_watch(operation, ["a"])

        def expire():
            clock.advance(500)
            purgatory.advance_clock()

        def verdict():
            expire()
            fates = len(returned) + operation.answers
            return None if fates == 1 and not purgatory.num_delayed else f"It met {fates} fates."

        if rival != "parks":
            park()
        operation.ready = rival == "checks"
        action = {"parks": park, "expires": expire}.get(rival) or (
            lambda: purgatory.check_and_complete("a")
        )
        cancel = thread(("cancels", lambda: returned.extend(purgatory.cancel_for_key("a"))))
        return Race({"closer": cancel, "rival": thread((rival, action))}, verdict)

    watch = [DelayedOperationPurgatory, TAUGHT, DelayedOperation]
    assert explore(scenario, watch, preemptions=1).failure is None


def test_a_purgatory_that_is_dropped_warns_and_its_thread_ends_after_the_last_timeout():
    answered = threading.Semaphore(0)
    purgatory = DelayedOperationPurgatory("x", timer=HeapTimer)
    purgatory.try_complete_else_watch(Signalling(300, answered), ["a"])
    reaper = purgatory.reaper.thread
    with pytest.warns(ResourceWarning, match="never closed"):
        del purgatory
        gc.collect()
        reaper.join(PATIENCE_S)
    assert not reaper.is_alive() and answered.acquire(blocking=False)


def manual(kind=DelayedOperationPurgatory, **options):
    return kind("x", clock=ManualClock(), timer=HeapTimer, **options)


@pytest.mark.parametrize("timeout_ms", [float("inf"), float("nan"), -1e16, 10**400])
def test_a_timeout_that_no_timer_could_hold_is_refused(timeout_ms):
    with manual() as purgatory, pytest.raises(ValueError, match="timeout_ms"):
        purgatory.try_complete_else_watch(Probe(timeout_ms), ["a"])


@pytest.mark.parametrize("kind", [DelayedOperationPurgatory, TAUGHT])
def test_close_answers_what_is_parked_once_whatever_the_others_raise(kind, caplog):
    purgatory, operations = manual(kind), [Probe(), raising(KeyError, 5), Probe()]
    for operation in operations:
        purgatory.try_complete_else_watch(operation, ["a", "b"])
    purgatory.close()
    purgatory.close()
    assert [each.calls for each in operations[::2]] == [["on_complete", "on_expiration"]] * 2
    assert (purgatory.num_delayed, purgatory.watched, len(caplog.records)) == (0, 0, 1)
    with pytest.raises(RuntimeError, match="closed"):
        purgatory.try_complete_else_watch(Probe(), ["a"])


def test_a_park_that_races_close_is_refused_or_answered():
    def scenario():
        purgatory, operation, refusals = manual(), Probe(), []

        def park():
            try:
                purgatory.try_complete_else_watch(operation, ["a"])
            except RuntimeError as error:
                refusals.append(error)

        def verdict():
            return None if operation.answers + len(refusals) == 1 else "It waits for ever."

        threads = {
            "handler": thread(("parks", park)),
            "closer": thread(("closes", purgatory.close)),
        }
        return Race(threads, verdict)

    assert explore(scenario, [DelayedOperationPurgatory, TAUGHT], preemptions=2).failure is None


@pytest.mark.parametrize("kind", [DelayedOperationPurgatory, TAUGHT])
def test_a_produce_that_is_told_it_timed_out_is_counted_whoever_is_trying_it(kind):
    def scenario():
        purgatory, counted, responses = manual(kind), [], []
        broker = SimpleNamespace(
            produce_outcome=lambda *_: None, count_expired_produce=counted.append
        )
        produce = DelayedProduce(500, [ProduceStatus("a", 0, 1)], broker, responses.append)
        purgatory.try_complete_else_watch(produce, ["a"])
        broker.produce_outcome = lambda *_: Error.NONE
        purgatory.clock.advance(500)

        def verdict():
            (response,) = responses
            timed_out = response["a"].error is Error.REQUEST_TIMED_OUT
            return None if timed_out == bool(counted) else f"{response}, but {counted} counted."

        check = thread(("checks", lambda: purgatory.check_and_complete("a")))
        return Race(
            {"handler": check, "reaper": thread(("reaps", purgatory.advance_clock))}, verdict
        )

    assert (
        explore(scenario, [kind, DelayedOperation, DelayedProduce], preemptions=2).failure is None
    )


def test_an_operation_that_was_parked_twice_can_complete_through_the_key_that_is_left():
    purgatory, operation = manual(), Probe()
    for key in "ab":
        purgatory.try_complete_else_watch(operation, [key])
    assert purgatory.cancel_for_key("a") == [operation]
    operation.ready = True
    assert purgatory.check_and_complete("b") == 1


def test_by_default_sweeps_cost_each_operation_the_same_however_many_are_parked():
    def swept_for_each(parked):
        purgatory, swept = manual(purge_interval=10), []
        sweep = purgatory.watchers.drop_completed
        purgatory.watchers.drop_completed = lambda key: (
            swept.append(purgatory.watched),
            sweep(key),
        )
        for timeout_ms in [10**9] * parked + [0] * 4000:
            purgatory.try_complete_else_watch(Probe(timeout_ms), ["a"])
            purgatory.advance_clock()
        return sum(swept) / 4000

    assert swept_for_each(20) == swept_for_each(2000) == 2
