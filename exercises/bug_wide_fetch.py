from collections.abc import Collection, Hashable

from purgatory_lab import DelayedOperation
from purgatory_lab.course import part_of


class Parking(part_of.DelayedOperationPurgatory):
    def try_complete_else_watch(
        self, operation: DelayedOperation, keys: Collection[Hashable]
    ) -> bool:
        """As in chapter 3. There is at least one key. Each call of `watch` counts as one more
        operation, towards the next purge."""
        with operation.lock:
            for key in keys:
                if self.attempt(operation):
                    return True
                self.watch(operation, [key])
            if self.attempt(operation):
                return True
        self.timer.add(operation)
        if operation.is_completed:
            operation.cancel()
        return False
