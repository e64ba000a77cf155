"""An explanation, as one JSON document and as pages to read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from purgatory_lab.oncall import evidence
from purgatory_lab.oncall.collector import Dump
from purgatory_lab.oncall.diagnosis import diagnose, missing, verdict_of
from purgatory_lab.oncall.finding import Finding, Severity, Verdict, doubt, worst_first
from purgatory_lab.oncall.snapshot import Snapshot
from purgatory_lab.oncall.suspects import name_the_suspect

COLUMNS = ("p50", "p99", "mean", "max")
_TABLE_NOTE = (
    "In ms. Percentiles do not add up, and Fetch is FetchConsumer and FetchFollower together."
)

_OTHER_KINDS_SHOWN = 3


@dataclass(frozen=True)
class Page:
    """What is said about one sample of one broker. The terminal and the notebook only style it."""

    snapshot: Snapshot
    findings: list[Finding]
    remarks: list[str]
    trends: dict[str, list[float | None]]  # on a broker's last sample, those that move
    is_latest: bool

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.snapshot, self.findings)

    def label(self, finding: Finding) -> str:
        """Nothing reads as "ok" on a broker that is not."""
        is_aside = finding.verdict is Verdict.OK and self.verdict is not Verdict.OK
        return "note" if is_aside else finding.verdict

    @property
    def timings(self) -> list[list[str]]:
        return timing_rows(self.snapshot)

    @property
    def notes(self) -> list[str]:
        absent = ", ".join(missing(self.snapshot))
        lacks = [f"Missing, so not judged: {absent}."] * bool(absent)
        return [*[_TABLE_NOTE] * bool(self.timings), *self.remarks, *lacks]


def pages(dumps: Sequence[Dump]) -> list[Page]:
    by_file = [[_page(dump, snapshot) for snapshot in dump.snapshots] for dump in dumps]
    latest = [{page.snapshot.broker: page for page in each} for each in by_file]
    for brokers in latest:
        name_the_suspect({name: (p.snapshot, p.findings) for name, p in brokers.items()}, 1)
    alone = (page for brokers in latest if len(brokers) == 1 for page in brokers.values())
    name_the_suspect({page.snapshot.source: (page.snapshot, page.findings) for page in alone}, 2)
    every = [page for each in by_file for page in each]
    for page in every:
        page.findings[:] = worst_first(page.findings)
    return every


def by_urgency(every: Sequence[Page]) -> list[Page]:
    """The worst first. Among equals, a broker's last sample comes before its earlier ones."""
    return sorted(every, key=lambda page: (-page.verdict.rank, not page.is_latest))


def _page(dump: Dump, snapshot: Snapshot) -> Page:
    findings, remarks, trends = diagnose(snapshot), dump.notes + snapshot.remarks, {}
    if history := dump.histories.get(snapshot.broker):
        leaks = history.leaks()
        findings = [
            replace(finding, text=finding.text + history.course_of(finding.code))
            if finding.severity is not Severity.OK
            else finding
            for finding in findings
            if not finding.text.startswith(tuple(f"{name} PurgatorySize" for name in leaks))
        ]
        remarks += history.notes
        if snapshot.number == history.count:
            findings = [f for f in findings if not (leaks and f.code == "undecided")]
            findings += leaks.values()
            remarks += [f"Earlier: {code}.{history.course_of(code)}" for code in history.ended()]
            trends = {
                k: v
                for k, v in history.trends.items()
                if len(set(v) - {None}) > 1 or (None in v and any(v))
            }
    findings += [Finding(Severity.WARNING, "damaged_input", text) for text in dump.damage]
    gaps = [doubt(dump.partial)] * bool(dump.partial) + dump.gaps.get(snapshot.broker, [])
    is_latest = not history or snapshot.number == history.count
    return Page(snapshot, gaps + findings, remarks, trends, is_latest)


def document(dumps: Sequence[Dump]) -> dict[str, Any]:
    every = pages(dumps)
    return {
        "readings": [
            {**key._asdict(), "value": value, "source": page.snapshot.source}
            for page in every
            for key, value in page.snapshot.values.items()
            if _is_a_reading(page.snapshot, *key)
        ],
        "findings": [
            {**vars(finding), "label": page.label(finding), "source": page.snapshot.source}
            for page in by_urgency(every)
            for finding in page.findings
        ],
        "missing": list(dict.fromkeys(name for page in every for name in missing(page.snapshot))),
        "sources": [
            {
                "source": page.snapshot.source,
                "verdict": page.verdict,
                "missing": missing(page.snapshot),
                "notes": page.remarks,
                "trends": page.trends,
            }
            for page in every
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
