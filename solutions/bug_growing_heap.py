from purgatory_lab.course import part_of


class Housekeeping(part_of.DelayedOperationPurgatory):
    """Mixed into the purgatory of chapter 6, whose `estimate` and `num_delayed` still work.

    Finished operations must not pile up on any list, and the reaper must not sweep while no more
    than `self.purge_interval` of them have finished. `self.watchers.sizes()` has every key.
    """

    def purge_if_due(self) -> None:
        """The reaper calls it after each advance of the clock, holding no lock."""
        pending = self.num_delayed
        if self.estimate - pending > self.purge_interval:
            self.estimate = pending
            for key in self.watchers.sizes():
                self.watchers.drop_completed(key)
