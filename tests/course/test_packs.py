"""A pack carries a workspace, and opening one loses nothing."""

import io
import json
import os
import zipfile

import pytest

from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.workspace import Workspace, packs, progress
from purgatory_lab.course.workspace.roster import learner_rows, learners_in

WARM_UP = exercises()["warm_up"]


@pytest.fixture
def other(tmp_path):
    (made := Workspace(tmp_path / "other")).refresh()
    return made


def carry(source, target, tmp_path):
    (tmp_path / "work.zip").write_bytes(packs.pack(source))
    return packs.merge(packs.read(tmp_path / "work.zip"), target)


def write(workspace, text, at_s):
    workspace.save(WARM_UP, text)
    os.utime(workspace.root / WARM_UP.file, (at_s, at_s))


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_commands_carry_answers_history_hints_notebooks_and_verdicts(workspace, cli, tmp_path):
    workspace.save(WARM_UP, b"first = 1\n")
    workspace.save(WARM_UP, WARM_UP.solution.read_bytes())
    workspace.next_hints(WARM_UP)
    progress.check(workspace, WARM_UP)
    notebook = workspace.root / chapters()[1]
    notebook.write_bytes(notebook.read_bytes().replace(b"Nine consumers", b"My own note"))
    (room := tmp_path / "room").mkdir()
    assert cli("pack", room / "seat 1.zip", cwd=workspace.root).returncode == 0
    assert cli("pack", room / "seat 1.zip", cwd=workspace.root).returncode == 2
    assert cli("init", tmp_path / "new", "--from", room / "seat 1.zip").returncode == 0
    new = Workspace(tmp_path / "new")
    assert progress.stored(new, WARM_UP)[0].status == "passed" and new.hints_seen(WARM_UP) == 1
    assert b"first = 1\n" in [version.data for version in new.history(WARM_UP).versions()]
    assert (new.root / chapters()[1]).read_bytes() == notebook.read_bytes()
    assert [(row.learner, row.passed) for row in learner_rows(learners_in(room))] == [("seat 1", 1)]


@pytest.mark.parametrize(("here_s", "wanted"), [(1000, b"there\n"), (3000, b"here\n")])
def test_of_two_answers_the_newer_wins_and_the_other_can_be_restored(
    workspace, other, tmp_path, here_s, wanted
):
    write(workspace, b"here\n", here_s)
    write(other, b"there\n", 2000)
    assert "is newer" in carry(other, workspace, tmp_path)[0]
    assert workspace.read(WARM_UP) == wanted
    workspace.restore(WARM_UP)
    assert {workspace.read(WARM_UP), wanted} == {b"here\n", b"there\n"}


def test_an_answer_that_grew_out_of_the_other_wins_whatever_the_clocks_say(
    workspace, other, tmp_path
):
    write(workspace, b"first\n", 3000)
    carry(workspace, other, tmp_path)
    write(other, b"second\n", 1000)
    assert carry(workspace, other, tmp_path) == carry(other, workspace, tmp_path) == []
    assert workspace.read(WARM_UP) == other.read(WARM_UP) == b"second\n"


def test_a_starter_replaces_nothing_and_two_notebooks_are_both_kept(workspace, other, tmp_path):
    write(workspace, b"mine\n", 1000)
    for each in workspace, other:
        path = each.root / chapters()[1]
        path.write_bytes(path.read_bytes().replace(b"Nine consumers", each.root.name.encode()))
    before = {(each.root / chapters()[1]).read_bytes() for each in (workspace, other)}
    for _ in range(2):
        carry(other, workspace, tmp_path)
    assert workspace.read(WARM_UP) == b"mine\n"
    assert sorted(p.read_bytes() for p in workspace.root.glob("notebooks/01_*")) == sorted(before)


def test_a_browsers_partial_verdict_is_given_again_with_a_compiler(workspace):
    exercise = exercises()["kernel_reserve"]
    workspace.save(exercise, b"def reserve_nodes(wheel, handles): pass\n")
    progress.check(workspace, exercise)
    (stored,) = workspace.cache.glob("*/kernel_reserve.*.json")
    partial = {"status": "passed", "is_partial": True}
    stored.write_text(json.dumps(json.loads(stored.read_bytes()) | partial))
    assert progress.check(workspace, exercise, retry_failed=False).status == "failed"


def zipped(files, **index):
    index = {"format": 1, "written_ns": dict.fromkeys(files, 0), **index}
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {"pack.json": json.dumps(index), **files}.items():
            archive.writestr(name, content)
    return data.getvalue()


GOOD = {"exercises/warm_up.py": b"x = 1\n"}
OUTSIDE = ("../a.ipynb", "/a.ipynb", "exercises/../../a.py", "..\\a.ipynb", "C:a.ipynb", "a.pth")


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (b"", "damaged"),
        (zipped(GOOD)[:-30], "damaged"),
        (zipped(GOOD, written_ns={}), "damaged"),
        (zipped(GOOD, format="one"), "damaged"),
        (zipped(GOOD, format=2), "newer"),
        (zipped(GOOD | {".purgatory-lab/workspace.json": '{"format": 9}'}), "newer"),
        (zipped({"exercises/warm_up.py": bytes(3000)}), "more than a pack may"),
        *((zipped(GOOD | {name: b""}), "no pack may") for name in OUTSIDE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_pack_is_refused_with_nothing_changed(workspace, tmp_path, monkeypatch, data, told):
    monkeypatch.setattr(packs, "MAX_BYTES", 2000)
    (tmp_path / "bad.zip").write_bytes(data)
    before = files_of(tmp_path)
    with pytest.raises(CourseError, match=told):
        packs.merge(packs.read(tmp_path / "bad.zip"), workspace)
    assert files_of(tmp_path) == before


@pytest.mark.parametrize("is_the_work_here", [False, True])
def test_a_notebook_that_was_only_opened_never_takes_the_place_of_work(
    workspace, other, tmp_path, is_the_work_here
):
    worked, opened = (each.root / chapters()[0] for each in (workspace, other))
    worked.write_bytes(worked.read_bytes().replace(b"## The map", b"My own note"))
    os.utime(worked, (1000, 1000))
    opened.write_text(json.dumps(json.loads(opened.read_bytes())), encoding="utf-8")
    source, target = (other, workspace) if is_the_work_here else (workspace, other)
    carry(source, target, tmp_path)
    assert b"My own note" in (target.root / chapters()[0]).read_bytes()


def test_a_pack_that_was_unpacked_and_zipped_again_is_the_same(workspace, tmp_path):
    (tmp_path / "work.zip").write_bytes(packs.pack(workspace))
    with (
        zipfile.ZipFile(tmp_path / "work.zip") as first,
        zipfile.ZipFile(tmp_path / "again.zip", "w") as again,
    ):
        for name in first.namelist():
            again.writestr(f"purgatory-lab/{name}", first.read(name))
        for name in "__MACOSX/purgatory-lab/._pack.json", "purgatory-lab/.DS_Store":
            again.writestr(name, b"")
    assert packs.read(tmp_path / "again.zip") == packs.read(tmp_path / "work.zip")
