"""`purgatory-lab simulate`."""

import contextlib
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.progress import Progress
from rich.table import Table

from purgatory_lab import sim
from purgatory_lab.broker import Parts
from purgatory_lab.cli.options import (
    AsJson,
    Folder,
    Mine,
    Pairs,
    check_output,
    chosen_parts,
    read_settings,
)
from purgatory_lab.cli.terminal import console, new_table, plain, say
from purgatory_lab.course.workspace.storage import write_atomically
from purgatory_lab.runs.settings import Settings
from purgatory_lab.runs.settings_reader import SettingsReader
from purgatory_lab.runs.trace import Kind
from purgatory_lab.sim.limits import estimate_steps, refuse_if_too_large

_LONG_RUN_STEPS = 50_000
_PLOT_TYPES = (".png", ".svg", ".pdf")
_TIMINGS = ("RequestQueueTimeMs", "LocalTimeMs", "RemoteTimeMs", "TotalTimeMs")


def simulate(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...")] = None,
    pairs: Pairs = None,
    mine: Mine = False,
    as_json: AsJson = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the dashboard: .png, .svg or .pdf.")
    ] = None,
    metrics: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write its metrics as Prometheus text.")
    ] = None,
    folder: Folder = None,
) -> None:
    """Run the broker under load, in virtual time. Files hold settings; a later one wins."""
    reader = read_settings(files or [], pairs or [])
    settings = reader.settings()
    refuse_if_too_large(settings)
    check_output("--plot", plot, _PLOT_TYPES)
    check_output("--metrics", metrics, (".prom", ".txt"))
    with contextlib.redirect_stdout(sys.stderr):  # what an answer prints is no part of the report
        run = _run(settings, chosen_parts(mine, folder))
    if plot:
        from purgatory_lab.views.drawing.export import save
        from purgatory_lab.views.overview import dashboard_film

        save(dashboard_film(run), plot)
    if metrics:
        from purgatory_lab.runs.prometheus import prometheus_text

        write_atomically(metrics, prometheus_text(run))
    if as_json:
        given = [asdict(reading) for reading in reader.readings.values()]
        print(
            json.dumps(
                run.report()
                | {"given": given, "ignored": list(reader.ignored), "notes": reader.remarks},
                indent=2,
            )
        )
    else:
        _print_readings(reader)
        _print_report(run.report())


def _run(settings: Settings, parts: Parts) -> sim.Run:
    errors = console(stderr=True)
    quiet = estimate_steps(settings) < _LONG_RUN_STEPS or not errors.is_terminal
    with Progress(console=errors, transient=True, disable=quiet) as bar:
        task = bar.add_task("Simulating", total=settings.duration_ms)
        return sim.simulate(settings, parts, on_progress=lambda ms: bar.update(task, completed=ms))


def _print_readings(reader: SettingsReader) -> None:
    values = reader.settings().as_dict()
    for reading in reader.readings.values():
        value = values[reading.read_as]
        spelling = "" if reading.key == reading.read_as else f", as {reading.key}"
        say(f"the {reading.role}'s {reading.read_as} = {value} ({reading.source}{spelling})")
    if reader.ignored:
        keys = [
            f"{key} (did you mean {near}?)" if near else key for key, near in reader.ignored.items()
        ]
        say(f"Ignored, because the model does not use them: {', '.join(keys)}")


def _print_report(report: dict[str, Any]) -> None:
    requests = new_table(["Request", "Count", "Timing"], ["mean", "p50", "p99", "max"])
    for kind in Kind:
        figures = report["requests"][kind]
        for timing in _TIMINGS:
            lead = (kind, figures["count"]) if timing == _TIMINGS[0] else ("", "")
            _add_row(requests, *lead, timing, *_statistics(figures[timing]))
        requests.add_section()
    for label, name in (("acknowledged", "acknowledgement_ms"), ("consumed", "delivery_ms")):
        lead = ("A batch", "") if label == "acknowledged" else ("", "")
        _add_row(requests, *lead, f"ms until {label}", *_statistics(report["clients"][name]))
    console().print(requests)

    gauges = new_table(
        ["Purgatory"], ["PurgatorySize", "max", "NumDelayedOperations", "max", "Expired"]
    )
    for name, figures in report["purgatories"].items():
        watched, delayed = figures["PurgatorySize"], figures["NumDelayedOperations"]
        _add_row(gauges, name, *watched.values(), *delayed.values(), figures["expired"])
    console().print(gauges)

    backlog = report["clients"]["produce_backlog"]
    say(f"Handlers were idle {report['handlers']['RequestHandlerAvgIdlePercent']:.1%} of the time.")
    say(f"Produces queued at the client: {backlog['last']:,} now, {backlog['max']:,} at most.")
    for kind in Kind:
        for error, count in report["requests"][kind]["errors"].items():
            if error != "NONE":
                say(f"{kind} errors: {count:,} {error}")
    for deletion in report["deletions"][:10]:
        say(
            "Deleting from partition {partition} took {waited_ms:,.0f} ms: {error}.".format(
                **deletion
            )
        )
    if events := report["group_events"]:
        evictions = sum(event["doing"] == "evicted" for event in events)
        generation = max(0, *(event["generation"] for event in events))
        say(f"The group reached generation {generation}. Members evicted: {evictions}.")
    changes = report["isr_changes"]
    for change in changes[:10]:
        say("At {at_ms:,.0f} ms, partition {partition}'s ISR became {isr}.".format(**change))
    if len(changes) > 10:
        say(f"--json lists all {len(changes):,} ISR changes.")


def _statistics(summary: dict[str, Any]) -> list[Any]:
    return [summary[name] for name in ("mean", "p50", "p99", "max")]


def _add_row(table: Table, *cells: object) -> None:
    def shown(cell: object) -> str:
        if isinstance(cell, int | float):
            return f"{cell:,}" if isinstance(cell, int) else f"{cell:,.1f}"
        return "-" if cell is None else str(cell)

    table.add_row(*(plain(shown(cell)) for cell in cells))
