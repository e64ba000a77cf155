"""Words for an answer that was wrong, raised, hung or crashed, pointing at the learner's line."""

import re
import traceback
from dataclasses import dataclass
from types import FrameType

from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.checker.judge import Wrong
from purgatory_lab.races.mishaps import named, what_happened
from purgatory_lab.races.primitives import WouldWaitForever


class TooMuchOutput(BaseException):
    """The answer printed far more than anyone could read."""


@dataclass(frozen=True)
class Wording:
    """In a cell, the `%%exercise` line comes first, so every line's number is one more."""

    answer: Answer
    in_cell: bool

    def describe(self, error: BaseException) -> str:
        return self._describe(error).replace(str(self.answer.path), self.answer.exercise.file)

    def point_at(self, stacks: str) -> str:
        """The answer's innermost line in a faulthandler dump, which escapes and cuts paths."""
        folder = re.escape(self.answer.path.parent.name)
        found = re.search(rf'File ".*[\\/]{folder}[\\/].*", line (\d+)', stacks)
        return self._at(int(found[1]) if found else None)

    def _describe(self, error: BaseException) -> str:
        file = str(self.answer.path)
        if isinstance(error, Wrong):
            table = error.schedule.table(self.in_cell) if error.schedule else ""
            if error.schedule and error.schedule.error:
                return f"{self._describe(error.schedule.error)}\n\n{table}"
            return "\n\n".join(filter(None, (error.problem, table, error.ask)))
        if isinstance(error, SyntaxError) and error.filename == file:
            reason = re.sub(r"(?<=line )\d+", lambda n: str(int(n[0]) + self.in_cell), error.msg)
            return f"Python cannot read the file: {reason}.{self._at(error.lineno)}"
        frames = [*traceback.walk_tb(error.__traceback__)]
        if any(frame.f_globals.get("__name__") == "numba.core.compiler" for frame, _ in frames):
            return self._describe_numba(error, [frame for frame, _ in frames])
        if type(error).__module__.startswith("numba"):
            return self._describe_numba(error, [])
        lines = [line for frame, line in frames if frame.f_code.co_filename == file]
        if not lines and not isinstance(error, WouldWaitForever):
            return (
                f"The code that uses your answer raised {named(error)}\n"
                "Does yours return what its docstring says, and take the starter's arguments?"
            )
        sentence = what_happened(error)
        if isinstance(error, TooMuchOutput):
            sentence = f"Your code was stopped: {error}. Is a print inside an endless loop?"
        return sentence + self._at(lines[-1] if lines else None)

    def _describe_numba(self, error: BaseException, frames: list[FrameType]) -> str:
        text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
        reasons = [line.strip() for line in text.splitlines() if line.strip()]
        reason = next((line for line in reasons if not line.startswith("Failed in")), "")
        found = re.search(rf'{re.escape(self.answer.path.name)}", line (\d+)', text)
        # When numba trips over itself, only the instruction that it was working on has the line.
        places = (getattr(value, "loc", None) for f in frames for value in f.f_locals.values())
        lines = [at.line for at in places if at and at.filename == str(self.answer.path)]
        where = self._at(int(found[1]) if found else lines[-1] if lines else None)
        reason = reason or "it has no support for this line, perhaps for a keyword argument."
        advice = (
            "A kernel can use integers, its arrays, loops and the accessors. It cannot call a "
            "plain function of your own, so put @njit on that too. Each variable keeps to one type."
        )
        if ":=" in self.answer.text:
            advice = f"First try it without `:=`, which numba often stumbles on. {advice}"
        return f"numba cannot compile it: {reason[:300]}{where}\n\n{advice}"

    def _at(self, line: int | None) -> str:
        if line is None:
            return ""
        text = "".join(self.answer.text.split("\n")[line - 1 : line]).strip()[:200]
        where = "This cell" if self.in_cell else self.answer.exercise.file
        return f"\n  {where}, line {line + self.in_cell}\n    {text}"
