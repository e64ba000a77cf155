from collections.abc import Collection, Hashable

from purgatory_lab import DelayedOperation


class TryCompleteElseWatch:
    def try_complete_else_watch(
        self, operation: DelayedOperation, keys: Collection[Hashable]
    ) -> bool:
        """Complete the operation, or park it. Return True only if this very call completed it.

        About 13 lines. A handler calls it once for each operation, holding no lock, while other
        handlers check keys. With no keys, raise ValueError. You have:

            self.attempt(operation)       try it, with `operation.lock` held
            self.watch(operation, keys)   put it on every key's list
            self.timer.add(operation)     start its timeout
            operation.cancel()            drop its timeout, if it has one
            operation.is_completed        whether anybody has completed it

        One that is ready on arrival is never watched. No event may be missed, and no completed
        operation may stay in the timer.
        """
        if not keys:
            raise ValueError("an operation needs at least one key to watch")
        with operation.lock:
            if self.attempt(operation):
                return True
            self.watch(operation, keys)
            if self.attempt(operation):
                return True
        if not operation.is_completed:
            self.timer.add(operation)
            if operation.is_completed:
                operation.cancel()
        return False
