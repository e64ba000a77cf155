"""Reads jmx_exporter's output: with no rules, or with the stock Kafka rules or Strimzi's.

prometheus-client's parser is not used, because it gives up at a cut-off line or a shell prompt.
"""

import re
from collections.abc import Iterable

from purgatory_lab.oncall.readers.text import Line
from purgatory_lab.oncall.snapshot import MBEANS, Collector, DumpError, Key, key_for, parse_number

RELEVANT = re.compile(
    rf"kafka_(?:network|server|controller)_({'|'.join(MBEANS)})_(\w+)", re.IGNORECASE
)

_REST = re.compile(r'\s*(?:\{((?:[^"}]++|"(?:[^"\\]++|\\.)*+")*+)\}\s*|\s)(\S+)(?:\s+[\d.]+)?')
_LABEL = re.compile(r'\b(\w++)\s*=\s*"((?:[^"\\]++|\\.)*+)"')
_SUFFIXES = {"": "value", "total": "count", "count_total": "count", "percent": "meanrate"}
# Labels that Prometheus itself adds, in a file that holds several brokers.
_IDENTITY = (
    "cluster",
    "namespace",
    "instance",
    "host",
    "pod",
    "kubernetes_pod_name",
    "broker_id",
    "broker",
)


def read(lines: Iterable[Line], collector: Collector) -> None:
    has_points = True  # Java writes every value with one, so a last value without it was cut
    for number, text, ended in lines:
        name = RELEVANT.match(text)
        rest = _REST.fullmatch(text, name.end()) if name else None
        if not ended and not text.startswith("#"):
            is_cut = not re.search(r"[.,]\d" if has_points else r"\d$", text.rpartition(" ")[2])
            if text.lower().startswith("kafka") and (is_cut or (name and not rest)):
                collector.skip(number, ended)
                return
            if name:
                collector.doubt_last_line()
        if name is None:
            continue
        if rest is None:
            collector.skip(number)
            continue
        has_points &= not rest[2].isdigit()
        labels = {key.lower(): value for key, value in _LABEL.findall(rest[1] or "")}
        try:
            if key := _key(name[1], name[2].lower(), labels):
                broker = " ".join(labels[label] for label in _IDENTITY if label in labels)
                collector.add(key, parse_number(rest[2]), broker, labels.get("version", ""))
        except DumpError as error:
            raise DumpError(f"line {number:,}: {error}") from None
        except ValueError:
            collector.skip(number)


def _key(kind: str, tail: str, labels: dict[str, str]) -> Key | None:
    """With no rules, the tail is the attribute. With rules, it is the name and then a suffix."""
    name, attribute = labels.get("name"), tail
    if name is None:
        name, _, attribute = tail.partition("_")
    if quantile := labels.get("quantile"):
        digits = quantile.replace(",", ".").removeprefix("0.").rstrip("0").ljust(2, "0")
        attribute = f"{digits}thpercentile"
    return key_for(labels | {"type": kind, "name": name}, _SUFFIXES.get(attribute, attribute))
