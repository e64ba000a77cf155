"""Every routine job: `python tasks.py TASK [ARGUMENTS]`. The Makefile only calls this.

Each task first makes .venv, with uv if it is there, and with venv and pip if it is not.
"""

from __future__ import annotations

import hashlib
import os
import platform
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(SCRIPTS / ("python.exe" if os.name == "nt" else "python"))

_PYTEST = ["-m", "pytest", "-n", "auto", "--maxprocesses", "4", "--dist", "loadgroup"]
TASKS = {
    "lab": [["-P", "-m", "purgatory_lab", "start"]],
    "explain": [["-P", "-m", "purgatory_lab", "explain"]],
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
}
# Each set of extras is the start of the next, so a larger install also serves a smaller need.
_EXTRAS = {"lab": "", "explain": "", "test": "dev", "lint": "dev", "notebooks": "dev"}
_ALL_EXTRAS = "dev,tools"


def wanted_instead(system: str, version: tuple[int, int]) -> str:
    """The Python to install, if this one would lack wheels. `system` is as sysconfig names it."""
    if system in ("win-arm64", "win32"):
        return "the 64-bit Intel (x64) build of Python 3.13, which also runs on ARM"
    if system.startswith("macosx") and system.endswith("x86_64") and version > (3, 13):
        return "Python 3.13, the newest that numba supports on an Intel Mac"
    return "" if (3, 11) <= version <= (3, 14) else "a Python from 3.11 to 3.14"


def this_platform() -> str:
    """One Python for macOS serves both processors, so ask which this is."""
    name = sysconfig.get_platform()
    return f"macosx-{platform.machine()}" if name.startswith("macosx") else name


def environment() -> dict[str, str]:
    """.venv is complete, so the paths of another Python can only do harm."""
    kept = {k: v for k, v in os.environ.items() if k not in ("PYTHONHOME", "PYTHONPATH")}
    return {**kept, "PATH": os.pathsep.join([str(SCRIPTS), *os.get_exec_path()])}


def run(*command: str, folder: Path = ROOT, **variables: str) -> None:
    status = subprocess.call(command, cwd=folder, env={**environment(), **variables})
    if status:
        sys.exit(status)


def venv_starts() -> bool:
    try:
        trial = subprocess.run([PYTHON, "-c", ""], env=environment(), capture_output=True)
    except OSError:
        return False
    return trial.returncode == 0


def empty_venv() -> None:
    """The folder itself stays: in the dev container it is a mount."""
    for path in VENV.glob("*"):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def point_venv_here() -> None:
    """Python reads a .pth file in the locale's encoding, and cannot start if the path to this
    folder is not in it. A relative path is ASCII."""
    for pattern in ("lib/*/site-packages", "Lib/site-packages"):
        for pointer in VENV.glob(f"{pattern}/*purgatory_lab.pth"):
            pointer.write_text(os.path.relpath(ROOT, pointer.parent), encoding="ascii")


def prepare(extras: str) -> None:
    """Install the course into .venv, unless that was done here, and for these very pins."""
    pins = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    place = b" " + os.fsencode(ROOT) + b" "
    wanted = hashlib.sha256(pins).hexdigest().encode() + place + extras.encode()
    stamp = VENV / "installed.txt"
    installed = stamp.read_bytes() if stamp.exists() else place
    usable = place in installed and venv_starts()  # a moved one's scripts name the old place
    if usable and installed.startswith(wanted):
        return
    uv, instead = shutil.which("uv"), wanted_instead(this_platform(), sys.version_info[:2])
    if instead and not (usable or uv):
        sys.exit(f"This Python cannot run the course. Install {instead}, or uv, and try again.")
    print("Installing into .venv. The first time, this takes a few minutes.", file=sys.stderr)
    project = f".[{extras}]" if extras else "."
    install = ["install", "--quiet", "--constraint", "constraints.txt", "--editable", project]
    if not extras:  # a missing wheel should fail at once, and not start a compiler
        install.append("--only-binary=:all:")
    if not usable:
        empty_venv()
    if uv:
        if not usable:
            other = "cpython-3.13-windows-x86_64-none" if os.name == "nt" else "3.13"
            python = other if instead else sys.executable
            run(uv, "venv", "--quiet", "--allow-existing", "--python", python, str(VENV))
        run(uv, "pip", *install, "--python", PYTHON, PYTHONUTF8="1")
    else:
        if not usable:
            run(sys.executable, "-m", "venv", str(VENV))
        if not list(SCRIPTS.glob("pip*")):
            run(PYTHON, "-m", "ensurepip")
        run(PYTHON, "-m", "pip", *install, "--disable-pip-version-check", PYTHONUTF8="1")
    point_venv_here()
    stamp.write_bytes(wanted)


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
