"""Reads what Prometheus knows: a scrape, promtool's output, the query API's, or Grafana's CSV."""

import csv
import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from purgatory_lab.oncall.collector import Collector
from purgatory_lab.oncall.readers.names import RELEVANT, series_for
from purgatory_lab.oncall.readers.text import Line
from purgatory_lab.oncall.series import Series
from purgatory_lab.oncall.snapshot import DumpError, parse_number
from purgatory_lab.oncall.timeline import moment_of

MAX_POINTS = 1_000_000  # that have to be sorted by time

API = re.compile(
    r'"resultType"\s*:\s*"(?:vector|matrix)"|"metric"\s*:\s*\{[^{}]*"__name__"|"errorType"\s*:'
)
GRAFANA = re.compile(r'"?Time *"? *([,;\t]).*(?:kafka[_.]|__name__)', re.IGNORECASE)

_SAMPLE = re.compile(r"(.*\}|[^\s{]+)\s*(=>)?\s*([^\s@]+)?(?:\s+(?:@\[)?([\d.]+)\]?)?")
_POINT = re.compile(r"(\S+) @\[([\d.]+)\]")


class _Range:
    """Points, which come a series at a time, to be handed over a moment at a time."""

    def __init__(self) -> None:
        self._moments: dict[str | float, list[tuple[Series, float]]] = {}
        self._count = 0

    def add(self, time: str | float, series: Series | None = None, value: float = 0) -> None:
        """A series that does not matter still shows how far the range goes."""
        self._count += bool(series) or time not in self._moments
        if self._count > MAX_POINTS:
            raise DumpError(f"it has over the limit of {MAX_POINTS:,} points. Use a longer step.")
        points = self._moments.setdefault(time, [])
        if series:
            points.append((series, value))

    def hand_to(self, collector: Collector) -> None:
        timed = [(moment_of(time), points) for time, points in self._moments.items()]
        if all(moment.at_s is not None for moment, _ in timed):
            timed.sort(key=lambda each: each[0].at_s or 0)
        for moment, points in timed:
            collector.note_time(moment, starts_a_sample=True)
            # Answers that overlap have some points twice. A spreadsheet may drop the seconds.
            is_exact = len(set(points)) == len(dict(points))
            for series, value in dict.fromkeys(points) if is_exact else points:
                collector.add(series, value)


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
    points = _Range()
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
            if point := _POINT.fullmatch(text):
                points.add(float(point[2]), ranged, parse_number(point[1]))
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
                    collector.note_time(moment_of(sample[4]))
                collector.add(series, parse_number(sample[3]))
            has_points &= not (sample[3] or "").isdigit()
        except DumpError as error:
            raise DumpError(f"line {number:,}: {error}") from None
        except ValueError:
            collector.skip(number)
    points.hand_to(collector)


def read_api(documents: Iterable[Any], collector: Collector) -> None:
    points = _Range()
    try:
        for document in documents:
            _heed_envelope(document, collector)
            for result in _results(document):
                labels = dict(result["metric"])
                series = series_for(labels.pop("__name__", ""), labels)
                for at_s, value in [result["value"]] if "value" in result else result["values"]:
                    points.add(float(at_s), series, float(value))
    except DumpError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError):
        raise DumpError("a result is not as Prometheus's query API writes one.") from None
    points.hand_to(collector)


def _heed_envelope(document: dict[str, Any], collector: Collector) -> None:
    if document.get("status", "success") != "success":
        said = str(document.get("error") or document["status"])[:500]
        raise DumpError(f'Prometheus answered with an error: "{said}".')
    if warnings := document.get("warnings"):
        said = ("; ".join(warnings) if isinstance(warnings, list) else str(warnings))[:500]
        collector.dump.partial = f'The data may be partial. Prometheus warned: "{said}".'
    elif document.get("isPartial"):  # VictoriaMetrics
        collector.dump.partial = "The data is partial: the answer says isPartial."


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


def read_grafana(lines: Iterator[Line], collector: Collector) -> None:
    """With a column for each series, or as a table with a column for each label."""
    heading = next(lines).text
    separator = re.findall(GRAFANA, heading)[0]
    names = [name.strip() for name in next(csv.reader([heading], delimiter=separator))]
    if len(names) == 2:
        collector.dump.notes.append("It has one series. In Grafana, pick Series joined by time.")
    points = _Range()
    for number, text, ended in lines:
        try:
            time, *cells = next(csv.reader([text], delimiter=separator))
            if not any(cells):
                if re.match(r"\d", time):
                    points.add(time)
                continue
            if not re.search(r"\d", time or "".join(cells)):  # a row of units, or of totals
                continue
            if any(cells[len(names) - 1 :]):
                raise DumpError("it has more values than columns. Is there a decimal comma?")
            if len(cells) < len(names) - 1 or not time:
                raise ValueError("too few values")
            if re.fullmatch(r"\d{5}([.,]\d+)?", time):
                raise DumpError("its time is a spreadsheet's count of days. Format it as a date.")
            points.add(time)
            for series, cell in _grafana_row(dict(zip(names[1:], cells, strict=False))):
                if re.fullmatch(r"[\d.,]+ ?[A-Za-zµ%]+", cell):
                    raise DumpError("its values have units. Export with 'Formatted data' off.")
                if series and separator == ";" and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell):
                    raise DumpError(
                        f"among semicolons, the point in {cell} could separate thousands. Save "
                        "it with commas between the columns, and no separators in numbers."
                    )
                if series and cell not in ("", "null", "undefined"):
                    points.add(time, series, parse_number(cell))
        except DumpError as error:
            raise DumpError(f"line {number:,}: {error}") from None
        except (ValueError, csv.Error):
            collector.skip(number, ended)
    points.hand_to(collector)


def _grafana_row(row: dict[str, str]) -> list[tuple[Series | None, str]]:
    if name := row.get("__name__"):
        *labels, (_, cell) = (pair for pair in row.items() if pair[0] != "__name__")
        return [(series_for(name, dict(labels)), cell.strip())]
    return [(_series(name), cell.strip()) for name, cell in row.items() if RELEVANT.match(name)]
