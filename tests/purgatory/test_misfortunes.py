"""What no lesson teaches holds on the library, and on the first release's solutions too."""

import asyncio
import contextlib
import gc
import threading
from decimal import Decimal

import pytest

from purgatory_lab import DelayedOperationPurgatory, HeapTimer, ManualClock
from purgatory_lab.broker import Parts
from purgatory_lab.course.answer import Answer
from purgatory_lab.course.assembly import assemble
from purgatory_lab.course.mine import built_by
from purgatory_lab.purgatory import guards, leaving
from purgatory_lab.races import Race, explore
from purgatory_lab.races.scenarios import Probe, thread
from tests.course.answers import edited
from tests.purgatory.test_real_threads import PATIENCE_S, Signalling

EXITS = [asyncio.CancelledError, SystemExit, GeneratorExit, KeyboardInterrupt]


@pytest.fixture(scope="module", params=["library", "released"])
def kind(request, tmp_path_factory):
    if request.param == "library":
        return Parts().purgatory
    folder, loaded = tmp_path_factory.mktemp("answers"), {}
    for exercise in (each for each in built_by(6) if not each.is_kernel):
        (path := folder / f"{exercise.name}.py").write_text(edited(exercise.name), "utf-8")
        loaded |= Answer(exercise, path).load()
    return assemble(loaded, "heap").purgatory


def raising(error, timeout_ms):
    def on_complete():
        raise error

    operation = Probe(timeout_ms)
    operation.on_complete = on_complete
    return operation


@pytest.mark.parametrize("error", EXITS)
def test_the_reaper_outlives_any_callback(kind, error):
    answered = threading.Semaphore(0)
    with kind("x", timer=HeapTimer) as purgatory:
        for _ in range(2):
            for operation in raising(error, 5), raising(error, 5), Signalling(5, answered):
                purgatory.try_complete_else_watch(operation, ["a"])
            assert answered.acquire(timeout=PATIENCE_S)


@pytest.mark.parametrize("error", EXITS)
@pytest.mark.parametrize("by_event", [True, False])
def test_the_rest_of_a_batch_is_answered_and_only_ctrl_c_gets_through(kind, error, by_event):
    purgatory = kind("x", clock=(clock := ManualClock()), timer=HeapTimer)
    operations = raising(error, 1), raising(error, 2), Probe(3)
    for operation in operations:
        purgatory.try_complete_else_watch(operation, ["a"])
        operation.ready = by_event
    clock.advance(3)
    is_ctrl_c = error is KeyboardInterrupt
    with pytest.raises(error) if is_ctrl_c else contextlib.nullcontext():
        purgatory.check_and_complete("a") if by_event else purgatory.advance_clock()
    assert operations[2].answers == 1 or (is_ctrl_c and by_event and purgatory.num_delayed == 2)


@pytest.mark.parametrize(("keys", "timeout_ms"), [(["ok", ["bad"]], 5), (["ok"], Decimal(5))])
def test_a_refused_park_leaves_nothing_behind(kind, keys, timeout_ms):
    with kind("x", timer=HeapTimer) as purgatory:
        with pytest.raises(TypeError):
            purgatory.try_complete_else_watch(Probe(timeout_ms), keys)
        assert (purgatory.watched, purgatory.num_delayed, purgatory.estimate) == (0, 0, 0)


@pytest.mark.parametrize("rival", ["parks", "expires", "checks"])
def test_what_cancel_for_key_returns_is_never_answered_and_nothing_is_lost(kind, rival):
    def scenario():
        purgatory = kind("x", clock=(clock := ManualClock()), timer=HeapTimer)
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

    watch = [DelayedOperationPurgatory, guards.guard, leaving.withdraw]
    watch.append(kind.try_complete_else_watch.__wrapped__)
    assert explore(scenario, watch, preemptions=1).failure is None


def test_a_purgatory_that_is_dropped_warns_and_its_thread_ends_after_the_last_timeout(kind):
    answered = threading.Semaphore(0)
    purgatory = kind("x", timer=HeapTimer)
    purgatory.try_complete_else_watch(Signalling(300, answered), ["a"])
    reaper = purgatory.reaper.thread
    with pytest.warns(ResourceWarning, match="never closed"):
        del purgatory
        gc.collect()
        reaper.join(PATIENCE_S)
    assert not reaper.is_alive() and answered.acquire(blocking=False)
