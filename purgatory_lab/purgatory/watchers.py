"""For each key, the operations that an event on that key might complete.

One lock guards the dictionary and every list in it, so a list cannot be discarded while
another thread is about to append to it (KAFKA-2253). It is never held while an operation
is tried (KAFKA-3994).
"""

import threading
from collections.abc import Hashable

from purgatory_lab.purgatory.operation import DelayedOperation


class WatcherLists:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.lists: dict[Hashable, list[DelayedOperation]] = {}

    def add(self, key: Hashable, operation: DelayedOperation) -> None:
        """Put the operation at the end of the key's list."""
        with self.lock:
            self.lists.setdefault(key, []).append(operation)

    def snapshot(self, key: Hashable) -> list[DelayedOperation]:
        """A copy of the key's list, oldest first, to walk with no lock held."""
        with self.lock:
            return list(self.lists.get(key, ()))

    def drop_completed(self, key: Hashable) -> None:
        """Remove the key's completed operations, and the key itself if none is left."""
        with self.lock:
            waiting = [op for op in self.lists.get(key, ()) if not op.is_completed]
            if waiting:
                self.lists[key] = waiting
            else:
                self.lists.pop(key, None)

    def remove(self, key: Hashable) -> list[DelayedOperation]:
        """Forget the key, and return what was on its list."""
        with self.lock:
            return self.lists.pop(key, [])

    def sizes(self) -> dict[Hashable, int]:
        """The length of each key's list, as they all stood at one moment."""
        with self.lock:
            return {key: len(operations) for key, operations in self.lists.items()}

    def __repr__(self) -> str:
        return f"<WatcherLists: {self.lists}>"
