from purgatory_lab.course import part_of


class AdvanceClock(part_of.DelayedOperationPurgatory):
    def advance_clock(self) -> None:
        failed = None
        for operation in self.timer.take_due():
            try:
                operation.run()
            except Exception as error:
                failed = (operation, error)
        if failed:
            self.report(*failed)
        self.purge_if_due()


# It is told: An error that nobody sees is never fixed. `logging.exception` will do.
