"""Brings the committed notebooks up to date: `python -m tools.notebooks [CHAPTER...]`.

It copies each starter into its `%%exercise` cell and each solution into its walk-through, runs
the notebook in a fresh workspace, and stores the outputs.
"""

import ast
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbclient
import nbformat

from purgatory_lab.course.catalogue import chapters, exercises, material
from purgatory_lab.course.workspace import Workspace
from purgatory_lab.views.live import WIDGET_TYPE

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def read(path: Path) -> Any:
    return nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]


def synchronise(notebook: Any) -> None:
    for cell in notebook.cells:
        if found := re.match(r"%%exercise (\w+)", cell.source):
            starter = exercises()[found[1]].starter.read_text(encoding="utf-8")
            cell.source = f"{found[0]}\n{starter.rstrip()}"
        elif name := cell.metadata.get("walkthrough"):
            before, _, rest = cell.source.partition("```python\n")
            code = bare(exercises()[name].solution.read_text(encoding="utf-8"))
            cell.source = f"{before}```python\n{code}\n```{rest.partition('```')[2]}"


def execute(notebook: Any, workspace: Workspace) -> None:
    folder = {"metadata": {"path": str(workspace.root / "notebooks")}}
    nbclient.NotebookClient(
        notebook, timeout=600, resources=folder, record_timing=False, coalesce_streams=True
    ).execute()


def bare(source: str) -> str:
    """Without the imports and docstrings, which the learner has just read in the starter."""
    dropped: set[int] = set()
    for node in ast.walk(ast.parse(source)):
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if isinstance(node, ast.stmt) and (
            is_text or isinstance(node, ast.Import | ast.ImportFrom)
        ):
            dropped.update(range(node.lineno, (node.end_lineno or node.lineno) + 1))
    lines = [line for number, line in enumerate(source.splitlines(), 1) if number not in dropped]
    return re.sub(r"^(class .*:)\n\n", r"\1\n", "\n".join(lines).strip(), flags=re.MULTILINE)


def _rebuild(path: Path) -> None:
    notebook = read(path)
    synchronise(notebook)
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        workspace.refresh()
        execute(notebook, workspace)
    notebook.metadata = nbformat.from_dict(_METADATA)  # type: ignore[no-untyped-call]
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            # With no kernel behind it a widget shows an error, where its still picture would do.
            output.get("data", {}).pop(WIDGET_TYPE, None)
    nbformat.write(notebook, path)  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    for chapter in [*map(int, sys.argv[1:])] or chapters():
        _rebuild(material() / chapters()[chapter])
        print(chapters()[chapter])
