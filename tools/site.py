"""Builds the reading copy: `python -m tools.site [FOLDER]`. It loads nothing from the network."""

import itertools
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from sphinx.cmd.build import build_main

from purgatory_lab.course.catalogue import chapters
from purgatory_lab.course.exercise import material
from purgatory_lab.views import dashboard_run
from purgatory_lab.views.overview import Dashboard
from tools import notebooks, slides
from tools.folders import claim

_ASSETS = Path(__file__).with_name("site_assets")
_SLIDERS = {
    "fetch.min.bytes": (1, 2000, 10_000, 20_000, 100_000),
    "fetch.max.wait.ms": (20, 100, 500, 2000),
    "follower lag (ms)": (0, 20, 100, 400, 800),
}
_START = (2, 2, 2)


def build(target: Path) -> None:
    claim(target)
    with tempfile.TemporaryDirectory() as temporary:
        pages, decks, built = (Path(temporary, name) for name in ("pages", "decks", "built"))
        _write_pages(pages)
        slides.write_decks(decks)
        for builder, source, output in (
            ("html", pages, built),
            ("revealjs", decks, built / "slides"),
        ):
            options = ["-q", "-W", "-b", builder, "-c", _ASSETS, "-d", source / ".doctrees"]
            if build_main([*map(str, (*options, source, output))]):
                sys.exit("Sphinx failed: see above.")
        shutil.copytree(built, target, dirs_exist_ok=True)
    _record_runs(target / "_static" / "runs")


def _write_pages(folder: Path) -> None:
    shutil.copytree(material() / "docs", folder / "docs")
    (folder / "notebooks").mkdir()
    for name in chapters().values():
        notebook = notebooks.read(material() / name)
        notebook.cells = [shown for cell in notebook.cells for shown in _for_reading(cell)]
        notebook.metadata.language_info["pygments_lexer"] = "ipython3"
        nbformat.write(notebook, folder / name)  # type: ignore[no-untyped-call]
    docs = sorted(f"docs/{path.name}" for path in (folder / "docs").glob("*.md"))
    index = (material() / "README.md").read_text(encoding="utf-8")
    index += '\nThere are also <a href="slides/index.html">slides for each chapter</a>.\n'
    for caption, names in ("Chapters", chapters().values()), ("Docs", docs):
        index += "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", *names, "```\n"])
    (folder / "index.md").write_text(index, encoding="utf-8")


def _for_reading(cell: Any) -> list[Any]:
    """The cell, without what only makes sense beside a kernel."""
    if cell.cell_type != "code":
        return [cell]
    if cell.source.startswith("%%exercise"):
        cell.outputs = []
    cell.outputs = [output for output in cell.outputs if not _is_a_credit(output)]
    for output in cell.outputs:
        if "image/png" in output.get("data", {}):
            cell.metadata["mystnb"] = {"image": {"alt": output.data["text/plain"]}}
    if cell.source.startswith("guess = "):
        cell.metadata.setdefault("tags", []).append("hide-output")
    if cell.source.splitlines()[-1].startswith("dashboard("):
        cell.outputs = []
        return [cell, nbformat.v4.new_markdown_cell(_sliders())]  # type: ignore[no-untyped-call]
    return [cell]


def _is_a_credit(output: Any) -> bool:
    text: str = output.get("data", {}).get("text/plain", "")
    return text.startswith(("Using the ", "None of this is yours"))


def _sliders() -> str:
    inputs = "".join(
        f'<label><span>{label}</span><input type="range" max="{len(values) - 1}" value="{start}" '
        f'data-values="{json.dumps(values)}"><output></output></label>'
        for (label, values), start in zip(_SLIDERS.items(), _START, strict=True)
    )
    picture = f'<img src="../_static/runs/{_run_name(_START)}.png" alt="The broker dashboard">'
    note = (
        "<small>These runs were computed, on the library's parts, when this page was built.</small>"
    )
    script = '<script src="../_static/runs/captions.js"></script>'
    return f'<div class="sliders">{inputs}{picture}<p></p>{note}{script}</div>'


def _record_runs(folder: Path) -> None:
    folder.mkdir()
    picture, captions = Dashboard(), {}
    for places in itertools.product(*(range(len(values)) for values in _SLIDERS.values())):
        size, wait, lag = (row[at] for row, at in zip(_SLIDERS.values(), places, strict=True))
        picture.draw(dashboard_run(min_bytes=size, max_wait_ms=wait, follower_lag_ms=lag))
        (folder / f"{_run_name(places)}.png").write_bytes(picture.png())
        captions[_run_name(places)] = {"alt": picture.title, "text": picture.caption}
    # A script, since a page opened from a USB stick may not fetch a JSON file.
    (folder / "captions.js").write_text(f"window.runs = {json.dumps(captions)};", encoding="utf-8")


def _run_name(places: tuple[int, ...]) -> str:
    return "-".join(map(str, places))


if __name__ == "__main__":
    site = Path(sys.argv[1] if sys.argv[1:] else "site").resolve()
    build(site)
    print(f"Open {site / 'index.html'}")
