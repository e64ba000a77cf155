import csv

import pytest

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.workspace import Workspace


def learner(root, **answers):
    workspace = Workspace(root)
    workspace.refresh()
    for name, text in answers.items():
        workspace.save(exercises()[name], text or exercises()[name].solution.read_bytes())
    return workspace


def test_each_learner_is_one_row_whatever_state_their_workspace_is_in(tmp_path, cli):
    room = tmp_path / "room"
    learner(room / "Étudiante 1", warm_up=None, force_complete=None)
    stuck = learner(room / "=SUM(A1)" / "workspace", warm_up=None, gauges=b"import os; os._exit(1)")
    stuck.next_hints(exercises()["gauges"])
    learner(room / "007")
    (learner(room / "[newer]").state / "workspace.json").write_text('{"format": 9}')
    (room / "empty").mkdir()
    (room / "late.zip").touch()
    before = {path: path.stat().st_mtime_ns for path in room.rglob("*")}

    done = cli("roster", room, "--csv", tmp_path / "room.csv")
    assert (done.returncode, "1 stuck on gauges" in done.stdout) == (0, True)
    assert {path: path.stat().st_mtime_ns for path in room.rglob("*")} == before
    with (tmp_path / "room.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert [row[:6] for row in rows] == [
        ["learner", "passed", "failed", "chapter", "stuck_on", "hints"],
        ["'007", "0", "0", "", "", ""],
        ["'=SUM(A1)", "1", "1", "6", "gauges", "1"],
        ["[newer]", "", "", "", "", ""],
        ["empty", "", "", "", "", ""],
        ["late.zip", "", "", "", "", ""],
        ["Étudiante 1", "2", "0", "2", "", ""],
    ]
    for row, words in zip(
        rows[2:], ("ended the process", "newer", "no exercises/", "unpack"), strict=False
    ):
        assert words in row[6]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["roster", "."], "is one workspace"),
        (["roster", "nowhere"], "nowhere"),
        (["roster", "..", "--csv", "exercises/warm_up.py"], "ends in .csv"),
        (["start", "--chapter", "99"], "the chapters are 0, 1"),
    ],
)
def test_bad_input_is_named(workspace, cli, arguments, message):
    done = cli(*arguments, cwd=workspace.root)
    assert (done.returncode, message in done.stderr) == (2, True)
