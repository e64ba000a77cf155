"""Chapter 1: eight real handler threads on a blocking log, in virtual time."""

import copy
import math
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from purgatory_lab.broker import TopicPartition
from purgatory_lab.races.primitives import let_others_run, now_ms, sleep
from purgatory_lab.runs.settings import Settings
from purgatory_lab.runs.trace import Kind, LogState, Release, RequestTrace, Trace
from purgatory_lab.sim import Run
from purgatory_lab.views.drawing.attempt import keep
from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.machine.playback import machine_film
from purgatory_lab.views.mechanisms.mechanism import buttons, in_virtual_time

POLL, POLLS, PRODUCE, WAIT = "A consumer polls", "Four poll", "A producer sends", "Wait 250 ms"

_HANDLERS, _MAX_WAIT_MS, _SETTLE_MS = 8, 500, 5
_KEY = TopicPartition("orders", 0)


class _Pool:
    """It writes the trace that a simulation would. A record counts as one byte."""

    def __init__(self, log: Any) -> None:
        self.log, self.appended = log, 0
        self.trace = Trace(logs=[LogState(0, _KEY, 0, 0, 0, 0, ())])
        self.seen = copy.deepcopy(self.trace)  # as it stood after the latest press
        self.pauses_ms = [1.0]
        self._queue: deque[RequestTrace] = deque()
        self._has_work = threading.Condition()
        self._last_produce: RequestTrace | None = None

    def drive(self, presses: Sequence[str]) -> None:
        sleep(0.001)
        for label in presses:
            kind = Kind.PRODUCE if label == PRODUCE else Kind.CONSUMER
            self._send(kind, {WAIT: 0, POLLS: 4}.get(label, 1))
            sleep((250 if label == WAIT else _SETTLE_MS - 1) / 1000)
            let_others_run()
            self.pauses_ms.append(now_ms())
            self.seen = copy.deepcopy(self.trace)

    def _send(self, kind: Kind, count: int) -> None:
        if count:
            sent_ms = now_ms()
            sleep(0.001)
        for _ in range(count):
            role = "producer" if kind is Kind.PRODUCE else "consumer"
            client = f"{role} {len(self.trace.requests)}"
            request = RequestTrace(kind, client, (_KEY,), sent_ms, read_ms=now_ms())
            request.offset, request.byte = self.appended, self.appended
            request.timeout_ms, request.min_bytes = _MAX_WAIT_MS, 1
            self.trace.requests.append(request)
            with self._has_work:
                self._queue.append(request)
                self._has_work.notify()

    def serve(self) -> None:
        while True:
            with self._has_work:
                self._has_work.wait_for(lambda: self._queue)
                r = self._queue.popleft()
            r.taken_ms = now_ms()
            sleep(0.0001)
            r.waiting_ms = now_ms()
            if r.kind is Kind.PRODUCE:
                self.log.append(f"record {self.appended}")
                self.appended += 1
                end = self.appended
                self.trace.logs.append(LogState(now_ms(), _KEY, end, end, end, end, ()))
                self._last_produce = r
            else:
                self.log.fetch(r.offset, _MAX_WAIT_MS)
            r.answered_ms = r.handled_ms = r.sent_ms = now_ms()
            if r.answered_ms == r.waiting_ms:
                r.release = Release.AT_ONCE
            elif self._last_produce and self._last_produce.waiting_ms == r.answered_ms:
                r.release, r.released_by = Release.APPEND, self._last_produce
            else:
                r.release = Release.DEADLINE


def handler_queue(log_class: Callable[[], Any]) -> Player:
    """`log_class` is chapter 1's BlockingLog, loaded with `for_races=True`."""

    def draw(presses: Sequence[str]) -> Film:
        pools: list[_Pool] = []

        def threads() -> Mapping[str, Callable[[], object]]:
            pools.append(pool := _Pool(log_class()))
            handlers = {f"handler thread {n + 1}": pool.serve for n in range(_HANDLERS)}
            return {"network thread": lambda: pool.drive(presses), **handlers}

        try:
            in_virtual_time(threads)
        finally:
            film = keep(_film(pools[0])) if pools else None
        assert film
        film.buttons = buttons(dict.fromkeys((POLL, POLLS, PRODUCE, WAIT), True), presses)
        return film

    return Player(draw, tour=(POLL, PRODUCE, POLLS, POLLS, PRODUCE, POLL, WAIT))


def _film(pool: _Pool) -> Film:
    end_ms = round(pool.pauses_ms[-1])
    settings = Settings(handler_mode="block", replication_factor=1, consumers=9, duration_ms=end_ms)
    title = "A poll that waits keeps its handler, and there are only eight"
    film = machine_film(Run(settings, pool.seen), title, pauses_ms=pool.pauses_ms)
    film.caption = _headline(pool.seen)
    return film


def _headline(trace: Trace) -> str:
    waiting = [r for r in trace.requests if r.release is None]
    queued = [r for r in waiting if math.isnan(r.taken_ms)]
    title = f"Blocked handlers: {len(waiting) - len(queued)} of {_HANDLERS}"
    if any(request.kind is Kind.PRODUCE for request in queued):
        return f"{title}. The produce that would wake them is shut out"
    return title
