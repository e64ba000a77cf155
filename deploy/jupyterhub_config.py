"""One machine for a class that trusts each other: `make hub`. See docs/hosting.md.

Every learner's server runs as the user who started the hub, so any learner's code can read or
change any other's files.
"""

import os
import sys
from pathlib import Path
from typing import Any

from purgatory_lab.course.lab import lab_environment
from purgatory_lab.course.workspace import Workspace

c: Any = get_config()  # type: ignore[name-defined]  # noqa: F821 - JupyterHub supplies it

folder = Path(os.environ.get("PURGATORY_HUB_FOLDER", "hub")).resolve()
password = os.environ.get("PURGATORY_HUB_PASSWORD", "")
if len(password) < 8:
    sys.exit("Set PURGATORY_HUB_PASSWORD to a password for the class, of 8 characters or more.")
folder.mkdir(parents=True, exist_ok=True)

c.JupyterHub.bind_url = os.environ.get("PURGATORY_HUB_URL", "http://127.0.0.1:8000")
c.JupyterHub.db_url = f"sqlite:///{folder / 'hub.sqlite'}"
c.JupyterHub.cookie_secret_file = str(folder / "cookie_secret")
c.ConfigurableHTTPProxy.pid_file = str(folder / "proxy.pid")
c.JupyterHub.active_server_limit = 60

c.JupyterHub.authenticator_class = "shared-password"
c.SharedPasswordAuthenticator.user_password = password
c.Authenticator.allow_all = True
c.Authenticator.username_pattern = r"[a-z][a-z0-9_-]{0,31}\Z"  # it becomes a folder's name


def make_workspace(spawner: Any) -> None:
    Workspace(Path(spawner.home_dir) / "workspace").refresh()


c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = str(folder / "learners" / "{username}")
c.Spawner.pre_spawn_hook = make_workspace
c.Spawner.notebook_dir = "~/workspace"
c.Spawner.default_url = "/lab/tree/notebooks/00_start_here.ipynb"
c.Spawner.args = ["--allow-root"]
c.Spawner.environment = lab_environment()
c.Spawner.http_timeout = c.Spawner.start_timeout = 180  # a whole room logs in at once
