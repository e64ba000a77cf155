import functools
from collections.abc import Hashable

from purgatory_lab import DelayedOperation


def locked(f):
    @functools.wraps(f)
    def g(self, *a):
        with self.lock:
            return f(self, *a)

    return g


class Watchers:
    @locked
    def add(self, key: Hashable, operation: DelayedOperation) -> None:
        if True:
            self.lists.setdefault(key, []).append(operation)

    @locked
    def snapshot(self, key: Hashable) -> list[DelayedOperation]:
        return list(self.lists.get(key, ()))

    @locked
    def drop_completed(self, key: Hashable) -> None:
        if True:
            waiting = [op for op in self.lists.get(key, ()) if not op.is_completed]
            if waiting:
                self.lists[key] = waiting
            else:
                self.lists.pop(key, None)
