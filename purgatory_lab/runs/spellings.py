"""Whom a key in somebody's file configures, and which of our settings it then stands for."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from purgatory_lab.runs.settings import ALIASES, BROKER_NAMES, RULES

# A broker, a topic, a producer and so on. Where two share a name, it is the first one's.
Owners = tuple[str, ...]

CLIENTS = ("consumer", "producer")
ANYONE = ("run", *CLIENTS, "broker")


class Row(NamedTuple):
    key: str
    value: str | None
    line: int
    path: str = ""  # in YAML, all the keys that lead to it
    is_listed: bool = True  # whether its key may be shown, if it is ignored


@dataclass
class Section:
    """Rows that configure the same thing: a file, a block of a log, a container's variables."""

    rows: list[Row] = field(default_factory=list)
    owners: Owners | None = None  # if its place in the file says
    is_nested: bool = False  # it is one part of a larger file
    last_wins: bool = False  # Java's rule for a key that comes twice


class Spelling(NamedTuple):
    name: str
    owner: str
    rank: int  # in one section, a key that is more specific overrides one that is less


def _names(role: str, others: dict[str, str]) -> dict[str, str]:
    own = {name: name for name, rule in RULES.items() if rule.role == role}
    aliases = {alias: name for alias, name in ALIASES.items() if name in own}
    return {key.replace(".", ""): name for key, name in (own | aliases | others).items()}


_TOPIC_DEFAULTS = {
    "num.partitions": "partitions",
    "default.replication.factor": "replication.factor",
    "min.insync.replicas": "min.insync.replicas",
}
_NAMES = {
    "run": _names("run", {}),
    "broker": _names("broker", BROKER_NAMES),
    "controller": _names("controller", _TOPIC_DEFAULTS),
    "topic": _names(
        "topic",
        dict.fromkeys(("partitions", "num.partitions", "partition.count"), "partitions")
        | dict.fromkeys(("replicas", "replication.factor"), "replication.factor")
        | {"segment.bytes": "log.segment.bytes", "min.insync.replicas": "min.insync.replicas"},
    ),
    "producer": _names("producer", {"request.required.acks": "acks", "required.acks": "acks"}),
    "consumer": _names(
        "consumer",
        {
            "fetch.message.max.bytes": "max.partition.fetch.bytes",  # librdkafka
            "fetch.min.size": "fetch.min.bytes",  # Spring
            "fetch.max.wait": "fetch.max.wait.ms",
            "heartbeat.interval": "heartbeat.interval.ms",
            "max.poll.interval": "max.poll.interval.ms",
        },
    ),
}
_TOPIC_SHAPE = ("numpartitions", "defaultreplicationfactor")
_SHARED = ("fetchmaxbytes", "requesttimeoutms")

# What may stand before a name. Its last word says whose the setting is.
_PREFIX = re.compile(
    r"(?:spring\.(?=kafka\.|cloud\.stream\.)(?:.*\.)?|connect\.|(?=producer|consumer))"
    r"(producer|consumer|topic|admin|binder|streams|kafka)\.(?:(?:override|properties|configuration)\.)*"
)
_PREFIXED: dict[str, Owners] = {
    "admin": (),
    "binder": (*CLIENTS, "topic"),
    "streams": CLIENTS,
    "kafka": CLIENTS,
}
# Keys that only one kind of section has.
_SIGNS = {
    "worker": r"(key|value)\.converter|offset\.storage\..*|connector\.class|clusters",
    "broker": r"(broker|node)\.id|process\.roles|log\.dirs?|(advertised\.)?listeners"
    r"|zookeeper\.connect|num\.replica\.fetchers",
    "topic": r"segment\.bytes|cleanup\.policy|retention\.(ms|bytes)",
    "consumer": r"group\.id|(key|value)\.deserializer|auto\.offset\.reset|enable\.auto\.commit",
    "producer": r"(key|value)\.serializer|linger\.ms",
    "client": r"bootstrap\.servers|metadata\.broker\.list|application\.id",
}


def owners_of(section: Section) -> Owners:
    """Its place says, or else its keys do. With no sign of either, it may hold anyone's."""
    values = {_words(row.key): row.value for row in section.rows}
    shown = {owner for owner, sign in _SIGNS.items() if any(re.fullmatch(sign, k) for k in values)}
    are_variables = all(row.key.isupper() for row in section.rows)
    if section.owners is not None and not (shown and are_variables):
        return section.owners
    if "worker" in shown:
        return ()
    if values.get("process.roles") == "controller":
        return ("controller",)
    unshared = {key.replace(".", "") for key in values}.difference(_SHARED)
    clients = [client for client in CLIENTS if unshared & _NAMES[client].keys()]
    # One part of a larger file has one owner, but a whole file may describe a whole run.
    hints = _NAMES["broker"].keys() if section.is_nested else _TOPIC_SHAPE
    if shown & {"client", *CLIENTS}:
        shown.update(clients if shown & {*CLIENTS} else CLIENTS)
    elif not shown and (are_variables or not unshared.isdisjoint(hints)):
        shown.update(clients, ["broker"])
    elif "broker" in shown:
        shown.discard("topic")  # a broker has no use for a topic's names
    else:
        shown.update(ANYONE)
    shown.discard("run")
    if not (section.is_nested or are_variables or "application.id" in values):
        shown.add("run")
    return tuple(owner for owner in ("topic", *ANYONE) if owner in shown)


def spelled(key: str, owners: Owners) -> Spelling | None:
    words, rank = _words(key), 0
    if words not in RULES and (prefix := _PREFIX.match(words)):
        owners = _PREFIXED.get(prefix[1], (prefix[1],))
        rank = (len(owners) == 1) + (".bindings." in words)
        words = words[prefix.end() :]
    for owner in owners:
        if name := _NAMES[owner].get(words.replace(".", "")):
            return Spelling(name, owner, rank)
    return None


def rightful_owner(key: str) -> str | None:
    """Of a setting that only one kind of thing has."""
    spelling = spelled(key, ANYONE)
    if spelling is None or _words(key).replace(".", "") in _SHARED:
        return None
    return "topic" if spelling.name in ("partitions", "replication.factor") else spelling.owner


def _words(key: str) -> str:
    dotted = re.sub(r"[-_\[\].]+", ".", re.sub("(?<=[a-z])(?=[A-Z])", ".", key[:200]))
    return dotted.strip(".").lower().removeprefix("kafka.").removeprefix("cfg.")
