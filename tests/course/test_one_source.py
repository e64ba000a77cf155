"""The library holds the one copy of each taught method, and the pages show all the rest."""

import ast
import inspect
import re
from collections import Counter

import jedi
import pytest

from purgatory_lab.broker.delayed_fetch import DelayedFetch
from purgatory_lab.broker.delayed_produce import DelayedProduce
from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.exercise import END_OF_PART_ONE, Track, material
from purgatory_lab.course.workspace.choosing import built_by
from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.purgatory.reaper import Reaper
from purgatory_lab.purgatory.system_timer import SystemTimer
from purgatory_lab.purgatory.watchers import WatcherLists
from purgatory_lab.timers.wheel import Bucket, Entry, WheelTimer
from tools import notebooks, starters
from tools.slides import slides_of

CLASSES = (
    *(DelayedOperation, WatcherLists, DelayedOperationPurgatory, SystemTimer, Reaper),
    *(Entry, Bucket, WheelTimer, DelayedProduce, DelayedFetch),
)
METHODS = {
    (kind, node.name): node
    for kind in CLASSES
    for node in ast.parse(inspect.getsource(kind)).body[0].body
    if isinstance(node, ast.FunctionDef)
}
TAUGHT = {
    (piece.owner, name)
    for exercise in built_by(END_OF_PART_ONE)
    for piece in exercise.pieces
    for name in piece.briefs
}


@pytest.fixture(scope="module")
def cells():
    return {at: notebooks.read(material() / name).cells for at, name in chapters().items()}


def test_starters_and_solutions_are_made_from_the_library():
    files = starters.files()
    stale = [path.name for path, text in files.items() if path.read_text("utf-8") != text]
    assert stale == [], "run `make notebooks`"


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("check_and_complete", {"watchers", "attempt"}), ("wheel_add", {"due", "fits", "bucket"})],
)
def test_in_an_editor_self_completes_to_what_the_exercise_may_use(
    name, wanted, monkeypatch, tmp_path
):
    monkeypatch.setattr(jedi.settings, "cache_directory", tmp_path)  # it is not safe to share
    typed = exercises()[name].starter.read_text("utf-8").partition("raise NotImplemented")[0]
    script = jedi.Script(typed + "self.", project=jedi.Project(material()))
    assert wanted <= {completion.name for completion in script.complete()}


def test_the_learner_writes_about_three_quarters_of_the_statements():
    counts = Counter()
    for method, node in METHODS.items():
        statements = sum(isinstance(each, ast.stmt) for each in ast.walk(node)) - 1
        counts[method in TAUGHT] += statements - bool(ast.get_docstring(node))
    assert counts[True] / counts.total() > 0.7


def test_every_method_is_in_a_class_that_ends_a_chapter(cells):
    shown = set()
    for chapter in range(2, 9):
        (cell,) = (cell for cell in cells[chapter] if cell.source.startswith("as_built("))
        for node in ast.parse(cell.outputs[-1].data["text/plain"]).body:
            shown |= {(node.name, getattr(member, "name", None)) for member in node.body}
    assert {(kind.__name__, name) for kind, name in METHODS} - shown == set()


def test_whatever_a_solution_uses_on_self_has_been_shown_or_written(cells):
    known = set()
    for chapter in range(END_OF_PART_ONE + 1):
        here = [exercise for exercise in built_by(chapter) if exercise.chapter == chapter]
        known |= {name for exercise in here for piece in exercise.pieces for name in piece.briefs}
        for cell in cells[chapter]:
            if cell.metadata.get("shows") or cell.metadata.get("walkthrough"):
                code = cell.source.partition("```python")[2].partition("```")[0]
                known |= set(re.findall(r"def (\w+)", code))
                known |= set(re.findall(r"(?m)^ +(?:self\.)?(\w+)(?:: .*)? = ", code))
            if (exercise := exercises().get(cell.metadata.get("walkthrough"))) in here:
                used = set(re.findall(r"self\.(\w+)", code))
                if exercise.pieces[0].owner not in CLASSES:  # the broker is large, so it may tell
                    used -= set(re.findall(r"\w+", exercise.starter.read_text("utf-8")))
                assert (
                    used - known - set(DelayedOperation.__abstractmethods__) - {"on_expiration"}
                    == set()
                ), exercise.name


def test_the_three_hour_plan_has_the_exercises_that_are_marked_for_it():
    plans = (material() / "docs" / "teaching.md").read_text(encoding="utf-8")
    plan = plans.partition("### Three hours")[2].partition("###")[0]
    marked = {name for name, exercise in exercises().items() if exercise.track is Track.SHORT}
    assert set(re.findall(r"`(\w+)`", plan)) & exercises().keys() == marked


@pytest.mark.parametrize(
    ("deck", "heading", "minutes"),
    [("90-minutes", "90 minutes", 90), ("three-hours", "Three hours", 180)],
)
def test_a_deck_fills_its_time_and_has_its_plans_exercises(deck, heading, minutes):
    plans = (material() / "docs" / "teaching.md").read_text(encoding="utf-8")
    plan, slides = plans.partition(f"### {heading}")[2].partition("###")[0], slides_of(deck)
    assert sum(slide.minutes for slide in slides) == minutes
    turns = re.findall(r"Your turn:\*\* `(\w+)`", "".join(slide.body for slide in slides))
    assert set(turns) == set(re.findall(r"`(\w+)`", plan)) & exercises().keys()


def test_a_chapter_has_at_most_five_required_exercises():
    required = Counter(e.chapter for e in exercises().values() if e.track is not Track.OPTIONAL)
    assert max(required.values()) <= 5
