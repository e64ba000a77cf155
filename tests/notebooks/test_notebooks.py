import copy
import os
import re
import shutil
import subprocess
import sys

import pytest

from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.exercise import material
from tools import notebooks
from tools.conformance import jars

every_chapter = pytest.mark.parametrize("chapter", chapters())


def shipped(chapter):
    return notebooks.read(material() / chapters()[chapter])


@every_chapter
def test_cells_and_walk_throughs_equal_the_files(chapter):
    notebook = shipped(chapter)
    fresh = copy.deepcopy(notebook)
    notebooks.synchronise(fresh)
    assert fresh == notebook, "run `make notebooks`"
    names = [name for name, exercise in exercises().items() if exercise.chapter == chapter]
    sources = [cell.source for cell in notebook.cells]
    assert re.findall(r"^%%exercise (\w+)", "\n".join(sources), re.MULTILINE) == names
    assert (
        list(filter(None, (cell.metadata.get("walkthrough") for cell in notebook.cells))) == names
    )
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")


@every_chapter
def test_a_code_host_can_show_it_and_each_prediction_has_its_question_for_a_slide(chapter):
    assert (material() / chapters()[chapter]).stat().st_size < 1_000_000
    cells = [cell for cell in shipped(chapter).cells if cell.cell_type == "code"]
    assert all("?" in cell.metadata.get("slide", "") for cell in cells if "predict(" in cell.source)
    kinds = {kind for cell in cells for output in cell.outputs for kind in output.get("data", ())}
    assert "image/svg+xml" in kinds and not [kind for kind in kinds if "widget" in kind]


@every_chapter
def test_it_ends_with_bonus_tasks_and_links_to_kafkas_source(chapter):
    text = "\n".join(cell.source for cell in shipped(chapter).cells)
    assert "## Bonus tasks" in text
    if section := re.search(r"## In Kafka\n.*?\n## ", text, re.DOTALL):
        assert f"https://github.com/apache/kafka/blob/{jars.VERSION}/" in section[0]


@pytest.mark.parametrize("third", range(3))
def test_nbval_gets_the_committed_outputs_in_a_fresh_workspace(workspace, third):
    """Several at a time, because nbval takes three seconds to start."""
    names = list(chapters().values())[third::3]
    for name in names:
        shutil.copy(material() / name, workspace.root / name)
    options = ["-p", "nbval.plugin", "--nbval", "--nbval-current-env", "--assert=plain"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *names],
        cwd=workspace.root,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},  # the others are slow to load
        capture_output=True,
        errors="replace",
    )
    assert done.returncode == 0, done.stdout


def predicted(cell):
    return [o.data["text/html"] for o in cell.outputs if "Guess, and" in str(o.get("data"))]


@pytest.mark.slow
@every_chapter
def test_every_cell_runs_again_and_each_prediction_keeps_its_answer(workspace, chapter):
    """Each prediction is run twice over. Then all the cells are run again, from the bottom up."""
    notebook, cells = shipped(chapter), []
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in code:
        cells += [cell] * (2 if "predict(" in cell.source else 1)
    cells += reversed(code)
    notebook.cells = [copy.deepcopy(cell) for cell in cells]
    for number, cell in enumerate(notebook.cells):
        cell.id = str(number)
    notebooks.execute(notebook, workspace)
    changed = []
    for before, after in zip(cells, notebook.cells, strict=True):
        if "predict(" in before.source and "nbval-ignore-output" not in str(before.metadata):
            assert predicted(before)
            changed += [before.source] * (predicted(after) != predicted(before))
    assert changed == []


@pytest.mark.slow
@every_chapter
def test_it_runs_on_the_solutions_and_uses_every_one(all_solved, chapter):
    notebook, solved = shipped(chapter), all_solved
    notebooks.execute(notebook, solved)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    printed = "".join(output.get("text", "") for output in outputs)
    shown = "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs)
    assert "the reference" not in shown and "Using the library's" not in shown
    assert set(re.findall(r"^The library's(.*)", shown, re.MULTILINE)) <= {": none."}
    assert "until your" not in shown and "\n  ours " not in printed
    credits = "".join(re.findall(r"(?m)^(?:Yours|Using your|  \w).*", shown))
    mine = [name for name, exercise in exercises().items() if exercise.chapter == chapter]
    for name in mine:
        assert f"✓ {name}: passed" in shown
        is_used = name in credits or name == "review"  # which makes nothing to run
        assert is_used or printed.count("With your fix") == len(mine)
        assert solved.read(exercises()[name]) == exercises()[name].solution.read_bytes()
