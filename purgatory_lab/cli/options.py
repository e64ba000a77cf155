"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from purgatory_lab.broker import Parts
from purgatory_lab.cli.terminal import complain
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.notebook.mine import parts_of
from purgatory_lab.course.workspace import Workspace
from purgatory_lab.runs.settings_reader import SettingsReader

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Folder = Annotated[
    Path | None,
    typer.Option("--workspace", metavar="DIR", help="By default, the one that you are in."),
]
Pairs = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting: see docs/settings.md."),
]
Mine = Annotated[bool, typer.Option("--mine", help="Run on your own parts.")]


def chosen_parts(mine: bool, folder: Path | None) -> Parts:
    if not mine:
        return Parts()
    parts = parts_of(Workspace.open(folder))
    complain(parts.credit)
    return parts


def read_settings(
    files: list[Path], pairs: list[str], *, is_for_a_broker: bool = False
) -> SettingsReader:
    reader = SettingsReader(is_for_a_broker=is_for_a_broker)
    for pair in pairs:  # first, since it settles what a file leaves open
        key, equals, value = pair.partition("=")
        if not equals:
            raise CourseError(f"--set takes KEY=VALUE, not {pair[:80]!r}.")
        reader.set(key.strip(), value)
    for path in files:
        reader.read_file(path)
    for remark in dict.fromkeys(reader.remarks):
        complain(f"warning: {remark}")
    return reader


def check_output(option: str, path: Path | None, endings: Sequence[str]) -> None:
    """Before any work is done. The ending keeps a slip of the hand from overwriting an answer."""
    if path and path.suffix.lower() not in endings:
        raise CourseError(f"{option} takes a file that ends in {', '.join(endings)}, not {path}.")
    if path and not path.parent.is_dir():
        raise CourseError(f"{option}: there is no folder {path.parent}.")
