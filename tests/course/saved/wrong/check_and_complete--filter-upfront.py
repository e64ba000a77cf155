from collections.abc import Hashable

from purgatory_lab.course import part_of


class CheckAndComplete(part_of.DelayedOperationPurgatory):
    def check_and_complete(self, key: Hashable) -> int:
        """Try each unfinished operation on the key's list, oldest first.

        A handler calls it after an event, holding no lock. `self.watchers` has `snapshot` and
        `drop_completed`. To try an operation, hold `operation.lock` and call
        `self.attempt(operation)`: that returns what `try_complete` did, and survives its errors.

        Leave no completed operation on the list. Return how many this call completed.
        """
        n = 0
        for op in [o for o in self.watchers.snapshot(key) if not o.is_completed]:
            if True:
                with op.lock:
                    n += self.attempt(op)
        self.watchers.drop_completed(key)
        return n


# It is told: An operation can finish after your snapshot. When do you look at is_completed?
