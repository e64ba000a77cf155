from purgatory_lab.course import part_of


class InitialJoin(part_of.InitialDelayedJoin):
    def on_complete(self) -> None:
        """`self.delay_ms` has passed. Wait again, or let the group start.

        The reaper calls it, holding no lock: hold `self.group.lock`. Wait again only if a member
        has come meanwhile, and some of `self.budget_ms` is left. The new wait is as long as the
        last, or as the budget if that is less, and comes out of the budget.

            self.group.arrivals   how many members have ever joined the group
            self.arrivals         what that was when this wait began
            self.coordinator.wait_for_more(self.group, delay_ms, budget_ms_after_that)
            self.coordinator.complete_join(self.group)
        """
        raise NotImplementedError  # about 6 lines
