"""Opens JupyterLab on a workspace."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.workspace import Workspace, progress

LAB_SETTINGS = Path(__file__).with_name("lab_settings")


def next_notebook(workspace: Workspace) -> str:
    """The chapter of the first unfinished exercise, counting from the furthest chapter begun."""
    statuses = [
        (exercise.chapter, progress.check(workspace, exercise, retry_failed=False).status)
        for exercise in exercises().values()
    ]
    furthest = max((at for at, status in statuses if status is not Status.NOT_STARTED), default=0)
    unfinished = [at for at, status in statuses if status is not Status.PASSED]
    ahead = [at for at in unfinished if at >= furthest]
    return chapters()[(ahead or unfinished or [furthest])[0]]


def run_lab(workspace: Workspace, notebook: str, options: Sequence[str]) -> int:
    """Run JupyterLab until it is stopped. It listens on loopback, and asks for a token."""
    command = [
        *(sys.executable, "-m", "jupyterlab"),
        f"--ServerApp.root_dir={workspace.root}",
        f"--LabApp.default_url=/lab/tree/{notebook}",
        f"--LabApp.app_settings_dir={LAB_SETTINGS}",
        "--LabApp.extension_manager=readonly",
        "--ServerApp.allow_root=True",  # in a container, there is often no other user
        *options,
    ]
    # So that `purgatory-lab` works in JupyterLab's terminals, with no environment to activate.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    environment = os.environ | {"PATH": path, "JUPYTER_PREFER_ENV_PATH": "1"}
    if sys.platform != "win32":
        os.chdir(workspace.root)
        os.execve(sys.executable, command, environment)
    with subprocess.Popen(command, cwd=workspace.root, env=environment) as lab:
        while True:
            try:
                return lab.wait()
            except KeyboardInterrupt:  # JupyterLab has had it too, and decides what it means
                continue
