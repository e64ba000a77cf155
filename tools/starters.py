"""Makes exercises/ and solutions/ from the library and the chapters' modules.

A solution is the library's own code under the exercise's docstrings. Its starter is the same
file with nothing in the methods. `make notebooks` runs this first.
"""

import ast
import functools
import importlib
import inspect
import re
import subprocess
import symtable
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from ruff import find_ruff_bin

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.exercise import BlankPage, Exercise, Piece, material


def files() -> dict[Path, str]:
    return {
        path: _text(exercise, solved)
        for exercise in exercises().values()
        for path, solved in ((exercise.starter, False), (exercise.solution, True))
    }


def write() -> None:
    for path, text in files().items():
        path.write_text(text, encoding="utf-8", newline="\n")


def _page(page: BlankPage) -> str:
    """The library's classes in one file."""
    code = "\n\n".join(map(inspect.getsource, page.classes))
    for old, new in page.edits.items():
        code, count = re.subn("(?s:.*?)".join(map(re.escape, old.split("…"))), new, code)
        assert count, f"the library has no {old!r} to edit"
    modules = [sys.modules[each.__module__] for each in page.classes]
    names = _free_names(code) - _defined(code).keys()
    homes = {name: next((m for m in modules if hasattr(m, name)), modules[0]) for name in names}
    imports = (_import_of(home, name) for name, home in homes.items())
    return _formatted("\n".join(filter(None, imports)) + "\n\n" + code)


def _text(exercise: Exercise, solved: bool) -> str:
    if exercise.page:
        brief = textwrap.fill(exercise.page.brief, 90)
        return _page(exercise.page) if solved else _docstring(brief)
    first = exercise.pieces[0]
    is_written_out = first.written and not (solved and first.fix == {})
    if is_written_out:
        module = sys.modules[first.written.__module__]
        code = "\n\n".join(_with_what_it_uses(module, first.defines))
        used = code
        if first.fix is None and not solved:
            code = _blanked(code)
        for old, new in (first.fix or {}).items() if solved else ():
            assert old in code, f"{exercise.name} has no {old!r} to fix"
            code = code.replace(old, new)
    else:
        module = sys.modules[first.owner.__module__]
        used = "\n\n".join(map(_from_library, exercise.pieces))
        code = used if solved else _blanked(used)
    imports = [_import_of(module, name) for name in _free_names(used) - _defined(used).keys()]
    if exercise.decorator:
        home, _, name = exercise.decorator.rpartition(".")
        imports.append(f"from {home} import {name}")
        code = f"@{name}\n{code}" if solved else code
    return _formatted("\n".join(filter(None, imports)) + "\n\n" + code)


def _from_library(piece: Piece) -> str:
    if not piece.is_mixin:
        return _rebriefed(piece.owner, piece.briefs[piece.owner.__name__])
    members = [_docstring(piece.about)] if piece.about else []
    for name, brief in piece.briefs.items():
        member = vars(piece.owner)[name]
        function = getattr(member, "fget", member)
        members.append("@property\n" * isinstance(member, property) + _rebriefed(function, brief))
    body = textwrap.indent("\n".join(members), "    ")
    return f"class {piece.defines}(part_of.{piece.owner.__name__}):\n{body}"


def _rebriefed(function: Any, brief: str) -> str:
    """With the exercise's docstring in place of its own."""
    lines = textwrap.dedent(inspect.getsource(function)).splitlines(keepends=True)
    node: Any = ast.parse("".join(lines)).body[0]
    head_end = node.body[0].lineno - 1
    body_start = node.body[0].end_lineno if ast.get_docstring(node) else head_end
    docstring = textwrap.indent(_docstring(brief), "    ") if brief else ""
    return "".join([*lines[node.lineno - 1 : head_end], docstring, *lines[body_start:]])


def _docstring(text: str) -> str:
    text = inspect.cleandoc(text)
    return f'"""{text}\n"""\n' if "\n" in text else f'"""{text}"""\n'


def _blanked(code: str) -> str:
    """Each function that has a docstring loses its body, and says how long ours is."""
    lines = code.splitlines()
    functions: Any = [
        node
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    ]
    for node in sorted(filter(ast.get_docstring, functions), key=lambda node: -node.lineno):
        body = slice(node.body[0].end_lineno, node.end_lineno)
        count = sum(line.strip()[:1] not in ("", "#") for line in lines[body])
        length = "1 line" if count == 1 else f"about {count} lines"
        lines[body] = [f"{' ' * node.body[0].col_offset}raise NotImplementedError  # {length}"]
    return "\n".join(lines) + "\n"


def _with_what_it_uses(module: ModuleType, name: str) -> Iterator[str]:
    definitions = _defined(inspect.getsource(module))
    wanted = {name}
    for earlier, code in reversed(definitions.items()):
        if earlier in wanted:
            wanted |= _free_names(code)
    return (code for each, code in definitions.items() if each in wanted)


@functools.cache
def _defined(source: str) -> dict[str, str]:
    """The text of each top-level definition."""
    found, lines = {}, source.splitlines(keepends=True)
    for node in ast.parse(source).body:
        match node:
            case (
                ast.ClassDef(name)
                | ast.FunctionDef(name)
                | ast.AsyncFunctionDef(name)
                | ast.Assign([ast.Name(name)])
            ):
                found[name] = "".join(lines[node.lineno - 1 : node.end_lineno])
    return found


def _free_names(code: str) -> set[str]:
    def reads(table: symtable.SymbolTable) -> set[str]:
        own = {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
        return own.union(*map(reads, table.get_children()))

    return reads(symtable.symtable(code, "exercise", "exec"))


def _import_of(module: ModuleType, name: str) -> str | None:
    """From the shortest path that has it. None for a built-in."""
    if name == "part_of":
        return "from purgatory_lab.course import part_of"
    if not hasattr(module, name):
        return None
    if inspect.ismodule(value := getattr(module, name)):
        return f"import {name}"
    home = module.__name__
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            home = node.module or home
    steps = home.split(".")
    paths = (".".join(steps[:count]) for count in range(1, len(steps) + 1))
    path = next(p for p in paths if getattr(importlib.import_module(p), name, None) is value)
    return f"from {path} import {name}"


def _formatted(code: str) -> str:
    for command in (["check", "--select=I", "--fix", "--quiet"], ["format"]):
        code = subprocess.run(
            [find_ruff_bin(), *command, "-"],
            input=code,
            cwd=material(),
            stdout=subprocess.PIPE,
            encoding="utf-8",
            check=True,
        ).stdout
    return code
