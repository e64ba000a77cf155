"""The thread that moves a purgatory's timer along in real time."""

import threading
from collections.abc import Callable

from purgatory_lab.purgatory.system_timer import SystemTimer
from purgatory_lab.timers import Clock

MAX_SLEEP_MS = 200  # a purge can fall due while no timer does


class Reaper:
    def __init__(self, clock: Clock, timer: SystemTimer, advance_clock: Callable[[], None]) -> None:
        self.clock = clock
        self.timer = timer
        self.advance_clock = advance_clock
        self.stopping = False
        self.thread: threading.Thread | None = None

    def run(self) -> None:
        """Advance the clock whenever it is worth it, until told to stop."""
        while True:
            self.advance_clock()
            with self.timer.wakeup:
                if self.stopping:
                    return
                wake_ms = self.timer.next_wake_ms()
                sleep_ms = MAX_SLEEP_MS if wake_ms is None else wake_ms - self.clock.now_ms
                if sleep_ms > 0:
                    self.timer.wakeup.wait(min(sleep_ms, MAX_SLEEP_MS) / 1000)

    def start(self, name: str) -> None:
        self.thread = threading.Thread(target=self.run, name=name, daemon=True)
        self.thread.start()

    def stop(self) -> None:
        """Make `run` return, and wait until it has. A callback may call this too."""
        with self.timer.wakeup:
            self.stopping = True
            self.timer.wakeup.notify()
        if self.thread is not None and self.thread is not threading.current_thread():
            self.thread.join()

    def __repr__(self) -> str:
        return f"<Reaper: {'stopping' if self.stopping else 'not stopping'}>"
