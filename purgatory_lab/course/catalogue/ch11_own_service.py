"""The end of chapter 11. The event loop is turned by hand, and "another thread" is whatever runs
between two turns."""

import asyncio
import contextlib
import gc
import threading
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

from purgatory_lab.aio import wait_until
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.exercise import Piece, exercise

_KEYS = "lobby", "news"


class _Loop(asyncio.BaseEventLoop):
    """It has no sockets, so it also turns in a browser, and inside a notebook's own loop."""

    _selector = SimpleNamespace(select=lambda timeout: [])
    _process_events = _write_to_self = staticmethod(lambda *_: None)
    is_another_threads_turn = False
    unsafe_calls = threads_asked_for = now_s = 0

    def __init__(self) -> None:
        super().__init__()
        self._clock_resolution = 1e-9  # the machine's own would bring short sleeps to an end

    def time(self) -> float:
        return self.now_s

    def run_forever(self) -> None:
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(None)
        try:
            super().run_forever()
        finally:
            asyncio._set_running_loop(outer)

    def _check_running(self) -> None:
        """Another loop may be running, until `run_forever` sets it aside."""

    def run_in_executor(self, *args: Any) -> Any:  # type: ignore[override]
        self.threads_asked_for += 1
        return self.create_future()

    def call_soon(self, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        self.unsafe_calls += self.is_another_threads_turn
        return super().call_soon(*args, **kwargs)


class _Service:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.loop, self.errors = judge, _Loop(), list[str]()
        self.loop.set_exception_handler(
            lambda _, news: self.errors.append(repr(news.get("exception")))
        )
        self.purgatory, self.clock = judge.purgatory()
        self.messages: list[str] = []

    def poll(self, condition: Callable[[], object] | None = None, timeout_ms: int = 500) -> Any:
        keys, test = list(_KEYS), condition or (lambda: self.messages)
        task = self.loop.create_task(self.judge.answer(self.purgatory, keys, test, timeout_ms))
        self.turn()
        ask = "That is chapter 1's thread for each wait. What can a task sleep on without one?"
        self.judge.require(not self.loop.threads_asked_for, "no thread", "it asks for one", ask)
        if task.done() and not condition:
            task.result()
        return task

    def turn(self) -> None:
        for _ in range(10):
            self.loop.run_until_complete(asyncio.sleep(0))

    def elsewhere(self, action: Callable[[], object]) -> None:
        self.loop.is_another_threads_turn = True
        action()
        self.loop.is_another_threads_turn = False
        ask = "An Event or a Future belongs to the loop's thread. How does another thread reach it?"
        self.judge.require(not self.loop.unsafe_calls, "a thread-safe wake-up", "a direct one", ask)

    def post(self) -> None:
        self.messages.append("hello")
        self.elsewhere(lambda: self.purgatory.check_and_complete("news"))

    def wait(self, time_ms: int) -> None:
        self.clock.advance(time_ms)
        self.elsewhere(self.purgatory.advance_clock)

    def expect(self, task: Any, wanted: str, ask: str) -> None:
        self.turn()
        got = "is still waiting"
        if task.cancelled():
            got = "is cancelled"
        elif task.done():
            error = task.exception()
            if error and not isinstance(error, KeyError):
                raise error
            got = "raises KeyError" if error else f"returns {task.result()!r}"
        self.judge.require(got == wanted, f"the task {wanted}", f"it {got}", ask)


@contextlib.contextmanager
def _service(judge: Judge, text: str) -> Iterator[_Service]:
    judge.scenario(text)
    service = _Service(judge)
    try:
        yield service
        ask = "Who completes the operation, if neither an event nor its timeout has?"
        judge.expect("operations still parked:", service.purgatory.num_delayed, 0, ask)
        for key in _KEYS:
            service.purgatory.check_and_complete(key)
        ask = "An operation's `cancel` only stops its timeout. Who completes it?"
        judge.expect("entries, once their keys are checked:", service.purgatory.watched, 0, ask)
        gc.collect(0)
        ask = "The wake-up can arrive after the task has gone. It must do no harm then."
        judge.expect("errors in the event loop:", service.errors, [], ask)
    finally:
        for task in asyncio.all_tasks(service.loop):
            task.cancel()
        service.turn()
        service.loop.close()


@exercise(
    "A bridge to asyncio",
    Piece(
        "wait_until",
        wait_until,
        wait_until="""Wait until `condition()` holds, and return True, or until the timeout: False.

        A task on an event loop awaits it. Any thread may check a key, and the purgatory's reaper
        brings the timeout, by the purgatory's clock. The task sleeps until then, and never blocks
        the loop. If it is cancelled, it stays cancelled, and nothing stays parked. If the condition
        raises, so does this. Nothing else may raise, even in the loop's own callbacks.

            Until(condition, timeout_ms, wake)   an operation. Whoever completes it calls `wake()`
            its .result()                        what to return, once it has completed
        """,
    ),
    hints=[
        "What does the task sleep on? Which thread calls `wake`, and what may that thread do to "
        "the event loop?",
        "Ask for the running loop while you are still in the task. `wake` hands the event's `set` "
        "to `loop.call_soon_threadsafe`.",
        "A cancel raises CancelledError at your `await`. Which kind of block runs all the same? "
        "Which method ends an operation, and is harmless if it has ended?",
    ],
)
def check_async_bridge(judge: Judge) -> None:
    with _service(judge, "A task waits. Another thread posts a message, and checks a key.") as it:
        task = it.poll()
        it.expect(task, "is still waiting", "There is no message yet.")
        judge.expect("entries on the lists:", it.purgatory.watched, 2, "Park it on every key.")
        judge.work(it.turn, 5, "Nothing has happened, so that is polling. Who can wake it?")
        it.post()
        it.expect(task, "returns True", "Does `wake` end its sleep? What does it return?")

    with _service(judge, "The message is there already.") as it:
        it.messages.append("hello")
        it.expect(it.poll(), "returns True", "Parking tries the condition first.")

    with _service(judge, "A task waits for 700 ms. A message comes, and no key is checked.") as it:
        task = it.poll(timeout_ms=700)
        it.messages.append("hello")
        it.wait(699)
        it.expect(task, "is still waiting", "It is only 699 ms.")
        it.wait(1)
        it.expect(task, "returns False", "The operation knows how its wait ended.")

    with _service(judge, "An hour passes on the loop's clock, and none on the purgatory's.") as it:
        task = it.poll()
        it.loop.now_s += 3600
        it.expect(task, "is still waiting", "Only the purgatory brings the timeout.")
        it.wait(500)
        it.expect(task, "returns False", "The operation knows how its wait ended.")

    for is_there in (True, False):
        text = f"A task waits for 0 ms, and the message is {'' if is_there else 'not '}there."
        with _service(judge, text) as it:
            it.messages += ["hello"] * is_there
            task = it.poll(lambda: it.messages, timeout_ms=0)
            it.wait(0)
            it.expect(task, f"returns {is_there}", "Even a wait of 0 ms tries its condition.")

    with _service(judge, "The condition raises KeyError on its very first try.") as it:
        task = it.poll(lambda: dict[str, bool]()["gone"])
        it.expect(task, "raises KeyError", "To be completed is not to have succeeded.")

    with _service(judge, "A task waits, and is cancelled.") as it:
        (task := it.poll()).cancel()
        it.expect(task, "is cancelled", "Let CancelledError go on its way.")

    with _service(judge, "A task is cancelled while another thread is in a slow try.") as it:
        task = it.poll()
        (operation,) = it.purgatory.watchers.snapshot(_KEYS[0])
        operation.lock = threading.Lock()
        with judge.taken_elsewhere(operation.lock, "its lock", "The whole loop would wait."):
            task.cancel()
            it.expect(task, "is cancelled", "Let CancelledError go on its way.")

    with _service(judge, "A task is woken, and is cancelled before the loop's next turn.") as it:
        task = it.poll()
        it.post()
        task.cancel()
        it.expect(task, "is cancelled", "Let CancelledError go on its way.")

    with _service(judge, "Two tasks wait. One is cancelled, and then a message comes.") as it:
        first, second = it.poll(), it.poll()
        first.cancel()
        it.expect(second, "is still waiting", "Only the cancelled task's operation ends.")
        it.post()
        it.expect(second, "returns True", "Is it still on the key's list?")

    with _service(judge, "The condition raises KeyError when another thread tries it.") as it:
        task = it.poll(lambda: it.messages and dict[str, bool]()["gone"])
        it.post()
        it.expect(task, "raises KeyError", "The operation's result() raises it for you.")
