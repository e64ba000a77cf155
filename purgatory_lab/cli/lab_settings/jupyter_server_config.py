"""The course's settings for a Jupyter server, whether `start` or a hub launches it."""

import os
import shutil
import site
import sysconfig
from pathlib import Path
from typing import Any

c: Any = get_config()  # type: ignore[name-defined]  # noqa: F821 - Jupyter supplies it

c.ContentsManager.pre_save_hook = "purgatory_lab.course.workspace.saving.before_saving"
c.KernelSpecManager.allowed_kernelspecs = {"python3"}
c.LabApp.app_settings_dir = str(Path(__file__).parent)  # for overrides.json

# Only this Python's extensions. Those of another can need a server half that is not here.
prefixes = [sysconfig.get_path("data"), *([site.getuserbase()] if site.ENABLE_USER_SITE else [])]
c.LabApp.labextensions_path = [str(Path(at, "share/jupyter/labextensions")) for at in prefixes]

if os.name != "nt":  # left to choose, Jupyter may take a login shell, and that resets PATH
    shell = shutil.which(os.environ.get("SHELL", "bash")) or "sh"
    c.ServerApp.terminado_settings = {"shell_command": [shell]}
