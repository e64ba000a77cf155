from purgatory_lab.course import part_of


class ForceComplete(part_of.DelayedOperation):
    def force_complete(self) -> bool:
        """Complete the operation, unless it is complete already.

        Any number of threads call it, perhaps at once. Exactly one gets True, and only that
        thread runs `self.on_complete()`. The others get False. `on_complete` may raise, and that
        goes to your caller. So before it starts, `self.completed_flag` must be set and
        `self.cancel()` must have dropped the timeout.

        `self.flag_lock` is there to guard the flag. It is not re-entrant, all operations share
        it, and `on_complete` may go on to complete another operation.
        """
        with self.flag_lock:
            if self.completed_flag:
                return False
            self.completed_flag = True
        self.cancel()
        self.on_complete()
        return True
