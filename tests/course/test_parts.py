import inspect
import json
import sys
import threading
from pathlib import Path

import pytest

from purgatory_lab import ManualClock
from purgatory_lab.course import as_built, follow, my_answer, my_parts, show_symptom
from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.build.loading import Program
from purgatory_lab.course.build.parts import parts_from
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker.running import disable_library
from purgatory_lab.course.errors import CourseError
from purgatory_lab.races.scenarios import Probe, Probing
from purgatory_lab.sim import simulate
from purgatory_lab.timers import code_cache, tuning
from purgatory_lab.views.overview import dashboard_run
from tests.course.answers import ANSWERS, CLASHING, edited, save
from tests.release.test_releases import RELEASES, solutions_of

PARTS = [exercise for exercise in exercises().values() if exercise.carries_forward]
TROUBLED = {
    "duration.ms": 12_000,
    "group.members": 2,
    "group.crash.ms": 5000,
    "session.timeout.ms": 6000,
    "delete.records.ms": 2000,
    "follower.lag.ms": 5000,
    "request.timeout.ms": 300,
    "replica.lag.time.max.ms": 1000,
    "fetch.purgatory.purge.interval.requests": 5,
}


def loaded_together(folder, texts):
    answers = []
    for name, text in texts.items():
        (folder / f"{name}.py").write_text(text, encoding="utf-8")
        answers.append(Answer(exercises()[name], Path(folder, f"{name}.py")))
    return Program(
        sorted(answers, key=lambda answer: list(exercises()).index(answer.exercise.name))
    )


SETS = {
    "solutions": {e.name: e.solution.read_text(encoding="utf-8") for e in PARTS},
    **{f"release {number}": solutions_of(number, PARTS) for number in RELEASES},
    "other right answers": {
        name: edited(name, *edits)
        for name, message, edits in ANSWERS
        if message is None and exercises()[name] in PARTS
    },
    "clashing helpers": CLASHING,
}
every_set = pytest.mark.parametrize("texts", SETS.values(), ids=SETS)


@pytest.fixture(scope="module")
def expected():
    return dashboard_run().report(), simulate(TROUBLED).report()


@every_set
@pytest.mark.parametrize("timer", ["wheel", pytest.param("numba", marks=pytest.mark.slow)])
def test_answers_are_a_whole_broker_with_the_librarys_parts_switched_off(
    monkeypatch, tmp_path, expected, texts, timer
):
    for name in texts:
        disable_library(exercises()[name], monkeypatch.setattr)
    with pytest.raises(RuntimeError, match="switched off"):
        dashboard_run(parts_from(Program([]), "wheel"))
    parts = parts_from(loaded_together(tmp_path, texts), timer)
    assert (dashboard_run(parts).report(), simulate(TROUBLED, parts).report()) == expected

    answered = threading.Event()
    kind = type("Live", (Probing, parts.operation), {"on_complete": lambda _: answered.set()})
    with parts.new_purgatory("Fetch") as live:
        live.try_complete_else_watch(kind(1), ["a"])
        assert answered.wait(60)


def answers_run_by(action):
    ran = set()

    def note(frame, event, arg):
        if (name := Path(frame.f_code.co_filename).stem) in exercises():
            ran.update([name] * ("cache" in frame.f_code.co_filename))

    threading.setprofile(note)
    sys.setprofile(note)
    try:
        action()
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
    return ran


def credited(parts, start):
    (line,) = (line for line in parts.credit.lines if line.startswith(start))
    return set(line.partition(": ")[2].removesuffix(".").split(", "))


@pytest.mark.parametrize("timer", ["heap", "wheel", "numba"])
def test_each_part_that_is_credited_to_the_learner_runs(solved, monkeypatch, timer):
    monkeypatch.chdir(solved.root)
    if timer == "numba":  # a profiler cannot see machine code, so run what would be compiled
        monkeypatch.setattr(code_cache, "njit_cached", lambda kernel, _: kernel)
        monkeypatch.setattr(tuning, "as_accessor", lambda place: place.py_func)
    parts = my_parts(timer=timer)
    assert answers_run_by(lambda: dashboard_run(parts)) == credited(parts, "Yours:")
    in_real_time = answers_run_by(lambda: parts.new_purgatory("Fetch").close())
    assert in_real_time >= credited(parts, "Yours, but only in real time")


def test_the_compiled_wheel_calls_the_learners_place(tmp_path):
    text = edited(
        "kernel_place", "    ticks, now_ticks =", "    wheel[3] += 1\n    ticks, now_ticks ="
    )
    timer = parts_from(loaded_together(tmp_path, {"kernel_place": text}), "numba").timer()
    timer.add(300, "cascades once")
    assert timer.advance(300) == ["cascades once"]
    assert timer._wheel.array[3] == 3


def test_only_answers_that_passed_are_used_and_it_always_says_which(workspace, monkeypatch, capsys):
    monkeypatch.chdir(workspace.root / "notebooks")
    save(workspace, "force_complete")
    save(workspace, "timeout_path", "self.on_expiration()", "pass")
    workspace.save(exercises()["warm_up"], b"raise SystemExit")
    for _ in range(2):
        operation = my_parts(2).operation
        assert capsys.readouterr().out.splitlines() == [
            "Yours: force_complete.",
            "The library's: operation_state.",
            "The library's, because yours fails: timeout_path. With draft=True, yours runs.",
        ]
    assert Path(inspect.getfile(operation.force_complete)).name == "force_complete.py"
    assert Path(inspect.getfile(operation.run)).name == "operation.py"
    assert my_answer("warm_up", draft=True)(None, 7) == 7
    assert capsys.readouterr().out == "Using the reference warm_up, because yours cannot be run.\n"


def test_parts_say_so_when_they_are_used_after_an_answer_has_changed(
    workspace, monkeypatch, capsys
):
    monkeypatch.chdir(workspace.root)
    save(workspace, "timeout_path")
    parts = my_parts(2)
    parts.new_purgatory("Fetch", ManualClock())
    assert "Out of date" not in capsys.readouterr().out
    save(workspace, "timeout_path", "self.on_expiration()", "pass")
    parts.new_broker(ManualClock())
    assert capsys.readouterr().out.count("Out of date: you have changed timeout_path") == 1


@pytest.mark.parametrize("options", [{"timer": "flat"}, {"chapter": "9"}])
def test_a_mistaken_choice_of_parts_is_named(workspace, monkeypatch, options):
    monkeypatch.chdir(workspace.root)
    with pytest.raises(CourseError, match=repr(*options.values())):
        my_parts(**options)


def test_the_class_as_built_marks_the_learners_lines_and_keeps_them_text(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root)
    save(
        workspace,
        "check_and_complete",
        "completed = 0",
        "completed = 0  # <img src=x>",
        "return completed",
        "return completed\n# the end",
    )
    listing = as_built("DelayedOperationPurgatory", chapter=3)
    (mine,) = (block.code for block in listing.blocks if block.is_mine)
    assert "def check_and_complete" in mine and "<img src=x>" in mine
    assert mine.endswith("# the end\n")
    assert "until your try_complete_else_watch passes" in repr(listing)
    assert "You write purge_if_due in chapter 6" in repr(listing)
    assert "def purge_if_due" not in repr(listing)
    assert "<img" not in listing._repr_mimebundle_()["text/html"]
    with pytest.raises(CourseError, match="not one of the classes"):
        as_built("Purgatroy")


def test_following_a_call_says_whose_each_method_is(workspace, monkeypatch, capsys):
    monkeypatch.chdir(workspace.root)
    save(workspace, "try_complete_else_watch")
    purgatory, operation = my_parts(3).new_purgatory("Fetch", ManualClock()), Probe()
    operation.ready = True
    capsys.readouterr()
    with follow("It is ready."):
        purgatory.try_complete_else_watch(operation, ["a"])
    assert capsys.readouterr().out.splitlines()[:3] == [
        "It is ready.",
        "  yours  Fetch purgatory: try_complete_else_watch → True",
        "  ours   │ probe: try_complete → True",
    ]
    with follow("It is not."):
        purgatory.try_complete_else_watch(Probe(), ["a"])
    assert "  ours   │ timer: add" in capsys.readouterr().out


@pytest.mark.parametrize("name", [name for name in exercises() if name.startswith("bug_")])
def test_a_fix_changes_the_symptom(solved, monkeypatch, capsys, name):
    monkeypatch.chdir(solved.root)
    show_symptom(name)
    shipped, fixed = capsys.readouterr().out.split("With the bug:")[1].split("With your fix:")
    assert shipped.strip() != fixed.strip()
    assert "No failure" not in shipped


def test_what_an_answer_prints_stays_out_of_the_json(workspace, cli):
    save(workspace, "timeout_path", "class Time", "print('scratch')\nclass Time")
    done = cli("simulate", "--mine", "--json", "--set", "duration.ms=100", cwd=workspace.root)
    assert "requests" in json.loads(done.stdout) and "scratch" in done.stderr
