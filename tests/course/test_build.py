"""However an answer is laid out, the one build keeps its text, its meaning and its place."""

import ast
import io
import subprocess
import sys
import tokenize
import traceback

import pytest

from purgatory_lab import ManualClock
from purgatory_lab.course.build import Answer, Program, build
from purgatory_lab.course.build.parts import parts_from
from purgatory_lab.course.build.renaming import rename_globals
from purgatory_lab.course.build.text import text_of
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker.isolation import check_file
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.project.trimming import trim
from purgatory_lab.races.scenarios import probe
from tests.course.answers import edited

HEAD = "from purgatory_lab.course import part_of\nclass TimeoutPath(part_of.DelayedOperation):\n"
BODY = "        if self.force_complete():\n            self.on_expiration()\n"
RUN = f"    def run(self):\n{BODY}"

COMMENTED = '''#!/usr/bin/env python
"""About my file."""
# above an import
from purgatory_lab.course import part_of  # ends an import that goes
from typing import (  # opens an import
    Any,  # inside an import
)
import math  # ends an import that stays

# above the class
class TimeoutPath(part_of.DelayedOperation):  # ends the class line
    # before the class's docstring
    """About my class.

    In two paragraphs."""  # ends the class's docstring

    # above the method
    def run(self):  # ends the def line
        # before the method's docstring
        """About my method, in café prose."""
        if self.force_complete() and math.pi:  # ends a statement
            self.on_expiration()
        # ends the method

    # ends the class
# ends the file
'''

# fmt: off
LAYOUTS = {
    "comments everywhere": COMMENTED,
    "comments, in a class that has to stay one": COMMENTED.replace("self.force", "super().force"),
    "two spaces, and a string of two lines": HEAD + '  def run(self):\n    if len("""\n  """) == 3 and self.force_complete():\n      self.on_expiration()\n',
    "eight spaces": HEAD + "        def run(self):\n            if self.force_complete():\n                self.on_expiration()\n",
    "one line": HEAD + "    def run(self): self.force_complete() and self.on_expiration()\n",
    "a class line of three lines": "from purgatory_lab.course import part_of\nclass TimeoutPath(\n    part_of.DelayedOperation\n):\n" + RUN,
    "semicolons": "import math; import os  # both\nA = 1; B = 2\n" + HEAD + "    x = 1; y = 2\n" + RUN,
    "a future import": "from __future__ import annotations\n" + HEAD + RUN,
    "names that the module or Python has": "from math import pi as ABC\nthreading = 'é'; type = 3\ndef Any(type): return f'{threading}{type}'\n" + HEAD + RUN.replace("if self", "if Any(type=type) == 'é3' and ABC > 3 and self"),
    "a global that changes": "Timeouts = 0\n" + HEAD + RUN + "        global Timeouts\n        Timeouts += 1\n",
    "a helper after the class": HEAD + "    def run(self):\n        expire(self)\ndef expire(self):\n" + BODY,
    "a decorator in the class": HEAD + "    def same(f): return f\n    @same\n" + RUN,
    "a method under two names": HEAD + RUN + "    expire = run\n",
    "an old attempt above": HEAD + "    def run(self): pass\n" + HEAD + RUN,
    "an old attempt in the class": HEAD + "    def run(self): pass\n" + RUN,
    "a default for one of our attributes": HEAD + "    timed_by = None\n" + RUN,
    "our class under another name": "from purgatory_lab import DelayedOperation as Base\nclass TimeoutPath(Base):\n" + RUN,
    "an import that may fail": "try:\n    from typing import Any\nexcept ImportError:\n    Any = None\n" + HEAD + RUN,
    "dotted imports": "import os.path, xml.dom, xml.sax\nimport os.path as io\nimport os\n" + HEAD + RUN.replace("if self", "if os.path is io and xml.dom and xml.sax and self"),
    "its own module, imported whole": "import purgatory_lab.purgatory.operation\n" + HEAD + RUN.replace("if self", "if purgatory_lab.purgatory.operation.ABC and self"),
    "a class that names itself": HEAD + "    SURE = True\n" + RUN.replace("if self", "if TimeoutPath.SURE and self"),
    "stars that hide our names": "from typing import *\nfrom ast import *  # its Any is not ours\nfrom multiprocessing import *\nfrom math import *\n" + HEAD + RUN.replace("if self", "if pi and self"),
    "a trial below": HEAD + RUN + "from purgatory_lab import DelayedOperation, DelayedOperationPurgatory, HeapTimer, ManualClock\nclass Trial(TimeoutPath, DelayedOperation):\n    try_complete = on_complete = bool\nDelayedOperationPurgatory('x', clock=ManualClock(), timer=HeapTimer)\nTrial(5).run()\n",
}
# fmt: on
every_layout = pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)


def answer_in(folder, name, text):
    (path := folder / f"{name}.py").write_text(text, encoding="utf-8")
    return Answer(exercises()[name], path)


def written_words(text):
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    yield from (token.string for token in tokens if token.type == tokenize.COMMENT)
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            yield from (ast.get_docstring(node) or "").split("\n")


@every_layout
def test_it_runs_among_other_answers_and_keeps_every_comment_and_docstring(tmp_path, text):
    others = [exercises()[name] for name in ("operation_state", "force_complete")]
    answers = [Answer(each, each.solution) for each in others]
    answers.append(answer_in(tmp_path, "timeout_path", text))
    parts = parts_from(Program(answers), "heap")
    purgatory = parts.new_purgatory("Fetch", ManualClock())
    purgatory.try_complete_else_watch(operation := probe(parts.operation, 0), ["a"])
    purgatory.advance_clock()
    assert operation.calls == ["on_complete", "on_expiration"]
    methods = (getattr(operation, name) for name in ("cancel", "force_complete", "run"))
    assert [m.__code__.co_filename for m in methods] == [str(each.path) for each in answers]

    built = text_of(build(answers)["purgatory_lab.purgatory.operation"])
    assert [words for words in written_words(text) if words not in built] == []
    assert "part_of" not in built


@pytest.mark.slow
@every_layout
def test_it_passes_its_check(tmp_path, text):
    answer = answer_in(tmp_path, "timeout_path", text)
    verdict = check_file(answer.exercise, answer.path)
    assert verdict.status is Status.PASSED, verdict.message


def test_a_star_import_leaves_the_modules_own_names_alone(tmp_path):
    text = "from threading import *\n" + edited("gauges")  # both have a Timer
    parts = parts_from(Program([answer_in(tmp_path, "gauges", text)]), "heap")
    assert parts.new_purgatory("Fetch", ManualClock()).watched == 0


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("import purgatory_lab.broker.delayed_fetch", "purgatory_lab.broker.delayed_fetch"),
        ("import purgatory_lab.broker.delayed_fetch as fetching", "fetching"),
        ("from purgatory_lab.broker import delayed_fetch", "delayed_fetch"),
    ],
)
def test_however_a_module_is_imported_it_has_the_other_answers_in_it(tmp_path, line, name):
    text = f"{line}\n{edited('handle_fetch')}    def kind(self): return {name}.DelayedFetch\n"
    reread = exercises()["fetch_reread"]
    program = Program([Answer(reread, reread.solution), answer_in(tmp_path, "handle_fetch", text)])
    kind = parts_from(program, "heap").replica_manager.kind(None)
    assert kind.on_complete.__code__.co_filename == str(reread.solution)


@pytest.mark.parametrize("layout", ["a class that names itself", "a helper after the class"])
def test_a_plain_answer_is_in_the_one_real_class(tmp_path, layout):
    package = build([answer_in(tmp_path, "timeout_path", LAYOUTS[layout])])
    tree = ast.parse(text_of(package["purgatory_lab.purgatory.operation"]))
    assert [n.name for n in tree.body if isinstance(n, ast.ClassDef)] == ["DelayedOperation"]


@pytest.mark.parametrize("call", ["self.on_expiration()", "super().on_expiration() or 1 / 0"])
def test_a_traceback_has_the_file_and_line_of_each_side(tmp_path, call):
    text = edited("timeout_path", "self.on_expiration()", call)
    answer = answer_in(tmp_path, "timeout_path", text)
    parts = parts_from(Program([answer]), "heap")
    purgatory, operation = parts.new_purgatory("Fetch", ManualClock()), probe(parts.operation, 0)
    operation.on_expiration = lambda: 1 / 0
    purgatory.try_complete_else_watch(operation, ["a"])
    with pytest.raises(ZeroDivisionError) as raised:
        purgatory.advance_clock()
    frames = {frame.name: frame for frame in traceback.extract_tb(raised.tb)}
    place = frames["run"].filename, frames["run"].lineno, frames["run"].line
    assert place == (str(answer.path), text.count("\n"), call)
    assert frames["advance_clock"].line == "operation.run()"


def test_a_global_is_renamed_only_where_it_is_meant():
    text = "import os\nclass A:\n    os = 1\n    def f(self, x=os): return os, self.os, g(os=1)\n"
    wanted = text.replace("import os", "import os as new").replace("return os", "return new")
    assert rename_globals(text + "def g(os): return os\n", {"os": "new"}).startswith(wanted)


@pytest.mark.parametrize(
    "stop",
    ["breakpoint()", "breakpoint()  # why", "if False: breakpoint()", "if False:\n\tbreakpoint()"],
)
def test_a_project_has_no_breakpoint(tmp_path, stop):
    text = HEAD + RUN + f"        {stop}\n".replace("\t", " " * 12)
    package = trim(build([answer_in(tmp_path, "timeout_path", text)]))
    built = text_of(package["purgatory_lab.purgatory.operation"])
    assert "breakpoint" not in ast.unparse(ast.parse(built))
    assert ("# why" in built) == ("# why" in stop)


def test_it_needs_only_the_standard_library():
    program = """
from purgatory_lab.course.build import Answer, Program
from purgatory_lab.course.catalogue.ch03_watcher_keys import check_watcher_lists as check
Program([Answer(check.exercise, check.exercise.solution)]).module("purgatory_lab.broker")
"""
    root = exercises()["warm_up"].solution.parents[1]
    subprocess.run([sys.executable, "-S", "-c", program], cwd=root, check=True)
