from collections.abc import Collection, Hashable

from purgatory_lab import DelayedOperation
from purgatory_lab.course import part_of


class TryCompleteElseWatch(part_of.DelayedOperationPurgatory):
    def try_complete_else_watch(
        self, operation: DelayedOperation, keys: Collection[Hashable]
    ) -> bool:
        """Complete the operation now, or park it.

        Return True only if this very call completed it. A handler calls it once for each
        operation, holding no lock, while other handlers check keys. There is at least one key.

            self.attempt(operation)       try it, with `operation.lock` held
            self.watch(operation, keys)   put it on every key's list
            self.timer.add(operation)     start its timeout
            operation.cancel()            drop its timeout, if it has one
            operation.is_completed        whether anybody has completed it

        One that is ready on arrival is never watched. No event may be missed, and no completed
        operation may stay in the timer. No other thread completes it while you hold its lock.
        A few tries must do, however many keys there are.
        """
        with operation.lock:
            if self.attempt(operation):
                return True
            self.watch(operation, keys)
            # An event between the first try and the watch found nobody to wake. Look again.
            if self.attempt(operation):
                return True
        if not operation.is_completed:
            self.timer.add(operation)
            # Whoever completed it just now may have found no timer entry to cancel.
            if operation.is_completed:
                operation.cancel()
        return False
