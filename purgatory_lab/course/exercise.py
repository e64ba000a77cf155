"""What a chapter's module describes its exercises with. See docs/adding-an-exercise.md."""

import inspect
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

PACKAGE = Path(__file__).resolve().parent.parent
HAS_COMPILER = sys.platform != "emscripten"  # which is a browser

# Our `place` is among the accessors. The learner's needs numba, and so goes with the kernels.
REHOUSED = {("purgatory_lab.timers.nodes", "place"): "purgatory_lab.timers.kernels"}

END_OF_PART_ONE = 9

Check = TypeVar("Check", bound=Callable[[Any], None])


def material() -> Path:
    """The folder that holds notebooks/, exercises/ and solutions/, in a wheel or a checkout."""
    packaged = PACKAGE / "_material"
    return packaged if packaged.is_dir() else PACKAGE.parent


class Track(StrEnum):
    SHORT = "in a short workshop"
    FULL = "required"  # but a short workshop skips it
    OPTIONAL = "optional"


class Piece:
    """A class or function that an answer defines, and what it stands in for.

    `owner` is the library's class or function, which holds the one written copy of the code.
    Each keyword names a method that the learner writes, and gives its docstring in the starter.
    """

    def __init__(self, defines: str, owner: Any, /, about: str = "", **briefs: str) -> None:
        self.defines = defines
        self.owner = owner
        self.about = about
        self.briefs = briefs
        self.written: Any = None  # its code, if that is in the chapter's module instead
        self.fix: Mapping[str, str] | None = None  # if that code is flawed: what to replace in it
        self.is_whole = False  # a class from a blank page, which takes the place of ours

    @property
    def is_mixin(self) -> bool:
        return isinstance(self.owner, type)

    @property
    def is_kernel(self) -> bool:
        return inspect.isfunction(self.owner) and self.package in ("timers", "offsets")

    @property
    def package(self) -> str | None:
        """Where in the library it belongs."""
        return self.owner and str(self.owner.__module__).split(".")[1]


def on_its_own(written: Any) -> Piece:
    """Code that is no part of the library. The learner writes each function that has a
    docstring."""
    piece = Piece(written.__name__, None)
    piece.written = written
    return piece


def flawed(
    written: Any, owner: Any = None, *methods: str, fix: Mapping[str, str] | None = None
) -> Piece:
    """A starter with a bug in it. With no `fix`, the solution is the library's own methods."""
    briefs = {method: getattr(written, method).__doc__ or "" for method in methods}
    piece = Piece(written.__name__, owner, written.__doc__ or "", **briefs)
    piece.written, piece.fix = written, fix or {}
    return piece


def whole(library: type) -> Piece:
    """A class that the learner writes from nothing, under the name that ours has."""
    piece = Piece(library.__name__, None)
    piece.is_whole = True
    return piece


@dataclass(frozen=True, kw_only=True)
class BlankPage:
    """An exercise whose starter is only `brief`. Its solution is the library's `classes`."""

    brief: str
    module: str  # what it becomes in the learner's package
    classes: Sequence[Any]  # the step exercises on these make way for the page
    may_import: Sequence[str]  # full names, of all that it may take from the library
    edits: Mapping[str, str] = field(
        default_factory=dict
    )  # which the solution needs to stand alone


@dataclass(frozen=True, kw_only=True, eq=False)
class Exercise:
    name: str
    chapter: int
    title: str
    pieces: Sequence[Piece]
    hints: Sequence[str]
    check: Callable[[Any], None]
    track: Track
    decorator: str | None  # the full name of one that the learner must add
    page: BlankPage | None
    in_own_broker: bool  # its check also runs the learner's passed answers for Part I

    @property
    def file(self) -> str:
        return f"exercises/{self.name}.py"

    @property
    def starter(self) -> Path:
        return material() / self.file

    @property
    def solution(self) -> Path:
        return material() / "solutions" / f"{self.name}.py"

    @property
    def defines(self) -> str:
        return self.pieces[0].defines

    @property
    def is_kernel(self) -> bool:
        return self.pieces[0].is_kernel

    @property
    def home(self) -> str | None:
        """The module of the built package that an answer goes into, if there is one."""
        piece = self.pieces[0]
        if piece.package not in ("timers", "purgatory", "broker", "aio"):
            return self.page.module if self.page else None
        module: str = piece.owner.__module__
        return REHOUSED.get((module, piece.defines), module)

    @property
    def carries_forward(self) -> bool:
        """Whether it becomes part of the learner's broker. A fixed bug does not."""
        piece = self.pieces[0]
        if piece.package == "offsets":
            return False
        return (piece.is_mixin or piece.is_kernel) and piece.written is None

    def replaces(self, step: "Exercise") -> bool:
        return self.page is not None and step.pieces[0].owner in self.page.classes


def exercise(
    title: str,
    *pieces: Piece,
    hints: Sequence[str],
    track: Track = Track.FULL,
    decorator: str | None = None,
    page: BlankPage | None = None,
    in_own_broker: bool = False,
) -> Callable[[Check], Check]:
    """Put this on `check_NAME`, in the module `chNN_…`, to make NAME an exercise of chapter NN."""

    def describe(check: Check) -> Check:
        vars(check)["exercise"] = Exercise(
            name=check.__name__.removeprefix("check_"),
            chapter=int(re.findall(r"\.ch(\d+)_", check.__module__)[0]),
            title=title,
            pieces=pieces,
            hints=hints,
            check=check,
            track=track,
            decorator=decorator,
            page=page,
            in_own_broker=in_own_broker,
        )
        return check

    return describe
