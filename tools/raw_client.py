"""A Kafka client with no cleverness: one socket, and exactly the requests that it is given."""

import socket
from typing import Any, Self

from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.memory_records import MemoryRecords

from purgatory_lab.server import wire

_APIS = {api.name: api for api in wire.APIS.values()}
PATIENCE_S = 60


def batch(*values: bytes, producer_id: int = -1, epoch: int = -1, sequence: int = -1) -> bytes:
    builder = DefaultRecordBatchBuilder(2, 0, False, producer_id, epoch, sequence, 2**30)
    for offset, value in enumerate(values):
        builder.append(offset, timestamp=1000 * len(value), key=None, value=value, headers=[])
    return bytes(builder.build())


def values_in(records: bytes) -> list[bytes]:
    batches = MemoryRecords(bytes(records))
    return [record.value for found in iter(batches.next_batch, None) for record in found]


def frame(name: str, version: int | None = None, **fields: Any) -> bytes:
    request = wire.build(_APIS[name].request, fields)
    request.API_VERSION = version or _APIS[name].versions[-1]
    request.with_header(7)
    return bytes(request.encode(header=True, framed=True))


def produce_frame(
    records: bytes, topic: str = "t", acks: int = -1, timeout_ms: int = 10**6, partition: int = 0
) -> bytes:
    share = {"name": topic, "partition_data": [{"index": partition, "records": records}]}
    return frame("Produce", acks=acks, timeout_ms=timeout_ms, topic_data=[share])


def fetch_frame(
    offset: int = 0, topic: str = "t", min_bytes: int = 1, wait_ms: int = 10**6, partitions: int = 1
) -> bytes:
    shares = [
        {"partition": number, "fetch_offset": offset, "partition_max_bytes": 2**25}
        for number in range(partitions)
    ]
    topics = [{"topic": topic, "partitions": shares}]
    return frame("Fetch", max_wait_ms=wait_ms, min_bytes=min_bytes, topics=topics)


class RawClient:
    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._file = self.socket.makefile("rb")

    def send(self, data: bytes) -> Self:
        self.socket.sendall(data)
        return self

    def receive_frame(self) -> bytes:
        """Empty if the server has closed the connection."""
        try:
            return self._file.read(int.from_bytes(self._file.read(4)))
        except ConnectionError:
            return b""

    def receive(self, name: str, version: int | None = None) -> Any:
        data = self.receive_frame()
        if not data:
            raise ConnectionError("the server closed the connection")
        return _APIS[name].response.decode(data, version or _APIS[name].versions[-1], header=True)

    def call(self, name: str, **fields: Any) -> Any:
        return self.send(frame(name, **fields)).receive(name)

    def create(self, *topics: str) -> list[int]:
        response = self.call("Metadata", topics=[{"name": name} for name in topics])
        return [topic.error_code for topic in response.topics]

    def produced(self) -> Any:
        return self.receive("Produce").responses[0].partition_responses[0]

    def fetched(self) -> Any:
        return self.receive("Fetch").responses[0].partitions[0]

    def close(self) -> None:
        self._file.close()
        self.socket.close()
