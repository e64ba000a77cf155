from collections.abc import Callable
from typing import Any

from purgatory_lab import DelayedOperation


class ShareFetch(DelayedOperation):
    """One fetch at a time may read the partition. `partition.claim()` is True if this fetch may,
    and it must then call `partition.release()`, once. It must hold no claim while it is parked.

    The purgatory holds `self.lock` around `try_complete`. The timeout path takes no such lock.
    A handler that was already on its way may still try a fetch that has just completed.
    """

    def __init__(self, partition: Any, respond: Callable[[list[str]], None]) -> None:
        super().__init__(timeout_ms=500)
        self.partition, self.respond = partition, respond
        self.has_claim = False

    def force_complete(self) -> bool:
        with self.lock:
            return super().force_complete()

    def try_complete(self) -> bool:
        if self.is_completed:
            return False
        self.has_claim = self.partition.claim()
        if self.has_claim and self.partition.read():
            return self.force_complete()
        self.give_back()
        return False

    def on_complete(self) -> None:
        self.respond(self.partition.read() if self.has_claim else [])
        self.give_back()

    def give_back(self) -> None:
        if self.has_claim:
            self.has_claim = False
            self.partition.release()
