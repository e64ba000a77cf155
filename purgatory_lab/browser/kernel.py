"""Makes JupyterLite's kernel the course's. Before each request it takes in what has changed in the
browser's storage, and afterwards it stores what has changed here."""

import functools
import json
import os
from pathlib import Path
from typing import Any

import course
import ipywidgets
import pyodide_kernel
from pyodide.ffi import create_proxy

from purgatory_lab.browser.chores import ROOT
from purgatory_lab.browser.threads import wait_for
from purgatory_lab.course.build import Answer
from purgatory_lab.course.catalogue import chapters
from purgatory_lab.course.checker import isolation
from purgatory_lab.course.checker.outcome import MAX_CHECK_S, MAX_MEMORY_BYTES, Outcome
from purgatory_lab.course.exercise import Exercise, material
from purgatory_lab.course.notebook import startup
from purgatory_lab.course.notebook.panels import panel, show
from purgatory_lab.course.workspace.autosave import date_typing

DESKTOP_ONLY = "desktop-only"  # a cell's tag

_STORED = panel(
    "A stored run",
    "This cell needs something that a browser lacks, such as sockets, a compiler or real threads. "
    "What follows is from a desktop, with the library's code.",
)


def start() -> None:
    shell, kernel = pyodide_kernel.ipython_shell, pyodide_kernel.kernel_instance
    run, run_cell, on_message = kernel.run, shell.run_cell, kernel.comm_manager.comm_msg

    async def run_request(code: str) -> Any:
        shell.parent_header = kernel.get_parent()
        _take_in(await course.pull())
        try:
            return _replay(code) or await run(code)
        finally:
            await course.push()

    def run_known_cell(**given: Any) -> Any:
        return run_cell(**given, cell_id=shell.parent_header["metadata"].get("cellId"))

    def take_message(*message: Any) -> Any:
        def act() -> None:  # on a stack of its own, or it could not wait
            _take_in(wait_for(course.pull()))
            on_message(*message)
            wait_for(course.push())

        # The kernel awaits this before it goes idle, when an Output widget stops listening.
        return course.promised(create_proxy(act)).end

    def set_next_input(text: str, replace: bool = False) -> None:
        payload = {"source": "set_next_input", "text": text, "replace": replace}
        shell.payload_manager.write_payload(payload)

    kernel.run, kernel.comm_manager.comm_msg = run_request, take_message
    shell.run_cell, shell.set_next_input = run_known_cell, set_next_input
    shell.Completer.use_jedi = False
    ipywidgets.register_comm_target()  # the page asks for widgets as soon as there is a kernel
    isolation.isolated = _in_a_worker
    os.chdir(ROOT / "notebooks")
    startup.load_ipython_extension(shell)


def _take_in(paths: Any) -> None:
    """A server would have dated the typing in each notebook as it was saved."""
    for path in (ROOT / name for name in paths if name.endswith(".ipynb")):
        if path.is_file():
            model = {"type": "notebook", "content": json.loads(path.read_bytes())}
            date_typing(model, path, path.stat().st_mtime_ns)


def _in_a_worker(exercise: Exercise, path: Path) -> Outcome:
    wait_for(course.push())  # the answer is safe, whatever becomes of its check
    paths = path, *Answer(exercise, path).company.glob("*.py")
    files = json.dumps({str(each): each.read_text("utf-8") for each in paths})
    job = exercise.check.__module__, exercise.check.__name__, str(path), files
    limits = MAX_MEMORY_BYTES, MAX_CHECK_S
    done = json.loads(wait_for(course.check(*job, *limits)))
    return Outcome(done["state"], done["stacks"], done["stoppedFor"])


def _replay(code: str) -> dict[str, Any] | None:
    if (outputs := _stored_runs().get(code)) is None:
        return None
    pyodide_kernel.ipython_shell.execution_count += 1
    show(_STORED)
    for output in outputs:
        data = output.get("data") or {"text/plain": output["text"]}
        show({kind: "".join(value) for kind, value in data.items()})
    return {"status": "ok", "payload": []}


@functools.cache
def _stored_runs() -> dict[str, list[Any]]:
    notebooks = (json.loads((material() / name).read_bytes()) for name in chapters().values())
    return {
        "".join(cell["source"]): cell["outputs"]
        for notebook in notebooks
        for cell in notebook["cells"]
        if DESKTOP_ONLY in cell["metadata"].get("tags", ())
    }
