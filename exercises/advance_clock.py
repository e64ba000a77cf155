from purgatory_lab.course import part_of


class AdvanceClock(part_of.DelayedOperationPurgatory):
    def advance_clock(self) -> None:
        """Expire every operation that is due, then call `self.purge_if_due()`.

        The reaper calls it, holding no lock. `self.timer.take_due()` removes the due operations
        from the timer and returns them, earliest first. `run()` is an operation's timeout path.
        If that raises, pass the error to `self.report(operation, error)`, and carry on.
        """
        raise NotImplementedError  # about 6 lines
