from purgatory_lab.course import part_of


class InitialJoin(part_of.InitialDelayedJoin):
    def on_complete(self) -> None:
        """`self.delay_ms` has passed. Wait again, or let the group start.

        The reaper calls it, holding no lock: hold `self.group.lock`. Wait again only if a member
        has come meanwhile, and some of `self.budget_ms` is left. The new wait is as long as the
        last, or as the budget if that is less, and comes out of the budget.

            self.group.arrivals, self.arrivals   members ever added: by now, and when this began
            self.coordinator.wait_for_more(self.group, delay_ms, budget_ms_after_that)
            self.coordinator.complete_join(self.group)
        """
        came = self.group.arrivals > self.arrivals
        with self.group.lock:
            if came and self.budget_ms > 0:
                d = min(self.delay_ms, self.budget_ms)
                self.coordinator.wait_for_more(self.group, d, self.budget_ms - d)
            else:
                self.coordinator.complete_join(self.group)


# It is told: Do you compare the arrivals once you hold the lock? Is the next wait as long as
