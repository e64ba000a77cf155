from collections.abc import Hashable

from purgatory_lab.course import part_of


class PoliteCheck(part_of.DelayedOperationPurgatory):
    def check_and_complete(self, key: Hashable) -> int:
        """As in chapter 3."""
        completed = 0
        for operation in self.watchers.snapshot(key):
            if not operation.is_completed:
                with operation.lock:
                    if self.attempt(operation):
                        completed += 1
        self.watchers.drop_completed(key)
        return completed
