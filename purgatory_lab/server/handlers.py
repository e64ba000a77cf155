"""A fixed pool of handler threads, and the trace of what they did.

One lock guards every request's times, the recent requests and the totals.
"""

import logging
import math
import queue
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from purgatory_lab.broker import ReplicaManager
from purgatory_lab.broker.messages import Request, Response
from purgatory_lab.runs.log_watch import LogWatch
from purgatory_lab.runs.releases import Releases
from purgatory_lab.runs.trace import (
    Kind,
    RequestTrace,
    Totals,
    kind_and_keys,
)

RECENT_REQUESTS = 5000

_TRACED_KEYS = 2  # enough to tell a request for one partition from a request for more
_LONGEST_TOPIC = 249

logger = logging.getLogger("purgatory_lab")


@dataclass(eq=False)
class Exchange:
    """One request, from being read until it is answered."""

    job: Callable[["Exchange"], None] | None  # None once it has been taken, or is not wanted
    client: str
    read_ms: float
    taken_ms: float = math.nan
    handled: Future[None] = field(default_factory=Future)  # its job has returned
    answer: Future[Any] = field(default_factory=Future)
    trace: RequestTrace | None = None  # only produces and fetches have one
    parked: Any = None  # its delayed operation
    is_abandoned: bool = False


class HandlerPool:
    def __init__(self, broker: ReplicaManager, threads: int, blocking: bool) -> None:
        self._clock, self._blocking = broker.clock, blocking
        self._queue: queue.SimpleQueue[Exchange | None] = queue.SimpleQueue()
        self._closing = threading.Event()
        self.logs = LogWatch(broker, lambda: self._clock.now_ms, most=RECENT_REQUESTS)
        self._releases = Releases(broker, self.logs)
        self._lock = threading.Lock()
        self._in_hand = threading.local()
        for purgatory in broker.fetch_purgatory, broker.produce_purgatory, broker.delete_purgatory:
            self._note_what_parks(purgatory)
        self._recent: deque[RequestTrace] = deque()
        self._totals = Totals()
        self._busy_since_ms: dict[int, float] = {}
        self._threads = [
            threading.Thread(target=self._serve, args=(n,), name=f"handler-{n}", daemon=True)
            for n in range(threads)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, job: Callable[[Exchange], None], client: str) -> Exchange:
        """The job must lead to `exchange.answer` being set, now or from whoever completes it."""
        exchange = Exchange(job, client, self._clock.now_ms)
        for future in exchange.handled, exchange.answer:
            future.set_running_or_notify_cancel()  # a client that leaves cancels nothing
        self._queue.put(exchange)
        return exchange

    def ask_broker(
        self, exchange: Exchange, request: Request, reply: Callable[[Response], None]
    ) -> None:
        kind, keys = kind_and_keys(request)
        keys = tuple(k._replace(topic=k.topic[:_LONGEST_TOPIC]) for k in keys[:_TRACED_KEYS])
        role = {Kind.PRODUCE: "producer ", Kind.CONSUMER: "consumer "}.get(kind, "")
        trace = RequestTrace(kind, role + exchange.client, keys, exchange.read_ms, exchange.read_ms)
        trace.taken_ms, exchange.trace = exchange.taken_ms, trace
        with self._lock:
            self._recent.append(trace)
            if len(self._recent) > RECENT_REQUESTS:
                self._recent.popleft().released_by = None  # or the chain would keep them all

        # A finished operation stays on its other keys' lists until a purge, and `respond` with it.
        # It must not keep the request or the reply, and their records, for that long.
        unanswered = [(request, reply)]

        def respond(response: Response) -> None:
            with self._lock:
                if not unanswered:
                    raise RuntimeError(f"a {kind} request from {trace.client} was answered twice")
                request, reply = unanswered.pop()
                trace.answered_ms = self._clock.now_ms
                self._mark_handled(trace, trace.answered_ms)
                self._releases.note_answer(trace, request, response)
            reply(response)

        self._releases.handle(request, trace, respond)

    def abandon(self, exchange: Exchange) -> None:
        """Nobody waits for its answer any more, so nothing need be kept for it."""
        exchange.is_abandoned, exchange.job = True, None
        parked, exchange.parked = exchange.parked, None
        if parked and not exchange.answer.done():
            parked.force_complete()

    def _note_what_parks(self, purgatory: Any) -> None:
        park = purgatory.try_complete_else_watch

        def note_and_park(operation: Any, keys: Any) -> Any:
            self._in_hand.parked = operation
            return park(operation, keys)

        purgatory.try_complete_else_watch = note_and_park

    def shrink_isrs(self) -> None:
        self._releases.shrink_isrs()

    def note_sent(self, exchange: Exchange) -> None:
        if trace := exchange.trace:
            with self._lock:
                trace.sent_ms = self._clock.now_ms
                self._totals.add(trace)

    def observe(self) -> tuple[list[RequestTrace], Totals, int]:
        """The recent requests, the totals so far, and the length of the request queue."""
        with self._lock:
            totals, now_ms = self._totals.copy(), self._clock.now_ms
            totals.busy_ms += sum(now_ms - since_ms for since_ms in self._busy_since_ms.values())
            return list(self._recent), totals, self._queue.qsize()

    def close(self) -> None:
        self._closing.set()
        for _ in self._threads:
            self._queue.put(None)
        for thread in self._threads:
            thread.join()

    def _serve(self, number: int) -> None:
        while (exchange := self._queue.get()) and not self._closing.is_set():
            with self._lock:
                exchange.taken_ms = self._busy_since_ms[number] = self._clock.now_ms
            self._run(exchange)
            with self._lock:
                now_ms = self._clock.now_ms
                self._totals.busy_ms += now_ms - self._busy_since_ms.pop(number)
                if exchange.trace:
                    self._mark_handled(exchange.trace, now_ms)
            del exchange  # its response may be large, and the next request long in coming

    def _run(self, exchange: Exchange) -> None:
        job, exchange.job, self._in_hand.parked = exchange.job, None, None
        if job is None:
            return
        try:
            job(exchange)
        except Exception as error:
            logger.exception("A handler failed on a request from %s", exchange.client)
            if not exchange.answer.done():
                exchange.answer.set_exception(error)
        exchange.parked, self._in_hand.parked = self._in_hand.parked, None
        if exchange.is_abandoned:
            self.abandon(exchange)
        exchange.handled.set_result(None)
        if self._blocking:
            with self._lock:
                if exchange.trace and math.isnan(exchange.trace.waiting_ms):
                    exchange.trace.waiting_ms = self._clock.now_ms
            answered = threading.Event()
            exchange.answer.add_done_callback(lambda _: answered.set())
            while not (answered.wait(0.1) or self._closing.is_set()):
                continue

    @staticmethod
    def _mark_handled(trace: RequestTrace, now_ms: float) -> None:
        if math.isnan(trace.handled_ms):
            trace.handled_ms = now_ms
        if math.isnan(trace.waiting_ms):
            trace.waiting_ms = now_ms
