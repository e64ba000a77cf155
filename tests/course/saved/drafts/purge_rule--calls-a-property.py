from purgatory_lab.course import part_of


class PurgeRule(part_of.DelayedOperationPurgatory):
    def purge_if_due(self) -> None:
        """Sweep every list, if over `self.purge_interval` operations have finished.

        `advance_clock` calls it, holding no lock. `self.estimate` goes up by one for each
        operation that is watched, and only you can lower it. `self.num_delayed` of them are
        still waiting. After a sweep, it should count only the operations left on the lists.

        The keys are those of `self.watchers.sizes()`, and `self.watchers.drop_completed(key)`
        sweeps one list.
        """
        pending = self.num_delayed()
        if self.estimate - pending > self.purge_interval:
            self.estimate = pending
            for key in self.watchers.sizes():
                self.watchers.drop_completed(key)


# It is told: Your code raised TypeError
