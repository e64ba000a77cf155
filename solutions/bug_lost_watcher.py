from collections.abc import Hashable

from purgatory_lab import DelayedOperation
from purgatory_lab.course import part_of


class TidyWatchers(part_of.WatcherLists):
    """As in chapter 3: `self.lock` guards `self.lists`, and a key with no watchers is removed."""

    def add(self, key: Hashable, operation: DelayedOperation) -> None:
        with self.lock:
            operations = self.lists.setdefault(key, [])
            operations.append(operation)

    def drop_completed(self, key: Hashable) -> None:
        with self.lock:
            operations = self.lists.get(key, [])
            operations[:] = [op for op in operations if not op.is_completed]
            if not operations:
                self.lists.pop(key, None)
