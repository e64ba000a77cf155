from collections.abc import Hashable

from purgatory_lab.course import part_of


class CheckAndComplete(part_of.DelayedOperationPurgatory):
    def check_and_complete(self, key: Hashable) -> int:
        completed, dirty = (0, False)
        for operation in self.watchers.snapshot(key):
            with operation.lock:
                if not operation.is_completed and self.attempt(operation):
                    completed += 1
                dirty = dirty or operation.is_completed
        if dirty:
            self.watchers.drop_completed(key)
        return completed


# It is told: An operation can finish after its turn. When do you drop the completed?
