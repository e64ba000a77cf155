from collections.abc import Hashable

from purgatory_lab import DelayedOperation


class Watchers:
    def add(self, key: Hashable, operation: DelayedOperation) -> None:
        with self.lock:
            self.lists.setdefault(key, []).append(operation)

    def snapshot(self, key: Hashable) -> list[DelayedOperation]:
        with self.lock:
            return list(self.lists.get(key, ()))

    def drop_completed(self, key: Hashable) -> None:
        with self.lock:
            waiting = list(self.lists.get(key, ()))
            while waiting and waiting[0].is_completed:
                waiting.pop(0)
            if waiting:
                self.lists[key] = waiting
            else:
                self.lists.pop(key, None)


# It is told: The dead show in a snapshot until a sweep, which takes them all. Any value is a
