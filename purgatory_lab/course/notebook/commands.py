"""`%lab COMMAND`: what the terminal's commands do, for those who have no terminal."""

import base64
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from purgatory_lab.course.catalogue import exercise_named, exercises
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.notebook.panels import panel, show
from purgatory_lab.course.workspace import Workspace, packs, progress, reports

_USAGE = (
    "%lab takes one of: status, solution NAME, reset NAME, restore NAME [VERSION], history NAME, "
    "export, pack."
)


def run(workspace: Workspace, line: str, fill_cell: Callable[[Exercise], None]) -> None:
    """After a reset or a restore, `fill_cell` puts the answer where the command was."""
    match line.partition("#")[0].split():
        case ["status"]:
            statuses = {e: progress.checked(workspace, e)[0].status for e in exercises().values()}
            lines = (reports.status_line(*each) for each in statuses.items())
            print(reports.STATUS_HEADING, *lines, "", reports.STATUS_KEY, sep="\n")
            print(reports.tally(statuses.values()))
        case ["solution", name]:
            print(exercise_named(name).solution.read_text(encoding="utf-8"), end="")
        case ["history", name]:
            print(*reports.versions(workspace, exercise_named(name)), sep="\n")
        case ["reset", name]:
            workspace.save(exercise := exercise_named(name), exercise.starter.read_bytes())
            fill_cell(exercise)
            show(panel("Your answer is the starter now", f"`%lab restore {name}` undoes this."))
        case ["restore", name, *given] if len(given) < 2 and all(n.isdecimal() for n in given):
            number = workspace.restore(exercise := exercise_named(name), *map(int, given))
            fill_cell(exercise)
            show(
                panel(
                    f"Version {number} is your answer now",
                    "It is in this cell. Run it to check it.",
                )
            )
        case ["export"]:
            _export(workspace)
        case ["pack"]:
            print("It has your notebooks as they were last saved.")
            _offer("purgatory-lab.zip", packs.pack(workspace))
        case _:
            raise CourseError(_USAGE)


def _export(workspace: Workspace) -> None:
    from purgatory_lab.course.project import export

    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "my-purgatory")
        print(*export.summary(export.export(workspace, target)), sep="\n")
        archive = Path(shutil.make_archive(str(target), "zip", folder, target.name))
        _offer(archive.name, archive.read_bytes())


def _offer(name: str, data: bytes) -> None:
    link = f'download="{name}" href="data:application/zip;base64,{base64.b64encode(data).decode()}"'
    show({"text/plain": name, "text/html": f"<a {link}>Download {name}</a>"})
