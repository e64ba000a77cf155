"""The one place where a picture runs a learner's code. Whatever it does, a film comes out."""

import builtins
import contextlib
import io
import linecache
import reprlib
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import CodeType
from unittest import mock

import purgatory_lab
from purgatory_lab.races import step_limit
from purgatory_lab.races.mishaps import Stuck, named, what_happened
from purgatory_lab.races.primitives import controlled
from purgatory_lab.races.step_limit import StepLimitError, Trail
from purgatory_lab.views.drawing.film import Film

_MOST_CALLS = 10  # of the longest that a draft may make
_MOST_PRINTED, _MOST_LINES = 400, 5
_PACKAGE = Path(purgatory_lab.__file__).parent


@dataclass
class Attempt:
    so_far: Film | None = None  # what to show if it goes no further
    remarks: set[str] = field(default_factory=set)


_under_way: list[Attempt] = []


def current() -> Attempt | None:
    return _under_way[-1] if _under_way else None


def keep(film: Film) -> Film:
    """If the drawing fails from here on, the film is shown as it then stands."""
    if attempt := current():
        attempt.so_far = film
    return film


class _Printed(io.TextIOBase):
    text = ""

    def write(self, text: str) -> int:
        self.text += text[: max(0, _MOST_PRINTED - len(self.text))]
        return len(text)


def attempted(draw: Callable[[], Film], is_live: bool = False) -> Film:
    """Unless it `is_live`, and so has real threads, a draft's locks and sleeps never wait."""
    attempt, printed, problem = Attempt(), _Printed(), ""
    step_limit.trail = trail = Trail(_MOST_CALLS * step_limit.MAX_STEPS)

    def pass_over(*_: object, **__: object) -> None:
        attempt.remarks.add("A picture passes over your breakpoint().")

    _under_way.append(attempt)
    try:
        with (
            controlled() if step_limit.draft_files and not is_live else contextlib.nullcontext(),
            mock.patch.multiple(sys, stdout=printed, stderr=printed, breakpointhook=pass_over),
            mock.patch.object(builtins, "input", side_effect=EOFError),
        ):
            film = draw()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        film, problem = attempt.so_far or Film("", "It could not be drawn.", 0), _told(error, trail)
        film.height *= bool(film.frames)
    finally:
        _under_way.pop()
        step_limit.trail = Trail()
    remarks = [*film.remarks, *sorted(attempt.remarks)]
    if lines := printed.text.strip().splitlines()[:_MOST_LINES]:
        remarks.append("\n    ".join(["What your code printed begins:", *lines]))
    return replace(film, problem=problem, remarks=remarks)


def _told(error: BaseException, trail: Trail) -> str:
    """A draft is suspected first, even if the error came later, in code that used its result."""
    places = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    drafts = [place for place in places if place[0].co_filename in step_limit.draft_files]
    if drafts:
        return what_happened(error) + _at(*drafts[-1])
    if trail.code and isinstance(error, Stuck | StepLimitError):
        return what_happened(error) + _at(trail.code, trail.line)
    if trail.code:
        gave = f"gave back {reprlib.repr(trail.value)}" if trail.event == "return" else "ran"
        sentence = f"After your {trail.code.co_name} {gave}, the run ended in {named(error)}"
        return sentence + _at(trail.code, trail.line)
    if own := [place for place in places if _is_a_learners(place[0])]:
        return what_happened(error) + _at(*own[-1])
    return f"The run ended in {named(error)}"


def _is_a_learners(code: CodeType) -> bool:
    """An answer's file is run from a copy in the workspace's cache."""
    path = Path(code.co_filename)
    return path.parent.parent.name == "cache" and not path.is_relative_to(_PACKAGE)


def _at(code: CodeType, line: int) -> str:
    text = linecache.getline(code.co_filename, line).strip()[:200]
    return f"\n{Path(code.co_filename).stem}, line {line}:  {text}"
