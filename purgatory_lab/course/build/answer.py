"""One version of one answer, and how its file is run by itself."""

import __future__

import contextlib
import linecache
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from purgatory_lab.course.exercise import Exercise

LAZY_HINTS = __future__.annotations.compiler_flag


@dataclass(frozen=True)
class Answer:
    exercise: Exercise
    path: Path
    is_draft: bool = False  # it has not passed
    text: str = field(default="", repr=False)  # by default, what the file holds

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", self.text or self.path.read_text(encoding="utf-8"))

    @property
    def company(self) -> Path:
        """The folder of the passed answers that it is checked with, if its exercise has any."""
        return self.path.parent.with_name("company")

    def run(self, **given: Any) -> dict[str, Any]:
        """Run the file as a new module, as its cell would be, and return its names."""
        name = f"purgatory_lab_answer_{self.exercise.name}"
        module = sys.modules[name] = ModuleType(name)  # numba and dataclasses look for it there
        vars(module).update(given, __file__=str(self.path))
        with self.loading():
            code = compile(self.text, str(self.path), "exec", LAZY_HINTS, dont_inherit=True)
            exec(code, vars(module))
        return vars(module)

    @contextlib.contextmanager
    def loading(self) -> Iterator[None]:
        """Tracebacks show this version, whatever the file holds later. An @njit may compile at
        once, and needs the accessors. In a draft, it does nothing."""
        lines = [f"{line}\n" for line in self.text.split("\n")[:-1]]
        linecache.cache[str(self.path)] = (len(self.text), None, lines, str(self.path))
        if not self.exercise.is_kernel:
            yield
            return
        from numba import config

        import purgatory_lab.offsets.jit  # noqa: F401

        was_off = config.DISABLE_JIT
        config.DISABLE_JIT = was_off or self.is_draft
        try:
            yield
        finally:
            config.DISABLE_JIT = was_off
