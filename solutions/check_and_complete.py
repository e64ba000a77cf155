from collections.abc import Hashable

from purgatory_lab.course import part_of


class CheckAndComplete(part_of.DelayedOperationPurgatory):
    def check_and_complete(self, key: Hashable) -> int:
        """Try each unfinished operation on the key's list, oldest first.

        A handler calls it after an event, holding no lock. `self.watchers` has `snapshot` and
        `drop_completed`. To try an operation, hold `operation.lock` and call
        `self.attempt(operation)`: that returns whether it completed it, and survives its errors.

        Leave no completed operation on the list. Return how many this call completed.
        It does no harm to try one that has finished while you waited for its lock.
        """
        completed = 0
        for operation in self.watchers.snapshot(key):
            if not operation.is_completed:
                with operation.lock:
                    # Its timeout may have won while we waited for the lock.
                    if not operation.is_completed and self.attempt(operation):
                        completed += 1
        self.watchers.drop_completed(key)
        return completed
