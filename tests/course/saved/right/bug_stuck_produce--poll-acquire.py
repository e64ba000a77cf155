from collections.abc import Hashable

from purgatory_lab.course import part_of


class PoliteCheck(part_of.DelayedOperationPurgatory):
    def check_and_complete(self, key: Hashable) -> int:
        """As in chapter 3."""
        completed = 0
        for operation in self.watchers.snapshot(key):
            # If the lock is taken, somebody is trying this operation already.
            if not operation.is_completed:
                while not operation.lock.acquire(timeout=0.01):
                    pass
                try:
                    completed += self.attempt(operation)
                finally:
                    operation.lock.release()
        self.watchers.drop_completed(key)
        return completed
