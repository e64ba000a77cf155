from purgatory_lab.course import part_of

MAX_SLEEP_S = 0.2


class SleepyReaper(part_of.Reaper):
    def time_until(self, wake_ms: int | None) -> float:
        if wake_ms is None:
            return MAX_SLEEP_S
        return (wake_ms - self.clock.now_ms) / 1000

    def run(self) -> None:
        """The reaper thread's loop, as in chapter 6."""
        while not self.stopping:
            self.advance_clock()
            with self.timer.wakeup:
                delay = self.time_until(self.timer.next_wake_ms())
                self.timer.wakeup.wait(min(delay / 1000, MAX_SLEEP_S))
