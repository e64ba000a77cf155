"""Reads what Prometheus knows: a scrape, promtool's output, the query API's, or Grafana's CSV."""

import csv
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from purgatory_lab.oncall.collector import Collector
from purgatory_lab.oncall.readers.names import RELEVANT, Series, series_for
from purgatory_lab.oncall.readers.text import Line
from purgatory_lab.oncall.snapshot import DumpError, parse_number

MAX_POINTS = 1_000_000  # that have to be sorted by time

API = re.compile(r'"resultType"\s*:\s*"(?:vector|matrix)"|"metric"\s*:\s*\{[^{}]*"__name__"')
GRAFANA = re.compile(r'"?Time *"? *([,;\t]).*(?:kafka[_.]|__name__)', re.IGNORECASE)

_SAMPLE = re.compile(r"(.*\}|[^\s{]+)\s*(=>)?\s*([^\s@]+)?(?:\s+(?:@\[)?([\d.]+)\]?)?")
_POINT = re.compile(r"(\S+) @\[([\d.]+)\]")

Point = tuple[float, Series, float]


@functools.lru_cache(maxsize=20_000)
def _series(text: str) -> Series | None:
    """The parser gets one series at a time, since it gives up at a cut line or a shell's prompt."""
    try:
        (family,) = text_string_to_metric_families(f"{text} 0")
    except (IndexError, KeyError) as error:
        raise ValueError("not a series") from error
    return series_for(family.samples[0].name, family.samples[0].labels)


def read(lines: Iterable[Line], collector: Collector) -> None:
    has_points = True  # Java writes every value with one, so a last value without it was cut
    ranged: Series | None = None  # promtool gives a range as a series, and then its points
    points: list[Point] = []
    for number, text, ended in lines:
        is_relevant = RELEVANT.match(text)
        sample = _SAMPLE.fullmatch(text) if is_relevant else None
        if not ended and not text.startswith("#"):
            is_cut = not re.search(
                r"[.,]\d|\]$" if has_points else r"\d\]?$", text.rpartition(" ")[2]
            )
            if text.lower().startswith(("kafka", "cp_")) and (
                is_cut or (is_relevant and not sample)
            ):
                collector.skip(number, ended)
                break
            if is_relevant:
                collector.doubt_last_line()
        try:
            if ranged and (point := _POINT.fullmatch(text)):
                points.append((float(point[2]), ranged, parse_number(point[1])))
                _refuse_too_many(points)
                continue
            ranged = None
            if not is_relevant:
                continue
            if sample is None or not (sample[2] or sample[3]):
                raise ValueError("no value")
            if sample[3] is None:
                ranged = _series(sample[1])
            elif series := _series(sample[1]):
                if sample[4]:
                    collector.note_time(sample[4])
                collector.add(series.key, parse_number(sample[3]), *series[1:])
            has_points &= not (sample[3] or "").isdigit()
        except DumpError as error:
            raise DumpError(f"line {number:,}: {error}") from None
        except ValueError:
            collector.skip(number)
    _add_in_order(points, collector)


def read_api(documents: Iterable[Any], collector: Collector) -> None:
    points: list[Point] = []
    for result in (result for document in documents for result in _results(document)):
        try:
            labels = dict(result["metric"])
            if series := series_for(labels.pop("__name__", ""), labels):
                points += [(float(at), series, float(v)) for at, v in result.get("values", ())]
                _refuse_too_many(points)
                if "value" in result:
                    collector.note_time(result["value"][0])
                    collector.add(series.key, float(result["value"][1]), *series[1:])
        except DumpError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError):
            raise DumpError("a result is not as Prometheus's query API writes one.") from None
    _add_in_order(points, collector)


def _results(document: Any) -> list[Any]:
    """`promtool query -o json` leaves out the envelope."""
    if "metric" in document:
        return [document]
    data = document.get("data", document)
    return (
        results
        if isinstance(data, dict) and isinstance(results := data.get("result"), list)
        else []
    )


def _refuse_too_many(points: list[Point]) -> None:
    if len(points) > MAX_POINTS:
        raise DumpError(f"it has over the limit of {MAX_POINTS:,} points. Use a longer step.")


def _add_in_order(points: list[Point], collector: Collector) -> None:
    for _, own in itertools.groupby(
        sorted(points, key=lambda p: (p[1].broker, p[0])), lambda p: (p[1].broker, p[0])
    ):
        for at, (at_s, series, value) in enumerate(own):
            collector.note_time(at_s, starts_a_sample=at == 0)
            collector.add(series.key, value, *series[1:])


def read_grafana(lines: Iterator[Line], collector: Collector) -> None:
    """With a column for each series, or as a table with a column for each label."""
    heading = next(lines).text
    separator = re.findall(GRAFANA, heading)[0]
    names = [name.strip() for name in next(csv.reader([heading], delimiter=separator))]
    latest = ""
    for number, text, ended in lines:
        try:
            time, *cells = next(csv.reader([text], delimiter=separator))
            if not any(cells):
                continue
            if any(cells[len(names) - 1 :]):
                raise DumpError("it has more values than columns. Is there a decimal comma?")
            if len(cells) < len(names) - 1 or not re.search(r"\d", time):
                raise ValueError("too few values, or a row of units or totals")
            if re.fullmatch(r"\d{5}([.,]\d+)?", time):
                raise DumpError("its time is a spreadsheet's count of days. Format it as a date.")
            collector.note_time(time, starts_a_sample=time != latest)
            latest = time
            for series, cell in _grafana_row(dict(zip(names[1:], cells, strict=False))):
                if re.fullmatch(r"[\d.,]+ ?[A-Za-zµ%]+", cell):
                    raise DumpError("its values have units. Export with 'Formatted data' off.")
                if series and separator == ";" and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell):
                    raise DumpError(
                        f"among semicolons, the point in {cell} could separate thousands. Save "
                        "it with commas between the columns, and no separators in numbers."
                    )
                if series and cell not in ("", "null", "undefined"):
                    collector.add(series.key, parse_number(cell), *series[1:])
        except DumpError as error:
            raise DumpError(f"line {number:,}: {error}") from None
        except (ValueError, csv.Error):
            collector.skip(number, ended)


def _grafana_row(row: dict[str, str]) -> list[tuple[Series | None, str]]:
    if name := row.get("__name__"):
        labels = {label: value for label, value in row.items() if value}
        return [(series_for(name, labels), [*row.values()][-1].strip())]
    return [(_series(name), cell.strip()) for name, cell in row.items() if RELEVANT.match(name)]
