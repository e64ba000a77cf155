"""The taught packages, with answers in them."""

import functools
from collections.abc import Sequence
from pathlib import Path

from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.build.clashes import without_clashes
from purgatory_lab.course.build.imports import redirected
from purgatory_lab.course.build.pages import write_page
from purgatory_lab.course.build.text import Package, lines_of, name_of, text_of, without
from purgatory_lab.course.build.weaving import weave
from purgatory_lab.course.exercise import PACKAGE, REHOUSED

_TAUGHT = ("__init__.py", "aio.py", "timers/*.py", "purgatory/*.py", "broker/*.py")


def build(answers: Sequence[Answer]) -> Package:
    """A blank page replaces a module, and a step replaces methods or a function. Give the answers
    in course order. Any that are no part of the package are passed over."""
    package = dict(library())
    taught = {(f"{PACKAGE.name}.public", "DelayedOperationPurgatory"): f"{PACKAGE.name}.purgatory"}
    package[PACKAGE.name] = redirected(package[PACKAGE.name], {**taught})
    for answer in answers:
        if answer.exercise.page:
            write_page(package, answer)
    steps = [answer for answer in answers if answer.exercise.home and not answer.exercise.page]
    for answer, text in without_clashes(steps).items():
        weave(package, answer, text)
    for (module, name), home in REHOUSED.items():
        is_theirs = any(step.exercise.defines == name for step in steps)
        if is_theirs and f".{name}(" not in text_of(package[home]):
            package[module] = without(package[module], lambda node: name_of(node) == name)  # noqa: B023
    return package


@functools.cache
def library() -> Package:
    paths = (path for pattern in _TAUGHT for path in sorted(PACKAGE.glob(pattern)))
    return {_module_at(path): lines_of(path.read_text(encoding="utf-8")) for path in paths}


def file_of(module: str) -> Path:
    """Where the library has that module, or would have."""
    path = PACKAGE.parent.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _module_at(path: Path) -> str:
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")
