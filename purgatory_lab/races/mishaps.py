"""One sentence for whatever a learner's code has raised. Verdicts and pictures both say it."""

from purgatory_lab.races.primitives import WouldWaitForever
from purgatory_lab.races.step_limit import StepLimitError


class Stuck(RuntimeError):
    """The threads of a picture could not go on."""


def what_happened(error: BaseException) -> str:
    match error:
        case NotImplementedError():
            return "This part is not written yet."
        case SystemExit():
            return "Your code called exit(). Return from the function instead."
        case EOFError():
            return "Your code asked for input, and there is no keyboard here."
        case WouldWaitForever():
            return f"Deadlock: {error}. Do you hold it while you call code that takes it?"
        case StepLimitError() | Stuck():
            return str(error)
        case _:
            return f"Your code raised {named(error)}"


def named(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error)[:500]}".removesuffix(": ")
