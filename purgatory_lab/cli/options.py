"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from purgatory_lab.course.errors import CourseError

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Folder = Annotated[
    Path | None,
    typer.Option("--workspace", metavar="DIR", help="By default, the one that you are in."),
]


def check_output(option: str, path: Path | None, endings: Sequence[str]) -> None:
    """Before any work is done. The ending keeps a slip of the hand from overwriting an answer."""
    if path and path.suffix.lower() not in endings:
        raise CourseError(f"{option} takes a file that ends in {', '.join(endings)}, not {path}.")
    if path and not path.parent.is_dir():
        raise CourseError(f"{option}: there is no folder {path.parent}.")
