from purgatory_lab.course import part_of


class Gauges(part_of.DelayedOperationPurgatory):
    """Any thread reads these, holding no lock, while others park and complete operations.

    Neither may keep a count of its own, or look at any operation. `self.watchers` and
    `self.timer` know already: see your `sizes` from chapter 3, and your timer's methods above.
    """

    @property
    def watched(self) -> int:
        """Kafka's PurgatorySize: how many entries the lists hold, dead or alive."""
        return sum(self.watchers.sizes().values())

    @property
    def num_delayed(self) -> int:
        """Kafka's NumDelayedOperations: the operations that are still waiting."""
        return len(self.timer)
