from collections.abc import Hashable

from purgatory_lab import DelayedOperation
from purgatory_lab.course import part_of


class Watchers(part_of.WatcherLists):
    def add(self, key: Hashable, operation: DelayedOperation) -> None:
        with self.lock:
            self.lists.setdefault(key, []).append(operation)

    def snapshot(self, key: Hashable) -> list[DelayedOperation]:
        with self.lock:
            return list(self.lists.get(key, ()))

    def drop_completed(self, key: Hashable) -> None:
        with self.lock:
            if all(op.is_completed for op in self.lists.get(key, ())):
                self.lists.pop(key, None)
            else:
                self.lists[key] = [op for op in self.lists[key] if not op.is_completed]


# It is told: An operation can finish between any two of your looks at it.
