"""No answer can break a picture. The pictures are the lessons' own cells."""

import ast
import functools
import json
import re
from xml.etree import ElementTree

import pytest

from purgatory_lab import views
from purgatory_lab.course import my_answer, my_parts
from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.checker.verdict import Status, Verdict
from purgatory_lab.course.exercise import material
from purgatory_lab.course.workspace import progress
from purgatory_lab.races import step_limit
from purgatory_lab.timers.kernels import Kernels, schedule_timers
from tests.course.answers import ANSWERS, CLASHING, SAVED, edited, save
from tools import notebooks

ACCIDENTS = {  # each takes the place of one method's body
    "a typo": "return slef",
    "no return": "pass",
    "a wrong type": "return 'soon'",
}


@pytest.fixture(autouse=True)
def _in_the_workspace(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root)
    monkeypatch.setattr(step_limit, "MAX_STEPS", 200_000)


def pretend(monkeypatch, status):
    """The verdicts have tests of their own, and take longer than the pictures do."""
    verdict = Verdict(status, "", can_run=True)
    monkeypatch.setattr(progress, "check_file", lambda *_: verdict)


@functools.cache
def cells():
    """Each cell that runs drafts, with the exercises whose drafts it would run."""
    found = {}
    for file in chapters().values():
        for cell in json.loads((material() / file).read_bytes())["cells"]:
            if cell["cell_type"] == "code" and "draft=True" in (text := "".join(cell["source"])):
                found[text] = set(re.findall(r'my_answer\("(\w+)"', text))
                if call := re.search(r"my_parts\((?:chapter=(\d+))?", text):
                    last = int(call[1] or 9)
                    timer = 4 if last == 4 else None if last < 4 or "heap" in text else 5
                    found[text] |= {
                        name
                        for name, each in exercises().items()
                        if each.carries_forward
                        and each.chapter <= last
                        and (each.chapter == timer or (each.chapter not in (4, 5) and last != 4))
                    }
    return found


def drawn(text):
    """The cell's picture, at the end of its tour."""
    names = vars(views) | {"my_answer": my_answer, "my_parts": my_parts, "parts": None}
    names |= {"Kernels": Kernels, "schedule_timers": schedule_timers}
    *before, last = map(ast.unparse, ast.parse(text).body)
    exec("\n".join(before), names)
    player = eval(last, names)
    film = player.drawn(player.tour, player.values) if player.tour else player.film
    ElementTree.fromstring(film.still())
    json.dumps(film.as_data())
    return film


def accidents(name):
    text = exercises()[name].solution.read_text(encoding="utf-8")
    for at, node in enumerate(ast.walk(ast.parse(text))):
        for accident in ACCIDENTS.values() if isinstance(node, ast.FunctionDef) else ():
            tree = ast.parse(text)
            list(ast.walk(tree))[at].body = ast.parse(accident).body
            yield ast.unparse(tree)


def answers_to(name, are_right):
    folders = ("right",) if are_right else ("wrong", "drafts")
    for exercise, told, edits in ANSWERS:
        is_loaded = "must define" not in (told or "")  # or else it is never run as a draft
        if exercise == name and (not told) == are_right and is_loaded:
            yield edited(name, *edits)
    for path in SAVED:
        if path.parent.name in folders and path.stem.partition("--")[0] == name:
            yield path.read_text(encoding="utf-8")
    yield from [CLASHING[name]] if are_right and name in CLASHING else ()
    yield from () if are_right else accidents(name)


DRAWN = [name for name in exercises() if any(name in used for used in cells().values())]


@pytest.mark.slow
@pytest.mark.parametrize("name", DRAWN)
def test_every_wrong_answer_and_accident_is_drawn_or_stops_at_its_own_line(
    workspace, monkeypatch, name
):
    pretend(monkeypatch, Status.FAILED)
    for answer in answers_to(name, are_right=False):
        workspace.save(exercises()[name], answer.encode())
        for cell in (cell for cell, used in cells().items() if name in used):
            problem = drawn(cell).problem
            assert not problem or f"\n{name}, line " in problem, (cell, answer)


@pytest.mark.slow
@pytest.mark.parametrize("name", DRAWN)
def test_every_right_answer_is_drawn_to_the_end(workspace, monkeypatch, name):
    pretend(monkeypatch, Status.FAILED)  # as a draft, it needs no compiling
    for answer in answers_to(name, are_right=True):
        workspace.save(exercises()[name], answer.encode())
        for cell in (cell for cell, used in cells().items() if name in used):
            assert not drawn(cell).problem, (cell, answer)


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", [p for p in SAVED if p.parent.name == "drafts"], ids=lambda p: p.stem
)
def test_a_chapter_runs_to_its_end_and_shows_the_mistake_in_its_picture(workspace, path):
    exercise = exercises()[path.stem.partition("--")[0]]
    workspace.save(exercise, path.read_bytes())
    notebook = notebooks.read(material() / chapters()[exercise.chapter])
    notebook.cells = [cell for cell in notebook.cells if "1_000_001" not in cell.source]
    notebook.cells = [cell for cell in notebook.cells if "extra_threads" not in cell.source]
    notebooks.execute(notebook, workspace)
    shown = [o.data for c in notebook.cells for o in c.get("outputs", ()) if "data" in o]
    pictures = "".join(data["text/plain"] for data in shown if "image/svg+xml" in data)
    assert f"\n{exercise.name}, line " in pictures


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("return slef", "Your code raised NameError"),
        (
            "return None",
            "After your next_high_watermark gave back None, the run ended in TypeError",
        ),
        ("raise SystemExit", "called exit()"),
        ("input()", "no keyboard"),
        ("while True: print('again')", "Is there a loop that never ends"),
        ("__import__('threading').Event().wait()", "Deadlock"),
        ("self.f = lambda: self.f(); self.f()", "RecursionError"),
    ],
)
def test_a_picture_shows_how_far_it_got(workspace, monkeypatch, capsys, line, told):
    pretend(monkeypatch, Status.FAILED)
    late = f"if self.log.end.offset > 1:\n            {line}\n        if len(self.isr)"
    save(workspace, "high_watermark", "if len(self.isr)", late)
    player = views.three_logs(my_parts(7, timer="heap", draft=True))
    film = player.press("Append", "Append")
    assert told in film.problem and film.problem.endswith(line)
    assert "P1 appends a record" in film.says
    assert "again" not in capsys.readouterr().out and len("".join(film.notices)) < 500
    assert not player.press("Undo").problem


def test_a_picture_passes_over_a_breakpoint_and_a_sleep(workspace, monkeypatch):
    pretend(monkeypatch, Status.FAILED)
    pause = "breakpoint(); __import__('time').sleep(10**6); print('<b>')\n        if len(self.isr)"
    save(workspace, "high_watermark", "if len(self.isr)", pause)
    film = views.three_logs(my_parts(7, timer="heap", draft=True)).press("Append")
    assert not film.problem and "passes over your breakpoint()" in film.notices[0]
    assert "&lt;b&gt;" in film.still()


def test_a_debugger_is_not_taken_for_an_endless_loop(workspace, monkeypatch):
    pretend(monkeypatch, Status.FAILED)
    monkeypatch.setattr("sys.breakpointhook", lambda: [n for n in range(300_000)])  # noqa: C416
    save(
        workspace, "warm_up", "    if data_at_ms is None", "    breakpoint()\n    if not data_at_ms"
    )
    assert my_answer("warm_up", draft=True)(120, 500) == 120


def test_a_picture_says_when_it_runs_an_answer_that_has_been_replaced(workspace, monkeypatch):
    pretend(monkeypatch, Status.PASSED)
    save(workspace, "high_watermark")
    player = views.three_logs(my_parts(7, timer="heap"))
    assert player.press("Append").notices == []
    save(workspace, "high_watermark", "if len(self.isr)", "if not len(self.isr)")
    assert player.press("Append").notices[0].startswith("Out of date: you have changed high_w")
    save(workspace, "high_watermark")
    assert player.press("Append").notices == []


def test_no_credit_goes_on_saying_that_an_answer_fails_or_is_not_started(workspace, monkeypatch):
    pretend(monkeypatch, Status.FAILED)
    unstarted = my_parts(2).credit
    save(workspace, "timeout_path", "self.on_expiration()", "pass")
    failing = my_parts(2).credit
    assert "because yours fails" in str(failing)
    save(workspace, "timeout_path")
    for credit in unstarted, failing:
        assert not re.search("fails|not started", str(credit))
        assert "This ran before your latest timeout_path" in str(credit)


def test_every_chapter_that_has_a_picture_for_drafts_is_among_those_cells():
    assert {exercises()[name].chapter for name in DRAWN} == {*range(1, 10), 11, 14, 16}
