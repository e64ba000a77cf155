"""Whatever the learner types, the check ends with a message that points at their line."""

import json
import sys

import pytest

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker import isolation
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.workspace import progress

HEAD = "import ctypes, os, sys, threading, time\n"
WARM_UP = HEAD + "def wait_ms(data_at_ms, max_wait_ms):\n    "
KERNEL = HEAD + "def reserve_nodes(wheel, handles):\n    "
RACED = HEAD + "class BlockingLog:\n    def fetch(self, *_): "
RESERVES = (
    "\n    for i in range(len(handles)):\n        handles[i] = handle_of(wheel, first_free(wheel))"
    "\n        set_first_free(wheel, next_of(wheel, first_free(wheel)))"
    "\nfrom purgatory_lab.timers.nodes import *"
)

ACCIDENTS = {
    "endless loop": ("warm_up", WARM_UP + "while True: pass", "did not finish"),
    "blocked for good": ("warm_up", WARM_UP + "os.read(os.pipe()[0], 1)", "did not finish"),
    "deadlock": ("warm_up", WARM_UP + "a = threading.Lock(); a.acquire(); a.acquire()", "Deadlock"),
    "thread": ("warm_up", WARM_UP + "threading.Thread(target=input).start()", "starts a thread"),
    "exit": ("warm_up", WARM_UP + "sys.exit(0)", "called exit()"),
    "input": ("warm_up", WARM_UP + "input('?')", "no keyboard"),
    "syntax": ("warm_up", WARM_UP + "return (1", "Python cannot read the file"),
    "flood": ("warm_up", WARM_UP + "while True: print('x' * 99)", "printed over"),
    "recursion": ("warm_up", WARM_UP + "return wait_ms(0, 0)", "RecursionError"),
    "memory": ("warm_up", WARM_UP + "x = [b'x' * 10**7 + bytes(n) for n in range(300)]; time.time(); any(iter(int, 1))", "MiB"),
    "crash": ("warm_up", WARM_UP + "import faulthandler; faulthandler._sigsegv()", "crashed Python"),
    "loop in a race": ("long_poll", RACED + "[1 for _ in iter(int, 1)]\n    append = id", "loops"),
    "typing": ("kernel_reserve", KERNEL + "os.getcwd()" + RESERVES, "numba cannot compile it"),
    "past the end": ("kernel_reserve", KERNEL + "handles[len(handles)] = 1", "IndexError"),
    "before the start": ("kernel_reserve", KERNEL + "wheel[-1] = 1", "before the start"),
}  # fmt: skip


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        pytest.param(*row, id=accident, marks=[pytest.mark.slow] * ("finish" in row[2]))
        for accident, row in ACCIDENTS.items()
    ],
)
def test_an_accident_is_named_with_its_line(workspace, monkeypatch, name, source, message):
    monkeypatch.setattr(isolation, "MAX_MEMORY_BYTES", 2**30 if "kernel" in name else 2**28)
    workspace.save(exercises()[name], source.encode())
    verdict = progress.check(workspace, exercises()[name])
    assert verdict.status is Status.FAILED
    assert message in verdict.message
    if not (message == "MiB" and sys.platform == "win32"):
        assert f"exercises/{name}.py, line 3" in verdict.message or "\n3: " in verdict.message
    assert str(workspace.root) not in verdict.message
    assert len(verdict.message) < 5000


def test_check_goes_on_after_an_answer_that_ends_its_process(workspace, cli):
    workspace.save(exercises()["warm_up"], b"import os; os._exit(0)")
    workspace.save(exercises()["gauges"], exercises()["gauges"].solution.read_bytes())
    done = cli("check", "warm_up", "gauges", "--json", cwd=workspace.root)
    assert done.returncode == 1
    assert [row["status"] for row in json.loads(done.stdout)] == ["failed", "passed"]


def test_what_the_answer_printed_comes_with_its_failure(workspace):
    workspace.save(exercises()["warm_up"], (WARM_UP + "print('saw', data_at_ms)").encode())
    assert progress.check(workspace, exercises()["warm_up"]).message.endswith("printed:\nsaw 120")


def test_a_broken_set_up_is_no_verdict_on_the_answer(workspace, tmp_path, monkeypatch):
    exercise = exercises()["kernel_reserve"]
    workspace.save(exercise, exercise.solution.read_bytes())
    (tmp_path / "numba.py").write_text("raise ImportError('numba is damaged')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(CourseError, match=r"no fault of your answer.*numba is damaged"):
        progress.check(workspace, exercise)
    assert list(workspace.state.glob("cache/*/*.json")) == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it sends signals")
def test_a_stalled_process_is_not_an_endless_loop(workspace):
    exercise = exercises()["warm_up"]
    stall = "import subprocess; subprocess.run(f'kill -STOP {os.getpid()}; sleep 7; kill -CONT {os.getpid()}', shell=True)\n"
    workspace.save(exercise, (HEAD + stall).encode() + exercise.solution.read_bytes())
    assert progress.check(workspace, exercise).status is Status.PASSED


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("raise OSError(28, 'No space left on device')", "No space left"),
        pytest.param("os.kill(os.getpid(), 9)", "short of memory", marks=pytest.mark.skipif(sys.platform == "win32", reason="a signal")),
    ],
)  # fmt: skip
def test_a_fault_of_the_machine_is_no_verdict(workspace, line, words):
    workspace.save(exercises()["warm_up"], (WARM_UP + line).encode())
    with pytest.raises(CourseError, match=words):
        progress.check(workspace, exercises()["warm_up"])
    assert list(workspace.state.glob("cache/*/*.json")) == []


@pytest.mark.slow
def test_damaged_compiled_code_heals(workspace, cli):
    exercise = exercises()["kernel_cancel"]
    workspace.save(exercise, exercise.solution.read_bytes())
    simulate = "simulate", "--mine", "--set", "duration.ms=100"
    for endings in (), (".nbc",), (".nbi",), (".nbi", ".nbc", ".json"):
        damaged = [path for path in workspace.cache.rglob("*") if path.suffix in endings]
        assert {path.suffix for path in damaged} == set(endings)
        for path in damaged:
            path.write_bytes(b"")
        done = cli(*simulate, cwd=workspace.root)
        assert (done.returncode, "Yours: kernel_cancel." in done.stderr) == (0, True)
