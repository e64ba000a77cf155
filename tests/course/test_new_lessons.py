"""A saved notebook makes way for a new lesson, whatever is in it."""

import errno
import json
import os
import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.workspace.cells import CellRun, Cells
from purgatory_lab.course.workspace.source import digest

EXERCISE, NAME = exercises()["force_complete"], chapters()[2]
MAGIC, STARTER = "%%exercise force_complete", EXERCISE.starter.read_text(encoding="utf-8")
OLD_STARTER = "import threading\n" + STARTER


@pytest.fixture
def old(workspace):
    """It was made by a release with other lessons, and another starter."""
    shipped = {EXERCISE.file: [digest(OLD_STARTER.encode())]}
    (workspace.state / "workspace.json").write_text(json.dumps({"format": 1, "shipped": shipped}))
    workspace.save(EXERCISE, OLD_STARTER.encode())
    return workspace


def save_notebook(workspace, *cells, after_the_file=True):
    made = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    nbformat.write(new_notebook(cells=made), workspace.root / NAME)
    saved_s = (workspace.root / EXERCISE.file).stat().st_mtime + (60 if after_the_file else -60)
    os.utime(workspace.root / NAME, (saved_s, saved_s))


def renewed(workspace):
    """What is said to be carried over, and what the exercise's cells hold."""
    said = workspace.refresh().carried[NAME]
    notebook = nbformat.read(workspace.root / NAME, 4)
    nbformat.validate(notebook)
    assert said in notebook.cells[0].source
    return said, [c.source.partition("\n")[2] for c in notebook.cells if c.source.startswith(MAGIC)]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (f"{MAGIC}\nnewer = 1", "newer = 1"),
        (f"{MAGIC}\r\nnewer = 1\r\nmore = 2\r\n", "newer = 1\nmore = 2"),
        (f"{MAGIC} # try 2\nnewer = 1", "newer = 1"),
        (f"\n# my try\n{MAGIC}\nnewer = 1", "\n# my try\nnewer = 1"),
        (f"  {MAGIC}\n  newer = 1", "newer = 1"),
        ("%%exercise   exercises/force_complete.py\t\nnewer = 'é'", "newer = 'é'"),
    ],
)
def test_newer_typing_wins_over_the_file_however_it_is_typed(old, source, text):
    old.save(EXERCISE, b"older = 1\n")
    save_notebook(old, source)
    assert renewed(old) == ("It has your work on force_complete.", [text])
    assert old.read(EXERCISE) == b"older = 1\n"


def test_the_file_wins_over_a_cell_that_was_run_before_it(old):
    for text in (b"older = 1\n", b"newer = 1\n"):
        old.save(EXERCISE, text)
    save_notebook(old, f"{MAGIC}\nolder = 1", f"{MAGIC}\n{OLD_STARTER}")
    assert renewed(old)[1] == ["newer = 1"]


def test_typing_from_before_the_file_is_carried_and_does_not_replace_it(old):
    old.save(EXERCISE, b"newer = 1\n")
    save_notebook(old, f"{MAGIC}\nolder = 1", after_the_file=False)
    assert renewed(old)[1] == ["newer = 1", "older = 1"]
    assert Cells(old).run(EXERCISE, "older = 1", "a") is CellRun.HELD_BACK


def test_each_try_that_was_never_run_gets_a_cell(old):
    old.save(EXERCISE, b"one = 1\n")
    save_notebook(old, f"{MAGIC}\none = 1", f"{MAGIC} # try 2\ntwo = 2", f"{MAGIC}\nthree = 3")
    assert renewed(old)[1] == ["one = 1", "two = 2", "three = 3"]


def test_a_note_that_quotes_the_magic_is_no_answer(old):
    save_notebook(old, f"{MAGIC}\n{OLD_STARTER}", new_markdown_cell(f"{MAGIC}\nis how it starts"))
    assert renewed(old) == ("You had no answers to carry over.", [STARTER.rstrip()])


@pytest.mark.parametrize("first", ["%%exercise forcecomplete", "%%exercise gauges", f"x\n{MAGIC}"])
def test_a_cell_with_no_place_in_the_lesson_is_said_to_be_left_out(old, first):
    save_notebook(old, f"{first}\nmine = 1")
    said, cells = renewed(old)
    assert said.startswith("Not carried over: 1 of your cells") and cells == [STARTER.rstrip()]


@pytest.mark.parametrize("was_run", [False, True])
def test_a_plan_in_comments_is_work(old, was_run):
    plan = OLD_STARTER + "# first take the lock"
    if was_run:
        Cells(old).run(EXERCISE, plan)
    save_notebook(old, f"{MAGIC}\n{plan}")
    assert renewed(old)[1] == [plan]


def test_a_new_starter_does_not_replace_a_plan_in_the_file(old):
    old.save(EXERCISE, plan := (OLD_STARTER + "# first take the lock\n").encode())
    old.refresh()
    assert Cells(old).run(EXERCISE, STARTER, "a") is CellRun.HELD_BACK_STARTER
    assert old.read(EXERCISE) == plan


DAMAGE = {
    "cut short": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "zeros": lambda data: bytes(len(data)),
    "no metadata": lambda data: data.replace(b'\n "metadata"', b'\n "other"'),
    "no cells": lambda data: data.replace(b'"cells"', b'"other"'),
    "no source": lambda data: data.replace(b'"source"', b'"other"'),
    "a number for a source": lambda data: data.replace(b'"source": [', b'"source": 1, "was": ['),
    "a list": lambda data: b"[]",
    "a later format": lambda data: data.replace(b'"nbformat": 4', b'"nbformat": 9'),
    "a merge conflict": lambda data: b"<<<<<<< HEAD\n" + data,
    "not UTF-8": lambda data: data.replace(b"mine", b"caf\xe9"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_notebook_is_named_and_gets_its_lesson_once_repaired(old, kind):
    save_notebook(old, f"{MAGIC}\nmine = 1")
    whole = (old.root / NAME).read_bytes()
    (old.root / NAME).write_bytes(damaged := DAMAGE[kind](whole))
    for _ in range(2):
        outcome = old.refresh()
        assert [problem.split(" is damaged: ")[0] for problem in outcome.damaged] == [NAME]
        assert NAME not in outcome.kept and (old.root / NAME).read_bytes() == damaged
    (old.root / NAME).write_bytes(whole)
    assert renewed(old)[1] == ["mine = 1"]


def test_init_does_all_that_it_can_and_names_what_it_cannot(old, cli):
    (old.root / chapters()[0]).unlink()
    (old.root / chapters()[0]).mkdir()
    (old.root / chapters()[1]).write_text("")
    shutil.rmtree(old.root / "solutions")
    save_notebook(old, f"{MAGIC}\nmine = 1")
    done = cli("init", old.root)
    assert done.returncode == 2 and "It has your work on force_complete." in done.stdout
    assert "00_start_here.ipynb: Not a regular file" in done.stderr
    assert f"{chapters()[1]} is damaged: it is empty" in done.stderr
    assert len([*old.root.glob("solutions/*.py")]) == len(exercises())


def test_a_read_only_folder_is_named_and_gets_its_lessons_later(old, monkeypatch):
    save_notebook(old, f"{MAGIC}\nmine = 1")
    opens = Path.open

    def refusing(path, mode="r", *arguments, **options):  # permissions do not stop root
        if path.parent.name == "notebooks" and "r" not in mode:
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return opens(path, mode, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refusing)
        assert old.refresh().failed == [f"{old.root / 'notebooks'}: Permission denied."]
    assert renewed(old)[1] == ["mine = 1"]
