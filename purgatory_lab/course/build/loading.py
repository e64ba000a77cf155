"""Imports a built package, privately, beside the library.

A module that no answer affects is the library's own, so both agree on values such as `Error`.
Each function keeps the file and lines where it was written, for tracebacks, pdb and the steppers.
"""

import ast
import builtins
import contextlib
import functools
import importlib
import sys
import warnings
from collections.abc import Callable, Collection, Sequence
from types import CodeType, ModuleType
from typing import Any

from purgatory_lab.course.build.answer import LAZY_HINTS, Answer
from purgatory_lab.course.build.imports import needs
from purgatory_lab.course.build.package import build, file_of, library
from purgatory_lab.course.build.pages import home_of
from purgatory_lab.course.build.text import Line, text_of
from purgatory_lab.course.exercise import PACKAGE

_LINES_PER_FILE = 1_000_000  # more than an answer may have

Rewrite = Callable[[ast.AST], None]


class Program:
    """`given` are names to add to the built-ins. Modules in `copied` are never the library's.
    `rewrite` may change the syntax tree of each module that holds an answer."""

    def __init__(
        self,
        answers: Sequence[Answer],
        copied: Collection[str] = (),
        rewrite: Rewrite | None = None,
        **given: Any,
    ) -> None:
        self.answers, self._rewrite = answers, rewrite
        self._package = package = build(answers)
        self._needs = needs(package)
        self._changed = {name for name in package if _is_changed(name, package[name])} | {*copied}
        self._builtins = vars(builtins) | given | {"__import__": self._import}
        self._modules: dict[str, ModuleType] = {}
        self._loading: set[str] = set()

    def get(self, module: str, name: str) -> Any:
        """This program's version of what the library has as that name, in that module."""
        for answer in self.answers:
            if name in (piece.defines for piece in answer.exercise.pieces) and answer.exercise.home:
                home = home_of(answer) if answer.exercise.page else answer.exercise.home
                if hasattr(self.module(home), name):
                    module = home
        return getattr(self.module(module), name)

    def version_of(self, library_code: Any) -> Any:
        return self.get(library_code.__module__, library_code.__name__)

    def module(self, name: str) -> ModuleType:
        if not self._needs[name] & self._changed:
            return importlib.import_module(name)
        if name not in self._modules:
            self._loading.add(name)
            try:
                self._modules[name] = self._run(name)
            finally:
                self._loading.remove(name)
        return self._modules[name]

    def _run(self, name: str) -> ModuleType:
        module = ModuleType(name.replace(PACKAGE.name, f"{PACKAGE.name}_built", 1))
        sys.modules[module.__name__] = module  # numba and dataclasses look for it there
        vars(module).update(__builtins__=self._builtins, __file__=str(file_of(name)))
        lines = tuple(self._package[name])
        with contextlib.ExitStack() as stack:
            for answer in _answers_in(lines):
                stack.enter_context(answer.loading())
            exec(_compiled(name, lines, self._rewrite), vars(module))
        return module

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> Any:
        if level or name not in self._package:
            return builtins.__import__(name, globals, locals, fromlist, level)
        return self._view(name if fromlist else PACKAGE.name)

    def _view(self, name: str) -> ModuleType:
        """A module that loads only what is asked of it, so one can be named while it loads."""

        def attribute(wanted: str) -> Any:
            if f"{name}.{wanted}" in self._package:
                return self._view(f"{name}.{wanted}")
            # An answer may import what is built on its own class. That can only be the library's.
            if not self._needs[name] & self._loading and hasattr(self.module(name), wanted):
                return getattr(self.module(name), wanted)
            return getattr(importlib.import_module(name), wanted)

        if not self._needs[name] & self._changed and not file_of(name).stem.startswith("__"):
            return importlib.import_module(name)
        view = ModuleType(name)
        vars(view)["__getattr__"] = attribute
        return view


def _is_changed(name: str, lines: list[Line]) -> bool:
    """A module that has only lost a function to another can still be the library's."""
    return lines is not library().get(name) and not {*lines} <= {*library().get(name, ())}


def _answers_in(lines: Sequence[Line]) -> list[Answer]:
    return list(dict.fromkeys(line.answer for line in lines if line.answer))


@functools.lru_cache(maxsize=64)
def _compiled(name: str, lines: tuple[Line, ...], rewrite: Rewrite | None) -> CodeType:
    """Python takes one file's name for a whole module. So each answer's lines are numbered from
    a base of their own, by which its functions are known afterwards."""
    answers = [None, *_answers_in(lines)]
    files = [str(answer.path if answer else file_of(name)) for answer in answers]
    numbers = [0, *(answers.index(line.answer) * _LINES_PER_FILE + line.number for line in lines)]

    def restored(code: CodeType) -> CodeType:
        file, first = divmod(code.co_firstlineno, _LINES_PER_FILE)
        inner = (restored(each) if isinstance(each, CodeType) else each for each in code.co_consts)
        return code.replace(co_filename=files[file], co_firstlineno=first, co_consts=tuple(inner))

    with warnings.catch_warnings(action="ignore"):  # running the answer by itself gave them
        source: Any = text_of(lines)
        if numbers != list(range(len(numbers))):
            source = ast.parse(source)
            for node in ast.walk(source):
                _renumber(node, numbers)
            if rewrite and answers[1:]:
                rewrite(source)
        flags = LAZY_HINTS if answers[1:] else 0
        return restored(compile(source, files[0], "exec", flags, dont_inherit=True))


def _renumber(node: Any, numbers: list[int]) -> None:
    if hasattr(node, "lineno"):
        node.lineno, node.end_lineno = numbers[node.lineno], numbers[node.end_lineno]
        if (node.end_lineno, node.end_col_offset) < (node.lineno, node.col_offset):
            node.end_lineno, node.end_col_offset = node.lineno, node.col_offset
