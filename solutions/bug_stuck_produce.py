from collections.abc import Hashable


class PoliteCheck:
    def check_and_complete(self, key: Hashable) -> int:
        """As in chapter 3."""
        completed = 0
        for operation in self.watchers.snapshot(key):
            if not operation.is_completed:
                with operation.lock:
                    completed += self.attempt(operation)
        self.watchers.drop_completed(key)
        return completed
