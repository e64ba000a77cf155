"""What a learner waits for: a slider, Run All, and the browser edition's first verdict."""

import importlib
import re
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import nbformat

from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.exercise import material
from purgatory_lab.course.workspace import Workspace
from tools import edition, notebooks

_CELLS = (
    "from purgatory_lab.views import dashboard\ndashboard()",
    "import ipywidgets, matplotlib.pyplot as plt\n"
    "@ipywidgets.interact(slope=(0, 9))\n"
    "def line(slope):\n    plt.plot([0, slope])\n    plt.show()",
)
# From the key's event until the frame after the one in which the cell's picture has changed.
_WATCH = """(cell) => {
    const source = () =>
        cell.querySelector("img")?.src ?? cell.querySelector(".pl-title")?.textContent;
    const before = source();
    window.took = new Promise((resolve) => addEventListener("keydown", async (event) => {
        while (!source() || source() === before) await new Promise((go) => setTimeout(go, 2));
        await cell.querySelector("img")?.decode();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - event.timeStamp)));
    }, {once: true, capture: true}));
}"""


def slider() -> str:
    # By name, because the tests' helpers are not typed.
    lab: Any = importlib.import_module("tests.browser")
    with tempfile.TemporaryDirectory() as folder:
        workspace, v4 = Workspace(Path(folder, "work")), importlib.import_module("nbformat.v4")
        workspace.refresh()
        notebook = notebooks.read(material() / chapters()[0])
        notebook.cells = list(map(v4.new_code_cell, _CELLS))
        nbformat.write(notebook, workspace.root / chapters()[0])  # type: ignore[no-untyped-call]
        with (
            lab.new_page(viewport={"width": 1400, "height": 1800}) as page,
            lab.jupyterlab(workspace.root, Path(folder)) as link,
        ):
            page.goto(link)
            page.get_by_text(re.compile(r"\| Idle")).wait_for()
            lab.run_menu(page, "Run All Cells")
            page.locator(".jp-CodeCell img").wait_for()
            cells = [page.locator(".jp-CodeCell").nth(n) for n in range(2)]
            times_ms: list[list[float]] = [[], []]
            for key in ["ArrowLeft", "ArrowRight"] * 15:
                for cell, times in zip(cells, times_ms, strict=True):
                    cell.get_by_role("slider").first.focus()
                    cell.evaluate(_WATCH)
                    time.sleep(0.7)  # by then, the kernel has nothing left to do
                    page.keyboard.press(key)
                    times.append(page.evaluate("window.took"))
    ours, bare = map(statistics.median, times_ms)
    return f"Dashboard slider {ours:.0f} ms, bare interact {bare:.0f} ms: {ours / bare:.2f} times."


def first_verdict() -> str:
    lab, pages = map(importlib.import_module, ("tests.browser", "tests.edition.pages"))
    text, times_s = exercises()["force_complete"].solution.read_text(encoding="utf-8"), []
    with tempfile.TemporaryDirectory() as folder:
        edition.build(Path(folder))
        whole = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
        for _ in range(3):
            with pages.hosted(Path(folder)) as host, lab.new_page() as page:
                start = time.perf_counter()
                pages.open_chapter(page, host, 2)
                opened_s = time.perf_counter() - start
                pages.answer(page, "force_complete", text, "passed")
                times_s.append((time.perf_counter() - start, opened_s))
    verdict_s, opened_s = sorted(times_s)[1]
    return (
        f"The browser edition opens in {opened_s:.0f} s, and gives a verdict at {verdict_s:.0f} s, "
        f"having loaded {sum(host.sent.values()) / 1e6:.0f} MB of {whole / 1e6:.0f}."
    )


def run_all() -> str:
    times = []
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        workspace.refresh()
        for chapter, name in chapters().items():
            start = time.perf_counter()
            notebooks.execute(notebooks.read(material() / name), workspace)
            times.append(f"{chapter}: {time.perf_counter() - start:.0f}")
    return f"Run All, in seconds by chapter: {', '.join(times)}."
