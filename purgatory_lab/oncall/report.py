"""An explanation, as one JSON document and as pages to read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from purgatory_lab.oncall import evidence
from purgatory_lab.oncall.diagnosis import diagnose, missing
from purgatory_lab.oncall.finding import Finding, Severity
from purgatory_lab.oncall.snapshot import Dump, Snapshot

COLUMNS = ("p50", "p99", "mean", "max")
_TABLE_NOTE = (
    "In ms. Percentiles do not add up, and Fetch is FetchConsumer and FetchFollower together."
)

_OTHER_KINDS_SHOWN = 3


def findings_of(dump: Dump, snapshot: Snapshot) -> list[Finding]:
    damage = [Finding(Severity.WARNING, "damaged_input", text) for text in dump.damage]
    return diagnose(snapshot) + damage


@dataclass(frozen=True)
class Page:
    """What is said about one broker, in order. The terminal and the notebook only style it."""

    source: str
    findings: list[Finding]
    timings: list[list[str]]
    notes: list[str]


def pages(dump: Dump) -> Iterator[Page]:
    for snapshot in dump.snapshots:
        timings = timing_rows(snapshot)
        notes = [*([_TABLE_NOTE] if timings else []), *dump.notes, *snapshot.remarks]
        if absent := missing(snapshot):
            notes.append(f"Missing, so not judged: {', '.join(absent)}.")
        yield Page(snapshot.source, findings_of(dump, snapshot), timings, notes)


def document(dumps: Sequence[Dump]) -> dict[str, Any]:
    pairs = [(dump, snapshot) for dump in dumps for snapshot in dump.snapshots]
    return {
        "readings": [
            {**key._asdict(), "value": value, "source": snapshot.source}
            for _, snapshot in pairs
            for key, value in snapshot.values.items()
            if _is_a_reading(snapshot, *key)
        ],
        "findings": [
            {**vars(finding), "source": snapshot.source}
            for dump, snapshot in pairs
            for finding in findings_of(dump, snapshot)
        ],
        "missing": list(dict.fromkeys(name for _, snapshot in pairs for name in missing(snapshot))),
        "sources": [
            {"source": s.source, "missing": missing(s), "notes": dump.notes + s.remarks}
            for dump, s in pairs
        ],
    }


def _is_a_reading(snapshot: Snapshot, metric: str, of: str, stat: str) -> bool:
    """Kafka reports 0 for the percentiles of a histogram that has no samples."""
    return (
        stat == "count"
        or not metric.endswith("TimeMs")
        or evidence.requests_seen(snapshot, of) != 0
    )


def timing_rows(snapshot: Snapshot) -> list[list[str]]:
    """Produces and fetches, and the slowest few of the other kinds of request."""

    def total_ms(kind: str) -> float:
        figure = evidence.tail(snapshot, "TotalTimeMs", kind)
        return figure.value if figure else 0

    others = sorted({key.of for key in snapshot.values} - {*evidence.KINDS})
    slowest = sorted(filter(total_ms, others), key=total_ms, reverse=True)[:_OTHER_KINDS_SHOWN]
    rows = []
    for kind in (*evidence.KINDS, *slowest):
        lead = kind
        for timing in (*evidence.STAGES, "TotalTimeMs"):
            values = [snapshot.get(timing, kind, stat) for stat in COLUMNS]
            if values != [None] * len(COLUMNS) and _is_a_reading(snapshot, timing, kind, "p99"):
                rows.append(
                    [lead, timing, *("-" if v is None else evidence.shown(v) for v in values)]
                )
                lead = ""
    return rows
