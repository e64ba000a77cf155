import csv
import os

import pytest

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.workspace import Workspace, progress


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

    done = cli("roster", room, "--recheck", "--csv", tmp_path / "room.csv")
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
        rows[2:], ("ended the process", "newer", "no exercises/", "is damaged"), strict=False
    ):
        assert words in row[6]


def test_stored_verdicts_are_read_and_no_answer_is_run(tmp_path, cli):
    room, trace = tmp_path / "room", tmp_path / "it ran"
    leaves_a_trace = f"open({str(trace)!r}, 'w').close()\n".encode()
    warm_up = exercises()["warm_up"]
    for name in ("passed", "edited since", "old release", "damaged"):
        progress.check(learner(room / name, warm_up=None), warm_up)
    progress.check(learner(room / "failed", warm_up=leaves_a_trace), warm_up)
    trace.unlink()
    (room / "edited since" / warm_up.file).write_bytes(leaves_a_trace)
    (stored,) = (room / "old release").rglob("warm_up.*.json")
    stored.rename(stored.with_name("warm_up.0123.json"))
    next((room / "damaged").rglob("warm_up.*.json")).write_text("[")

    def rows(*options):
        said = cli("roster", room, "--csv", tmp_path / "room.csv", *options).stdout
        with (tmp_path / "room.csv").open(encoding="utf-8-sig", newline="") as file:
            return said, {row[0]: [*row[1:5], *row[7:]] for row in csv.reader(file)}

    said, table = rows()
    assert not trace.exists()
    assert table == {
        "learner": ["passed", "failed", "chapter", "stuck_on", "not_checked", "out_of_date"],
        "damaged": ["0", "0", "0", "", "warm_up", ""],
        "edited since": ["0", "0", "0", "", "warm_up", ""],
        "failed": ["0", "1", "0", "warm_up", "", ""],
        "old release": ["1", "0", "0", "", "", "warm_up"],
        "passed": ["1", "0", "0", "", "", ""],
    }
    assert "edited since: no verdict is stored" in said and "old release: out of date" in said
    said, table = rows("--recheck")
    assert trace.exists() and "--recheck" not in said
    assert table["edited since"] == table["failed"]
    assert table["damaged"] == table["old release"] == table["passed"]


@pytest.mark.skipif(os.name == "nt", reason="it has no named pipes among its files")
def test_an_answer_that_is_a_pipe_is_not_waited_for(tmp_path, cli):
    path = learner(tmp_path / "ana").root / exercises()["warm_up"].file
    path.unlink()
    os.mkfifo(path)
    assert "1 stuck on warm_up" in cli("roster", tmp_path).stdout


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
