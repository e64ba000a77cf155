"""What a release stored for its users opens whole. No zip file here is ever changed.

workspace-1.zip is that of a learner part-way through chapter 2. In workspace-2.zip, the release's
solutions are the saved answers, and have been checked.
"""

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
RELEASES = {number: zipfile.Path(HERE / f"workspace-{number}.zip") for number in (1, 2)}
RELEASED = RELEASES[1]
NAMES = sorted(path.stem for path in (RELEASED / "solutions").iterdir())
NOTEBOOKS = sorted(f"notebooks/{path.name}" for path in (RELEASED / "notebooks").iterdir())


def solutions_of(release, wanted):
    files = {each.name: RELEASES[release] / "solutions" / f"{each.name}.py" for each in wanted}
    return {name: file.read_text("utf-8") for name, file in files.items() if file.exists()}


def unpacked(folder, release=1):
    RELEASES[release].root.extractall(folder)
    return Workspace.open(folder)


@pytest.fixture
def old(tmp_path):
    return unpacked(tmp_path / "old")


def statuses(cli, workspace, names=NAMES):
    rows = json.loads(cli("check", *names, "--json", cwd=workspace.root).stdout)
    return {row["exercise"]: row["status"] for row in rows}


def test_chapters_and_exercises_keep_their_names():
    assert (len(NAMES), len(NOTEBOOKS)) == (41, 14)
    assert set(NAMES) <= set(exercises())
    assert set(NOTEBOOKS) <= set(chapters().values())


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


def test_roster_reads_its_verdicts_and_calls_them_out_of_date(old, cli):
    said = cli("roster", old.root.parent).stdout
    assert "1 stuck on timeout_path" in said
    assert "another release's checks: warm_up, force_complete, timeout_path" in said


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


def test_a_finished_workspace_keeps_its_answers_history_and_hints(tmp_path):
    finished = unpacked(tmp_path, 2)
    stored = (*tmp_path.glob("exercises/*.py"), *finished.state.glob("history/*/*.py"))
    kept = {path: path.read_bytes() for path in stored}
    finished.refresh()
    assert len(kept) > 2 * len(exercises()) - 1
    assert {path: path.read_bytes() for path in kept} == kept
    assert finished.hints_seen(exercises()["force_complete"]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_its_solutions_pass_as_saved_answers(tmp_path, cli, release):
    """Those that are still today's solutions are checked as such."""
    finished = unpacked(tmp_path, release)
    shutil.copytree(tmp_path / "solutions", tmp_path / "exercises", dirs_exist_ok=True)
    texts = solutions_of(release, exercises().values())
    names = [n for n, text in texts.items() if text != exercises()[n].solution.read_text("utf-8")]
    assert names
    assert statuses(cli, finished, names) == dict.fromkeys(names, "passed")


def test_a_pack_of_format_one_opens_whole(workspace, cli):
    assert cli("init", workspace.root, "--from", HERE / "pack-1.zip").returncode == 0
    warm_up = exercises()["warm_up"]
    assert statuses(cli, workspace, ["warm_up"]) == {"warm_up": "passed"}
    assert workspace.hints_seen(warm_up) == 1
    assert b"return 0" in workspace.history(warm_up).versions()[1].data
