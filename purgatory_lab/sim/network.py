"""The path of a request through the broker: socket, network thread, queue, handler and back.

A connection is muted from the moment a request is read until its response is written, so
whatever else the client sent waits unread, where no broker metric can see it.
"""

import heapq
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from purgatory_lab.broker.messages import ProduceRequest, Request, Response, TopicPartition
from purgatory_lab.runs.events import EventLoop
from purgatory_lab.runs.settings import Settings
from purgatory_lab.runs.trace import Kind, RequestTrace, Trace, kind_and_keys

OnResponse = Callable[[Response], None]


@dataclass(slots=True)
class NetworkThread:
    """It does nothing at all while it holds a request for which the queue has no room."""

    stalled: bool = False
    chores: deque[Callable[[], None]] = field(default_factory=deque)

    def do(self, chore: Callable[[], None]) -> None:
        self.chores.append(chore)
        self.catch_up()

    def catch_up(self) -> None:
        while self.chores and not self.stalled:
            self.chores.popleft()()


@dataclass(slots=True)
class Connection:
    client: str
    thread: NetworkThread
    unread: deque["InFlight"] = field(default_factory=deque)
    muted: bool = False
    fetches: tuple[TopicPartition, ...] = ()


@dataclass(slots=True)
class InFlight:
    request: Request
    trace: RequestTrace
    connection: Connection
    on_response: OnResponse
    holds_handler: bool = False


class Network:
    """`handle` is given each call once a handler has worked on it. It must lead to `respond`."""

    def __init__(
        self, settings: Settings, loop: EventLoop, trace: Trace, handle: Callable[[InFlight], None]
    ) -> None:
        self._settings = settings
        self._loop = loop
        self._trace = trace
        self._handle = handle
        self._threads: list[NetworkThread] = []
        self._connections = 0
        self._queue: deque[InFlight] = deque()
        self._waiting_for_room: deque[InFlight] = deque()
        self._idle_handlers: list[int] = []
        self._handlers_started = 0
        self.log_busy_until_ms: dict[TopicPartition, float] = {}

    def connect(self, client: str) -> Connection:
        if len(self._threads) < self._settings.num_network_threads:
            self._threads.append(NetworkThread())
        thread = self._threads[self._connections % self._settings.num_network_threads]
        self._connections += 1
        return Connection(client, thread)

    def send(
        self, connection: Connection, request: Request, on_response: OnResponse = lambda _: None
    ) -> RequestTrace:
        kind, keys = kind_and_keys(request)
        if kind is not Kind.PRODUCE and len(keys) == len(connection.fetches) > 1:
            keys = connection.fetches  # the same ones in another order, and they can be many
        connection.fetches = keys
        trace = RequestTrace(kind, connection.client, keys, self._loop.now_ms)
        self._trace.requests.append(trace)
        call = InFlight(request, trace, connection, on_response)
        self._loop.after(self._settings.network_delay_ms, self._arrive, call)
        return trace

    def respond(self, call: InFlight, response: Response) -> None:
        call.trace.answered_ms = self._loop.now_ms
        if call.holds_handler:
            self._free_handler(call)
        call.connection.thread.do(partial(self._write, call, response))

    def _arrive(self, call: InFlight) -> None:
        call.connection.unread.append(call)
        call.connection.thread.do(partial(self._read, call.connection))

    def _read(self, connection: Connection) -> None:
        if connection.muted or not connection.unread:
            return
        call = connection.unread.popleft()
        connection.muted = True
        call.trace.read_ms = self._loop.now_ms
        if len(self._queue) < self._settings.queued_max_requests:
            self._queue.append(call)
            self._dispatch()
        else:
            connection.thread.stalled = True
            self._waiting_for_room.append(call)

    def _dispatch(self) -> None:
        if self._queue and (handler := self._take_handler()) is not None:
            call = self._queue.popleft()
            call.trace.handler, call.trace.taken_ms = handler, self._loop.now_ms
            self._loop.after(self._work_ms(call), self._finish_work, call)
            if self._waiting_for_room:
                admitted = self._waiting_for_room.popleft()
                self._queue.append(admitted)
                admitted.connection.thread.stalled = False
                self._loop.after(0, admitted.connection.thread.catch_up)
        self._trace.request_queue.set(self._loop.now_ms, len(self._queue))

    def _take_handler(self) -> int | None:
        if self._idle_handlers:
            return heapq.heappop(self._idle_handlers)
        if self._handlers_started == self._settings.num_io_threads:
            return None
        self._handlers_started += 1
        return self._handlers_started - 1

    def _work_ms(self, call: InFlight) -> float:
        if self.log_busy_until_ms and call.trace.kind is Kind.PRODUCE:
            until_ms = max(self.log_busy_until_ms.get(key, 0) for key in call.trace.keys)
            return max(self._settings.handler_ms, until_ms - self._loop.now_ms)
        return self._settings.handler_ms

    def _finish_work(self, call: InFlight) -> None:
        call.trace.waiting_ms = self._loop.now_ms
        call.holds_handler = True
        self._handle(call)
        if call.holds_handler and self._settings.handler_mode == "park":
            self._free_handler(call)

    def _free_handler(self, call: InFlight) -> None:
        call.holds_handler = False
        call.trace.handled_ms = self._loop.now_ms
        heapq.heappush(self._idle_handlers, call.trace.handler)
        self._dispatch()

    def _write(self, call: InFlight, response: Response) -> None:
        call.trace.sent_ms = self._loop.now_ms
        call.connection.muted = False
        if isinstance(call.request, ProduceRequest) and call.request.acks == 0:
            # Nothing is written. The client learns only that the connection is free.
            self._loop.after(0, call.on_response, response)
        else:
            self._loop.after(self._settings.network_delay_ms, self._receive, call, response)
        self._read(call.connection)

    def _receive(self, call: InFlight, response: Response) -> None:
        call.trace.received_ms = self._loop.now_ms
        call.on_response(response)
