"""Other programs that tests run."""

import contextlib
import os
import shutil
import subprocess

import psutil
import pytest


def need(*names):
    """The first of these on PATH. Without one a test is skipped, except in CI, where it fails."""
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"this test needs {names[0]} on PATH")
    return found


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, errors="replace", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def scripts(venv):
    return venv / ("Scripts" if os.name == "nt" else "bin")


def kill_family(process):
    for member in psutil.Process(process.pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            member.kill()
    process.kill()
