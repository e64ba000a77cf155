"""Tries each thing that the course needs, and names the fix for each that fails."""

import contextlib
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from purgatory_lab.cli.lab import lab_command, lab_environment
from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.checker.isolation import check_file
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.errors import CourseError, as_course_error
from purgatory_lab.course.workspace import notebooks
from purgatory_lab.course.workspace.folder import Workspace, find_root
from purgatory_lab.course.workspace.storage import naming, read_if_there

_TRIAL_LIMIT_S = 120
_LINK = re.compile(r"http://127\.0\.0\.1:(\d+)/\S*token=(\w+)")

_KERNEL = """
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(kernel_name="python3")
try:
    code = "import anywidget, ipywidgets, matplotlib.figure, purgatory_lab.course.notebook.magics"
    reply = client.execute(code, reply=True, timeout=60)["content"]
finally:
    manager.shutdown_kernel(now=True)
if reply["status"] != "ok":
    raise SystemExit(f"it cannot import the course and its widgets: {reply['evalue']}")
print("it starts, and can import the course and its widgets")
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

    place = _notebooks_folder(folder)
    trials: list[tuple[str, Callable[[], str], str]] = [
        ("Python", _python, reinstall("the course") + ", with Python 3.11 to 3.14."),
        (
            "JupyterLab",
            partial(_lab, place),
            "Unset PYTHONPATH. " + reinstall("jupyterlab jupyterlab_widgets anywidget"),
        ),
        (
            "kernel",
            partial(_run, _KERNEL, place),
            "Unset PYTHONPATH. " + reinstall("ipykernel ipywidgets anywidget matplotlib"),
        ),
        ("numba", partial(_run, _COMPILE, place), "Unset NUMBA_DISABLE_JIT. " + reinstall("numba")),
        (
            "cache folder",
            partial(_run, _CACHE, place),
            "Fix numba first. Then set NUMBA_CACHE_DIR to a folder that you can write to.",
        ),
        (
            "workspace",
            partial(_workspace, folder),
            "Make the folder writable, move any damaged notebook away, and run "
            "`purgatory-lab init DIR`. It keeps your edits.",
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


def _notebooks_folder(folder: Path | None) -> Path:
    """Where `start` would have a kernel run. A fault in the workspace has a trial of its own."""
    with contextlib.suppress(CourseError, OSError):
        return Workspace.open(folder).root / "notebooks"
    return Path.cwd()


def _lab(place: Path) -> str:
    with _server(place) as (port, token):
        if _get(port, "/api/contents")[0] != 403:
            raise CourseError("it serves files with no token")
        status, page = _get(port, f"/lab?token={token}")
    if status != 200:
        raise CourseError(f"its page gives HTTP status {status}")
    for extension in ("@jupyter-widgets/jupyterlab-manager", "anywidget"):
        if f'"name": "{extension}"' not in page:
            raise CourseError(f"it lacks the extension {extension}")
    return "it starts on 127.0.0.1, asks for a token, and has the widgets' extensions"


@contextlib.contextmanager
def _server(place: Path) -> Iterator[tuple[int, str]]:
    """The one that `start` runs, on a spare port. Gives that port, and the token."""
    with subprocess.Popen(
        lab_command(place, "", ["--no-browser", "--port=0"]),
        cwd=place,
        env=lab_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as server:
        limit = threading.Timer(_TRIAL_LIMIT_S, server.kill)
        limit.start()
        try:
            line = "it said nothing"
            for line in filter(str.strip, server.stdout or ()):
                if link := _LINK.search(line):
                    yield int(link[1]), link[2]
                    return
            raise CourseError(f"it did not start: {line.strip()}")
        finally:
            server.terminate()
            try:
                server.communicate()
            finally:
                limit.cancel()


def _get(port: int, path: str) -> tuple[int, str]:
    for _ in range(_TRIAL_LIMIT_S * 10):
        try:
            with contextlib.closing(HTTPConnection("127.0.0.1", port, _TRIAL_LIMIT_S)) as client:
                client.request("GET", path)
                reply = client.getresponse()
                return reply.status, reply.read().decode(errors="replace")
        except (ConnectionRefusedError, HTTPException):  # it prints its link, and then listens
            time.sleep(0.1)
    raise CourseError(f"no answer after {_TRIAL_LIMIT_S} s")


def _run(code: str, place: Path) -> str:
    """As under `start`, and in a process of its own: a broken install can crash or hang."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", code],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TRIAL_LIMIT_S,
            cwd=place,
            env=lab_environment(),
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
    for name in ("", "exercises", "notebooks", workspace.state.name):
        if (place := workspace.root / name).exists():
            with naming(place):
                tempfile.TemporaryFile(dir=place).close()
    for name in chapters().values():
        if (saved := read_if_there(workspace.root / name)) is not None:
            notebooks.read(saved, name)
    return str(workspace.root)
