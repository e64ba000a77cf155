"""A record batch on the wire. Storing it needs only its header, so any compression will do."""

import gzip
import io
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crc32c import crc32c

from purgatory_lab.broker.log import Batch, Log, Stamp
from purgatory_lab.broker.messages import Error, PartitionError

MAX_BATCH_BYTES = 1024 * 1024 + 12  # Kafka's message.max.bytes
OVERHEAD_BYTES = 500  # the Python objects around each one that is stored

# Offset, length, leader epoch, magic, CRC, attributes, last offset delta, first timestamp,
# greatest timestamp, producer id, producer epoch, first sequence, record count.
_HEADER = struct.Struct(">qiibIhiqqqhii")
_BEFORE_LENGTH_COUNTS = 12
_BEFORE_CRC_COVERS = 21
_TRANSACTIONAL_OR_CONTROL = 0x30
_CODEC, _GZIP = 0x07, 1


class UnreadableCodec(Exception):
    """Python cannot open snappy, lz4 or zstd by itself."""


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
    def held_bytes(self) -> int:
        """Nearly nothing while they are in the log, and all of them once it drops any."""
        offset, batch = self.batches[0]
        if self.log.start_offset < offset + batch.records:
            return 8 * len(self.batches)
        return self.size_bytes + OVERHEAD_BYTES * len(self.batches)

    def pieces(self) -> Iterator[bytes | memoryview]:
        """With each batch's offset written in, which its CRC does not cover."""
        for offset, batch in self.batches:
            yield offset.to_bytes(8)
            yield memoryview(batch.payload)[8:]


def first_and_greatest_ms(batch: Batch) -> tuple[int, int]:
    first_ms, greatest_ms = _HEADER.unpack_from(batch.payload)[7:9]
    return first_ms, greatest_ms


def record_times_ms(batch: Batch) -> Iterator[int]:
    """Read as a stream, since a small batch can expand to a vast one."""
    attributes, _, first_ms = _HEADER.unpack_from(batch.payload)[5:8]
    if attributes & _CODEC > _GZIP:
        raise UnreadableCodec
    data = io.BytesIO(batch.payload[_HEADER.size :])
    stream: io.BufferedIOBase = gzip.GzipFile(fileobj=data) if attributes & _CODEC else data
    try:
        for _ in range(batch.records):
            length, start = _varint(stream), stream.tell()
            stream.read(1)  # its attributes
            time_ms = first_ms + _varint(stream)
            if start + length < stream.tell() or abs(time_ms) >= 2**63:
                raise EOFError
            yield time_ms
            stream.seek(start + length)
    except (EOFError, OSError, OverflowError, zlib.error):
        raise PartitionError(Error.CORRUPT_MESSAGE) from None


def _varint(stream: io.BufferedIOBase) -> int:
    zigzag = 0
    for shift in range(0, 70, 7):
        if not (byte := stream.read(1)):
            break
        zigzag |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return (zigzag >> 1) ^ -(zigzag & 1)
    raise EOFError
