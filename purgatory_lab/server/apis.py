"""What each of Kafka's requests does. A method is named after its API, and runs on a handler."""

import itertools
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from purgatory_lab.broker import (
    Error,
    FetchPartition,
    FetchRequest,
    PartitionError,
    ProduceRequest,
    ProduceResult,
    ReplicaManager,
    TopicPartition,
)
from purgatory_lab.server import batches, timestamps
from purgatory_lab.server.handlers import Exchange, HandlerPool
from purgatory_lab.server.store import Store
from purgatory_lab.server.wire import APIS, BadRequest, Envelope

Fields = dict[str, Any]

_LATEST, _EARLIEST, _NEWEST = -1, -2, -3  # what ListOffsets takes in place of a time
_UNSUPPORTED_COMPRESSION_TYPE = 76
_PRODUCE_KEY = 0


@dataclass(frozen=True)
class ApiCall:
    envelope: Envelope
    exchange: Exchange
    address: tuple[str, int]  # ours, as this client reached it
    peer: str  # its host

    @property
    def body(self) -> Any:
        return self.envelope.body

    def reply(self, **fields: Any) -> None:
        self.exchange.answer.set_result(self.envelope.encode(fields))


def by_topic(
    rows: Iterable[tuple[TopicPartition, Fields]],
    names: tuple[str, str, str] = ("name", "partitions", "partition_index"),
) -> list[Fields]:
    """Nests partitions under topics. `names` is what this API calls a topic, its list, an index."""
    topics = defaultdict(list)
    for key, fields in rows:
        topics[key.topic].append({names[2]: key.partition, **fields})
    return [{names[0]: topic, names[1]: partitions} for topic, partitions in topics.items()]


def by_key(topics: Iterable[Any]) -> dict[TopicPartition, Any]:
    return {TopicPartition(t.name, p.partition_index): p for t in topics for p in t.partitions}


class DataApis:
    def __init__(self, broker: ReplicaManager, store: Store, pool: HandlerPool) -> None:
        self._broker, self._store, self._pool = broker, store, pool
        # A producer can outlive us, and keep its id. No later server may give that id out again.
        self._producer_ids = itertools.count(secrets.randbits(62))

    def table(self) -> Mapping[str, Callable[[ApiCall], None]]:
        return {
            "ApiVersions": self._api_versions,
            "InitProducerId": self._init_producer_id,
            "Produce": self._produce,
            "Fetch": self._fetch,
            "ListOffsets": self._list_offsets,
            "DeleteRecords": self._delete_records,
        }

    def _api_versions(self, call: ApiCall) -> None:
        known = call.envelope.version in call.envelope.api.versions
        call.reply(
            error_code=(Error.NONE if known else Error.UNSUPPORTED_VERSION).value,
            api_keys=[
                # As Kafka 4 does: librdkafka will not compress unless Produce seems to start at 0.
                {
                    "api_key": key,
                    "min_version": 0 if key == _PRODUCE_KEY else api.versions[0],
                    "max_version": api.versions[-1],
                }
                for key, api in APIS.items()
            ],
        )

    def _init_producer_id(self, call: ApiCall) -> None:
        if call.body.transactional_id is None:
            call.reply(producer_id=next(self._producer_ids), producer_epoch=0)
        else:
            call.reply(error_code=Error.TRANSACTIONAL_ID_AUTHORIZATION_FAILED.value)

    def _produce(self, call: ApiCall) -> None:
        accepted, refused = {}, {}
        for topic in call.body.topic_data:
            for share in topic.partition_data:
                key = TopicPartition(topic.name, share.index)
                try:
                    accepted[key] = batches.parse(bytes(share.records or b""))
                except PartitionError as failure:
                    refused[key] = ProduceResult(failure.error)
        call.body.topic_data = []
        if not self._store.make_room(accepted):
            refused |= dict.fromkeys(accepted, ProduceResult(Error.KAFKA_STORAGE_ERROR))
            accepted = {}

        def reply(response: Any) -> None:
            results: dict[TopicPartition, ProduceResult] = refused | response
            if call.body.acks != 0:
                rows = ((key, self._produced(key, result)) for key, result in results.items())
                call.reply(responses=by_topic(rows, ("name", "partition_responses", "index")))
            elif all(result.error is Error.NONE for result in results.values()):
                call.exchange.answer.set_result(None)
            else:
                call.exchange.answer.set_exception(BadRequest("an acks=0 produce failed"))

        request = ProduceRequest(accepted, call.body.acks, call.body.timeout_ms)
        self._pool.ask_broker(call.exchange, request, reply)
        for key, batch in accepted.items():
            self._store.measure(key)
            accepted[key] = replace(batch, payload=b"")  # a parked request must keep no records

    def _produced(self, key: TopicPartition, result: ProduceResult) -> Fields:
        partition = self._broker.partitions.get(key)
        return {
            "error_code": result.error.value,
            "base_offset": result.base_offset,
            "log_start_offset": partition.log.start_offset if partition else -1,
        }

    def _fetch(self, call: ApiCall) -> None:
        body = call.body
        if body.session_id:  # we give out none, so every fetch names all of its partitions
            call.reply(error_code=Error.FETCH_SESSION_ID_NOT_FOUND.value)
            return
        wanted = {
            (key := TopicPartition(topic.topic, share.partition)): FetchPartition(
                key, share.fetch_offset, max(0, share.partition_max_bytes)
            )
            for topic in body.topics
            for share in topic.partitions
        }

        def fields(key: TopicPartition, result: Any) -> Fields:
            return {
                "error_code": result.error.value,
                "high_watermark": result.high_watermark,
                "last_stable_offset": result.high_watermark,
                "log_start_offset": result.log_start_offset,
                "records": batches.Records(self._broker.partition(key).log, result.records.batches)
                if result.records and result.records.batches
                else b"",
            }

        def reply(response: Any) -> None:
            rows = ((key, fields(key, result)) for key, result in response.items())
            call.reply(responses=by_topic(rows, ("topic", "partitions", "partition_index")))

        request = FetchRequest([*wanted.values()], body.min_bytes, body.max_wait_ms, body.max_bytes)
        self._pool.ask_broker(call.exchange, request, reply)

    def _list_offsets(self, call: ApiCall) -> None:
        rows = (
            (key, self._offset_at(key, p.timestamp)) for key, p in by_key(call.body.topics).items()
        )
        call.reply(topics=by_topic(rows))

    def _offset_at(self, key: TopicPartition, timestamp: int) -> Fields:
        try:
            partition = self._broker.partition(key)
            with partition.lock:
                start, end = partition.log.start_offset, partition.high_watermark.offset
                if timestamp in (_EARLIEST, _LATEST):
                    return {"offset": start if timestamp == _EARLIEST else end}
                committed = [each for each in partition.log.batches if each[0] < end]
            if timestamp == _NEWEST:
                found = timestamps.newest(committed, start)
            elif timestamp >= 0:
                found = timestamps.first_at_or_after(committed, start, timestamp)
            else:
                raise PartitionError(Error.UNSUPPORTED_VERSION)
        except PartitionError as failure:
            return {"error_code": failure.error.value}
        except batches.UnreadableCodec:
            return {"error_code": _UNSUPPORTED_COMPRESSION_TYPE}
        return {"offset": found[0], "timestamp": found[1]} if found else {}

    def _delete_records(self, call: ApiCall) -> None:
        def reply(results: Any) -> None:
            rows = (
                (key, {"error_code": result.error.value, "low_watermark": result.low_watermark})
                for key, result in results.items()
            )
            call.reply(topics=by_topic(rows))

        offsets = {key: share.offset for key, share in by_key(call.body.topics).items()}
        self._broker.delete_records(offsets, call.body.timeout_ms, reply)
        for key in offsets:
            self._store.measure(key)
