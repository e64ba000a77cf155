"""Brings the committed notebooks up to date: `python -m tools.notebooks [CHAPTER...]`.

It makes the starters and solutions, copies them and the library's excerpts into their cells, runs
the notebook in a fresh workspace, and stores the outputs. It draws the README's picture too.
"""

import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbclient
import nbformat

from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.exercise import Exercise, Track, material
from purgatory_lab.course.workspace import Workspace
from purgatory_lab.views import dashboard
from purgatory_lab.views.drawing.player import WIDGET_TYPE
from tools import starters
from tools.excerpts import bare, excerpt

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
            _fill(cell, bare(exercises()[name].solution.read_text(encoding="utf-8")))
        elif names := cell.metadata.get("shows"):
            _fill(cell, excerpt(names))
    names = re.findall(r"^%%exercise (\w+)", "\n".join(c.source for c in notebook.cells), re.M)
    title, summary, *rest = notebook.cells[0].source.split("\n\n")
    rest = [paragraph for paragraph in rest if not paragraph.startswith("*Short of time")]
    plan = _workshop_line([exercises()[name] for name in names])
    notebook.cells[0].source = "\n\n".join([title, summary, *plan, *rest])


def _fill(cell: Any, code: str) -> None:
    before, _, rest = cell.source.partition("```python\n")
    cell.source = f"{before}```python\n{code}\n```{rest.partition('```')[2]}"


def _workshop_line(chapters_exercises: list[Exercise]) -> list[str]:
    def listed(names: list[str]) -> str:
        return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))

    done = [f"`{e.name}`" for e in chapters_exercises if e.track is Track.SHORT]
    skipped = [f"`{e.name}`" for e in chapters_exercises if e.track is not Track.SHORT]
    if not skipped:
        return []
    if not done:
        return ["*Short of time? Skip this chapter's exercises: the cells run without them.*"]
    return [f"*Short of time? Do {listed(done)}, and skip {listed(skipped)}.*"]


def execute(notebook: Any, workspace: Workspace) -> None:
    folder = {"metadata": {"path": str(workspace.root / "notebooks")}}
    client = nbclient.NotebookClient(
        notebook, timeout=600, resources=folder, record_timing=False, coalesce_streams=True
    )
    # Left to play an Output widget's part, nbclient writes to the socket on which it awaits the
    # cell's reply, and can sleep through that reply. This way, what is drawn lands in the cell.
    client.widget_registry.clear()
    client.execute()
    for cell in notebook.cells:
        if cell.cell_type == "code" and "@interact" in cell.source:  # its slider needs a kernel
            cell.outputs = [out for out in cell.outputs if WIDGET_TYPE not in out.get("data", {})]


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
    starters.write()
    dashboard().save(material() / "docs" / "machine.svg")
    for chapter in [*map(int, sys.argv[1:])] or chapters():
        _rebuild(material() / chapters()[chapter])
        print(chapters()[chapter])
