"""`purgatory-lab roster`."""

import csv
import io
import re
from collections import Counter
from dataclasses import astuple, fields
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import track

from purgatory_lab.cli.options import check_output
from purgatory_lab.cli.terminal import console, new_table, plain, say
from purgatory_lab.course.workspace.roster import LearnerRow, learner_rows, learners_in
from purgatory_lab.course.workspace.storage import write_atomically

_COLUMNS = ("learner", "passed", "failed", "chapter", "stuck_on", "hints", "problem")

# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"""\s|[=+\-@#.,'"($€£\d]|(true|false)$|(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\w*\W*\d""",
    re.IGNORECASE,
)


def roster(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    csv_file: Annotated[
        Path | None, typer.Option("--csv", metavar="FILE", help="Write the table there too.")
    ] = None,
    recheck: Annotated[
        bool, typer.Option("--recheck", help="Check every answer again. This runs their code.")
    ] = False,
) -> None:
    """Show who is stuck where, from the verdicts stored in each workspace and pack in DIR."""
    check_output("--csv", csv_file, [".csv"])
    learners, errors = learners_in(folder), console(stderr=True)
    rows = list(
        track(
            learner_rows(learners, recheck),
            "Checking" if recheck else "Reading",
            len(learners),
            console=errors,
            transient=True,
            disable=not errors.is_terminal,
        )
    )
    table = new_table(column.replace("_", " ") for column in _COLUMNS)
    for row in rows:
        cells = (getattr(row, column) for column in _COLUMNS)
        table.add_row(*(plain("" if cell is None else cell) for cell in cells))
    console().print(table)
    for row in rows:
        if row.not_checked:
            say(f"{row.learner}: no verdict is stored for the present {row.not_checked}")
        if row.out_of_date:
            say(f"{row.learner}: out of date, from another release's checks: {row.out_of_date}")
    if any(row.not_checked or row.out_of_date for row in rows):
        say("--recheck checks every answer again. That runs their code with your rights.")
    for name, count in Counter(row.stuck_on for row in rows if row.stuck_on).most_common():
        say(f"{count} stuck on {name}")
    if csv_file:
        write_atomically(csv_file, _as_csv(rows))


def _as_csv(rows: list[LearnerRow]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(field.name for field in fields(LearnerRow))
    for row in rows:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and _NOT_TEXT.match(cell) else cell
            for cell in astuple(row)
        )
    return text.getvalue().encode("utf-8-sig", "replace")  # the mark tells Excel that it is UTF-8
