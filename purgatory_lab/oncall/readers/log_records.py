"""One request, as kafka.request.logger writes it: as JSON since Kafka 2.8, and as text before."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from purgatory_lab.oncall.readers.text import MAX_LINE_CHARS, Line, decode_json
from purgatory_lab.oncall.snapshot import Collector, DumpError

MARKER = re.compile(r"Completed request:\s*(?=\{|RequestHeader|Name:|$)")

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
_API_NAMES = {"0": "Produce", "1": "Fetch", "Producer": "Produce"}
_JSON_GOES_ON = re.compile(r'["{}\]]|\[(?!\d)')


@dataclass(frozen=True, slots=True)
class Record:
    kind: str
    client: str
    times_ms: dict[str, float]
    min_bytes: float | None = None
    max_wait_ms: float | None = None
    has_records: bool | None = None  # None if the log does not say
    error_codes: frozenset[int] = frozenset()


def records(lines: Iterable[Line], collector: Collector) -> Iterator[Record]:
    for line in _entries(lines):
        try:
            yield _parse(line.text)
        except DumpError as error:
            raise DumpError(f"line {line.number:,}: {error}") from None
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
            collector.skip(line.number, line.ended)


def _entries(lines: Iterable[Line]) -> Iterator[Line]:
    """What follows each marker. JSON that somebody has indented is put back on one line."""
    start, pieces, size = Line(0, "", True), list[str](), 0
    for line in lines:
        found = MARKER.search(line.text)
        if pieces and not found and _JSON_GOES_ON.match(line.text):
            pieces.append(line.text)
            start, size = start._replace(ended=line.ended), size + len(line.text)
            if size > MAX_LINE_CHARS:
                raise DumpError(f"a request is over the limit of {MAX_LINE_CHARS:,} characters.")
            continue
        if pieces:
            yield start._replace(text="".join(pieces))
            pieces = []
        if found:
            start, pieces, size = line, [line.text[found.end() :]], 0
    if pieces:
        yield start._replace(text="".join(pieces))


def _parse(text: str) -> Record:
    if text.startswith('{\\"'):  # the log itself is JSON, and this is inside one of its strings
        text = decode_json(f'"{text}')[0]
    record = _from_json(text) if re.match(r'\{\s*"', text) else _from_text(text)
    if not all(0 <= value < math.inf for value in record.times_ms.values()):
        raise ValueError("not a time")
    return record


def _from_json(text: str) -> Record:
    try:
        entry = decode_json(text)[0]
    except json.JSONDecodeError:  # perhaps a decimal comma
        entry = decode_json(re.sub(r'(TimeMs":\s*\d+),(\d)', r"\1.\2", text))[0]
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
        frozenset(int(part.get("errorCode", 0)) for part in partitions),
    )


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
        error_codes=frozenset(map(int, re.findall(r"error_?[cC]ode=(\d{1,3})", description))),
    )


def _kind(api: str, replica_id: float | None) -> str:
    kind = _API_NAMES.get(api) or (api.title().replace("_", "") if api.isupper() else api)
    if kind != "Fetch" or replica_id is None:
        return f"Api{kind}"[:80] if kind.isdigit() else kind[:80]
    return "FetchFollower" if replica_id >= 0 else "FetchConsumer"
