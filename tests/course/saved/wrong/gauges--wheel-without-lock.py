from purgatory_lab.course import part_of


class Gauges(part_of.DelayedOperationPurgatory):
    @property
    def watched(self) -> int:
        return sum(self.watchers.sizes().values())

    @property
    def num_delayed(self) -> int:
        return len(self.timer.wheel)


# It is told: What guards what they read?
