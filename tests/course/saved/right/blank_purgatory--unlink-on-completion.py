import logging
import math
import threading

from purgatory_lab.timers import MonotonicClock, WheelTimer

log = logging.getLogger(__name__)


class DelayedOperation:
    def __init__(self, timeout_ms, lock=None):
        self.timeout_ms = timeout_ms
        self.lock = threading.RLock() if lock is None else lock
        self.timed_by = self.timer_handle = None
        self._once = threading.Lock()
        self._done = False

    @property
    def is_completed(self):
        return self._done

    def try_complete(self):
        raise NotImplementedError

    def on_complete(self):
        raise NotImplementedError

    def on_expiration(self):
        pass

    def force_complete(self):
        with self._once:
            if self._done:
                return False
            self._done = True
        self.cancel()
        self.on_complete()
        return True

    def run(self):
        with self.lock:
            won = self.force_complete()
        if won:
            self.on_expiration()

    def cancel(self):
        if self.timed_by is not None:
            self.timed_by.cancel(self)


class _Ticket:
    def __init__(self, keys):
        self.keys = keys
        self.timed = False
        self.handle = None


class DelayedOperationPurgatory:
    def __init__(self, name, clock=None, timer=WheelTimer, purge_interval=1000):
        self.name = name
        self.raise_errors = False
        self.watched = 0
        self.expired = 0
        self._clock = MonotonicClock() if clock is None else clock
        self._timer = timer()
        self._lists = {}
        self._cv = threading.Condition()
        self._planned = math.inf
        self._closed = False
        self._thread = None
        if clock is None:
            self._thread = threading.Thread(target=self._reap, daemon=True)
            self._thread.start()

    @property
    def num_delayed(self):
        with self._cv:
            return len(self._timer)

    def _try(self, op):
        try:
            return op.try_complete()
        except Exception:
            if self.raise_errors:
                raise
            log.exception("a try failed in %s", self.name)
            return op.is_completed

    def try_complete_else_watch(self, operation, keys):
        with operation.lock:
            if self._try(operation):
                return True
            ticket = _Ticket(tuple(keys))
            with self._cv:
                operation.timer_handle = ticket
                operation.timed_by = self
                for key in ticket.keys:
                    self._lists.setdefault(key, {})[ticket] = operation
                self.watched += len(ticket.keys)
            if not operation.is_completed and self._try(operation):
                return True
        with self._cv:
            if not operation.is_completed:
                deadline = math.ceil(self._clock.now_ms + operation.timeout_ms)
                ticket.handle = self._timer.add(deadline, operation)
                ticket.timed = True
                if deadline < self._planned:
                    self._cv.notify()
        if operation.is_completed:
            self.cancel(operation)
        return False

    def cancel(self, operation):
        with self._cv:
            ticket = operation.timer_handle
            if ticket.timed:
                self._timer.cancel(ticket.handle)
                ticket.timed, ticket.handle = False, None
            if operation.is_completed:
                for key in ticket.keys:
                    del self._lists[key][ticket]
                    if not self._lists[key]:
                        del self._lists[key]
                self.watched -= len(ticket.keys)
                ticket.keys = ()

    def check_and_complete(self, key):
        with self._cv:
            operations = list(self._lists.get(key, {}).values())
        count = 0
        for op in operations:
            if not op.is_completed:
                with op.lock:
                    if not op.is_completed and self._try(op):
                        count += 1
            if op.is_completed:
                self.cancel(op)
        return count

    def advance_clock(self):
        with self._cv:
            due = self._timer.advance(math.floor(self._clock.now_ms))
            self.expired += len(due)
        for op in due:
            try:
                op.run()
            except Exception:
                if self.raise_errors:
                    raise
                log.exception("a timeout failed in %s", self.name)

    def next_wake_ms(self):
        with self._cv:
            return self._timer.next_wake_ms()

    def _reap(self):
        while True:
            self.advance_clock()
            with self._cv:
                if self._closed:
                    return
                wake = self._timer.next_wake_ms()
                self._planned = math.inf if wake is None else wake
                if wake is None:
                    self._cv.wait()
                elif (left := wake - self._clock.now_ms) > 0:
                    self._cv.wait(min(left / 1000, 86_400))

    def close(self):
        with self._cv:
            self._closed = True
            self._cv.notify_all()
        if self._thread is not None and self._thread is not threading.current_thread():
            self._thread.join()

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.close()
