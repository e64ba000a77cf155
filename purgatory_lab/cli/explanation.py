"""`purgatory-lab explain`."""

import json
import sys
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from rich.padding import Padding

from purgatory_lab.cli.options import AsJson
from purgatory_lab.cli.terminal import console, new_table, plain, say
from purgatory_lab.oncall import report
from purgatory_lab.oncall.evidence import shown
from purgatory_lab.oncall.finding import Verdict
from purgatory_lab.oncall.readers.formats import read_dump
from purgatory_lab.oncall.snapshot import DumpError
from purgatory_lab.runs.printable import printable

_STYLES = {"problem": "bold red", "warning": "bold yellow", "unknown": "bold", "ok": "green"}
_HEIGHTS = "▁▂▃▄▅▆▇█"


class _Level(StrEnum):
    UNKNOWN = "unknown"
    WARNING = "warning"
    PROBLEM = "problem"


def explain(
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE...", allow_dash=True)] = None,
    as_json: AsJson = False,
    fail_on: Annotated[
        _Level | None, typer.Option(help="Exit 1 on that verdict, or a worse one.")
    ] = None,
) -> None:
    """Say what a real broker's metrics mean. It reads scrapes, JMX dumps, exports from
    Prometheus or Grafana, and request logs, from files or from standard input."""
    if not files and sys.stdin.isatty():
        raise DumpError("give a file of metrics, or pipe one in: curl -s HOST:PORT/metrics | …")
    dumps, seen = [], Counter[str]()
    for path in files or [Path("-")]:
        name = "standard input" if str(path) == "-" else str(path)
        seen[name] += 1
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as stream:
            dumps.append(read_dump(stream, name if seen[name] == 1 else f"{name} ({seen[name]})"))
    pages = report.pages(dumps)
    if as_json:
        print(json.dumps(report.document(dumps), indent=2))
    else:
        for page in report.by_urgency(pages):
            _print(page)
    if fail_on and any(page.verdict.rank >= Verdict(fail_on).rank for page in pages):
        raise typer.Exit(1)


def _print(page: report.Page) -> None:
    """The first line holds the verdict, and the finding that decided it."""
    screen, findings = console(), page.findings
    heading = plain(printable(f"{page.snapshot.source}: {page.verdict}"), "bold underline")
    lead = ""
    if page.verdict is not Verdict.OK:
        lead, findings = f". {findings[0].text}", findings[1:]
    screen.print(heading, plain(printable(lead)), sep="", soft_wrap=True)
    for finding in findings:
        say(f"\n{page.label(finding)}", _STYLES.get(page.label(finding), ""))
        screen.print(Padding(plain(printable(finding.text)), (0, 0, 0, 2), expand=False))
    for name, points in page.trends.items():
        known = [point for point in points if point is not None]
        line = "".join(
            " " if p is None else _HEIGHTS[round(7 * max(0, p) / max(*known, 1e-9))] for p in points
        )
        say(f"\n{line}  {name}: at most {shown(max(known))}, and lately {shown(known[-1])}")
    if page.timings:
        table = new_table(["Request", "Timing"], report.COLUMNS)
        for row in page.timings:
            table.add_row(*(plain(printable(cell)) for cell in row))
        screen.print(table)
    else:
        say()
    for note in page.notes:
        say(printable(note))
    say()
