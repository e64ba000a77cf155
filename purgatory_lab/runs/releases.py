"""What released a request: whatever the thread that answers it is doing at that moment."""

import threading
from collections.abc import Callable

from purgatory_lab.broker import ReplicaManager
from purgatory_lab.broker.messages import Request, Response
from purgatory_lab.runs.log_watch import LogWatch
from purgatory_lab.runs.trace import Kind, Release, RequestTrace, first_error, record_bytes


class Releases(threading.local):
    """Call the broker through this. A thread that is in none of these calls is a reaper."""

    _event = Release.DEADLINE
    _current: RequestTrace | None = None

    def __init__(self, broker: ReplicaManager, logs: LogWatch) -> None:
        self._broker, self._logs = broker, logs

    def handle(
        self, request: Request, trace: RequestTrace, respond: Callable[[Response], None]
    ) -> None:
        self._logs.note_request(request, trace)
        event = Release.APPEND if trace.kind is Kind.PRODUCE else Release.HIGH_WATERMARK
        self._during(event, trace, lambda: self._broker.handle(request, respond))

    def shrink_isrs(self) -> None:
        self._during(Release.ISR_SHRINK, None, self._broker.shrink_isrs)

    def note_answer(self, trace: RequestTrace, request: Request, response: Response) -> None:
        """Call it from `respond`."""
        if trace.release is not None:
            raise RuntimeError(f"a {trace.kind} request from {trace.client} was answered twice")
        if trace is self._current:
            trace.release = Release.AT_ONCE
        else:
            trace.release, trace.released_by = self._event, self._current
        trace.error = first_error(response)
        trace.size_bytes = record_bytes(request, response)

    def _during(
        self, event: Release, current: RequestTrace | None, action: Callable[[], None]
    ) -> None:
        self._event, self._current = event, current
        try:
            action()
        finally:
            self._event, self._current = Release.DEADLINE, None
        self._logs.note_log()
