"""Whatever a learner does in whatever order, Run All and a new lesson leave the newest work."""

import itertools
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import nbformat
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from purgatory_lab.course import exercise as exercise_module
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker.verdict import Status, Verdict
from purgatory_lab.course.workspace import Workspace, progress
from purgatory_lab.course.workspace import folder as workspace_module
from purgatory_lab.course.workspace.autosave import date_typing
from purgatory_lab.course.workspace.cells import CellRun, Cells

EXERCISE, NOTEBOOK, MAGIC = exercises()["warm_up"], "notebooks/00_a.ipynb", "%%exercise warm_up\n"
ANY_CELL = st.integers(0, 5)


def by_its_name(_, path):
    return Verdict(Status.PASSED if path.read_text().startswith("right") else Status.FAILED, "")


class Learner(RuleBasedStateMachine):
    """Each text is `KIND = N`, and a higher N is newer. JupyterLab saves what is typed."""

    def __init__(self):
        super().__init__()
        self.folder, self.serials = Path(tempfile.mkdtemp()), itertools.count(1)
        self.release = self.folder / "release"
        for name in ("exercises", "notebooks"):
            (self.release / name).mkdir(parents=True)
        self.patches = [
            mock.patch.object(exercise_module, "material", lambda: self.release),
            mock.patch.object(workspace_module, "material", lambda: self.release),
            mock.patch.object(progress, "check_file", by_its_name),
            mock.patch.object(os, "fsync"),
        ]
        for patch in self.patches:
            patch.start()
        self.workspace = Workspace(self.folder / "work")
        self.ages, self.was_file = {}, set()
        self.publish()
        self.workspace.refresh()
        self.open_notebook()

    def teardown(self):
        for patch in self.patches:
            patch.stop()
        shutil.rmtree(self.folder)

    @property
    def file(self):
        return self.workspace.read(EXERCISE).decode()

    def fresh(self, kind):
        self.ages[text := f"{kind} = {next(self.serials)}\n"] = next(self.serials)
        return text

    def write_notebook(self, path, cells, *more):
        code = [new_code_cell(MAGIC + text, id=cell_id) for cell_id, text in cells.items()]
        nbformat.write(notebook := new_notebook(cells=[*code, *more]), path)
        return notebook

    def publish(self):
        EXERCISE.starter.write_bytes((starter := self.fresh("starter")).encode())
        self.write_notebook(self.release / NOTEBOOK, {"a": starter}, new_markdown_cell(starter))

    def open_notebook(self):
        self.load_the_page()
        self.restart_the_kernel()

    def load_the_page(self):
        cells = nbformat.read(self.workspace.root / NOTEBOOK, 4).cells
        code = [cell for cell in cells if cell.cell_type == "code"]
        self.cells = {cell.id: cell.source.removeprefix(MAGIC).rstrip() + "\n" for cell in code}

    def save_notebook(self):
        notebook = self.write_notebook(path := self.workspace.root / NOTEBOOK, self.cells)
        date_typing({"type": "notebook", "content": notebook}, path)

    def cell(self, number):
        return list(self.cells)[number % len(self.cells)]

    def run(self, cell_id):
        before, text = self.file, self.cells[cell_id]
        outcome = self.kernel.run(EXERCISE, text, cell_id)
        if outcome is CellRun.HELD_BACK_STARTER:
            self.cells[cell_id] = self.file
            self.kernel.note_holds(EXERCISE, self.file, cell_id)
        is_saved = outcome in (CellRun.SAVED, CellRun.SAVED_OVER_OTHER_WORK)
        assert self.file == (text if is_saved else before)
        if self.file != before and not before.startswith("starter"):
            assert not text.startswith("starter") and text not in self.was_file
            assert self.ages[text] > self.ages[before]
        if outcome is CellRun.HELD_BACK and text not in self.was_file:
            assert self.ages[text] < self.ages[before] or self.history().count(before) > 1
        self.note_the_time()
        return outcome

    @invariant()
    def note_the_time(self):
        """A file system's clock is too coarse for steps as quick as these."""
        self.was_file.add(self.file)
        root, stamps = self.workspace.root, self.workspace.cache.glob("typed/*")
        for path in (root / EXERCISE.file, root / NOTEBOOK, *stamps):
            if path.stat().st_mtime > 10**9:
                os.utime(path, (now := next(self.serials), now))

    @rule(number=ANY_CELL, kind=st.sampled_from(["right", "wrong"]))
    def type(self, number, kind):
        self.cells[self.cell(number)] = self.fresh(kind)
        self.save_notebook()

    @rule(number=ANY_CELL, kind=st.sampled_from(["right", "wrong"]), reload=st.booleans())
    def type_and_run(self, number, kind, reload):
        cell_id, before = self.cell(number), self.file
        self.cells[cell_id] = text = self.fresh(kind)
        if self.run(cell_id) is CellRun.HELD_BACK_FAILING:
            assert (before[:5], kind) == ("right", "wrong")
            self.workspace.save(EXERCISE, text.encode())  # "Use this cell instead"
            self.note_the_time()
        assert self.file == text
        if reload:  # before the notebook was saved, and the kernel lives on
            self.load_the_page()
            self.run(cell_id)
        self.save_notebook()

    @rule(number=ANY_CELL, above=st.booleans())
    def duplicate_a_cell(self, number, above):
        copy = {f"copy-{next(self.serials)}": self.cells[self.cell(number)]}
        self.cells = copy | self.cells if above else self.cells | copy
        self.save_notebook()

    @rule(number=ANY_CELL)
    def run_a_cell(self, number):
        self.run(self.cell(number))

    @rule()
    def run_all(self):
        for cell_id in list(self.cells):
            self.run(cell_id)

    @rule()
    def restart_the_kernel(self):
        self.kernel = Cells(self.workspace)

    @rule(kind=st.sampled_from(["right", "wrong"]))
    def edit_the_file(self, kind):
        self.workspace.remember(EXERCISE)
        (self.workspace.root / EXERCISE.file).write_bytes(self.fresh(kind).encode())

    @rule()
    def reset(self):
        self.workspace.save(EXERCISE, EXERCISE.starter.read_bytes())

    @rule(number=st.integers(0, 20))
    def restore(self, number):
        self.workspace.restore(EXERCISE, number % len(self.history()) + 1)

    def history(self):
        self.workspace.remember(EXERCISE)
        return [version.data.decode() for version in self.workspace.history(EXERCISE).versions()]

    @rule()
    def take_a_new_lesson(self):
        before, typed = self.file, set(self.cells.values()) - self.was_file
        self.publish()
        outcome = self.workspace.refresh()
        self.open_notebook()
        unrun = {text for text in typed if not text.startswith("starter")}
        work = unrun if before.startswith("starter") else {before, *unrun}
        shown = set(self.cells.values())
        assert self.file == before or before.startswith("starter")
        assert unrun <= shown
        if NOTEBOOK in outcome.set_aside:
            assert ("your work on warm_up" in outcome.carried[NOTEBOOK]) == bool(work)
            assert shown <= (work or {self.file})
            assert not work or max(work, key=self.ages.get) in shown

    @invariant()
    def nothing_is_lost(self):
        kept = self.workspace.history(EXERCISE).versions()
        assert self.was_file <= {self.file, *(version.data.decode() for version in kept)}


def test_the_newest_work_wins():
    run_state_machine_as_test(Learner, settings=settings(max_examples=40, stateful_step_count=30))
