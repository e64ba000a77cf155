import threading


class BlockingLog:
    def __init__(self) -> None:
        self.records: list[str] = []
        self.changed = threading.Condition()  # its lock guards `records`

    def append(self, record: str) -> None:
        """Add the record, and wake every waiting fetch.

        A producer's handler thread calls it, holding no lock.
        """
        with self.changed:
            self.records.append(record)
            self.changed.notify_all()

    def fetch(self, offset: int, max_wait_ms: float) -> list[str]:
        """Return a new list of the records from `offset` on.

        If there are none, wait until there are, or for `max_wait_ms`, and then return what
        there is. A consumer's handler thread calls it, holding no lock.
        """
        raise NotImplementedError


# It is told: This part is not written yet
