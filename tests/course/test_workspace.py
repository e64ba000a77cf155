import json
import shutil

import pytest

from purgatory_lab.cli.lab import next_notebook
from purgatory_lab.course import exercise as exercise_module
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import material
from purgatory_lab.course.workspace import Workspace, progress
from purgatory_lab.course.workspace import folder as workspace_module
from purgatory_lab.course.workspace.cells import CellRun, Cells

WARM_UP = exercises()["warm_up"]
STARTER = WARM_UP.starter.read_text(encoding="utf-8")
SOLUTION = WARM_UP.solution.read_text(encoding="utf-8")


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_and_crlf_change_no_verdict(workspace, encoding):
    for text, status in (STARTER, Status.NOT_STARTED), (SOLUTION, Status.PASSED):
        (workspace.root / WARM_UP.file).write_bytes(text.replace("\n", "\r\n").encode(encoding))
        assert progress.check(workspace, WARM_UP).status is status


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"x = 1\n# caf\xe9", "line 2 is not UTF-8"), (b"#" * 300_000, "over the limit")],
    ids=["latin-1", "huge"],
)
def test_a_file_that_cannot_be_an_answer_is_named_and_kept(workspace, data, message):
    (workspace.root / WARM_UP.file).write_bytes(data)
    assert message in progress.check(workspace, WARM_UP).message
    workspace.save(WARM_UP, STARTER.encode())
    workspace.restore(WARM_UP)
    assert workspace.read(WARM_UP) == data


def test_a_verdict_belongs_to_the_bytes_that_earned_it(workspace):
    workspace.save(WARM_UP, SOLUTION.encode())
    copy = progress.passed_copy(workspace, WARM_UP)
    (workspace.root / WARM_UP.file).write_text(SOLUTION.replace("min(", "max("))
    assert progress.passed_copy(workspace, WARM_UP) is None
    assert copy.read_text(encoding="utf-8") == SOLUTION


@pytest.mark.parametrize("damage", [b"", b"\xff{", b"[]", b'{"format": "x", "status": 3}'])
def test_damaged_records_are_rebuilt_from_the_answers(workspace, damage):
    workspace.save(WARM_UP, SOLUTION.encode())
    progress.check(workspace, WARM_UP)
    workspace.next_hints(WARM_UP)
    for path in [*workspace.state.rglob("*.json"), *workspace.state.glob("hints/*")]:
        path.write_bytes(damage)
    reopened = Workspace.open(workspace.root)
    assert progress.check(reopened, WARM_UP).status is Status.PASSED
    assert len(reopened.next_hints(WARM_UP)) == 1
    assert reopened.refresh().kept == [WARM_UP.file]
    assert json.loads((workspace.state / "workspace.json").read_bytes())["format"] == 1


@pytest.mark.parametrize("command", [["init", "."], ["check"], ["reset", "warm_up"], ["start"]])
def test_a_workspace_from_a_newer_release_is_refused_untouched(workspace, cli, command):
    (workspace.state / "workspace.json").write_text('{"format": 2}')
    before = contents(workspace.root)
    done = cli(*command, cwd=workspace.root)
    assert (done.returncode, "newer Purgatory Lab" in done.stderr) == (2, True)
    assert contents(workspace.root) == before


def test_an_upgrade_refreshes_untouched_files_and_keeps_edited_ones(
    workspace, tmp_path, monkeypatch
):
    for folder in ("exercises", "solutions", "notebooks"):
        shutil.copytree(material() / folder, tmp_path / "new" / folder)
    for name in ("warm_up", "gauges"):
        (tmp_path / "new" / exercises()[name].file).write_text("NEW = 1\n")
    monkeypatch.setattr(workspace_module, "material", lambda: tmp_path / "new")
    monkeypatch.setattr(exercise_module, "material", lambda: tmp_path / "new")
    workspace.save(WARM_UP, b"mine")
    outcome = workspace.refresh()
    assert (outcome.updated, outcome.kept) == (["exercises/gauges.py"], [WARM_UP.file])
    assert workspace.read(WARM_UP) == b"mine"
    assert Cells(workspace).run(WARM_UP, STARTER) is CellRun.HELD_BACK_STARTER


def test_a_checkout_stands_for_its_own_workspace_folder():
    assert Workspace(material()).root == material() / "workspace"


def test_a_learners_notebooks_give_away_no_results(workspace):
    for path in (workspace.root / "notebooks").iterdir():
        assert not any(cell.get("outputs") for cell in json.loads(path.read_bytes())["cells"])


def test_a_stale_cell_does_not_overwrite_until_it_is_edited_back(workspace):
    cells = Cells(workspace)
    assert cells.run(WARM_UP, "first = 1", "a") is CellRun.SAVED
    (workspace.root / WARM_UP.file).write_text("from_editor = 1\n")
    assert cells.run(WARM_UP, "first = 1", "a") is CellRun.HELD_BACK
    assert Cells(workspace).run(WARM_UP, STARTER + "# a thought", "a") is CellRun.HELD_BACK
    assert workspace.read(WARM_UP) == b"from_editor = 1\n"
    assert cells.run(WARM_UP, "second = 1", "a") is CellRun.SAVED_OVER_OTHER_WORK
    assert cells.run(WARM_UP, "first = 1", "a") is CellRun.SAVED
    assert workspace.read(WARM_UP) == b"first = 1\n"


def test_restore_needs_a_version_that_exists(workspace):
    with pytest.raises(CourseError, match="no earlier version"):
        workspace.restore(WARM_UP)
    with pytest.raises(CourseError, match="no version 7"):
        workspace.restore(WARM_UP, 7)


def test_a_chapter_with_no_exercises_is_next_until_it_has_been_run(solved):
    for exercise in exercises().values():
        if exercise.chapter > 9 or exercise.name == "reaper_stop":
            solved.save(exercise, exercise.starter.read_bytes())
    ten = next_notebook(solved)
    assert ten.startswith("notebooks/10_")
    text = (solved.root / ten).read_text(encoding="utf-8")
    (solved.root / ten).write_text(text.replace('count": null', 'count": 1', 1), encoding="utf-8")
    assert next_notebook(solved).startswith("notebooks/11_")


def test_a_saved_notebook_whose_lesson_has_not_changed_is_left(workspace):
    path = next((workspace.root / "notebooks").iterdir())
    path.write_bytes(saved := path.read_bytes().replace(b"About ", b"My note. About "))
    assert (workspace.refresh().set_aside, path.read_bytes()) == ({}, saved)


def test_the_next_chapter_follows_the_furthest_one_begun(workspace):
    assert next_notebook(workspace).startswith("notebooks/00_")
    workspace.save(WARM_UP, SOLUTION.encode())
    assert next_notebook(workspace).startswith("notebooks/01_")
    workspace.save(exercises()["gauges"], b"x = 1")
    assert next_notebook(workspace).startswith("notebooks/06_")
