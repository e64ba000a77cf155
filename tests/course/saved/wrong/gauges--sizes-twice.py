from purgatory_lab.course import part_of


class Gauges(part_of.DelayedOperationPurgatory):
    """Any thread reads these, holding no lock, while others park and complete operations.

    `self.watchers.sizes()` returns a dict from each key to the length of its list.
    `len(self.timer)` is the number of timeouts that have neither fired nor been cancelled.
    """

    @property
    def watched(self) -> int:
        """Kafka's PurgatorySize: the entries on all watcher lists, dead or alive."""
        return sum(self.watchers.sizes()[k] for k in self.watchers.sizes())

    @property
    def num_delayed(self) -> int:
        """Kafka's NumDelayedOperations: the operations that are still waiting."""
        return len(self.timer)


# It is told: Your code raised KeyError
