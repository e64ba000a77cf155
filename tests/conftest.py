import json
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.workspace import Workspace

# The tests start Python hundreds of times. Without bytecode, each start compiles every import.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process takes all the tests that need the solved workspace, so it is checked once.
    The notebooks take longest, so they go first."""
    items.sort(key=lambda item: "nbval" not in item.name)
    for item in items:
        if "_solved" in item.fixturenames and not item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.xdist_group("solved"))


@pytest.fixture
def workspace(tmp_path):
    made = Workspace(tmp_path / "mon atelier d'été")
    made.refresh()
    return made


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, cwd=None, **options):
        command = [sys.executable, "-X", "utf8", "-m", "purgatory_lab", *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", **options)
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def _solved(tmp_path_factory, cli):
    made = Workspace(tmp_path_factory.mktemp("solved"))
    made.refresh()
    for exercise in exercises().values():
        made.save(exercise, exercise.solution.read_bytes())
    return made, json.loads(cli("check", "--json", cwd=made.root).stdout)


@pytest.fixture
def solved(_solved, tmp_path):
    """A workspace with every solution in place, and checked, but the blank pages left blank."""
    made = Workspace(shutil.copytree(_solved[0].root, tmp_path / "solved"))
    for exercise in exercises().values():
        if exercise.page:
            made.save(exercise, exercise.starter.read_bytes())
    return made


@pytest.fixture
def all_solved(_solved, tmp_path):
    return Workspace(shutil.copytree(_solved[0].root, tmp_path / "all solved"))


@pytest.fixture
def solved_report(_solved):
    return _solved[1]
