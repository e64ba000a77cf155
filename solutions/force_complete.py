from purgatory_lab.course import part_of


class ForceComplete(part_of.DelayedOperation):
    def force_complete(self) -> bool:
        """Complete the operation, unless it is complete already.

        Any number of threads call it, perhaps at once. Exactly one wins: it sets
        `self.completed_flag`, calls `self.cancel()` to drop the timeout, calls
        `self.on_complete()`, which may raise, and returns True, in that order. The others do
        nothing and return False.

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
