"""What the first release gave its users keeps working.

workspace-1.zip was made by that release, for a learner part-way through chapter 2. It holds the
release's notebooks, starters and solutions. names-1.json lists what those and its docs import,
with each one's parameters. Neither file is ever changed.
"""

import functools
import importlib
import inspect
import json
import shutil
import zipfile
from pathlib import Path

import nbformat
import pytest

from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.workspace import Workspace
from tools import notebooks

HERE = Path(__file__).parent
RELEASED = zipfile.Path(HERE / "workspace-1.zip")
NAMES = sorted(path.stem for path in (RELEASED / "solutions").iterdir())
NOTEBOOKS = sorted(f"notebooks/{path.name}" for path in (RELEASED / "notebooks").iterdir())


def unpacked(folder):
    RELEASED.root.extractall(folder)
    return Workspace.open(folder)


@pytest.fixture
def old(tmp_path):
    return unpacked(tmp_path / "old")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The released solutions, as a learner's saved answers."""
    made = unpacked(tmp_path_factory.mktemp("finished"))
    shutil.copytree(made.root / "solutions", made.root / "exercises", dirs_exist_ok=True)
    return made


def statuses(cli, workspace, names=NAMES):
    rows = json.loads(cli("check", *names, "--json", cwd=workspace.root).stdout)
    return {row["exercise"]: row["status"] for row in rows}


def test_chapters_and_exercises_keep_their_names():
    assert (len(NAMES), len(NOTEBOOKS)) == (41, 14)
    assert set(NAMES) <= set(exercises())
    assert set(NOTEBOOKS) <= set(chapters().values())


def test_every_name_is_there_and_takes_its_parameters():
    for name, parameters in json.loads((HERE / "names-1.json").read_bytes()).items():
        module, _, path = name.partition(":")
        importlib.import_module(module)
        first, *rest = path.split(".")
        found = getattr(__import__(module, fromlist=[first]), first)
        found = functools.reduce(getattr, rest, found)
        if parameters:
            taken = [each for each in inspect.signature(found).parameters if each != "self"]
            assert [each for each in taken if each in parameters] == parameters, name


@pytest.mark.parametrize("refreshed", [False, True])
def test_a_workspace_opens_whole_and_its_starters_are_not_started(old, cli, refreshed):
    kept = {path: path.read_bytes() for path in old.state.glob("history/*/*.py")}
    if refreshed:
        old.refresh()
    assert statuses(cli, old) == dict.fromkeys(NAMES, "not started") | {
        "warm_up": "passed",
        "force_complete": "passed",
        "timeout_path": "failed",
    }
    assert {path: path.read_bytes() for path in kept} == kept
    assert [old.hints_seen(exercises()[name]) for name in ("warm_up", "timeout_path")] == [2, 1]
    old.restore(exercises()["warm_up"])
    assert old.read(exercises()["warm_up"]).endswith(b"return 0\n")


def test_a_saved_notebook_makes_way_for_the_new_lesson_with_its_answers_in_it(old, cli):
    path = old.root / chapters()[2]
    saved = path.read_bytes()
    said = cli("init", old.root).stdout
    assert said.count("has a new lesson") == 1
    assert "kept as notebooks/02_delayed_operation.earlier.ipynb" in said
    assert path.with_suffix(".earlier.ipynb").read_bytes() == saved

    notebook = notebooks.read(path)
    nbformat.validate(notebook)
    assert "02_delayed_operation.earlier.ipynb" in notebook.cells[0].source
    cells = dict(c.source.split("\n", 1) for c in notebook.cells if c.source.startswith("%%"))
    for name in ("force_complete", "timeout_path", "operation_state"):
        assert cells[f"%%exercise {name}"] == old.read(exercises()[name]).decode().rstrip()
    assert "# mine" in cells["%%exercise force_complete"]
    assert "typed, and never run" in cells["%%exercise try_complete"]

    notebook.cells[1].source += " A new note."
    nbformat.write(notebook, path)
    assert old.refresh().set_aside == {}
    assert b"A new note" in path.read_bytes()


def test_an_earlier_notebook_is_never_overwritten_and_a_damaged_one_is_left(old):
    two, three = (old.root / chapters()[chapter] for chapter in (2, 3))
    two.with_suffix(".earlier.ipynb").write_text("from the upgrade before")
    three.write_text("{ half a notebook")
    assert old.refresh().set_aside == {chapters()[2]: chapters()[2].replace(".", ".earlier-2.")}
    assert two.with_suffix(".earlier.ipynb").read_text() == "from the upgrade before"
    assert three.read_text() == "{ half a notebook"


@pytest.mark.parametrize("kernels", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_solutions_pass_as_saved_answers(finished, cli, kernels):
    names = [name for name in NAMES if name.startswith("kernel") == kernels]
    assert statuses(cli, finished, names) == dict.fromkeys(names, "passed")


@pytest.mark.slow
@pytest.mark.parametrize("name", NOTEBOOKS)
@pytest.mark.parametrize("learner", ["old", "finished"])
def test_a_saved_notebook_runs(request, learner, name):
    notebook = nbformat.reads((RELEASED / name).read_text(encoding="utf-8"), as_version=4)
    notebooks.execute(notebook, request.getfixturevalue(learner))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert outputs
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
