"""What each of the course's kernels loads as it starts, for a learner who comes back to the
middle of a chapter."""

import contextlib
import sys
from typing import Any

from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.notebook.magics import register
from purgatory_lab.course.notebook.panels import panel, show


def load_ipython_extension(shell: Any) -> None:
    sys.path.append("")  # last, so that a learner's file can be imported but hides no library
    with contextlib.suppress(CourseError):  # outside a workspace, %load_ext will say so
        register(shell)
    shell.events.register("post_run_cell", _advise)


def _advise(result: Any) -> None:
    if name := isinstance(result.error_in_exec, NameError) and result.error_in_exec.name:
        advice = "Choose Run > Run All Above Selected Cell, and then run this cell again."
        show(panel(f"If a cell above defines {name}, it has not run in this kernel", advice))
