"""Writes the learner's purgatory and broker as a project that needs no course."""

import ast
import importlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from purgatory_lab.course.answer import Answer
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import PACKAGE, Exercise
from purgatory_lab.course.export_pages import HOMES, write_page
from purgatory_lab.course.mine import Choice, built_by, choose, pages_begun, with_pages
from purgatory_lab.course.source import parse
from purgatory_lab.course.weaving import home_of, weave
from purgatory_lab.course.workspace import Workspace

NAME = "my_purgatory"

_PACKAGES = ("timers", "purgatory", "broker")
_TEMPLATE = PACKAGE / "course" / "project"
_DEPENDENCIES = ("numba", "numpy")


def export(workspace: Workspace, target: Path) -> Choice:
    """Nothing is written there unless all of it can be. Returns whose code it holds."""
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise CourseError(f"{target} is not an empty folder. Name a new one.")
    wanted = with_pages(built_by(sys.maxsize), pages_begun(workspace, sys.maxsize))
    choice = choose(workspace, wanted)
    files = dict(_files(choice, _table(wanted, choice)))
    for answer in choice.answers:
        if answer.exercise.page:
            _refuse_other_imports(answer.text, [answer])
            write_page(files, answer)
    with tempfile.TemporaryDirectory() as temporary:
        for name, text in files.items():
            path = Path(temporary, _as_exported(name))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(_as_exported(text), encoding="utf-8", newline="\n")
        _require_that_it_imports(Path(temporary))
        target.mkdir(parents=True, exist_ok=True)
        for entry in Path(temporary).iterdir():
            shutil.move(entry, target)
    return choice


def _files(choice: Choice, table: str) -> Iterator[tuple[str, str]]:
    for path in sorted(_TEMPLATE.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            text = path.read_text(encoding="utf-8").replace("WHOSE_PARTS", table)
            yield path.relative_to(_TEMPLATE).as_posix().removesuffix(".in"), text
    yield f"{PACKAGE.name}/py.typed", ""
    steps = [answer for answer in choice.answers if not answer.exercise.page]
    homes = {home_of(answer.exercise).__name__ for answer in steps}
    modules = (path for package in _PACKAGES for path in sorted((PACKAGE / package).glob("*.py")))
    for path in (PACKAGE / "__init__.py", *modules):
        within, text = path.relative_to(PACKAGE), path.read_text(encoding="utf-8")
        if (name := ".".join([PACKAGE.name, *within.with_suffix("").parts])) in homes:
            text = weave(importlib.import_module(name), steps).code
            _refuse_other_imports(text, [a for a in steps if home_of(a.exercise).__name__ == name])
        yield f"{PACKAGE.name}/{within.as_posix()}", text


def _as_exported(text: str) -> str:
    return re.sub(rf"\b{PACKAGE.name}\b", NAME, text)


def _refuse_other_imports(text: str, answers: list[Answer]) -> None:
    for node in ast.walk(parse(text)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            within = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                top, second, *_ = f"{within}{alias.name}.".split(".")
                is_ours = top == PACKAGE.name and not (second.islower() and second not in _PACKAGES)
                if not (is_ours or top in sys.stdlib_module_names or top in _DEPENDENCIES):
                    missing = f"{top}.{second}" if top == PACKAGE.name else top
                    files = [a.exercise.file for a in answers if missing.split(".")[-1] in a.text]
                    raise CourseError(
                        f"{', '.join(files)} uses {missing}, which the project will not have. "
                        "Take that out, and export again."
                    )


def _require_that_it_imports(folder: Path) -> None:
    done = subprocess.run(
        [sys.executable, "-B", "-c", f"import {NAME}.broker"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(folder)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2].replace(f"{folder}{os.sep}", "")
        raise CourseError(
            f"with your answers, the project does not import, so it was not written: {cause}\n"
            "If an answer imports a class that is built on its own, import it inside the method."
        )


def _table(wanted: list[Exercise], choice: Choice) -> str:
    mine = {answer.exercise for answer in choice.answers}
    rows = ["| Code | In | Whose |", "|---|---|---|"]
    for exercise in wanted:
        if exercise.page and exercise not in mine:
            continue
        code = ", ".join(
            f"`{piece.owner.__name__}.{name}`" if piece.is_mixin else f"`{name}`"
            for piece in exercise.pieces
            for name in piece.briefs or [piece.defines]
        )
        file = HOMES.get(exercise.name) or _file_of(home_of(exercise).__name__)
        why = "was not started" if exercise in choice.not_started else "did not pass"
        whose = f"**Yours**, from `{exercise.name}`"
        whose = whose if exercise in mine else f"The course's: `{exercise.name}` {why}"
        rows.append(f"| {code} | [{file}]({NAME}/{file}) | {whose} |")
    return "\n".join(rows)


def _file_of(module: str) -> str:
    return f"{module.partition('.')[2].replace('.', '/')}.py"
