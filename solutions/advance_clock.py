from purgatory_lab.course import part_of


class AdvanceClock(part_of.DelayedOperationPurgatory):
    def advance_clock(self) -> None:
        """Afterwards, the due have expired, earliest first, and no purge is due.

        The reaper calls it, holding no lock. One request's error is reported, and costs no other
        request its timeout.

            self.timer.take_due()           removes the due operations, and returns them in order
            self.report(operation, error)   logs the error
            self.purge_if_due()             you will write it further down
        """
        for operation in self.timer.take_due():
            try:
                operation.run()
            except Exception as error:
                self.report(operation, error)
        self.purge_if_due()
