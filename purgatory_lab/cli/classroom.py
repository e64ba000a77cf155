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
) -> None:
    """Check every learner's workspace in DIR, and show who is stuck where. It runs their code."""
    check_output("--csv", csv_file, [".csv"])
    learners, errors = learners_in(folder), console(stderr=True)
    rows = list(
        track(
            learner_rows(learners),
            "Checking",
            len(learners),
            console=errors,
            transient=True,
            disable=not errors.is_terminal,
        )
    )
    table = new_table(field.name.replace("_", " ") for field in fields(LearnerRow))
    for row in rows:
        table.add_row(*(plain("" if cell is None else cell) for cell in astuple(row)))
    console().print(table)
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
