"""Tells a dump's format from its content, and hands it to the right reader."""

import itertools
import re
from typing import BinaryIO

from purgatory_lab.oncall.readers import jmx, prometheus, request_log
from purgatory_lab.oncall.readers.log_records import MARKER
from purgatory_lab.oncall.readers.text import Text
from purgatory_lab.oncall.snapshot import Collector, Dump, DumpError

_LOOKALIKES = {
    r"\A\s*\Z": "it is empty",
    r"(?i)<!doctype html|<html": (
        "it looks like a web page. Is the address the exporter's /metrics?"
    ),
    r"(?m)^curl: \(\d+\)": "it looks like an error from curl",
    r'"resultType"': (
        "it looks like an answer from Prometheus's query API. Scrape the broker's exporter, or "
        "use /federate"
    ),
    r"(?m)^kafka_(consumergroup|topic|brokers)": (
        "it looks like kafka_exporter's output, which has lag and offsets. Use jmx_exporter on "
        "the broker"
    ),
    r"(?mi)^kafka_(server|network|log|controller)_": (
        "it has a broker's metrics, but none on requests or purgatories. Do the exporter's "
        "rules leave them out?"
    ),
    r"(?m)^# (HELP|TYPE) |^\w+(\{[^\n]*\})? -?[\d.]+$": (
        "it looks like Prometheus text from some other program"
    ),
    r"(?m)^\[\d{4}-\d\d-\d\d[^\n]{0,30}\] [A-Z]+ ": (
        "it looks like a log with no completed requests. Set kafka.request.logger to DEBUG"
    ),
    r"(?m)^[\w.]+\.\w+ ?=": (
        "it looks like a .properties file, which `purgatory-lab simulate` reads"
    ),
    r'\A\s*[\[{]\s*["{]': (
        "it looks like JSON, but not Jolokia's answer to a read of Kafka's request metrics"
    ),
    r"(?m)^\d{13},": ("it looks like JmxTool's rows without their header"),
}


def read_dump(stream: BinaryIO, source: str) -> Dump:
    try:
        text, collector = Text(stream), Collector(source)
        _dispatch(text, collector, source)
        dump = collector.finish()
        dump.damage += text.damage
        if not dump.snapshots:
            raise DumpError(
                f"no Kafka request metrics: {' '.join(dump.damage) or _resemblance(text.head)}"
            )
    except DumpError as error:
        raise DumpError(f"{source}: {error}") from None
    return dump


def _dispatch(text: Text, collector: Collector, source: str) -> None:
    if jmx.JOLOKIA.search(text.head) and not MARKER.search(text.head):
        jmx.read_jolokia(text.whole(), collector)
        return
    lines = text.lines()
    for line in lines:  # until one that only one format has: prompts and banners go by
        rest = itertools.chain([line], lines)
        if prometheus.RELEVANT.match(line.text):
            prometheus.read(rest, collector)
        elif jmx.JMX_TOOL.match(line.text):
            jmx.read_jmx_tool(rest, collector)
        elif MARKER.search(line.text):
            request_log.read(rest, collector, source)


def _resemblance(head: str) -> str:
    found = (what for pattern, what in _LOOKALIKES.items() if re.search(pattern, head[:20_000]))
    what = next(
        found, "it is not Prometheus text, JmxTool's output, Jolokia's JSON or a request log"
    )
    return what if what.endswith("?") else f"{what}."
