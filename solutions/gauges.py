from purgatory_lab.course import part_of


class Gauges(part_of.DelayedOperationPurgatory):
    """Any thread reads these, holding no lock, while others park and complete operations.

    Neither may keep a count of its own, or look at any operation. Some part of the purgatory
    knows each number already. Which one, for each?
    """

    @property
    def watched(self) -> int:
        """Kafka's PurgatorySize: an operation counts for each key that lists it."""
        return sum(self.watchers.sizes().values())

    @property
    def num_delayed(self) -> int:
        """Kafka's NumDelayedOperations: the operations that are still waiting."""
        return len(self.timer)
