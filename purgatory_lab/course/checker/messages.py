"""Words for an answer that raised, hung or crashed, pointing at the learner's own line."""

import linecache
import re
import traceback
from pathlib import Path

from purgatory_lab.course.catalogue import Exercise
from purgatory_lab.course.checker.judge import Raised
from purgatory_lab.races.primitives import WouldWaitForever


class TooMuchOutput(BaseException):
    """The answer printed far more than anyone could read."""


def describe_error(error: BaseException, exercise: Exercise, path: Path) -> str:
    if isinstance(error, Raised) and error.__cause__:
        return f"{describe_error(error.__cause__, exercise, path)}\n\n{error}"
    if isinstance(error, SyntaxError) and error.filename == str(path):
        return f"Python cannot read the file: {error.msg}.{_at(error.lineno, exercise, path)}"
    if type(error).__module__.startswith("numba"):
        return _describe_numba(error, exercise, path)
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == str(path)]
    if not lines and not isinstance(error, WouldWaitForever):
        return (
            f"The code that uses your answer raised {_named(error)}\n"
            "Does yours return what its docstring says, and take the starter's arguments?"
        )
    return _what_happened(error) + _at(lines[-1] if lines else None, exercise, path)


def point_at(stacks: str, exercise: Exercise, path: Path) -> str:
    """The innermost line of the answer in a faulthandler dump, which escapes and cuts paths."""
    found = re.search(rf'File ".*[\\/]{re.escape(path.parent.name)}[\\/].*", line (\d+)', stacks)
    return _at(int(found[1]) if found else None, exercise, path)


def _what_happened(error: BaseException) -> str:
    match error:
        case NotImplementedError():
            return "This part is not written yet."
        case SystemExit():
            return "Your code called exit(). Return from the function instead."
        case EOFError():
            return "Your code asked for input, and a check has no keyboard."
        case TooMuchOutput():
            return f"Your code was stopped: {error}. Is a print inside an endless loop?"
        case WouldWaitForever():
            return f"Deadlock: {error}. Do you hold it while you call code that takes it?"
        case _:
            return f"Your code raised {_named(error)}"


def _describe_numba(error: BaseException, exercise: Exercise, path: Path) -> str:
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    reasons = [line.strip() for line in text.splitlines() if line.strip()]
    reason = next((line for line in reasons if not line.startswith("Failed in")), "")
    found = re.search(rf'{re.escape(path.name)}", line (\d+)', text)
    where = _at(int(found[1]) if found else None, exercise, path)
    advice = (
        "A kernel can use integers, its arrays, loops and the accessors. It cannot call a "
        "plain function of your own, and each variable must keep to one type."
    )
    if any(":=" in line for line in linecache.getlines(str(path))):
        advice = f"First try it without `:=`, which numba often stumbles on. {advice}"
    return f"numba cannot compile it: {reason[:300]}{where}\n\n{advice}"


def _named(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error)[:500]}".removesuffix(": ")


def _at(line: int | None, exercise: Exercise, path: Path) -> str:
    if line is None:
        return ""
    text = linecache.getline(str(path), line).strip()[:200]
    return f"\n  {exercise.file}, line {line}\n    {text}"
