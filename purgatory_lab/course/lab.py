"""Opens JupyterLab on a workspace."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.exercise import Track
from purgatory_lab.course.workspace import Workspace, progress
from purgatory_lab.course.workspace.lessons import has_been_run

_SETTINGS = str(Path(__file__).with_name("lab_settings"))


def lab_environment() -> dict[str, str]:
    """The variables by which Jupyter finds the course's settings and its kernel."""
    return {
        name: os.pathsep.join(filter(None, (_SETTINGS, os.environ.get(name))))
        for name in ("JUPYTER_PATH", "JUPYTER_CONFIG_PATH")
    }


def next_notebook(workspace: Workspace) -> str:
    """The first chapter with work left in it, counting from the furthest chapter begun."""
    begun, unfinished = {0}, set(chapters()) - {e.chapter for e in exercises().values()}
    # A chapter with no exercises is done once its notebook has been run.
    unfinished -= {at for at in unfinished if has_been_run(workspace.root / chapters()[at])}
    for exercise in exercises().values():
        status = progress.check(workspace, exercise, retry_failed=False).status
        if status is not Status.NOT_STARTED:
            begun.add(exercise.chapter)
        is_extra = exercise.track is Track.OPTIONAL and exercise.carries_forward
        if status is not Status.PASSED and not is_extra:
            unfinished.add(exercise.chapter)
    ahead = {at for at in unfinished if at >= max(begun)}
    return chapters()[min(ahead or unfinished or {max(begun)})]


def run_lab(workspace: Workspace, notebook: str, options: Sequence[str]) -> int:
    """Run JupyterLab until it is stopped. It listens on loopback, and asks for a token."""
    command = [
        *(sys.executable, "-m", "jupyterlab"),
        f"--ServerApp.root_dir={workspace.root}",
        f"--LabApp.default_url=/lab/tree/{notebook}",
        "--LabApp.extension_manager=readonly",
        "--ServerApp.allow_root=True",  # in a container, there is often no other user
        *options,
    ]
    # So that `purgatory-lab` works in JupyterLab's terminals, with no environment to activate.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    environment = os.environ | lab_environment() | {"PATH": path, "JUPYTER_PREFER_ENV_PATH": "1"}
    if sys.platform != "win32":
        os.chdir(workspace.root)
        os.execve(sys.executable, command, environment)
    with subprocess.Popen(command, cwd=workspace.root, env=environment) as lab:
        while True:
            try:
                return lab.wait()
            except KeyboardInterrupt:  # JupyterLab has had it too, and decides what it means
                continue
