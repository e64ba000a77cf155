"""One request, as kafka.request.logger writes it: as JSON since Kafka 2.8, and as text before."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from purgatory_lab.oncall.collector import Collector
from purgatory_lab.oncall.readers.text import MAX_LINE_CHARS, Line, decode_json
from purgatory_lab.oncall.snapshot import DumpError

MARKER = re.compile(r"Completed request:\s*(?=\{|RequestHeader|Name:|$)")
CLUE = re.compile(rf'{MARKER.pattern}|requestHeader\\*"+\s*:')

_FIELDS = {
    "totalTime": "TotalTimeMs",
    "requestQueueTime": "RequestQueueTimeMs",
    "localTime": "LocalTimeMs",
    "remoteTime": "RemoteTimeMs",
    "throttleTime": "ThrottleTimeMs",
    "responseQueueTime": "ResponseQueueTimeMs",
    "sendTime": "ResponseSendTimeMs",
}
_TEXT_TIME = re.compile(rf"({'|'.join(_FIELDS)}):(\d+(?:[.,]\d+)?(?:E-?\d+)?)")
_TEXT_API = re.compile(r"apiKey=(\w+)|api_key=(\d+)|Name: (\w+)Request")
_API_NAMES = {
    "0": "Produce",
    "1": "Fetch",
    "8": "OffsetCommit",
    "11": "JoinGroup",
    "14": "SyncGroup",
    "Producer": "Produce",
}
# kubectl logs --prefix, and docker compose logs
_PREFIX = re.compile(
    r"\[pod/([\w.-]+)/[\w.-]+\]|([A-Za-z][\w.-]*) +\| (?<!DEBUG \| )(?<!TRACE \| )"
)
_BROKER_KEYS = ("pod_name", "pod", "hostname", "host", "logStreamName")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d")
_UNREADABLE = (
    ValueError,
    TypeError,
    KeyError,
    AttributeError,
    OverflowError,
    csv.Error,
    RecursionError,
)
_JSON_GOES_ON = re.compile(r'["{}\]]|\[(?!\d)')

csv.field_size_limit(MAX_LINE_CHARS)


@dataclass(frozen=True, slots=True)
class Record:
    kind: str
    client: str
    times_ms: dict[str, float]
    min_bytes: float | None = None
    max_wait_ms: float | None = None
    has_records: bool | None = None  # None if the log does not say
    error_codes: frozenset[int] = frozenset()
    topics: frozenset[str] = frozenset()
    acks: float | None = None
    broker: str = ""  # as a collector named it, or else its end of the connection
    when: str = ""


def in_lines(lines: Iterable[Line], collector: Collector) -> Iterator[Record]:
    for line in _entries(lines):
        try:
            prefix = _PREFIX.match(line.text)
            yield from _unwrapped(line.text, prefix[1] or prefix[2] if prefix else "", "")
        except DumpError as error:
            raise DumpError(f"line {line.number:,}: {error}") from None
        except _UNREADABLE:
            collector.skip(line.number, line.ended)


def in_documents(documents: Iterable[Any]) -> Iterator[Record]:
    try:
        yield from _unwrapped(list(documents), "", "")
    except DumpError:
        raise
    except _UNREADABLE:
        raise DumpError("a request in it is not as Kafka logs one.") from None


def _unwrapped(value: Any, broker: str, when: str) -> Iterator[Record]:
    """The requests in a line, however many times it has been quoted or put inside JSON."""
    if isinstance(value, dict):
        about = (value, *(inner for inner in value.values() if isinstance(inner, dict)))
        names = (each.get(key) for key in _BROKER_KEYS for each in about)
        if "requestHeader" in value:
            yield _checked(_from_json(value), broker, when)
            return
        broker = next((name for name in names if isinstance(name, str)), broker)
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _unwrapped(inner, broker, when)
    if not isinstance(value, str) or not CLUE.search(value):
        return
    marker, start = MARKER.search(value), re.search(r'\{\s*\\*"', value)
    when = time[0] if (time := _TIME.search(value, 0, 200)) else when
    if start is None or (marker and start.start() > marker.end()):
        yield _checked(_from_text(value), broker, when)
    elif value.startswith('""', start.end() - 1) and not value.startswith('"":', start.end() - 1):
        cell = next(csv.reader(['"' + value[start.start() :]]))[0]
        yield from _unwrapped(decode_json(cell)[0], broker, when)
    elif "\\" in start[0]:
        yield from _unwrapped(decode_json('"' + value[start.start() :])[0], broker, when)
    else:
        document, end = decode_json(value, start.start())
        yield from _unwrapped(document, broker, when)
        while found := re.compile(r'\{\s*"').search(value, end):  # the rest of an array
            if not CLUE.search(value, found.start()):
                return
            document, end = decode_json(value, found.start())
            yield from _unwrapped(document, broker, when)


def _entries(lines: Iterable[Line]) -> Iterator[Line]:
    """Each line with a request in it. JSON that somebody has indented is put back on one line."""
    start, pieces, size = Line(0, "", True), list[str](), 0
    for line in lines:
        found = CLUE.search(line.text)
        is_indented = bool(pieces) and pieces[0].endswith(("{", "request:"))
        if is_indented and not MARKER.search(line.text) and _JSON_GOES_ON.match(line.text):
            pieces.append(line.text)
            start, size = start._replace(ended=line.ended), size + len(line.text)
            if size > MAX_LINE_CHARS:
                raise DumpError(f"a request is over the limit of {MAX_LINE_CHARS:,} characters.")
            continue
        if pieces:
            yield start._replace(text="".join(pieces))
            pieces = []
        if found:
            start, pieces, size = line, [line.text], 0
    if pieces:
        yield start._replace(text="".join(pieces))


def _checked(record: Record, broker: str, when: str) -> Record:
    if not all(0 <= value < math.inf for value in record.times_ms.values()):
        raise ValueError("not a time")
    return replace(record, broker=broker or record.broker, when=when)


def _own_host(connection: str) -> str:
    """A connection's name starts with the broker's address. Every broker has the loopback's."""
    host = connection.partition("-")[0].rpartition(":")[0].strip("[]")
    return "" if host in ("0:0:0:0:0:0:0:1", "::1") or host.startswith("127.") else host


def _from_json(entry: dict[str, Any]) -> Record:
    header, request = entry["requestHeader"], entry.get("request") or {}
    times_ms = {
        name: float(entry[f"{field}Ms"]) for field, name in _FIELDS.items() if f"{field}Ms" in entry
    }
    api = header.get("requestApiKeyName") or f"{header['requestApiKey']:.0f}"
    replica_id = request.get("replicaState", request).get("replicaId", -1)
    partitions = list(_partitions(entry.get("response")))
    sizes = [part["recordsSizeInBytes"] for part in partitions if "recordsSizeInBytes" in part]
    return Record(
        _kind(api, replica_id),
        str(header.get("clientId")),
        times_ms | {"TotalTimeMs": float(entry["totalTimeMs"])},
        float(request.get("minBytes", 0)),
        float(request.get("maxWaitMs", 0)),
        any(sizes) if sizes or (not partitions and entry.get("response")) else None,
        frozenset(_error_codes(entry.get("response"))),
        frozenset(
            str(topic.get("name") or topic.get("topic") or topic.get("topicId"))
            for topic in request.get("topicData") or request.get("topics") or ()
            if isinstance(topic, dict)
        ),
        None if "acks" not in request else float(request["acks"]),
        _own_host(str(entry.get("connection", ""))),
    )


def _error_codes(value: Any) -> Iterator[int]:
    if isinstance(value, dict):
        yield int(value.get("errorCode", 0))
        value = value.values()
    elif not isinstance(value, list):
        return
    for inner in value:
        if isinstance(inner, dict | list):
            yield from _error_codes(inner)


def _partitions(response: Any) -> Iterator[dict[str, Any]]:
    for topic in response.get("responses", ()) if isinstance(response, dict) else ():
        yield from topic.get("partitionResponses") or topic.get("partitions") or ()


def _from_text(text: str) -> Record:
    description, _, tail = text.rpartition(";totalTime:")
    times_ms = {
        _FIELDS[field]: float(value.replace(",", "."))
        for field, value in _TEXT_TIME.findall(f"totalTime:{tail}")
    }
    api = _TEXT_API.search(description)
    if api is None or "ResponseSendTimeMs" not in times_ms:
        raise ValueError("not a whole entry")
    client = re.search(r"client_?id[=:] ?([^,;}]*)", description, re.IGNORECASE)

    def number(name: str) -> float | None:
        found = re.search(rf"[ ,({{](?:{name})[=:] ?(-?\d+)", description, re.IGNORECASE)
        return float(found[1]) if found else None

    return Record(
        _kind(api[api.lastindex or 0], number("replica_?id")),
        client[1] if client else "",
        times_ms,
        number("min_?bytes"),
        number("max_?wait(?:_time|_?ms)?"),
        error_codes=frozenset(map(int, re.findall(r"error_?[cC]ode=(-?\d{1,3})", description))),
        topics=frozenset(re.findall(r"[{(](?:topic|name)='?([\w.-]+)", description)),
        acks=number("(?:Required)?acks"),
        broker=_own_host(description.rpartition("from connection ")[2][:200])
        if "from connection " in description
        else "",
    )


def _kind(api: str, replica_id: float | None) -> str:
    kind = _API_NAMES.get(api) or (api.title().replace("_", "") if api.isupper() else api)
    if kind != "Fetch" or replica_id is None:
        return f"Api{kind}"[:80] if kind.isdigit() else kind[:80]
    return "FetchFollower" if replica_id >= 0 else "FetchConsumer"
