"""Whatever happens in whatever order, every version that the course replaced can be restored."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from purgatory_lab.course import catalogue
from purgatory_lab.course import exercise as exercise_module
from purgatory_lab.course.workspace import Workspace
from purgatory_lab.course.workspace import folder as workspace_module
from purgatory_lab.course.workspace.cells import Cells
from purgatory_lab.course.workspace.storage import write_atomically

EXERCISE = catalogue.exercises()["warm_up"]

# Saves an answer, and dies half way through its nth write, with no clean-up of any kind.
DIES_WRITING = """
import os, sys
from pathlib import Path
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.workspace import Workspace
writes = []
def die(descriptor):
    writes.append(descriptor)
    if len(writes) == int(sys.argv[3]):
        os.ftruncate(descriptor, 3)
        os._exit(9)
os.fsync = die
Workspace(Path(sys.argv[1])).save(exercises()["warm_up"], sys.argv[2].encode())
"""


class Learner(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.serials = itertools.count()
        release = self.folder / "release"
        (release / "exercises").mkdir(parents=True)
        self.patches = [
            mock.patch.object(module, "material", lambda: release)
            for module in (exercise_module, workspace_module)
        ]
        for patch in self.patches:
            patch.start()
        assert EXERCISE.starter.is_relative_to(release)
        EXERCISE.starter.write_bytes(self.fresh("starter"))
        self.workspace = Workspace(self.folder / "work")
        self.workspace.refresh()
        self.cells = Cells(self.workspace)
        self.notebooks = [self.file]  # what the cell has held, in some saved notebook
        self.must_keep = set()

    def teardown(self):
        for data in self.must_keep:
            versions = self.workspace.history(EXERCISE).versions()
            self.workspace.restore(EXERCISE, next(v.number for v in versions if v.data == data))
            assert self.file == data
        for patch in self.patches:
            patch.stop()
        shutil.rmtree(self.folder)

    @property
    def file(self):
        return self.workspace.read(EXERCISE)

    def fresh(self, kind):
        return f"{kind} = {next(self.serials)}\n".encode()

    @rule()
    def edit_the_cell_and_run_it(self):
        self.notebooks.append(text := self.fresh("cell"))
        self.must_keep |= {self.file, text}
        self.cells.run(EXERCISE, text.decode())
        assert self.file == text

    @rule(windows=st.booleans())
    def save_from_an_editor(self, windows):
        text = self.fresh("editor")
        data = b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") if windows else text
        (self.workspace.root / EXERCISE.file).write_bytes(data)

    @rule(age=st.integers(0, 20))
    def run_all_on_a_stale_notebook(self, age):
        self.must_keep.add(before := self.file)
        self.cells = Cells(self.workspace)
        for _ in range(2):
            self.cells.run(EXERCISE, self.notebooks[age % len(self.notebooks)].decode())
        assert self.file == before

    @rule()
    def reset_and_undo(self):
        self.must_keep.add(before := self.file)
        self.workspace.save(EXERCISE, EXERCISE.starter.read_bytes())
        if before != self.file:
            self.workspace.restore(EXERCISE)
            assert self.file == before

    @rule()
    def reset(self):
        self.must_keep.add(self.file)
        self.workspace.save(EXERCISE, EXERCISE.starter.read_bytes())

    @rule()
    def upgrade_and_init(self):
        before = self.file
        EXERCISE.starter.write_bytes(starter := self.fresh("starter"))
        self.workspace.refresh()
        assert self.file == (starter if before.startswith(b"starter") else before)

    @rule(write=st.integers(1, 3))
    def be_killed_while_saving(self, write):
        before, text = self.file, self.fresh("cell")
        arguments = [self.workspace.root, text.decode(), str(write)]
        status = subprocess.call([sys.executable, "-c", DIES_WRITING, *arguments])
        assert status == 9 or (status, write) == (0, 3)
        assert self.file in (before, text)
        if self.file != before:
            self.must_keep.add(before)

    @invariant()
    def every_version_is_whole(self):
        kept = {version.data for version in self.workspace.history(EXERCISE).versions()}
        assert self.must_keep <= kept
        assert all(data.endswith(b"\n") for data in kept)


@pytest.mark.parametrize("examples", [3, pytest.param(15, marks=pytest.mark.slow)])
def test_no_version_is_ever_lost(examples):
    run_state_machine_as_test(
        Learner, settings=settings(max_examples=examples, stateful_step_count=25)
    )


def test_a_save_waits_for_a_program_that_has_the_file_open(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(), PermissionError()], os.replace

    def refusing(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", refusing)
    write_atomically(tmp_path / "answer.py", b"mine")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"mine"]
