"""Puts a blank page's file into an exported project, and takes out what it replaces."""

import ast
from collections.abc import Callable

from purgatory_lab.course.answer import Answer

Files = dict[str, str]  # by path, with the package still called purgatory_lab

HOMES = {
    "blank_wheel": "timers/wheel.py",
    "blank_purgatory": "purgatory/purgatory.py",
    "blank_requests": "broker/delayed_requests.py",
}


def write_page(files: Files, answer: Answer) -> None:
    _MAKE_WAY[answer.exercise.name](files)
    home = f"purgatory_lab/{HOMES[answer.exercise.name]}"
    files[home] = f"# Yours, from {answer.exercise.file}\n{_with_lazy_hints(answer.text)}"


def _with_lazy_hints(text: str) -> str:
    """As it was checked. The import has to come straight after any docstring."""
    tree, lines = ast.parse(text), text.splitlines(keepends=True)
    if "from __future__ import annotations" not in text:
        at = tree.body[0].end_lineno if ast.get_docstring(tree) is not None else 0
        lines.insert(at or 0, "from __future__ import annotations\n\n")
    return "".join(lines)


def _replace(files: Files, name: str, old: str, new: str) -> None:
    path = f"purgatory_lab/{name}"
    assert old in files[path], f"{name} has no {old!r}"
    files[path] = files[path].replace(old, new)


def _for_wheel(files: Files) -> None:
    for name in ("broker/parts.py", "purgatory/purgatory.py"):
        _replace(files, name, "NumbaWheelTimer, Timer\n", "Timer, WheelTimer\n")
        _replace(files, name, "= NumbaWheelTimer", "= WheelTimer")


def _for_purgatory(files: Files) -> None:
    for name in ("guards", "leaving", "operation", "reaper", "system_timer", "watchers"):
        del files[f"purgatory_lab/purgatory/{name}.py"]
    del files["tests/test_guards.py"]
    for name in ("purgatory/__init__.py", "purgatory/contract.py"):
        _replace(files, name, "purgatory.operation", "purgatory.purgatory")
    # The page may take a timer from the top of the package, so those have to be there first.
    top = files["purgatory_lab/__init__.py"].splitlines(keepends=True)
    imports = [line for line in top if line.startswith("from ")]
    _replace(files, "__init__.py", "".join(imports), "".join(reversed(imports)))


def _for_requests(files: Files) -> None:
    manager = "broker/replica_manager.py"
    for module, name in ("delayed_fetch", "DelayedFetch"), ("delayed_produce", "DelayedProduce"):
        path = f"purgatory_lab/broker/{module}.py"
        files[path] = files[path].partition(f"\n\nclass {name}(")[0]
        _replace(files, manager, f"import {name}, ", "import ")
    following = "from purgatory_lab.broker.log "
    own = "from purgatory_lab.broker.delayed_requests import DelayedFetch, DelayedProduce\n"
    _replace(files, manager, following, own + following)


_MAKE_WAY: dict[str, Callable[[Files], None]] = {
    "blank_wheel": _for_wheel,
    "blank_purgatory": _for_purgatory,
    "blank_requests": _for_requests,
}
