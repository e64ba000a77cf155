import ast
import copy
import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from jupyter_client.channels import ZMQSocketChannel

from purgatory_lab.course.build import Answer
from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.exercise import material
from tools import notebooks
from tools.conformance import jars

WITH_NO_SECTION_ON_KAFKA = 0, 10, 12, 13, 14, 15
SNIPPET = re.compile(r"```python\n(.*?)```", re.DOTALL)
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
def test_a_code_host_can_show_it(chapter):
    assert (material() / chapters()[chapter]).stat().st_size < 1_000_000
    cells = [cell for cell in shipped(chapter).cells if cell.cell_type == "code"]
    kinds = {kind for cell in cells for output in cell.outputs for kind in output.get("data", ())}
    assert "image/svg+xml" in kinds and not [kind for kind in kinds if "widget" in kind]


@every_chapter
def test_it_ends_with_bonus_tasks_and_links_to_kafkas_source(chapter):
    text = "\n".join(cell.source for cell in shipped(chapter).cells)
    assert "## Bonus tasks" in text
    section = re.search(r"## In Kafka\n.*?\n## ", text, re.DOTALL)
    assert bool(section) == (chapter not in WITH_NO_SECTION_ON_KAFKA)
    if section:
        assert f"https://github.com/apache/kafka/blob/{jars.VERSION}/" in section[0]
        assert re.search(r"Read Kafka.*/blob/[\d.]+/\S+#L\d+-L\d+\).*\?\n\n<details", section[0])


@pytest.mark.parametrize("name", exercises())
def test_a_walk_through_can_be_pasted_and_is_the_solution(name, tmp_path):
    exercise = exercises()[name]
    (cell,) = (c for c in shipped(exercise.chapter).cells if c.metadata.get("walkthrough") == name)
    text = SNIPPET.findall(cell.source)[0]
    assert exercise.defines in Answer(exercise, tmp_path / "pasted.py", text=text).run()
    assert statements(text) == statements(exercise.solution.read_text(encoding="utf-8"))


def statements(text):
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef | ast.Module):
            node.body = node.body[bool(ast.get_docstring(node)) :]
    return ast.dump(tree)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["library.md", "races.md"])
def test_the_docs_snippets_run(page, tmp_path):
    code = "\n".join(SNIPPET.findall((material() / "docs" / page).read_text(encoding="utf-8")))
    calls = [f"{name}()" for name in re.findall(r"^def (test_\w+)", code, re.MULTILINE)]
    (tmp_path / "snippets.py").write_text("\n".join([code, *calls]), encoding="utf-8")
    subprocess.run([sys.executable, "snippets.py"], cwd=tmp_path, check=True)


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
    prose = [cell for cell in notebook.cells if cell.cell_type == "markdown" and not cell.metadata]
    to_paste = [text for cell in prose for text in SNIPPET.findall(cell.source)]
    notebook.cells += map(nbformat.v4.new_code_cell, to_paste)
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
        is_used = name in credits or name in ("review", "readings", "find_a_race")  # no later use
        assert is_used or printed.count("With your fix") == len(mine)
        assert solved.read(exercises()[name]) == exercises()[name].solution.read_bytes()


def test_lab_does_the_terminals_jobs(workspace):
    warm_up = exercises()["warm_up"]
    workspace.save(warm_up, warm_up.solution.read_bytes())
    said = {
        "status": "1 passed",
        "solution warm_up": "return min(",
        "reset warm_up": "Your answer is the starter now",
        "history warm_up": "1",
        "restore warm_up": "is your answer now",
        "pack": "Download purgatory-lab.zip",
        "export": "Download my-purgatory.zip",
    }
    lines = ["%load_ext purgatory_lab.course", *(f"%lab {command}" for command in said)]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, lines)])
    notebooks.execute(notebook, workspace)
    for cell, words in zip(notebook.cells[1:], said.values(), strict=True):
        assert words in str(cell.outputs), cell.source
    assert workspace.read(warm_up) == warm_up.solution.read_bytes()


def test_what_interact_draws_is_kept_and_nothing_is_sent_while_a_reply_is_awaited(
    workspace, monkeypatch
):
    sent, send = [], ZMQSocketChannel.send

    def record(channel, message):
        sent.append(message["msg_type"])
        send(channel, message)

    monkeypatch.setattr(ZMQSocketChannel, "send", record)
    source = "from ipywidgets import interact\n@interact(n=(0, 9))\ndef draw(n=3): print(n * n)"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    notebooks.execute(notebook, workspace)
    assert [output.get("text") for output in notebook.cells[0].outputs] == ["9\n"]
    assert "execute_request" in sent
    assert "comm_msg" not in sent
