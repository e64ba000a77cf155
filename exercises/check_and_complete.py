from collections.abc import Hashable

from purgatory_lab.course import part_of


class CheckAndComplete(part_of.DelayedOperationPurgatory):
    def check_and_complete(self, key: Hashable) -> int:
        """Try each unfinished operation on the key's list, oldest first.

        A handler calls it after an event, holding no lock. `self.watchers` has `snapshot` and
        `drop_completed`. To try an operation, hold `operation.lock` and call
        `self.attempt(operation)`: that returns whether it completed it, and survives its errors.

        Leave no completed operation on the list. Return how many this call completed.
        It does no harm to try one that has finished while you waited for its lock.
        """
        raise NotImplementedError  # about 8 lines
