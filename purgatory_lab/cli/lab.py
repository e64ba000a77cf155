"""Opens JupyterLab on a workspace, with the course's settings and none of the user's."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path

from jupyter_core.paths import jupyter_data_dir, jupyter_runtime_dir

from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import Exercise, Track
from purgatory_lab.course.workspace import Workspace, progress
from purgatory_lab.course.workspace.notebooks import has_been_run

SETTINGS = Path(__file__).with_name("lab_settings")

_USERS_OWN = ("JUPYTER", "JPY_", "KERNEL_", "IPY", "TRAITLETS_", "MPLBACKEND", "PYTHON")
_PART_OF_THE_INSTALL = ("PYTHONHOME", "PYTHONPLATLIBDIR", "PYTHONUSERBASE", "PYTHONNOUSERSITE")


def next_notebook(workspace: Workspace) -> str:
    """The first chapter with work left in it, counting from the furthest chapter begun."""
    begun, unfinished = {0}, set(chapters()) - {e.chapter for e in exercises().values()}
    only_read = set(unfinished)  # such a chapter is done once its notebook has been run
    for exercise in exercises().values():
        status = _status(workspace, exercise)
        if status is not Status.NOT_STARTED:
            begun.add(exercise.chapter)
        is_extra = exercise.track is Track.OPTIONAL and exercise.carries_forward
        if status is not Status.PASSED and not is_extra:
            unfinished.add(exercise.chapter)
    for at in sorted(unfinished, key=lambda at: (at < max(begun), at)):
        if at not in only_read or not has_been_run(workspace.root / chapters()[at]):
            return chapters()[at]
    return chapters()[max(begun)]


def _status(workspace: Workspace, exercise: Exercise) -> Status:
    try:
        return progress.check(workspace, exercise, retry_failed=False).status
    except (CourseError, OSError):  # its cell will say why it cannot be checked
        return Status.FAILED


def lab_environment() -> dict[str, str]:
    """For the server, and so for its kernels and terminals."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in _PART_OF_THE_INSTALL or not name.startswith(_USERS_OWN)
    }
    # A relative entry would stand for the workspace, whose files could then replace any module.
    libraries = filter(os.path.isabs, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    data = _writable(jupyter_data_dir())  # it knows which notebooks' pictures may be shown
    ours = Path(data, "purgatory-lab")
    return kept | {
        "PATH": path_with_commands(),
        "PYTHONPATH": os.pathsep.join(libraries),
        "PYTHONUTF8": "1",
        "JUPYTER_NO_CONFIG": "1",
        "JUPYTER_PATH": str(SETTINGS),
        "JUPYTER_DATA_DIR": data,
        "JUPYTER_RUNTIME_DIR": _writable(jupyter_runtime_dir()),
        "JUPYTERLAB_SETTINGS_DIR": str(ours / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(ours / "layouts"),
        "IPYTHONDIR": str(ours / "ipython"),
    }


def path_with_commands() -> str:
    """So that `purgatory-lab` works in JupyterLab's terminals, with no environment to activate."""
    return os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])


def _writable(folder: str) -> str:
    """That folder, or a temporary one if it cannot be used."""
    try:
        Path(folder).mkdir(0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return tempfile.mkdtemp(prefix="purgatory-lab-")
    return str(Path(folder).resolve())


def lab_command(root: Path, notebook: str, options: Sequence[str]) -> list[str]:
    return [
        *(sys.executable, "-P", "-m", "jupyterlab"),
        f"--config={SETTINGS / 'jupyter_server_config.py'}",
        "--ServerApp.ip=127.0.0.1",
        f"--ServerApp.root_dir={root}",
        "--ServerApp.jpserver_extensions=jupyter_server_terminals=True",
        "--ServerApp.allow_root=True",  # in a container, there is often no other user
        f"--LabApp.default_url=/lab/tree/{notebook}",
        "--LabApp.extension_manager=readonly",
        *options,
    ]


def run_lab(workspace: Workspace, notebook: str, options: Sequence[str]) -> int:
    """Run JupyterLab until it is stopped. It listens on loopback, and asks for a token."""
    command, environment = lab_command(workspace.root, notebook, options), lab_environment()
    if sys.platform != "win32":
        os.chdir(workspace.root)
        os.execve(sys.executable, command, environment)
    with subprocess.Popen(command, cwd=workspace.root, env=environment) as lab:
        while True:
            try:
                return lab.wait()
            except KeyboardInterrupt:  # JupyterLab has had it too, and decides what it means
                continue
