"""Tells a dump's format from its content, and hands it to the right reader."""

import itertools
import re
from typing import BinaryIO

from purgatory_lab.oncall.collector import Collector, Dump
from purgatory_lab.oncall.readers import jmx, log_records, prometheus, request_log
from purgatory_lab.oncall.readers.names import RELEVANT
from purgatory_lab.oncall.readers.text import Text
from purgatory_lab.oncall.snapshot import DumpError
from purgatory_lab.runs.printable import printable

_INDENTED_REQUESTS = re.compile(r'\A\s*[\[{]\s*\n.*^\s*"requestHeader"', re.DOTALL | re.MULTILINE)
_PROMTOOL_ERROR = re.compile(r"^query error: (.{1,500})", re.MULTILINE)
_TELEGRAF = re.compile(r"[\w.]+,")
_LOOKALIKES = {
    r"\A\s*\Z": "it is empty",
    r"(?i)<!doctype html|<html": (
        "it looks like a web page. Is the address the exporter's /metrics?"
    ),
    r"(?m)^curl: \(\d+\)": "it looks like an error from curl",
    r'"resultType"(?![\s\S]*"metric"\s*:\s*\{\s*")': (
        "it is an empty answer from Prometheus. No series matches the query in that range of time"
    ),
    r'"resultType"(?![\s\S]*"__name__")': (
        "it is an answer from Prometheus with no names on its series. A function such as rate() "
        "drops them: run the query in docs/runbook.md"
    ),
    r'"resultType"': (
        "it is an answer from Prometheus with other series. Run the query in docs/runbook.md"
    ),
    r"(?m)^[\w.]+(,[\w.-]+=\S+)* [\w.-]+=\S+ \d{10,19}$": (
        "it looks like Telegraf's line protocol, whose names each site makes up. Read its source "
        "instead: curl -s 'BROKER:8778/jolokia/read/kafka.*:*' | purgatory-lab explain"
    ),
    r'(?im)\A(sep=.\n)?"?Time"?[,;\t]': (
        "it looks like an export from Grafana, with legends in place of the series' names. Set "
        "the legend to Verbose, on the query in docs/runbook.md"
    ),
    r'(?i)\A[^\n]*kafka[^\n]*[,;\t]"?Time"?[,;\t\n]': (
        "it looks like a table of samples whose Time column is not the first. Move it there"
    ),
    r"(?m)^kafka_(consumergroup|topic|brokers)": (
        "it looks like kafka_exporter's output, which has lag and offsets. Use jmx_exporter on "
        "the broker"
    ),
    r"(?mi)^kafka_(server|network|log|controller)_": (
        "it has a broker's metrics, but none on requests or purgatories. Do the exporter's "
        "rules leave them out?"
    ),
    r"(?m)^\s*(\w+TimeMs|PurgatorySize|NumDelayedOperations)\b": (
        "it has a metric's short name, which does not say for which requests. Use its whole "
        "line from a scrape or a JMX dump"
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
        _dispatch(text, collector)
        dump = collector.finish()
        dump.damage += text.damage
        if not any(snapshot.values for snapshot in dump.snapshots):
            gaps = (gap.text for each in dump.gaps.values() for gap in each)
            cause = " ".join(dump.damage) or dump.partial or next(gaps, "")
            raise DumpError(f"no Kafka request metrics: {cause or _resemblance(text.head)}")
    except DumpError as error:
        raise DumpError(printable(f"{source}: {error}")) from None
    return dump


def _dispatch(text: Text, collector: Collector) -> None:
    head, lines = text.head, text.lines()
    if failed := _PROMTOOL_ERROR.search(head):
        raise DumpError(f'Prometheus answered with an error: "{failed[1]}".')
    if _INDENTED_REQUESTS.match(head):
        request_log.read(log_records.in_documents(text.documents()), collector)
    elif jmx.JOLOKIA.search(head) and not log_records.CLUE.search(head):
        jmx.read_jolokia(text.documents(), collector)
    elif prometheus.API.search(head) and not log_records.CLUE.search(head):
        prometheus.read_api(text.documents(), collector)
    else:
        for line in lines:  # until one that only one format has: prompts and banners go by
            rest = itertools.chain([line], lines)
            if RELEVANT.match(line.text) and not _TELEGRAF.match(line.text):
                prometheus.read(rest, collector)
            elif jmx.JMX_TOOL.match(line.text):
                jmx.read_jmx_tool(rest, collector)
            elif prometheus.GRAFANA.match(line.text):
                prometheus.read_grafana(rest, collector)
            elif log_records.CLUE.search(line.text):
                request_log.read(log_records.in_lines(rest, collector), collector)
            elif jmx.JMXTERM.search(line.text[:2000]) and "--object-name" not in line.text:
                jmx.read_jmxterm(rest, collector)


def _resemblance(head: str) -> str:
    found = (what for pattern, what in _LOOKALIKES.items() if re.search(pattern, head[:20_000]))
    what = next(found, "it is in none of the formats in docs/explain.md")
    return what if what.endswith("?") else f"{what}."
