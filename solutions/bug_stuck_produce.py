from collections.abc import Hashable

from purgatory_lab.course import part_of


class PoliteCheck(part_of.DelayedOperationPurgatory):
    def check_and_complete(self, key: Hashable) -> int:
        """As in chapter 3."""
        completed = 0
        for operation in self.watchers.snapshot(key):
            if not operation.is_completed:
                with operation.lock:
                    # Its timeout may have won while we waited for the lock.
                    if not operation.is_completed and self.attempt(operation):
                        completed += 1
        self.watchers.drop_completed(key)
        return completed
