"""One partition's records: an append-only run of batches, cut into segments."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Stamp(NamedTuple):
    """How an idempotent producer numbers a batch."""

    producer_id: int
    epoch: int
    sequence: int


@dataclass(frozen=True, slots=True)
class Batch:
    """What a producer writes in one go. The log never looks inside."""

    size_bytes: int
    records: int = 1
    payload: bytes = field(default=b"", repr=False)  # a simulation has none
    stamp: Stamp | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.size_bytes < 1 or self.records < 1:
            raise ValueError(f"a batch holds at least one record and one byte: {self}")


@dataclass(frozen=True, slots=True)
class Position:
    """An offset and where it lies, as Kafka's LogOffsetMetadata."""

    offset: int
    segment: int  # the first offset of its segment
    byte: int  # from the start of that segment


@dataclass(frozen=True, slots=True)
class Slice:
    """What a read found. `size_bytes` includes a last batch that the byte limit cut short,
    which a client discards; `next_offset` is the first offset that did not arrive whole."""

    start: Position
    next_offset: int
    size_bytes: int
    batches: Sequence[tuple[int, Batch]] = field(default=(), repr=False)  # the whole ones


class Log:
    def __init__(self, segment_bytes: int = 2**30) -> None:
        self._segment_bytes = segment_bytes
        # Entry i is about batch i. The last entry is about the batch that will come next.
        self._offsets = [0]
        self._bytes_before = [0]
        self._segments = [0]  # each one's first offset
        self._bytes_before_segment = [0]
        self.batches: list[tuple[int, Batch]] = []  # each with its first offset
        self.start_offset = 0
        self.end = Position(0, 0, 0)

    @property
    def size_bytes(self) -> int:
        return self._bytes_before[-1] - self._bytes_before[0]

    def append(self, batch: Batch) -> int:
        """Add the batch, on a new segment if this one has no room. Returns its first offset."""
        base_offset, segment, byte = self.end.offset, self.end.segment, self.end.byte
        if byte > 0 and byte + batch.size_bytes > self._segment_bytes:
            self._segments.append(base_offset)
            self._bytes_before_segment.append(self._bytes_before[-1])
            segment, byte = base_offset, 0
        self.batches.append((base_offset, batch))
        self._offsets.append(base_offset + batch.records)
        self._bytes_before.append(self._bytes_before[-1] + batch.size_bytes)
        self.end = Position(base_offset + batch.records, segment, byte + batch.size_bytes)
        return base_offset

    def position(self, offset: int) -> Position:
        """Where the batch that holds `offset` starts. It is from the log's start to its end."""
        if offset == self.end.offset:
            return self.end
        number = bisect_right(self._segments, offset) - 1
        byte = self._bytes_before[self._index(offset)] - self._bytes_before_segment[number]
        return Position(offset, self._segments[number], byte)

    def bytes_before(self, offset: int) -> int:
        """How many bytes were written before the batch that holds `offset`, deleted ones too."""
        return self._bytes_before[max(0, self._index(offset))]

    def segment_end(self, offset: int) -> int:
        """Where the segment that holds `offset` ends."""
        following = bisect_right(self._segments, offset)
        return self._segments[following] if following < len(self._segments) else self.end.offset

    def delete_before(self, offset: int) -> None:
        """Move the log's start up to `offset`, and free what is wholly before it."""
        self.start_offset = max(self.start_offset, offset)
        index = self._index(self.start_offset)
        del self._offsets[:index], self._bytes_before[:index], self.batches[:index]
        number = bisect_right(self._segments, self.start_offset) - 1
        del self._segments[:number], self._bytes_before_segment[:number]

    def read(self, offset: int, end_offset: int, max_bytes: int, at_least_one: bool) -> Slice:
        """Read from `offset` towards `end_offset`, never past the end of one segment.

        A first batch larger than `max_bytes` comes whole if `at_least_one`, else not at all.
        """
        start = self.position(offset)
        if offset >= end_offset:
            return Slice(start, offset, 0)
        first, stop = self._index(offset), self._index(min(end_offset, self.segment_end(offset)))
        before = self._bytes_before[first]
        first_bytes = self._bytes_before[first + 1] - before
        if first_bytes > max_bytes and not at_least_one:
            return Slice(start, offset, 0)
        size = min(self._bytes_before[stop] - before, max(max_bytes, first_bytes))
        whole = bisect_right(self._bytes_before, before + size) - 1
        return Slice(start, max(offset, self._offsets[whole]), size, self.batches[first:whole])

    def __repr__(self) -> str:
        return f"<Log: offsets {self.start_offset} to {self.end.offset}, {self.size_bytes:,} bytes>"

    def _index(self, offset: int) -> int:
        return bisect_right(self._offsets, offset) - 1
