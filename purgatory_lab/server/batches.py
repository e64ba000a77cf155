"""A record batch on the wire. Only its header is read, so compressed records pass through."""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crc32c import crc32c

from purgatory_lab.broker.log import Batch, Log, Stamp
from purgatory_lab.broker.messages import Error, PartitionError

MAX_BATCH_BYTES = 1024 * 1024 + 12  # Kafka's message.max.bytes

# Offset, length, leader epoch, magic, CRC, attributes, last offset delta, first timestamp,
# greatest timestamp, producer id, producer epoch, first sequence, record count.
_HEADER = struct.Struct(">qiibIhiqqqhii")
_BEFORE_LENGTH_COUNTS = 12
_BEFORE_CRC_COVERS = 21
_TRANSACTIONAL_OR_CONTROL = 0x30


def parse(data: bytes) -> Batch:
    if len(data) < _HEADER.size:
        raise PartitionError(Error.CORRUPT_MESSAGE if data else Error.INVALID_RECORD)
    _, length, _, magic, crc, attributes, delta, _, _, *stamp, count = _HEADER.unpack_from(data)
    size = _BEFORE_LENGTH_COUNTS + length
    if not _HEADER.size <= size <= len(data):
        raise PartitionError(Error.CORRUPT_MESSAGE)
    if magic != 2 or size < len(data):  # a partition's share of a produce is one batch
        raise PartitionError(Error.INVALID_RECORD)
    if size > MAX_BATCH_BYTES:
        raise PartitionError(Error.MESSAGE_TOO_LARGE)
    if crc != crc32c(data[_BEFORE_CRC_COVERS:]):
        raise PartitionError(Error.CORRUPT_MESSAGE)
    if count < 1 or delta != count - 1 or attributes & _TRANSACTIONAL_OR_CONTROL:
        raise PartitionError(Error.INVALID_RECORD)
    return Batch(size, count, data, Stamp(*stamp) if stamp[0] >= 0 else None)


class Records(NamedTuple):
    """Stored batches on their way to a reader. They are never copied all at once."""

    log: Log
    batches: Sequence[tuple[int, Batch]]

    @property
    def size_bytes(self) -> int:
        return sum(batch.size_bytes for _, batch in self.batches)

    @property
    def are_dropped(self) -> bool:
        offset, batch = self.batches[0]
        return self.log.start_offset >= offset + batch.records

    def pieces(self) -> Iterator[bytes | memoryview]:
        """With each batch's offset written in, which its CRC does not cover."""
        for offset, batch in self.batches:
            yield offset.to_bytes(8)
            yield memoryview(batch.payload)[8:]


def greatest_timestamp(batch: Batch) -> int:
    return int(_HEADER.unpack_from(batch.payload)[8])
