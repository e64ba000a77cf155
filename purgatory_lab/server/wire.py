"""Frames to requests, and responses to frames. kafka-python's classes are the codec."""

import secrets
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from kafka.protocol import admin, consumer, metadata, producer

from purgatory_lab.server.batches import Records

MAX_FRAME_BYTES = 16 * 1024 * 1024
MAX_SMALL_FRAME_BYTES = 1024 * 1024  # for every request but a produce
MAX_ITEMS = 20_000  # topics, partitions and so on, in one request

_STAND_IN = secrets.token_bytes(16)
_FIXED_SIZES = {"bool": 1, "int8": 1, "int16": 2, "int32": 4, "int64": 8}


class BadRequest(Exception):
    """Kafka's answer to one of these is to close the connection."""


@dataclass(frozen=True)
class Api:
    name: str
    request: Any
    response: Any
    versions: range


def _api(package: Any, name: str, oldest: int, newest: int) -> Api:
    classes = (getattr(package, name + side) for side in ("Request", "Response"))
    return Api(name, next(classes), next(classes), range(oldest, newest + 1))


# Up to the last version of each with fixed-width lengths, which `_Lengths` can check.
APIS = {
    api.request.API_KEY: api
    for api in (
        _api(metadata, "ApiVersions", 0, 4),
        _api(metadata, "Metadata", 0, 8),
        _api(metadata, "FindCoordinator", 0, 2),
        _api(producer, "Produce", 3, 8),
        _api(producer, "InitProducerId", 0, 1),
        _api(consumer, "Fetch", 4, 11),
        _api(consumer, "ListOffsets", 1, 5),
        _api(consumer, "JoinGroup", 0, 5),
        _api(consumer, "SyncGroup", 0, 3),
        _api(consumer, "Heartbeat", 0, 3),
        _api(consumer, "LeaveGroup", 0, 2),
        _api(consumer, "OffsetCommit", 2, 7),
        _api(consumer, "OffsetFetch", 1, 5),
        _api(admin, "DeleteRecords", 0, 1),
        _api(admin, "CreateTopics", 2, 4),
        _api(admin, "DescribeConfigs", 1, 3),
        _api(admin, "ListGroups", 0, 2),
        _api(admin, "DescribeGroups", 0, 4),
    )
}


@dataclass(frozen=True)
class Envelope:
    api: Api
    version: int
    correlation_id: int
    body: Any  # None for ApiVersions, whose body is of no use here
    client_id: str = ""
    items: int = 0  # topics, partitions and so on

    def encode(self, fields: dict[str, Any]) -> "Outgoing":
        """`fields` has the response's fields by name, with a list of dicts for an array."""
        records: list[Records] = []
        response = build(self.api.response, fields, records)
        # A client that is too new for us is told so in the one version that all can read.
        response.API_VERSION = self.version if self.version in self.api.versions else 0
        response.with_header(self.correlation_id)
        encoded = bytes(response.encode(header=True))
        return Outgoing(encoded.split(len(_STAND_IN).to_bytes(4) + _STAND_IN), records)


class Outgoing(NamedTuple):
    """A frame, as the parts that go around its records."""

    parts: list[bytes]
    records: list[Records]

    @property
    def held_bytes(self) -> int:
        return sum(map(len, self.parts)) + sum(each.held_bytes for each in self.records)

    def chunks(self, size: int) -> Iterator[bytes]:
        """It keeps no copy of a chunk that it has given out."""
        views: list[memoryview] = []

        def joined() -> bytes:
            chunk = b"".join(views)
            views.clear()
            return chunk

        room = size
        for piece in self._pieces():
            view = memoryview(piece)
            while len(view) > room:
                views.append(view[:room])
                yield joined()
                view, room = view[room:], size
            views.append(view)
            room -= len(view)
        yield joined()

    def _pieces(self) -> Iterator[bytes | memoryview]:
        sizes = [each.size_bytes for each in self.records]
        yield (sum(map(len, self.parts)) + sum(sizes) + 4 * len(sizes)).to_bytes(4)
        for part, size, records in zip(self.parts, sizes, self.records, strict=False):
            yield from (part, size.to_bytes(4))
            yield from records.pieces()
        yield self.parts[-1]


def decode(frame: bytes) -> Envelope:
    try:
        key, version, correlation_id = struct.unpack_from(">hhi", frame)
        api = APIS.get(key)
        if api and api.name == "ApiVersions":
            return Envelope(api, version, correlation_id, None)
        if api is None or version not in api.versions:
            raise BadRequest(f"API {key} version {version} is not supported")
        if api.name != "Produce" and len(frame) > MAX_SMALL_FRAME_BYTES:
            raise BadRequest(f"a {api.name} is over the limit of {MAX_SMALL_FRAME_BYTES:,} bytes")
        items = _Lengths(frame, version).check(api.request.json["fields"])
        body = api.request.decode(frame, version, header=True)
        return Envelope(api, version, correlation_id, body, body.header.client_id or "", items)
    except (struct.error, ValueError) as error:
        raise BadRequest(f"a malformed request: {error}") from None


class _Lengths:
    """The codec trusts every length that it reads. This walks a request first, to check them."""

    def __init__(self, frame: bytes, version: int) -> None:
        self._frame, self._version, self._position, self._items = frame, version, 8, 0

    def check(self, fields: list[dict[str, Any]]) -> int:
        """Returns how many items its arrays have."""
        self._skip({"type": "string", "nullableVersions": "0+"})  # the client id
        self._skip({"type": "struct", "fields": fields})
        if self._position > len(self._frame):
            raise ValueError("it ends too soon")
        return self._items

    def _skip(self, field: dict[str, Any]) -> None:
        kind = field["type"]
        if kind in _FIXED_SIZES:
            self._position += _FIXED_SIZES[kind]
        elif kind in ("string", "bytes", "records"):
            length = self._length(">h" if kind == "string" else ">i", field)
            self._position += length
        elif kind.startswith("[]"):
            count = self._length(">i", field)
            self._items += count
            if self._items > MAX_ITEMS:
                raise ValueError(f"it has over the limit of {MAX_ITEMS:,} items")
            item = {"type": kind[2:], "fields": field.get("fields")}
            for _ in range(count):
                self._skip(item)
        else:
            for inner in field["fields"]:
                if self._covers(inner["versions"]):
                    self._skip(inner)

    def _length(self, layout: str, field: dict[str, Any]) -> int:
        (length,) = struct.unpack_from(layout, self._frame, self._position)
        self._position += struct.calcsize(layout)
        is_null = length == -1 and self._covers(field.get("nullableVersions", "none"))
        if length < 0 and not is_null:
            raise ValueError(f"it has a length of {length}")
        return max(int(length), 0)

    def _covers(self, versions: str) -> bool:
        """The schemas write them as "3", "3-7", "3+" or "none"."""
        if versions == "none":
            return False
        oldest, _, newest = versions.replace("+", "-32767").partition("-")
        return int(oldest) <= self._version <= int(newest or oldest)


def build(kind: Any, fields: dict[str, Any], records: list[Records] | None = None) -> Any:
    """Any Records are moved to `records`, in order, and a stand-in is left in their place."""

    def value(name: str, given: Any) -> Any:
        if isinstance(given, Records) and records is not None:
            records.append(given)
            return _STAND_IN
        if kind.fields[name].is_struct_array() and given is not None:
            return [build(kind.fields[name].data_class, item, records) for item in given]
        return given

    return kind(**{name: value(name, given) for name, given in fields.items()})
