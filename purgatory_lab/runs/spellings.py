"""Which of our settings a key in somebody's file stands for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from purgatory_lab.runs.settings import ALIASES, RULES

_OTHER_NAMES = {
    "num.partitions": "partitions",
    "default.replication.factor": "replication.factor",
    "segment.bytes": "log.segment.bytes",  # a topic's
    "request.required.acks": "acks",  # librdkafka
    "fetch.message.max.bytes": "max.partition.fetch.bytes",
    "fetch.min.size": "fetch.min.bytes",  # Spring
    "fetch.max.wait": "fetch.max.wait.ms",
    "heartbeat.interval": "heartbeat.interval.ms",
    "max.poll.interval": "max.poll.interval.ms",
}
_NAMES = {
    k.replace(".", ""): v for k, v in ({n: n for n in RULES} | ALIASES | _OTHER_NAMES).items()
}
# What may stand before a name, and whose setting that makes it.
_PREFIXES = {
    r"(?:spring\.[\w.]*?|connect\.|kafka\.)?producer\.(?:override\.|properties\.)?": "producer",
    r"(?:spring\.[\w.]*?|connect\.|kafka\.)?consumer\.(?:override\.|properties\.)?": "consumer",
    r"spring\.kafka\.properties\.|spring\.cloud\.[\w.]*binder\.(?:configuration\.)?": "",
    r"kafka\.(?:cfg\.)?": "broker",
}
# Keys that only one kind of file has.
_SIGNS = {
    "broker": r"(broker|node)\.id|process\.roles|log\.dirs?|listeners|zookeeper\.connect"
    r"|num\.partitions|default\.replication\.factor|num\.replica\.fetchers",
    "other": r"(key|value)\.converter|offset\.storage\..*",  # a Connect worker
    "consumer": r"group\.id|(key|value)\.deserializer|auto\.offset\.reset|enable\.auto\.commit",
    "producer": r"acks|request\.required\.acks|(key|value)\.serializer|linger\.ms",
}
_UNITS = {
    "b": 1,
    "kb": 2**10,
    "mb": 2**20,
    "gb": 2**30,
    "ms": 1,
    "s": 1000,
    "m": 60_000,
    "h": 3_600_000,
}


class Spelling(NamedTuple):
    name: str | None  # None if it is no setting of ours
    is_specific: bool  # it names its role, and so wins over a key that does not


def role_of_file(keys: Iterable[str]) -> str:
    keys = list(keys)
    roles = [role for role, sign in _SIGNS.items() if any(re.fullmatch(sign, key) for key in keys)]
    if "other" in roles:
        return "other"
    return "" if {"consumer", "producer"} <= set(roles) or not roles else roles[0]


def spelled(key: str, role: str) -> Spelling:
    words = (
        re.sub(r"[-_\[\].]+", ".", re.sub("(?<=[a-z])(?=[A-Z])", ".", key[:200])).strip(".").lower()
    )
    if words in ALIASES and words.startswith(("consumer.", "producer.")):
        return Spelling(ALIASES[words], True)
    is_specific = False
    for prefix, whose in _PREFIXES.items():
        if words not in RULES and (found := re.match(prefix, words)):
            # Only a variable's KAFKA_ means the broker. Spark and others put it before a client's.
            role = whose if whose != "broker" or key.isupper() else ""
            words, is_specific = words[found.end() :], whose in ("producer", "consumer")
            break
    name = _NAMES.get(words.replace(".", ""))
    if (name, role) == ("fetch.max.bytes", "broker"):
        name = "broker.fetch.max.bytes"
    is_anothers = role == "other" or (name == "request.timeout.ms" and role not in ("", "producer"))
    return Spelling(None if is_anothers else name, is_specific)


def plain_number(key: str, value: str) -> str:
    """Spring takes sizes and durations, such as 1MB, 10s and PT0.5S."""
    found = re.fullmatch(r"(?:pt)?(\d+(?:\.\d+)?) ?([a-z]{1,2})", value.strip().lower())
    if key.lower().startswith("spring") and found and found[2] in _UNITS:
        return str(round(float(found[1]) * _UNITS[found[2]]))
    return value
