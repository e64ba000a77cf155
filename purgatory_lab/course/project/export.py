"""Writes the learner's purgatory and broker as a project that needs no course."""

import ast
import contextlib
import importlib
import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from unittest import mock

from purgatory_lab.course.build import build
from purgatory_lab.course.build.imports import is_page
from purgatory_lab.course.build.package import file_of
from purgatory_lab.course.build.text import Lines, Package, parse, text_of
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import PACKAGE
from purgatory_lab.course.project.readme import what_you_built
from purgatory_lab.course.project.trimming import trim, with_sorted_imports
from purgatory_lab.course.workspace import Workspace
from purgatory_lab.course.workspace.choosing import Choice, choose, pages_begun, with_pages
from purgatory_lab.races.mishaps import named

NAME = "my_purgatory"

_TEMPLATE = Path(__file__).with_name("template")
_DEPENDENCIES = ("numba", "numpy")


def export(workspace: Workspace, target: Path) -> Choice:
    """Nothing is written there unless all of it can be. Returns whose code it holds."""
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise CourseError(f"{target} is not an empty folder. Name a new one.")
    steps = [e for e in exercises().values() if e.home and not (e.page or e.pieces[0].written)]
    choice = choose(workspace, with_pages(steps, pages_begun(workspace, sys.maxsize)))
    package = trim(build(choice.answers))
    choice.not_started = [each for each in choice.not_started if each.home in package]
    for lines in package.values():
        _refuse_other_imports(lines, package)
    with tempfile.TemporaryDirectory() as temporary:
        for name, text in _files(package, what_you_built(package, choice)):
            path = Path(temporary, _as_exported(name))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(_as_exported(text), encoding="utf-8", newline="\n")
        _require_that_it_imports(Path(temporary))
        target.mkdir(parents=True, exist_ok=True)
        for entry in Path(temporary).iterdir():
            shutil.move(entry, target)
    return choice


def summary(choice: Choice) -> Iterator[str]:
    failing = [*choice.failing, *choice.broken]
    if pages := [exercise for exercise in failing if exercise.page]:
        yield f"Left out until it passes: {', '.join(page.name for page in pages)}."
        failing = [exercise for exercise in failing if not exercise.page]
    total = len(choice.answers) + len(choice.not_started) + len(failing)
    yield f"Of its {total} exercises, {len(choice.answers)} have your answer."
    if failing:
        yield f"These do not pass, so it has the library's: {', '.join(e.name for e in failing)}."
    yield "Its README says how to install and test it, and which parts are yours."


def _files(package: Package, built: str) -> Iterator[tuple[str, str]]:
    for path in sorted(_TEMPLATE.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            text = path.read_text(encoding="utf-8").replace("WHAT_YOU_BUILT", built)
            yield path.relative_to(_TEMPLATE).as_posix().removesuffix(".in"), text
    yield f"{PACKAGE.name}/py.typed", ""
    for module, lines in package.items():
        lines = lines if is_page(lines) else with_sorted_imports(lines)
        yield file_of(module).relative_to(PACKAGE.parent).as_posix(), text_of(lines)


def _as_exported(text: str) -> str:
    return re.sub(rf"\b{PACKAGE.name}\b", NAME, text)


def _refuse_other_imports(lines: Lines, package: Package) -> None:
    for node in ast.walk(parse(text_of(lines))):
        if isinstance(node, ast.Import | ast.ImportFrom) and (by := lines[node.lineno - 1].answer):
            for alias in node.names:
                module = getattr(node, "module", None) or alias.name
                top = module.partition(".")[0]
                if not (module in package or top in (*sys.stdlib_module_names, *_DEPENDENCIES)):
                    raise CourseError(
                        f"{by.exercise.file} uses {module}, which the project will not have. "
                        "Take that out, and export again."
                    )


def _require_that_it_imports(folder: Path) -> None:
    """In this process, since a browser has no other. Every answer in it has passed."""
    learners_own = _taken_from_modules()
    try:
        with (
            mock.patch.multiple(sys, path=[str(folder), *sys.path], dont_write_bytecode=True),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            for module in ("aio", "broker"):
                importlib.import_module(f"{NAME}.{module}")
    except Exception as error:
        cause = named(error).replace(f"{folder}{os.sep}", "")
        raise CourseError(
            f"with your answers, the project does not import, so it was not written: {cause}\n"
            "If an answer imports a class that is built on its own, import it inside the method."
        ) from None
    finally:
        _taken_from_modules()
        sys.modules.update(learners_own)


def _taken_from_modules() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in [*sys.modules] if name.split(".")[0] == NAME}
