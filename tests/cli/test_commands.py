import json
import os

import pytest
from PIL import Image

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.runs.metrics import TIMINGS

SHORT = ("--set", "duration.ms=2000")


def test_a_learners_round_of_commands(tmp_path, cli):
    root = tmp_path / "my café"
    assert cli("init", root).returncode == 0
    answer = root / "exercises" / "warm_up.py"
    solution = cli("solution", "warm_up", "--workspace", root).stdout
    answer.write_text(solution.replace("min(", "max("), encoding="utf-8")
    failed = cli("check", "exercises/warm_up.py", cwd=root)
    assert (failed.returncode, "Expected: a wait of 120" in failed.stdout) == (1, True)
    assert [cli("hint", "warm_up", cwd=root).stdout.count("Hint ") for _ in range(3)] == [1, 2, 2]
    answer.write_text(solution, encoding="utf-8")
    assert "kept your exercises/warm_up.py" in cli("init", root).stdout
    cli("reset", "warm_up", cwd=root)
    assert "0 passed" in cli("status", cwd=root).stdout
    assert len(cli("restore", "warm_up", "--list", cwd=root).stdout.splitlines()) == 4
    cli("restore", "warm_up", cwd=root / "notebooks")
    assert answer.read_text(encoding="utf-8") == solution
    assert "1 passed, 0 failed" in cli("status", cwd=root).stdout
    cli("restore", "warm_up", "--version", 2, cwd=root)
    assert "max(max(" in answer.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check"], "there is no workspace here"),
        (["status", "--workspace", "nowhere"], "nowhere is not a workspace"),
        (["hint", "force_compete"], "The nearest is force_complete"),
        (["init", "file"], "is a file"),
        (["init", "file/inside"], "file"),
        (["simulate", "missing.properties"], "cannot read missing.properties"),
        (["simulate", "--set", "acks"], "KEY=VALUE"),
        (["simulate", "--json", "--set", "fetch.min.byte=1"], "fetch.min.bytes"),
        (["simulate", "--set", "produce.rate=9999999"], "the limit is"),
        (["simulate", "--plot", "file"], ".png"),
        (["simulate", "--plot", "nowhere/a.png"], "no folder nowhere"),
        (["frobnicate"], "No such command"),
    ],
)
def test_bad_input_exits_2_with_its_cause(tmp_path, cli, arguments, message):
    (tmp_path / "file").write_text("precious")
    done = cli(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_json_has_the_same_shape_for_a_kind_that_never_came(cli):
    report = json.loads(cli("simulate", "--json", "--set", "produce.rate=0", *SHORT).stdout)
    produce, consumer = report["requests"]["Produce"], report["requests"]["FetchConsumer"]
    assert (produce["count"], produce["errors"]) == (0, {})
    assert {produce[name]["p99"] for name in TIMINGS} == {None}
    assert (consumer["errors"], consumer["RemoteTimeMs"]["p50"]) == ({"NONE": 3}, 500)
    assert report["purgatories"]["Fetch"] == {
        "PurgatorySize": {"last": 12, "max": 12},
        "NumDelayedOperations": {"last": 3, "max": 3},
        "expired": 9,
    }


def test_later_files_win_and_unused_keys_are_listed_once_without_values(tmp_path, cli):
    (tmp_path / "a").write_text("acks=0\nfetch.max.bytes=9999\nssl.key.password=hunter2")
    (tmp_path / "[b]").write_text("acks=1\nseed=3\nssl.key.password=hunter2")
    output = cli("simulate", "a", "[b]", "--set", "seed=4", *SHORT, cwd=tmp_path).stdout
    assert "the producer's acks = 1 ([b])" in output
    assert "the consumer's fetch.max.bytes = 9999 (a)" in output
    assert "seed = 4 (--set)" in output
    assert (output.count("ssl.key.password"), "hunter2" in output) == (1, False)
    assert "RemoteTimeMs" in output


def test_mine_runs_the_learners_parts_and_plots(solved, cli):
    done = cli("simulate", "--mine", "--json", "--plot", "run.png", *SHORT, cwd=solved.root)
    assert done.stdout == cli("simulate", "--json", *SHORT).stdout
    assert "The library's: none." in done.stderr
    assert len(Image.open(solved.root / "run.png").getcolors(10**6)) > 100


@pytest.mark.slow
def test_a_long_run_shows_a_progress_bar_on_a_terminal(cli):
    done = cli("simulate", "--set", "duration.ms=200000", env=os.environ | {"FORCE_COLOR": "1"})
    assert "Simulating" in done.stderr


@pytest.mark.slow
def test_doctor_finds_nothing_wrong_here(workspace, cli):
    done = cli("doctor", cwd=workspace.root)
    assert (done.returncode, done.stdout.count("ok  ")) == (0, 6), done.stdout


def test_doctor_names_the_fix_for_each_fault(workspace, tmp_path, cli):
    (tmp_path / "ipywidgets.py").write_text("raise ImportError('widgets are damaged')")
    (workspace.root / exercises()["gauges"].file).unlink()
    broken = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_DISABLE_JIT": "1"}
    done = cli("doctor", cwd=workspace.root, env=broken)
    assert done.returncode == 1
    for words in ("widgets are damaged", "force-reinstall", "Unset NUMBA", "lacks gauges", "init"):
        assert words in done.stdout
