from collections.abc import Hashable


class CheckAndComplete:
    def check_and_complete(self, key: Hashable) -> int:
        """Try each unfinished operation on the key's list, oldest first. About 8 lines.

        A handler calls it after an event, holding no lock. `self.watchers` has `snapshot` and
        `drop_completed`. To try an operation, hold `operation.lock` and call
        `self.attempt(operation)`: that returns what `try_complete` did, and survives its errors.

        Leave no completed operation on the list. Return how many this call completed.
        """
        raise NotImplementedError
