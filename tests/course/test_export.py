"""`export` gives the learner their own code, as a project that needs no course."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.project.export import export
from purgatory_lab.course.workspace.choosing import built_by
from tests.course.answers import CLASHING, SECOND_TRY, save
from tests.programs import run, scripts

BUSY_BROKER = Path(__file__).with_name("busy_broker.py")
# It passes, and answers produces before fetches, where the library answers fetches first.
OTHER_ORDER = (
    "wake_ups",
    "self.fetch_purgatory.check_and_complete(key)\n        self.produce_purgatory",
    "self.produce_purgatory.check_and_complete(key)  # my comment\n        self.fetch_purgatory",
)
WITHOUT_THE_COURSE = (
    "import sys, pytest; sys.modules['purgatory_lab'] = None; sys.exit(pytest.main())"
)


def run_on(python, package, timer, folder):
    return run(
        python, BUSY_BROKER, package, timer, cwd=folder, env=os.environ | {"PYTHONPATH": "."}
    )


def test_an_export_has_the_learners_text_and_runs_as_their_answers_do(solved, tmp_path, cli):
    for name, text in CLASHING.items():
        if "kernel" not in name:
            solved.save(exercises()[name], text.encode())
    save(solved, *OTHER_ORDER)
    save(solved, "gauges", "len(self.timer)", "0")
    solved.save(exercises()["fetch_bytes"], exercises()["fetch_bytes"].starter.read_bytes())
    project = tmp_path / "my project"
    done = cli("export", project, "--workspace", solved.root)
    assert (done.returncode, "it has the library's: gauges." in done.stdout) == (0, True), done

    readme = (project / "README.md").read_text(encoding="utf-8")
    for words in ("`after_append`", "pass): `gauges`", "started): `fetch_bytes`"):
        assert words in readme
    code = "".join(path.read_text(encoding="utf-8") for path in project.rglob("*.py"))
    assert "# my comment" in code and "# a comment, among tabs" in code
    for words in ("above the imports", "above the class", "# at the end", "import Optional"):
        assert words in code
    assert "purgatory_lab" not in code and "part_of" not in code and "NotImplemented" not in code
    mine = run_on(sys.executable, "purgatory_lab.course", "wheel", solved.root)
    assert run_on(sys.executable, "my_purgatory", "wheel", project) == mine
    assert run_on(sys.executable, "purgatory_lab", "wheel", project) != mine


def test_it_works_before_any_exercise_is_begun(workspace, tmp_path):
    (tmp_path / "empty").mkdir()
    assert export(workspace, tmp_path / "empty").answers == []
    run(sys.executable, "-c", WITHOUT_THE_COURSE, "-k", "Heap or reaper", cwd=tmp_path / "empty")


@pytest.mark.parametrize("target", ["full", "full/precious"])
def test_anything_but_an_empty_folder_is_refused_untouched(workspace, tmp_path, cli, target):
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "precious").write_text("mine")
    done = cli("export", tmp_path / target, cwd=workspace.root)
    assert (done.returncode, "not an empty folder" in done.stderr) == (2, True)
    assert [path.read_text() for path in (tmp_path / "full").iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("line", "use", "message"),
    [
        ("import psutil", "psutil.cpu_count()", "timeout_path.py uses psutil"),
        ("from purgatory_lab.races import step", "step('x')", "uses purgatory_lab.races"),
        ("from purgatory_lab.broker import Parts", "Parts", "does not import"),
    ],
)
def test_an_answer_that_cannot_stand_alone_is_named(workspace, tmp_path, line, use, message):
    edits = (
        "class Time",
        f"{line}\nclass Time",
        "        if has_won",
        f"        {use}\n        if has_won",
    )
    save(workspace, "timeout_path", *edits)
    with pytest.raises(CourseError, match=message):
        export(workspace, tmp_path / "project")
    assert not (tmp_path / "project").exists()


@pytest.mark.slow
def test_it_installs_and_passes_its_tests_in_a_clean_environment(solved, tmp_path):
    for name, text in CLASHING.items():
        solved.save(exercises()[name], text.encode())
    save(solved, *OTHER_ORDER)
    project, venv = tmp_path / "project", tmp_path / "venv"
    assert len(export(solved, project).answers) == len(built_by(99)) + 1  # and wait_until
    run(sys.executable, "-m", "venv", venv)
    python = scripts(venv) / "python"
    pip = ["uv", "pip"] if shutil.which("uv") else [python, "-m", "pip"]
    constraints = Path(__file__).parents[2] / "constraints.txt"
    environment = os.environ | {"VIRTUAL_ENV": str(venv)}
    run(*pip, "install", "-c", constraints, ".[test]", cwd=project, env=environment)
    assert "purgatory-lab" not in run(*pip, "list", env=environment)
    shutil.rmtree(project / "my_purgatory")  # from here on, only what was installed

    assert " passed" in run(python, "-m", "pytest", cwd=project)
    example = run(python, "example.py", cwd=project)
    assert "parked: 1 produce, 1 fetch" in example and example.count("is answered: NONE") == 3
    for timer in ("wheel", "numba"):
        mine = run_on(sys.executable, "purgatory_lab.course", timer, solved.root)
        assert run_on(python, "my_purgatory", timer, project) == mine


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "edits"),
    [
        ("try_complete_else_watch", (SECOND_TRY, "\n")),
        ("try_complete_else_watch", ("operation.cancel()", "pass")),
        ("force_complete", ("with self.flag_lock:", "if True:")),
    ],
)
def test_its_tests_catch_a_race_that_is_brought_in_later(workspace, tmp_path, name, edits):
    export(workspace, project := tmp_path / "project")
    path = project / f"my_purgatory/{exercises()[name].home.partition('.')[2].replace('.', '/')}.py"
    path.write_text(path.read_text("utf-8").replace(*edits, 1), "utf-8")
    command = [sys.executable, "-c", WITHOUT_THE_COURSE, "-x", "tests/test_races.py"]
    assert "1 failed" in subprocess.run(command, cwd=project, capture_output=True, text=True).stdout


def test_it_loads_numba_only_for_the_numba_wheel(solved, tmp_path):
    export(solved, project := tmp_path / "project")
    program = """
import sys, my_purgatory.aio, my_purgatory.broker
for timer in my_purgatory.WheelTimer, my_purgatory.HeapTimer:
    my_purgatory.DelayedOperationPurgatory("x", timer=timer).close()
print("numba" in sys.modules, "numpy" in sys.modules)
"""
    assert run(sys.executable, "-c", program, cwd=project) == "False False\n"
