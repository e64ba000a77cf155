from purgatory_lab.course import part_of


class InitialJoin(part_of.InitialDelayedJoin):
    def on_complete(self) -> None:
        """`self.delay_ms` has passed. Wait again, or let the group start.

        The reaper calls it, holding no lock. `self.group.lock` guards the group, and a member may
        be joining at this moment. A group starts after a whole wait with no newcomer, or when its
        time is up: all further waits together may last `self.budget_ms`. Each is as long as this
        one, if that fits.

            self.group.arrivals   how many members have ever joined the group
            self.arrivals         what that was when this wait began
            self.coordinator.wait_for_more(self.group, delay_ms, budget_ms_after_that)
            self.coordinator.complete_join(self.group)
        """
        raise NotImplementedError  # about 6 lines
