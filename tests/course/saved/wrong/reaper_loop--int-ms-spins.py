from purgatory_lab.course import part_of
from purgatory_lab.purgatory.reaper import MAX_SLEEP_MS


class ReaperLoop(part_of.Reaper):
    def run(self) -> None:
        """Call `self.advance_clock()` whenever it is worth it, until told to stop.

        This is the whole life of the reaper thread. `advance_clock` runs requests' callbacks, so
        hold no lock around it. Between calls, sleep, but never for more than MAX_SLEEP_MS.

            self.timer.wakeup           a Condition, so it waits in seconds; notified on an
                                        earlier deadline, and on stop
            self.timer.next_wake_ms()   when to look next: perhaps past, None if there is no timer
            self.clock.now_ms           the time
            self.stopping               becomes True, under `wakeup`, when you should return
        """
        while True:
            self.advance_clock()
            with self.timer.wakeup:
                if self.stopping:
                    return
                wake = self.timer.next_wake_ms()
                ms = MAX_SLEEP_MS if wake is None else int(wake - self.clock.now_ms)
                self.timer.wakeup.wait(max(0, min(ms, MAX_SLEEP_MS)) / 1000)


# It is told: How long does each sleep last? wait takes seconds, and the timer says when to
