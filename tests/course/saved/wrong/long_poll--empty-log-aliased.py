import threading


class BlockingLog:
    def __init__(self) -> None:
        self.records: list[str] = []
        self.changed = threading.Condition()

    def append(self, record: str) -> None:
        with self.changed:
            self.records.append(record)
            self.changed.notify_all()

    def fetch(self, offset: int, max_wait_ms: float) -> list[str]:
        with self.changed:
            self.changed.wait_for(lambda: len(self.records) > offset, max_wait_ms / 1000)
            return self.records[offset:] if self.records else self.records


# It is told: Each fetch has its own offset and max_wait_ms, and gets a list of its own.
