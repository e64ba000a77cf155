"""The course, installed as a stranger would install it."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.exercise import material
from tests.programs import run, scripts

pytestmark = pytest.mark.slow

# A dependency that is not declared shows here, without running every notebook once more.
IMPORT_ALL = """
import importlib, pkgutil, sys, purgatory_lab
ours = [each.name for each in pkgutil.walk_packages(purgatory_lab.__path__, "purgatory_lab.")]
for name in (*sys.argv[1:], *ours):
    if not name.endswith("__main__") and ".browser." not in name:  # which runs only in Pyodide
        importlib.import_module(name)
"""


@pytest.fixture
def clone(tmp_path):
    """A repository of the files as they are now, committed or not."""
    root = tmp_path / "a clone"
    listing = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=material())
    for name in filter(lambda name: (material() / name).is_file(), listing.split("\0")):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(material() / name, root / name)
    run("git", "init", cwd=root)
    run("git", "add", ".", cwd=root)
    run("git", "-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-mx", cwd=root)
    return root


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_gives_a_workspace_whose_notebooks_run(clone, tmp_path, source):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", clone)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    else:
        requirement = f"git+{clone.as_uri()}"
    venv, work = tmp_path / "venv", tmp_path / "work"
    run(sys.executable, "-m", "venv", venv)
    python, command = scripts(venv) / "python", scripts(venv) / "purgatory-lab"
    pip = ["uv", "pip"] if shutil.which("uv") else [python, "-m", "pip"]
    environment = os.environ | {"VIRTUAL_ENV": str(venv)}
    run(*pip, "install", "-c", "constraints.txt", requirement, cwd=clone, env=environment)
    (installed,) = venv.rglob("site-packages/purgatory_lab")
    for name in run("git", "ls-files", "purgatory_lab", cwd=clone).splitlines():
        assert (installed.parent / name).is_file()
    shutil.move(clone, tmp_path / "gone")
    environment["PATH"] = os.pathsep.join([str(scripts(venv)), os.environ["PATH"]])

    run(command, "init", work)
    assert len([*work.glob("exercises/*.py")]) == len(exercises())
    names = ["force_complete", "kernel_cancel"]
    for name in names:
        shutil.copy(work / "solutions" / f"{name}.py", work / "exercises")
    report = json.loads(run(command, "check", *names, "--json", cwd=work))
    assert [row["status"] for row in report] == ["passed"] * len(names)
    run(command, "export", tmp_path / "project", cwd=work)
    assert "| I wrote |" in (tmp_path / "project" / "README.md").read_text(encoding="utf-8")
    lessons = "".join((work / name).read_text(encoding="utf-8") for name in chapters().values())
    imported = set(re.findall(r'(?m)^    "(?:from|import) ([\w.]+)(?= import | as |\\n)', lessons))
    assert {"kafka", "tornado.web"} < imported
    run(python, "-c", IMPORT_ALL, *imported, cwd=work)
    run(scripts(venv) / "jupyter-execute", "--inplace", chapters()[9], cwd=work, env=environment)
    assert "Yours: force_complete" in (work / chapters()[9]).read_text(encoding="utf-8")


def test_with_no_uv_the_lab_task_makes_its_own_environment(clone):
    folders = os.environ["PATH"].split(os.pathsep)
    path = os.pathsep.join(folder for folder in folders if not shutil.which("uv", path=folder))
    output = run(
        sys.executable, "tasks.py", "lab", "--help", cwd=clone, env=os.environ | {"PATH": path}
    )
    assert "open JupyterLab on the next chapter" in output
    assert "uv =" not in Path(clone, ".venv", "pyvenv.cfg").read_text()
    run(scripts(clone / ".venv") / "purgatory-lab", "reset", "warm_up", cwd=clone / "notebooks")
    assert (clone / "workspace" / "exercises" / "warm_up.py").is_file()
    assert run("git", "status", "--porcelain", cwd=clone) == ""


def test_the_environment_survives_a_foreign_folder_name_a_plain_locale_and_a_move(clone):
    environment = os.environ | {"LC_ALL": "C"}

    def lab_help(root):
        return run(sys.executable, "tasks.py", "lab", "--help", cwd=root, env=environment)

    first = clone.rename(clone.with_name("Kürs"))
    assert "open JupyterLab" in lab_help(first)
    (pointer,) = (first / ".venv").rglob("*purgatory_lab.pth")
    pointer.write_text(str(first), encoding="utf-8")  # as an installer leaves it
    assert "open JupyterLab" in lab_help(first)
    moved = first.rename(first.with_name("moved"))
    assert "open JupyterLab" in lab_help(moved)
    assert "roster" in run(scripts(moved / ".venv") / "purgatory-lab", "--help", env=environment)
