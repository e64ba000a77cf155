from typing import Any

from purgatory_lab.purgatory import DelayedOperationPurgatory


class Appender:
    """`self.sizes[key]` is the size of a partition's log, and `self.locks[key]`, an RLock,
    guards it. A parked fetch's `try_complete` calls `size_of` for each of its partitions."""

    sizes: dict[str, int]
    locks: dict[str, Any]
    fetch_purgatory: DelayedOperationPurgatory

    def size_of(self, key: str) -> int:
        with self.locks[key]:
            return self.sizes[key]

    def append(self, key: str, size_bytes: int) -> None:
        """Grow the log, and release the fetches that wait for it. Its caller holds no lock."""
        with self.locks[key]:
            self.sizes[key] += size_bytes
            self.fetch_purgatory.check_and_complete(key)
