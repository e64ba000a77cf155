import threading

from purgatory_lab.course import part_of


class ReaperStop(part_of.Reaper):
    def stop(self) -> None:
        with self.timer.wakeup:
            self.stopping = True
            self.timer.wakeup.notify()
        if self.thread is not None and self.thread.name != threading.current_thread().name:
            self.thread.join()


# It is told: Set the flag and notify under the lock, and wait for the thread outside it.
