from collections.abc import Hashable

from purgatory_lab import DelayedOperation
from purgatory_lab.course import part_of


class Watchers(part_of.WatcherLists):
    """`self.lists` is a plain dict from a key to a list of operations.

    `self.lock` guards the dict and every list in it, and is not re-entrant. Any thread calls
    these methods, without holding it. An operation's `is_completed` is a property.
    """

    def add(self, key: Hashable, operation: DelayedOperation) -> None:
        """Put the operation at the end of the key's list."""
        raise NotImplementedError  # about 2 lines

    def snapshot(self, key: Hashable) -> list[DelayedOperation]:
        """A copy of the key's list, which is empty if nobody watches the key."""
        raise NotImplementedError  # about 2 lines

    def drop_completed(self, key: Hashable) -> None:
        """Remove from the key's list each operation that `is_completed`.

        If none is left, remove the key too. The key may be one that nobody watches.
        """
        raise NotImplementedError  # about 6 lines
