"""Tries each thing that the course needs, and names the fix for each that fails."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker.isolation import check_file
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.errors import CourseError, as_course_error
from purgatory_lab.course.workspace.folder import Workspace, find_root

_TRIAL_LIMIT_S = 120

_KERNEL = """
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(kernel_name="python3")
try:
    reply = client.execute("import purgatory_lab", reply=True, timeout=60)["content"]
finally:
    manager.shutdown_kernel(now=True)
if reply["status"] != "ok":
    raise SystemExit(f"the python3 kernel is another Python: {reply['evalue']}")
print("it starts, and can import the course")
"""
_WIDGETS = """
import anywidget, ipywidgets, jupyterlab, matplotlib.figure
from jupyter_core.paths import jupyter_path
from pathlib import Path
for extension in ("@jupyter-widgets/jupyterlab-manager", "anywidget"):
    if not any(Path(folder).is_dir() for folder in jupyter_path("labextensions", extension)):
        raise SystemExit(f"JupyterLab lacks the extension {extension}")
print(f"JupyterLab {jupyterlab.__version__}, ipywidgets {ipywidgets.__version__}")
"""
_COMPILE = """
import numba
if numba.config.DISABLE_JIT:
    raise SystemExit("NUMBA_DISABLE_JIT is set, so nothing is compiled")
assert numba.njit(lambda n: n + 1)(1) == 2
print(f"numba {numba.__version__} compiles")
"""
_CACHE = """
from purgatory_lab.timers.jit import compile_kernels
folder = compile_kernels().advance.stats.cache_path
if folder is None:
    raise SystemExit("numba has nowhere to keep compiled code, so every notebook compiles afresh")
print(folder)
"""


@dataclass(frozen=True)
class Finding:
    subject: str
    detail: str
    fix: str | None = None  # None if all is well


def examine(folder: Path | None) -> Iterator[Finding]:
    def reinstall(packages: str) -> str:
        return f"In this environment, run: pip install --force-reinstall {packages}"

    trials: list[tuple[str, Callable[[], str], str]] = [
        ("Python", _python, reinstall("the course") + ", with Python 3.11 or later."),
        (
            "kernel",
            partial(_run, _KERNEL),
            f'Run: "{sys.executable}" -m ipykernel install --sys-prefix',
        ),
        (
            "widgets",
            partial(_run, _WIDGETS),
            reinstall("jupyterlab ipywidgets jupyterlab_widgets anywidget"),
        ),
        ("numba", partial(_run, _COMPILE), "Unset NUMBA_DISABLE_JIT. " + reinstall("numba")),
        (
            "cache folder",
            partial(_run, _CACHE),
            "Mend numba first. Then set NUMBA_CACHE_DIR to a folder that you can write to.",
        ),
        (
            "workspace",
            partial(_workspace, folder),
            "Run `purgatory-lab init DIR` on a folder that you can write to. It keeps your edits.",
        ),
    ]
    for subject, trial, fix in trials:
        try:
            with as_course_error():
                finding = Finding(subject, trial())
        except CourseError as error:
            finding = Finding(subject, str(error).partition("\n")[0], fix)
        yield finding


def _python() -> str:
    exercise = exercises()["force_complete"]
    verdict = check_file(exercise, exercise.solution)
    if verdict.status is not Status.PASSED:
        raise CourseError("the checker rejects the course's own solution")
    return f"{sys.version.split()[0]}, and the checker and race finder run on it"


def _run(code: str) -> str:
    """In a process of its own, since a broken install can crash or hang on import."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", code],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TRIAL_LIMIT_S,
            env=os.environ | {"PYTHONUTF8": "1", "JUPYTER_PREFER_ENV_PATH": "1"},
        )
    except subprocess.TimeoutExpired:
        raise CourseError(f"no answer after {_TRIAL_LIMIT_S} s") from None
    if done.returncode:
        raise CourseError(done.stderr.strip().rpartition("\n")[2] or "it crashed")
    return done.stdout.strip()


def _workspace(folder: Path | None) -> str:
    if folder is None and find_root() is None:
        return "none here yet: `purgatory-lab start` makes one"
    workspace = Workspace.open(folder)
    missing = [e.name for e in exercises().values() if not (workspace.root / e.file).is_file()]
    if missing:
        raise CourseError(f"exercises/ lacks {', '.join(missing)}")
    for place in (workspace.root, workspace.root / "exercises"):
        tempfile.TemporaryFile(dir=place).close()
    return str(workspace.root)
