"""`purgatory-lab explain`."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from rich.padding import Padding

from purgatory_lab.cli.options import AsJson
from purgatory_lab.cli.terminal import console, new_table, plain, say
from purgatory_lab.oncall import report
from purgatory_lab.oncall.finding import Severity
from purgatory_lab.oncall.readers.formats import read_dump
from purgatory_lab.oncall.snapshot import DumpError

_STYLES = {Severity.PROBLEM: "bold red", Severity.WARNING: "bold yellow", Severity.OK: "green"}


def explain(
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE...", allow_dash=True)] = None,
    as_json: AsJson = False,
) -> None:
    """Say what a real broker's metrics mean. It reads Prometheus text, JmxTool's output,
    Jolokia's JSON and request logs, from files or from standard input."""
    if not files and sys.stdin.isatty():
        raise DumpError("give a file of metrics, or pipe one in: curl -s HOST:PORT/metrics | …")
    dumps, seen = [], Counter[str]()
    for path in files or [Path("-")]:
        name = "standard input" if str(path) == "-" else str(path)
        seen[name] += 1
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as stream:
            dumps.append(read_dump(stream, name if seen[name] == 1 else f"{name} ({seen[name]})"))
    if as_json:
        print(json.dumps(report.document(dumps), indent=2))
        return
    for dump in dumps:
        for page in report.pages(dump):
            _print(page)


def _print(page: report.Page) -> None:
    screen = console()
    say(page.source, "bold underline")
    for finding in page.findings:
        say(f"\n{finding.severity}", _STYLES[finding.severity])
        screen.print(Padding(plain(finding.text), (0, 0, 0, 2), expand=False))
    if page.timings:
        table = new_table(["Request", "Timing"], report.COLUMNS)
        for row in page.timings:
            table.add_row(*map(plain, row))
        screen.print(table)
    else:
        say()
    for note in page.notes:
        say(note)
    say()
