from collections.abc import Collection, Hashable

from purgatory_lab import DelayedOperation
from purgatory_lab.course import part_of


class WatchAndAttempt(part_of.DelayedOperationPurgatory):
    """The two steps that the next exercises are made of."""

    def watch(self, operation: DelayedOperation, keys: Collection[Hashable]) -> None:
        """File the operation so that each of its keys leads to it, and do no more.

        `self.watchers` is your lists, with their `add`. `self.estimate` goes up by one for
        each operation that is watched, however many keys it has. Chapter 6 will use it.
        """
        raise NotImplementedError  # about 3 lines

    def attempt(self, operation: DelayedOperation) -> bool:
        """Call the operation's `try_complete`, and return whether that completed it.

        Your caller holds its lock, and found it not completed a moment ago. Its `try_complete` or
        its `on_complete` may raise any Exception. That is no fault of your caller's, who has
        other requests to try: pass it to `self.report(operation, error)`.
        """
        raise NotImplementedError  # about 5 lines
