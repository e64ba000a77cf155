"""Reads MBeans by their own names: JmxTool's four formats, and Jolokia's JSON."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from purgatory_lab.oncall.readers.text import Line, decode_json
from purgatory_lab.oncall.snapshot import (
    Collector,
    DumpError,
    Key,
    key_for,
    mbean_properties,
    parse_number,
)

JMX_TOOL = re.compile(r'"?time"?[,;\t]"?[\w.]+:\w+=|"?kafka\.\w+:\w+=')
JOLOKIA = re.compile(r'"request"\s*:\s*\{[^{}]{0,2000}"mbean"|"kafka\.\w+:[^"\n]{1,300}"\s*:\s*\{')

_ONE_VALUE = re.compile(r'"?(kafka\.\w+:.{1,500}):(\w+)"?(?:=|\t|[,;]"?)([^"]*)("?)')
_DOCUMENT_START = re.compile(r'(?:\[\s*)?\{\s*"')


def read_jmx_tool(lines: Iterable[Line], collector: Collector) -> None:
    columns: list[tuple[Key | None, str]] = []
    separator = ","
    for line in lines:
        if JMX_TOOL.match(line.text) and line.text.lstrip('"').startswith("time"):
            separator = line.text.lstrip('"')[4:].lstrip('"')[0]
            names = re.findall(rf'"([^"]*)"|([^"{separator}]+)', line.text)[1:]
            columns = [_column(*"".join(name).rpartition(":")[::2]) for name in names]
        elif found := _ONE_VALUE.fullmatch(line.text):
            key, version = _column(found[1], found[2])
            if not line.ended and line.text.count('"') % 2:
                collector.skip(line.number, line.ended)
                continue
            if not line.ended and not found[4]:
                collector.doubt_last_line()
            _add(collector, key, version, found[3], line)
        elif columns and line.text.lstrip('"')[:1].isdigit():
            _add_row(collector, columns, line, separator)
        elif line.text.startswith("kafka."):
            collector.skip(line.number, line.ended)


def _column(mbean: str, attribute: str) -> tuple[Key | None, str]:
    properties = mbean_properties(mbean)
    return key_for(properties, attribute), properties.get("version", "")


def _add_row(
    collector: Collector, columns: list[tuple[Key | None, str]], line: Line, separator: str
) -> None:
    try:
        cells = next(csv.reader([line.text], delimiter=separator))[1:]
    except csv.Error:
        cells = []
    if any(cells[len(columns) :]):
        raise DumpError(
            f"line {line.number:,} has {len(cells):,} values for {len(columns):,} columns. "
            "A decimal comma, or any comma in a value, does that. Use --report-format tsv."
        )
    if len(cells) < len(columns):
        collector.skip(line.number, line.ended)
        return
    for (key, version), cell in zip(columns, cells, strict=False):
        _add(collector, key, version, cell, line)


def _add(collector: Collector, key: Key | None, version: str, text: str, line: Line) -> None:
    try:
        if key:
            collector.add(key, parse_number(text.strip()), version=version)
    except DumpError as error:
        raise DumpError(f"line {line.number:,}: {error}") from None
    except ValueError:
        collector.skip(line.number, line.ended)


def read_jolokia(text: str, collector: Collector) -> None:
    failures = 0
    for response in _responses(text, collector):
        if not isinstance(response, dict) or response.get("status", 200) != 200:
            failures += 1
            continue
        for mbean, attribute, value in _attributes(response):
            key, version = _column(mbean, attribute)
            if key and isinstance(value, float):
                collector.add(key, value, version=version)
    if failures:
        collector.dump.damage.append(f"Reads that Jolokia answered with an error: {failures:,}.")


def _responses(text: str, collector: Collector) -> Iterator[Any]:
    """Each object in turn, whether or not in a bulk array, so that a cut costs only the last."""
    position = 0
    while found := _DOCUMENT_START.search(text, position):
        line_start = text.rfind("\n", position, found.start()) + 1 or position
        if "curl " in text[line_start : found.start()]:  # the request, in a pasted command
            position = text.find("\n", found.end()) + 1 or len(text)
            continue
        try:
            response, position = decode_json(text, text.index("{", found.start()))
        except json.JSONDecodeError as error:
            if re.search(r"\d,\d", text[max(0, error.pos - 2) : error.pos + 1]):
                raise DumpError(
                    f"line {error.lineno:,} has a decimal comma, which JSON forbids."
                ) from None
            collector.dump.damage.append(
                f"The JSON is cut off or broken at line {error.lineno:,}, column {error.colno:,}. "
                "Only the responses before that were used."
            )
            return
        yield response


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
