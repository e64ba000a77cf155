"""All the memory that clients can make the server hold, and how it is divided.

The shares are fixed, so that no client can cost another its records or offsets by stalling.
A sixteenth is left for the gaps between allocations.
"""

from dataclasses import dataclass

from purgatory_lab.broker.config import MIB

MAX_BYTES = 256 * MIB


@dataclass(frozen=True)
class Budget:
    total_bytes: int = MAX_BYTES

    @property
    def records_bytes(self) -> int:
        return self.total_bytes * 5 // 8

    @property
    def connections_bytes(self) -> int:
        """Unfinished frames, requests that await an answer, and replies that await a reader."""
        return max(self.total_bytes // 4, MIB)  # even a toy budget must let a request through

    @property
    def groups_bytes(self) -> int:
        return max(self.total_bytes // 16, MIB)
