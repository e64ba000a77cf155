from purgatory_lab.course import part_of


class AdvanceClock(part_of.DelayedOperationPurgatory):
    def advance_clock(self) -> None:
        with self.timer.wakeup:
            for operation in self.timer.take_due():
                try:
                    operation.run()
                except Exception as error:
                    self.report(operation, error)
        self.purge_if_due()


# It is told: Do both paths take their locks in the same order?
