"""Every routine job: `python tasks.py TASK [ARGUMENTS]`. The Makefile only calls this.

Each task first makes .venv, with uv if it is there, and with venv and pip if it is not.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(SCRIPTS / ("python.exe" if os.name == "nt" else "python"))

_PYTEST = ["-m", "pytest", "-n", "auto", "--maxprocesses", "4", "--dist", "loadgroup"]
TASKS = {
    "lab": [["-m", "purgatory_lab", "start"]],
    "explain": [["-m", "purgatory_lab", "explain"]],
    "test": [_PYTEST],
    "test-slow": [[*_PYTEST, "-m", "slow"]],
    "lint": [
        ["-m", "ruff", "check"],
        ["-m", "ruff", "format", "--check"],
        ["-m", "mypy"],
        ["-c", "from importlinter.cli import lint_imports_command; lint_imports_command()"],
    ],
    "notebooks": [["-m", "tools.notebooks"]],
    "mutants": [["-m", "tools.mutants"]],
    "conformance": [["-m", "tools.conformance"]],
    "bench": [["-m", "tools.benchmarks"]],
    "site": [["-m", "tools.site"]],
    "bundle": [["-m", "tools.bundle"]],
    "hub": [["-m", "jupyterhub", "--config", "deploy/jupyterhub_config.py"]],
}
# Each set of extras is the start of the next, so a larger install also serves a smaller need.
_EXTRAS = {"lab": "", "explain": "", "test": "dev", "lint": "dev", "notebooks": "dev"}
_ALL_EXTRAS = "dev,tools"


def run(*command: str, folder: Path = ROOT) -> None:
    path = os.pathsep.join([str(SCRIPTS), os.environ.get("PATH", "")])
    status = subprocess.call(command, cwd=folder, env={**os.environ, "PATH": path})
    if status:
        sys.exit(status)


def prepare(extras: str) -> None:
    """Install the course into .venv, unless that was done for these very pins."""
    pins = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    wanted = f"{hashlib.sha256(pins).hexdigest()} {ROOT} {extras}"
    stamp = VENV / "installed.txt"
    usable = Path(PYTHON).exists()
    if usable and stamp.exists() and stamp.read_text(encoding="utf-8").startswith(wanted):
        return
    print("Installing into .venv. The first time, this takes a few minutes.", file=sys.stderr)
    project = f".[{extras}]" if extras else "."
    install = ["install", "--quiet", "--constraint", "constraints.txt", "--editable", project]
    if uv := shutil.which("uv"):
        if not usable:
            run(uv, "venv", "--quiet", "--allow-existing", str(VENV))
        run(uv, "pip", *install, "--python", PYTHON)
    else:
        if not usable:
            if sys.version_info < (3, 11):  # noqa: UP036 - this file runs on any Python
                sys.exit(f"The course needs Python 3.11 or later, and this is {sys.version}")
            run(sys.executable, "-m", "venv", "--clear", str(VENV))
        if not list(SCRIPTS.glob("pip*")):
            run(PYTHON, "-m", "ensurepip")
        run(PYTHON, "-m", "pip", *install, "--disable-pip-version-check")
    stamp.write_text(wanted, encoding="utf-8")


def main(task: str = "", *arguments: str) -> None:
    if task not in TASKS:
        print(f"Usage: python tasks.py {' | '.join(TASKS)}", file=sys.stderr)
        sys.exit(2)
    prepare(_EXTRAS.get(task, _ALL_EXTRAS))
    signal.signal(signal.SIGINT, lambda *_: None)  # the task gets Ctrl-C too, and deals with it
    for command in TASKS[task]:
        run(PYTHON, *command, *arguments, folder=Path.cwd() if task == "explain" else ROOT)


if __name__ == "__main__":
    main(*sys.argv[1:])
