"""Builds the reading copy, with the browser edition in it: `python -m tools.site [FOLDER]`.
It loads nothing from another host.
"""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from sphinx.cmd.build import build_main

from purgatory_lab.course.catalogue import chapters
from purgatory_lab.course.exercise import material
from purgatory_lab.course.workspace import Workspace
from purgatory_lab.views.drawing import widget
from purgatory_lab.views.drawing.player import WIDGET_TYPE
from tools import edition, notebooks, slides
from tools.folders import claim

_ASSETS = Path(__file__).with_name("site_assets")
_STORE = """import pathlib, sys
sys.path.append({!r})
import tools.stored_runs
tools.stored_runs.store_pictures_in(pathlib.Path({!r}))"""


def build(target: Path) -> None:
    claim(target)
    with tempfile.TemporaryDirectory() as temporary:
        pages, decks, built, runs = (
            Path(temporary, n) for n in ("pages", "decks", "built", "runs")
        )
        lessons = _run_lessons(Workspace(Path(temporary, "workspace")), runs)
        slides.write_decks(decks, lessons)
        _write_pages(pages, lessons)
        for builder, source, output in (
            ("html", pages, built),
            ("revealjs", decks, built / "slides"),
        ):
            options = ["-q", "-W", "-b", builder, "-c", _ASSETS, "-d", source / ".doctrees"]
            if build_main([*map(str, (*options, source, output))]):
                sys.exit("Sphinx failed: see above.")
            _add_player(output / "_static")
        shutil.copytree(runs, built / "_static" / "runs")
        edition.build(built / "run")
        shutil.copytree(built, target, dirs_exist_ok=True)


def _run_lessons(workspace: Workspace, runs: Path) -> dict[str, Any]:
    workspace.refresh()
    runs.mkdir()
    lessons = {name: notebooks.read(material() / name) for name in chapters().values()}
    for notebook in lessons.values():
        source = _STORE.format(str(_ASSETS.parents[1]), str(runs))
        notebook.cells.insert(0, nbformat.v4.new_code_cell(source))  # type: ignore[no-untyped-call]
        notebooks.execute(notebook, workspace)
        notebook.metadata.pop("widgets", None)
        notebook.cells = [_for_reading(cell) for cell in notebook.cells[1:]]
    return lessons


def _add_player(static: Path) -> None:
    """As a plain script, since a page that is opened from a folder may not import a module."""
    script = widget.SCRIPT.replace("export default", "return")
    (static / "player.js").write_text(f"const player = (() => {{\n{script}}})();", encoding="utf-8")
    (static / "player.css").write_text(widget.STYLE, encoding="utf-8")


def _write_pages(folder: Path, lessons: dict[str, Any]) -> None:
    shutil.copytree(material() / "docs", folder / "docs")
    (folder / "notebooks").mkdir()
    for name, notebook in lessons.items():
        notebook.metadata.language_info["pygments_lexer"] = "ipython3"
        title, _, rest = notebook.cells[0].source.partition("\n\n")
        link = _run_link("../", name, "Run this chapter")
        notebook.cells[0].source = f"{title}\n\n{link}\n\n{rest}"
        nbformat.write(notebook, folder / name)  # type: ignore[no-untyped-call]
    docs = sorted(f"docs/{path.name}" for path in (folder / "docs").glob("*.md"))
    docs.append(Path(shutil.copy(material() / "CHANGELOG.md", folder)).name)
    index = (material() / "README.md").read_text(encoding="utf-8")
    title, _, rest = index.partition("\n\n")
    index = f"{title}\n\n{_run_link('', chapters()[0], 'Start the course')}\n\n{rest}"
    index += '\nThere are also <a href="slides/index.html">slides for a workshop</a>.\n'
    for caption, names in ("Chapters", chapters().values()), ("Docs", docs):
        index += "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", *names, "```\n"])
    (folder / "index.md").write_text(index, encoding="utf-8")


def _run_link(up: str, notebook: str, words: str) -> str:
    return f'<a class="pl-run" href="{up}run/lab/index.html?path={notebook}">{words}</a>'


def _for_reading(cell: Any) -> Any:
    """The cell, without what only makes sense beside a kernel."""
    if cell.cell_type == "code":
        outputs = [] if cell.source.startswith("%%exercise") else cell.outputs
        cell.outputs = [output for output in outputs if not _is_a_credit(output)]
        for output in cell.outputs:
            output.get("data", {}).pop(WIDGET_TYPE, None)
    return cell


def _is_a_credit(output: Any) -> bool:
    text: str = output.get("data", {}).get("text/plain", "")
    return text.startswith(("Using the ", "None of this is yours"))


if __name__ == "__main__":
    site = Path(sys.argv[1] if sys.argv[1:] else "site").resolve()
    build(site)
    print(f"Open {site / 'index.html'}")
