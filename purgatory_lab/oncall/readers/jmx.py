"""Reads MBeans by their own names: from JmxTool in its four formats, jmxterm, and Jolokia."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import Any

from purgatory_lab.oncall.collector import Collector
from purgatory_lab.oncall.readers.text import Line
from purgatory_lab.oncall.series import Series
from purgatory_lab.oncall.snapshot import (
    MBEANS,
    DumpError,
    key_for,
    mbean_properties,
    parse_number,
)
from purgatory_lab.oncall.timeline import moment_of

JMX_TOOL = re.compile(r'"?time"?(?:[,;\t]"?[\w.]+:[\w-]+=|[=,;\t]"?\d{13})|"?kafka\.[\w.]+:\w+=')
JMXTERM = re.compile(
    r"(?:^#mbean = |^#bean is set to |\bget\b.* -b |\bbean )(\w+\.[\w.]+:\S+?):?(?:\s|$)"
)
JOLOKIA = re.compile(r'"request"\s*:\s*\{[^{}]{0,2000}"mbean"|"kafka\.\w+:[^"\n]{1,300}"\s*:\s*\{')

_RELEVANT = re.compile(rf"type=(?:{'|'.join(MBEANS)})\b")
_ONE_VALUE = re.compile(r'"?(kafka\.\w+:.{1,500}):(\w+)"?(?:=|\t|[,;]"?)([^"]*)("?)')
_CUT_SHORT = re.compile(r"\[(Object|Depth) limit")
_TIME = re.compile(r'"?time"?[=,;\t]"?(\d+)"?[,;\t]*')


def read_jmx_tool(lines: Iterable[Line], collector: Collector) -> None:
    columns: list[Series | None] = []
    separator = ","
    for line in lines:
        if time := _TIME.fullmatch(line.text):
            collector.note_time(moment_of(time[1]))
        elif JMX_TOOL.match(line.text) and line.text.lstrip('"').startswith("time"):
            # JmxTool does not escape the quotes in a name, so this line is no CSV.
            separator = line.text.lstrip('"')[4:].lstrip('"')[0]
            names = re.split(rf'{separator}(?="?[\w.]+:[\w-]+=)', line.text.rstrip(separator))[1:]
            columns = [_column(*name.strip('"').rpartition(":")[::2]) for name in names]
        elif columns and line.text.lstrip('"')[:1].isdigit():
            _add_row(collector, columns, line, separator)
        elif (found := _ONE_VALUE.fullmatch(line.text)) and (
            line.ended or not line.text.count('"') % 2
        ):
            if not line.ended and not found[4]:
                collector.doubt_last_line()
            _add(collector, _column(found[1], found[2]), found[3], line)
        elif line.text.lstrip('"').startswith("kafka.") and (not line.ended or _matters(line.text)):
            collector.skip(line.number, line.ended)


def _matters(text: str) -> bool:
    return bool(_RELEVANT.search(text)) and not re.search(r":\w+-[\w-]+[=,;\t]", text)


def read_jmxterm(lines: Iterable[Line], collector: Collector) -> None:
    mbean = ""
    for line in lines:
        if named := JMXTERM.search(line.text):
            mbean = named[1]
        elif found := re.fullmatch(r"(?:\$>)?(\w+) = (.*);", line.text):
            _add(collector, _column(mbean, found[1]), found[2], line)


def _column(mbean: str, attribute: str) -> Series | None:
    properties = mbean_properties(mbean)
    key = key_for(properties, attribute)
    return key and Series(key, properties.get("version", ""))


def _add_row(
    collector: Collector, columns: list[Series | None], line: Line, separator: str
) -> None:
    try:
        # Java writes a list or a map with ", " inside it, and JmxTool does not quote that.
        time, *cells = next(
            csv.reader(
                [
                    line.text.replace(", ", " ")
                    if line.text.count(",") > len(columns)
                    else line.text
                ],
                delimiter=separator,
            )
        )
    except csv.Error:
        time, cells = "", []
    if any(cells[len(columns) :]):
        raise DumpError(
            f"line {line.number:,} has {len(cells):,} values for {len(columns):,} columns. "
            "A decimal comma, or any comma in a value, does that. Use --report-format tsv."
        )
    if len(cells) < len(columns):
        collector.skip(line.number, line.ended)
        return
    collector.note_time(moment_of(time), starts_a_sample=True)
    for series, cell in zip(columns, cells, strict=False):
        _add(collector, series, cell, line)


def _add(collector: Collector, series: Series | None, text: str, line: Line) -> None:
    try:
        if series:
            collector.add(series, parse_number(text.strip()))
    except DumpError as error:
        raise DumpError(f"line {line.number:,}: {error}") from None
    except ValueError:
        collector.skip(line.number, line.ended)


def read_jolokia(responses: Iterable[Any], collector: Collector) -> None:
    failures = 0
    for response in responses:
        if response.get("status", 200) not in (200, "200"):
            failures += 1
            continue
        collector.note_time(moment_of(str(response.get("timestamp", ""))))
        for mbean, attribute, value in _attributes(response):
            series = _column(mbean, attribute)
            if series and (isinstance(value, float) or str(value).isdecimal()):
                collector.add(series, float(value))
            elif isinstance(value, str) and (series or _CUT_SHORT.match(value)):
                collector.dump.partial = f'Jolokia\'s answer is partial: it says "{value[:200]}".'
    if failures:
        collector.dump.damage.append(f"Reads that Jolokia answered with an error: {failures:,}.")


def _attributes(response: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """The value is one attribute, or an MBean's attributes, or for a pattern, a map of those."""
    request, value = response.get("request"), response.get("value")
    request = request if isinstance(request, dict) else {}
    mbean = str(request.get("mbean", ""))
    if not isinstance(value, dict):
        yield mbean, str(request.get("attribute", "")), value
        return
    for name, inner in value.items():
        if isinstance(inner, dict):
            yield from ((name, attribute, number) for attribute, number in inner.items())
        else:
            yield mbean, name, inner
