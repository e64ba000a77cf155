import json
from collections import Counter

import pytest

from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker.isolation import check_file
from purgatory_lab.course.checker.judge import Monitor, Wrong
from purgatory_lab.course.checker.running import run_check
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.exercise import material
from purgatory_lab.course.workspace import progress
from tests.course.answers import ANSWERS, CLASHING, SAVED, edited


def test_every_starter_reads_not_started(workspace, cli):
    done = cli("check", "--json", "--workspace", workspace.root)
    assert done.returncode == 0
    assert [(row["exercise"], row["file"], row["status"]) for row in json.loads(done.stdout)] == [
        (name, f"exercises/{name}.py", "not started") for name in exercises()
    ]


def test_every_solution_passes(solved_report):
    assert [row for row in solved_report if row["status"] != "passed"] == []
    assert len(solved_report) == len(exercises())


@pytest.mark.parametrize("folder", ["exercises", "solutions"])
def test_every_file_is_in_the_catalogue(folder):
    assert {path.stem for path in (material() / folder).glob("*.py")} == set(exercises())


def test_each_exercise_has_hints_three_wrong_answers_and_another_right_one():
    counts = Counter((name, message is None) for name, message, _ in ANSWERS)
    for name, exercise in exercises().items():
        assert counts[name, False] >= 3 and counts[name, True] >= 1, name
        assert len(exercise.hints) >= 2, name


def most_are_slow():
    """The quick run has one wrong answer to each step that needs no compiler."""
    seen = {name for name, exercise in exercises().items() if exercise.is_kernel or exercise.page}
    for name, message, edits in ANSWERS:
        marks = [pytest.mark.slow] * (name in seen or message is None)
        seen |= {name} if message else set()
        yield pytest.param(name, message, edits, marks=marks, id=f"{name}: {message or 'right'}")


@pytest.mark.parametrize(("name", "message", "edits"), [*most_are_slow()])
def test_an_answer_gets_the_verdict_meant_for_it(tmp_path, name, message, edits):
    exercise, path = exercises()[name], tmp_path / f"{name}.py"
    path.write_text(edited(name, *edits), encoding="utf-8")
    verdict = check_file(exercise, path)
    if message is None:
        assert verdict.status is Status.PASSED, verdict.message
    else:
        assert verdict.status is Status.FAILED
        assert verdict.message.startswith("Scenario: ")
        assert message in verdict.message


@pytest.mark.slow
@pytest.mark.parametrize("name", CLASHING)
def test_each_of_the_clashing_answers_passes_alone(tmp_path, name):
    (tmp_path / "answer.py").write_text(CLASHING[name], encoding="utf-8")
    verdict = check_file(exercises()[name], tmp_path / "answer.py")
    assert verdict.status is Status.PASSED, verdict.message


@pytest.mark.parametrize("name", [name for name in exercises() if not name.startswith("bug_")])
def test_a_check_names_its_scenario_before_it_calls_the_answer(name):
    monitor = Monitor()
    with pytest.raises((NotImplementedError, Wrong)):
        run_check(Answer(exercises()[name], exercises()[name].starter), monitor)
    assert monitor.number > 0


@pytest.mark.parametrize("name", [name for name in exercises() if name.startswith("bug_")])
def test_each_bug_is_still_there_after_an_edit_that_mends_nothing(workspace, name):
    exercise = exercises()[name]
    workspace.save(exercise, exercise.starter.read_bytes() + b"\nTOUCHED = True\n")
    assert progress.check(workspace, exercise).status is Status.FAILED


@pytest.mark.slow
def test_the_checks_reject_mutants_of_the_solutions():
    from tools import mutants

    assert mutants.main([]) == 0


@pytest.mark.slow
@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_an_answer_that_once_fooled_a_check_gets_the_right_verdict(path):
    verdict = check_file(exercises()[path.stem.partition("--")[0]], path)
    assert (verdict.status is Status.PASSED) == (path.parent.name == "right"), verdict.message
    if path.parent.name != "right":
        assert (
            path.read_text(encoding="utf-8").split("# It is told: ")[1].strip() in verdict.message
        )


def test_a_difference_is_shrunk_to_a_short_story_and_is_the_same_every_time():
    (path,) = (path for path in SAVED if path.stem == "wheel_add--four-levels")
    first, second = (check_file(exercises()["wheel_add"], path).message for _ in range(2))
    assert first == second
    assert "2. Add a timer for" in first and "3. " not in first


@pytest.mark.parametrize(
    ("setting", "name", "edits", "words"),
    [
        (
            "NUMBA_DISABLE_JIT=1",
            "kernel_reserve",
            (
                "def reserve",
                "def same(n): return n\ndef reserve",
                "len(handles)",
                "same(len(handles))",
            ),
            "numba cannot compile it",
        ),
        (
            "PYTHONOPTIMIZE=1",
            "warm_up",
            ("    if data", "    assert False\n    if data"),
            "Assertion",
        ),
        (
            "PYTHONWARNINGS=error",
            "warm_up",
            ("    if data", "    __import__('warnings').warn('x')\n    if data"),
            "Every scenario passed",
        ),
    ],
)
def test_no_setting_of_the_users_changes_a_verdict(
    tmp_path, monkeypatch, setting, name, edits, words
):
    monkeypatch.setenv(*setting.split("="))
    (path := tmp_path / f"{name}.py").write_text(edited(name, *edits), encoding="utf-8")
    assert words in check_file(exercises()[name], path).message
