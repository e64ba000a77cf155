class TimeoutPath:
    def run(self) -> None:
        """The deadline has come: complete the operation, whatever its condition. About 2 lines.

        The timer's thread calls it, holding no lock. An event may have completed the operation
        already, or be doing so now. If the timeout wins, and only then, call
        `self.on_expiration()` after the request has been answered.
        """
        raise NotImplementedError
