from purgatory_lab.course import part_of


class TimeoutPath(part_of.DelayedOperation):
    def run(self) -> None:
        """The deadline has come: complete the operation, whatever its condition.

        The timer's thread calls it, holding no lock. An event may have completed the operation
        already, or be doing so now. If the timeout wins, and only then, call
        `self.on_expiration()` after the request has been answered.

        A handler may be inside `try_complete`, holding `self.lock`. The check allows you to
        answer meanwhile. Can you make the timeout wait for that try instead?
        """
        raise NotImplementedError  # about 4 lines
