"""`purgatory-lab`. It exits 0 on success, 1 when a check fails, and 2 on bad input."""

import io
import sys

import typer

from purgatory_lab.cli import classroom, explanation, lessons, serving, simulation
from purgatory_lab.cli.terminal import complain
from purgatory_lab.course.errors import CourseError, as_course_error
from purgatory_lab.oncall.snapshot import DumpError
from purgatory_lab.sim import SettingsError

__all__ = ["main"]

_app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@_app.callback(invoke_without_command=True)
def _default(context: typer.Context) -> None:
    """Build Apache Kafka's request purgatory, in JupyterLab. With no command, it runs `start`."""
    if context.invoked_subcommand is None:
        lessons.start()


for _command in (
    lessons.start,
    lessons.init,
    lessons.check,
    lessons.status,
    lessons.hint,
    lessons.solution,
    lessons.reset,
    lessons.restore,
    lessons.pack,
    lessons.export,
    lessons.doctor,
    classroom.roster,
    simulation.simulate,
    explanation.explain,
    serving.serve,
):
    _app.command()(_command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a Windows pipe may not take every character
    try:
        with as_course_error():
            _app(prog_name="purgatory-lab")
    except (CourseError, DumpError, SettingsError) as error:
        complain(f"error: {error}")
        sys.exit(2)
    except MemoryError:
        pass  # what filled it is freed once this block is left
    complain("error: this machine ran out of memory. Try a shorter run, or a smaller input.")
    sys.exit(2)
