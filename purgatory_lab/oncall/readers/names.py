"""From a Prometheus series back to the MBean that it was made from.

Exporters' rules put the same parts in different places: in the name, in labels, or nowhere.

    no rules    kafka_network_RequestMetrics_99thPercentile{name="RemoteTimeMs",request="Produce"}
    stock       kafka_network_requestmetrics_remotetimems{request="Produce",quantile="0.99"}
    Confluent   kafka_network_requestmetrics_errorspersec{…}, which is the Count
    Bitnami     kafka_server_delayedoperationpurgatory_purgatorysize_produce_value
    cp-helm     cp_kafka_network_requestmetrics_requestspersec_produce, the OneMinuteRate
    home-made   kafka_network_requestmetrics_remotetimems{request="Produce",stat="99thPercentile"}
"""

import re
from collections.abc import Mapping

from purgatory_lab.oncall.series import Series
from purgatory_lab.oncall.snapshot import (
    BROKER,
    FAILED_SCRAPE,
    MBEANS,
    STATS,
    Key,
    is_gauge,
    key_for,
    mbean_properties,
)

# OpenTelemetry's names, less "kafka" and their units: MBean type, name and attribute.
# {type} stands for the label of that name.
_OTEL = {
    "request_time_99p": "RequestMetrics TotalTimeMs 99thPercentile",
    "request_time_50p": "RequestMetrics TotalTimeMs 50thPercentile",
    "request_time_avg": "RequestMetrics TotalTimeMs Mean",
    "request_time": "RequestMetrics TotalTimeMs Count",
    "request_count": "BrokerTopicMetrics Total{type}RequestsPerSec Count",
    "request_failed": "BrokerTopicMetrics Failed{type}RequestsPerSec Count",
    "request_queue": "RequestChannel RequestQueueSize Value",
    "network_io": "BrokerTopicMetrics Bytes{type}PerSec Count",
    "purgatory_size": "DelayedOperationPurgatory PurgatorySize Value",
    "partition_offline": "KafkaController OfflinePartitionsCount Value",
    "partition_under_?replicated": "ReplicaManager UnderReplicatedPartitions Value",
}
_UNITS = "(?:_(?:total|milliseconds|ms|bytes|requests?|partitions?))*"
_MBEAN = rf"(\w*?)kafka_(?:network_|server_|controller_)?({'|'.join(MBEANS)})_(\w+)"
_OF_OTEL = rf"\w*?kafka_({'|'.join(_OTEL)}){_UNITS}\b"
_OF_SCRAPES = r'up[{"]|jmx_scrape_error\b'
RELEVANT = re.compile(
    r'(?:\{(?:[^\n]*?__name__=)?")?'
    f"(?:{_MBEAN}|{_OF_OTEL.replace('_', '[_.]')}|{_OF_SCRAPES})",
    re.IGNORECASE,
)

_IN_NAMES = ("fetchertype", "delayedoperation", "request", "version", "topic")
_PROPERTIES = (*_IN_NAMES, "name", "error")
_UNUSED_STATS = ("stddev", "sum", "fiveminuterate", "fifteenminuterate")
_RANK = re.compile(r"p(50|75|9[\d.]+)|(50|75|9[\d.]+)th")
_SUFFIXES = {"total": "count", "percent": "meanrate"}
# Labels that Prometheus or a collector adds, in a file that holds several brokers.
_IDENTITY = (
    *("cluster", "namespace", "instance", "host", "pod", "kubernetes_pod_name"),
    *("broker_id", "broker", "host_name", "service_instance_id"),
)


def series_for(name: str, given: Mapping[str, str]) -> Series | None:
    """Each step takes the labels that it understands. The series keeps the rest."""
    labels = {
        label.lower().replace(".", "_"): str(value) for label, value in given.items() if value != ""
    }
    # A greedy pattern leaves the rest of the MBean's name in a label: "Produce, error=NONE".
    if ", " in (request := labels.get("request", "")):
        labels |= mbean_properties(f":request={request}")
    broker = " ".join(labels.pop(label) for label in _IDENTITY if label in labels)
    plain = name.lower().replace(".", "_")
    if plain in FAILED_SCRAPE:
        return Series(Key(plain, BROKER, "value"), broker=broker)
    properties, attribute = _of_mbean(plain, labels) or _of_otel(plain, labels) or ({}, "")
    key, version = key_for(properties, attribute or "count"), properties.get("version", "")
    return key and Series(key, version, broker, name, tuple(sorted(labels.items())), not attribute)


def _of_mbean(name: str, labels: dict[str, str]) -> tuple[dict[str, str], str] | None:
    """Its properties, and its attribute if anything says which."""
    if not (found := re.fullmatch(_MBEAN, name, re.IGNORECASE)):
        return None
    prefix, kind, words = found[1], found[2], found[3].removeprefix("total_").split("_")
    properties = {"name": "" if "name" in labels else words.pop(0), "type": kind}
    properties |= {label: labels.pop(label) for label in _PROPERTIES if label in labels}
    if labels.get("type", "").lower() == kind:
        del labels["type"]
    stats = []
    while words:
        word = words.pop(0)
        if word in _IN_NAMES and words:
            properties[word] = words.pop(0)
        elif word in STATS or word in _SUFFIXES:
            stats.append(_SUFFIXES.get(word, word))
        elif word != "alltopics":
            is_kind = kind in ("requestmetrics", "delayedoperationpurgatory")
            if not is_kind or {"request", "delayedoperation"} & properties.keys():
                return None  # such as the FiveMinuteRate
            properties["request"] = properties["delayedoperation"] = word
    if found[3] == "requesthandleravgidlepercent_total":  # Confluent's; a count is too large
        stats = ["oneminuterate"]
    for label, value in list(labels.items()):
        if stat := _statistic(label, value.lower()):
            stats = [stat]
            del labels[label]
    bare = "oneminuterate" if prefix == "cp_" else ""
    if is_gauge(kind, properties["name"]) and not (prefix == "cp_" and "handlerpool" in kind):
        bare = "value"
    return properties, [*stats, bare][0]


def _statistic(label: str, value: str) -> str | None:
    """The attribute that a label's value names, whatever the label is called."""
    if value in STATS or value in _UNUSED_STATS:
        return value
    if label in ("quantile", "percentile") or _RANK.fullmatch(value):
        digits = re.sub(r"^0[.,]|\D", "", value).rstrip("0").ljust(2, "0")
        return f"{digits}thpercentile"
    return None


def _of_otel(name: str, labels: dict[str, str]) -> tuple[dict[str, str], str] | None:
    for pattern, mbean in _OTEL.items():
        if re.fullmatch(rf"\w*?kafka_{pattern}{_UNITS}", name):
            said = [labels.pop(label, "") for label in ("type", "direction", "state")]
            of = re.sub("[^A-Za-z]", "", next(filter(None, said), ""))
            kind, metric, attribute = mbean.format(type=of).split()
            return {"type": kind, "name": metric, "request": of, "delayedoperation": of}, attribute
    return None
