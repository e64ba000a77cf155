import threading

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

from purgatory_lab.course import my_answer, my_parts, show_symptom
from purgatory_lab.course.assembly import assemble, disable_library
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.magics import register
from purgatory_lab.course.mine import load
from purgatory_lab.races.scenarios import Probe
from purgatory_lab.sim import simulate
from purgatory_lab.views import dashboard_run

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


@pytest.mark.parametrize("timer", ["wheel", "numba"])
def test_the_solutions_are_a_whole_broker_with_the_librarys_parts_switched_off(monkeypatch, timer):
    expected = dashboard_run().report(), simulate(TROUBLED).report()
    for exercise in PARTS:
        disable_library(exercise, monkeypatch.setattr)
    with pytest.raises(RuntimeError, match="switched off"):
        dashboard_run(assemble({}, "wheel"))
    parts = assemble(
        {exercise.name: load(exercise, exercise.solution) for exercise in PARTS}, timer
    )
    assert (dashboard_run(parts).report(), simulate(TROUBLED, parts).report()) == expected

    answered = threading.Event()
    kind = type("Live", (Probe, parts.operation), {"on_complete": lambda _: answered.set()})
    with parts.new_purgatory("Fetch") as live:
        live.try_complete_else_watch(kind(1), ["a"])
        assert answered.wait(60)


def test_only_answers_that_passed_are_used_and_it_says_which(workspace, monkeypatch, capsys):
    monkeypatch.chdir(workspace.root / "notebooks")
    good, bad = exercises()["force_complete"], exercises()["timeout_path"]
    workspace.save(good, good.solution.read_bytes())
    workspace.save(bad, b"raise SystemExit")
    fetch = my_parts(2).replica_manager.fetch_class
    assert fetch.force_complete.__qualname__ == "ForceComplete.force_complete"
    assert fetch.run.__qualname__ == "DelayedOperation.run"
    assert my_answer("warm_up")(None, 7) == 7
    assert capsys.readouterr().out.splitlines() == [
        "Yours: force_complete.",
        "The library's: timeout_path.",
        "Using the reference warm_up.",
    ]


@pytest.mark.parametrize("name", [name for name in exercises() if name.startswith("bug_")])
def test_a_fix_changes_the_symptom(solved, monkeypatch, capsys, name):
    monkeypatch.chdir(solved.root)
    show_symptom(name)
    shipped, fixed = capsys.readouterr().out.split("With the bug:")[1].split("With your fix:")
    assert shipped.strip() != fixed.strip()
    assert "No failure" not in shipped


def test_the_magics_save_check_and_keep_a_learners_text_as_text(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root / "notebooks")
    shell = InteractiveShell.instance()
    register(shell)
    with capture_output() as shown:
        shell.run_cell("%%exercise warm_up\ndef wait_ms(a, b):\n    return '<img src=x>'")
        shell.run_cell("%hint warm_up")
        shell.run_cell("%%exercise warmup\nx = 1")
    InteractiveShell.clear_instance()
    verdict, hint = (output.data["text/html"] for output in shown.outputs)
    assert "failed" in verdict and "&lt;img" in verdict and "<img" not in verdict
    assert "1 of 2" in hint
    assert shown.stdout.strip() == "no exercise is called 'warmup'. The nearest is warm_up."
    assert b"<img" in workspace.read(exercises()["warm_up"])
