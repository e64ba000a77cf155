"""One version of one answer, and how it is run."""

import __future__

import contextlib
import functools
import importlib.util
import linecache
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from purgatory_lab.course.exercise import Exercise, Piece
from purgatory_lab.course.source import decode, digest

MODULE_PREFIX = "purgatory_lab_answer_"

Loaded = Mapping[Piece, Any]  # the class or function that an answer defines for each piece


@dataclass(frozen=True)
class Answer:
    exercise: Exercise
    path: Path
    is_draft: bool = False  # it has not passed

    @functools.cached_property
    def text(self) -> str:
        return decode(self.path.read_bytes())

    def run(self, text: str | None = None, **given: Any) -> dict[str, Any]:
        """Run the file as a new module, and return its names. `text` may differ from the file's
        in its names, but not in its lines."""
        text, file = text or self.text, str(self.path)
        linecache.cache[file] = (len(self.text), None, self.text.splitlines(keepends=True), file)
        # numba's cache finds a kernel's module by name, so the name is the same in every process.
        name = f"{MODULE_PREFIX}{self.exercise.name}_{digest(text.encode())}"
        spec = importlib.util.spec_from_loader(name, None)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        vars(module).update(given, __file__=file)
        lazy_hints = __future__.annotations.compiler_flag
        with self._numba_ready() if self.exercise.is_kernel else contextlib.nullcontext():
            exec(compile(text, file, "exec", lazy_hints, dont_inherit=True), vars(module))
        return vars(module)

    @contextlib.contextmanager
    def _numba_ready(self) -> Iterator[None]:
        """An @njit may compile at once, and needs the accessors. In a draft, it does nothing."""
        from numba import config

        import purgatory_lab.offsets.jit  # noqa: F401

        was_off = config.DISABLE_JIT
        config.DISABLE_JIT = was_off or self.is_draft
        try:
            yield
        finally:
            config.DISABLE_JIT = was_off

    def load(self, text: str | None = None, **given: Any) -> Loaded:
        names = self.run(text, **given)
        begun = (p for p in self.exercise.pieces if p.defines in names or not p.is_whole)
        return {piece: names[piece.defines] for piece in begun}
