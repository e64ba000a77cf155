import threading

from purgatory_lab.course import part_of


class ReaperStop(part_of.Reaper):
    def stop(self) -> None:
        """Make `run` return at once, and wait until its thread has ended.

        `close` calls it, holding no lock, perhaps twice, and perhaps from a request's callback.
        `run` returns when it finds `self.stopping` true, and sleeps on `self.timer.wakeup`.
        `self.thread` is its thread, or None if it was never started. A thread's `join()` waits
        for its end, and `threading.current_thread()` is the one that is running now.
        """
        with self.timer.wakeup:
            self.stopping = True
            self.timer.wakeup.notify()
        if self.thread is not None and self.thread is not threading.current_thread():
            self.thread.join()
