import sys
import threading
from pathlib import Path

import pytest

from purgatory_lab import ManualClock
from purgatory_lab.course import as_built, follow, my_answer, my_parts, show_symptom
from purgatory_lab.course.answer import MODULE_PREFIX, Answer
from purgatory_lab.course.assembly import assemble, disable_library
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.mine import load
from purgatory_lab.races.scenarios import Probe
from purgatory_lab.sim import simulate
from purgatory_lab.views import dashboard_run
from tests.course.answers import ANSWERS, CLASHING, edited, save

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
    return load(None, answers, for_stepping=False, draft=False)


SETS = {
    "solutions": {e.name: e.solution.read_text(encoding="utf-8") for e in PARTS},
    "released": {e.name: edited(e.name) for e in PARTS},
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
        dashboard_run(assemble({}, "wheel"))
    parts = assemble(loaded_together(tmp_path, texts), timer)
    assert (dashboard_run(parts).report(), simulate(TROUBLED, parts).report()) == expected

    answered = threading.Event()
    kind = type("Live", (Probe, parts.operation), {"on_complete": lambda _: answered.set()})
    with parts.new_purgatory("Fetch") as live:
        live.try_complete_else_watch(kind(1), ["a"])
        assert answered.wait(60)


@every_set
def test_no_answer_takes_a_guard_or_an_option_away(tmp_path, texts):
    parts = assemble(loaded_together(tmp_path, texts), "heap")
    options = {"timer": parts.timer, "purge_interval": 1, "purge_ratio": 1}
    purgatory = parts.purgatory("Fetch", clock=ManualClock(), **options)
    kind = type("Mine", (Probe, parts.operation), {})
    with pytest.raises(ValueError, match="timeout_ms"):
        kind(float("inf"))
    for keys, error in ("orders", TypeError), ([], ValueError):
        with pytest.raises(error, match="key"):
            purgatory.try_complete_else_watch(operation=kind(), keys=keys)
    operations, sizes = [kind() for _ in range(10)], []
    for operation in operations:
        purgatory.try_complete_else_watch(operation, ["a"])
    for operation in operations[:5]:
        operation.force_complete()
        purgatory.advance_clock()
        sizes.append(purgatory.watched)
    assert sizes == [10, 10, 10, 10, 5]
    purgatory.close()
    with pytest.raises(RuntimeError, match="closed"):
        purgatory.try_complete_else_watch(kind(), ["a"])


def answers_run_by(action):
    ran = set()

    def note(frame, event, arg):
        module = frame.f_globals.get("__name__", "")
        if module.startswith(MODULE_PREFIX):
            ran.add(module.removeprefix(MODULE_PREFIX).rpartition("_")[0])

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
    parts = my_parts(timer=timer)
    if timer == "numba":  # a profiler cannot see machine code, so run what would be compiled
        monkeypatch.setattr("purgatory_lab.timers.jit.njit_cached", lambda kernel, _: kernel)
        monkeypatch.setattr("purgatory_lab.timers.jit.as_accessor", lambda place: place.py_func)
    assert answers_run_by(lambda: dashboard_run(parts)) == credited(parts, "Yours:")
    in_real_time = answers_run_by(lambda: parts.new_purgatory("Fetch").close())
    assert in_real_time >= credited(parts, "Yours, but only in real time")


def test_the_compiled_wheel_calls_the_learners_place(tmp_path):
    text = edited(
        "kernel_place", "    ticks, now_ticks =", "    wheel[3] += 1\n    ticks, now_ticks ="
    )
    timer = assemble(loaded_together(tmp_path, {"kernel_place": text})).timer()
    timer.add(300, "cascades once")
    assert timer.advance(300) == ["cascades once"]
    assert timer._wheel.array[3] == 3


def test_only_answers_that_passed_are_used_and_it_always_says_which(workspace, monkeypatch, capsys):
    monkeypatch.chdir(workspace.root / "notebooks")
    save(workspace, "force_complete")
    save(workspace, "timeout_path", "self.on_expiration()", "pass")
    workspace.save(exercises()["warm_up"], b"raise SystemExit")
    for _ in range(2):
        fetch = my_parts(2).replica_manager.fetch_class
        assert capsys.readouterr().out.splitlines() == [
            "Yours: force_complete.",
            "The library's: operation_state.",
            "The library's, because yours fails: timeout_path. With draft=True, yours runs.",
        ]
    assert fetch.force_complete.__qualname__ == "ForceComplete.force_complete"
    assert fetch.run.__qualname__ == "DelayedOperation.run"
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


def test_a_lesson_can_call_an_answer_whose_parameters_have_other_names(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root)
    text = b"def threads_needed(rate, a, b):\n    return int(-(-rate * (a + b) // 1000))"
    workspace.save(exercises()["threads_needed"], text)
    mine = my_answer("threads_needed")
    assert mine(10_000, wait_ms=500, work_ms=0.1) == mine(rate=10_000, a=500, b=0.1) == 5001


@pytest.mark.parametrize("options", [{"timer": "flat"}, {"chapter": "9"}])
def test_a_mistaken_choice_of_parts_is_named(workspace, monkeypatch, options):
    monkeypatch.chdir(workspace.root)
    with pytest.raises(CourseError, match=repr(*options.values())):
        my_parts(**options)


def test_the_class_as_built_marks_the_learners_lines_and_keeps_them_text(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root)
    save(workspace, "check_and_complete", "completed = 0", "completed = 0  # <img src=x>")
    listing = as_built("DelayedOperationPurgatory", chapter=3)
    (mine,) = (block.code for block in listing.blocks if block.is_mine)
    assert "def check_and_complete" in mine and "<img src=x>" in mine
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


@pytest.mark.parametrize("name", [name for name in exercises() if name.startswith("bug_")])
def test_a_fix_changes_the_symptom(solved, monkeypatch, capsys, name):
    monkeypatch.chdir(solved.root)
    show_symptom(name)
    shipped, fixed = capsys.readouterr().out.split("With the bug:")[1].split("With your fix:")
    assert shipped.strip() != fixed.strip()
    assert "No failure" not in shipped
