"""A prediction is one line, which keeps its result back until there is a guess or a skip."""

from dataclasses import dataclass
from html import escape
from numbers import Real
from typing import Any

from purgatory_lab.views.drawing.player import Bundle, Shown
from purgatory_lab.views.drawing.shapes import number


@dataclass(eq=False)
class Prediction(Shown):
    what: str
    result: str
    unit: str
    because: str = ""
    guess: str | None = None

    def as_data(self) -> dict[str, Any]:
        names = "what", "result", "unit", "because", "guess"
        return {"kind": "prediction", **{name: getattr(self, name) for name in names}}

    def still(self) -> Bundle:
        question = f"{self.what} … {self.unit}."
        yours = "" if self.guess is None else f" You said {self.guess}."
        answer = f"{self.what} {self.result} {self.unit}.{yours} {self.because}".strip()
        summary = f"<summary>{escape(question)} Guess, and then open this.</summary>"
        return {
            "text/plain": question if self.guess is None else answer,
            "text/html": f"<details{' open' * bool(yours)}>{summary}{escape(answer)}</details>",
        }


def predict(what: str, result: float, unit: str, because: str = "") -> Prediction:
    """`what`, the result and its unit make one sentence. `because` is shown with the result."""
    return Prediction(what, number(result), unit, because)


def compare(what: str, guess: float | None, result: float, unit: str) -> Prediction:
    """As `predict`, for a guess that was written in the cell. It is None if there was none."""
    if guess is not None and (not isinstance(guess, Real) or not 0 <= float(guess) < 1e15):
        raise ValueError(f"a prediction is a number of {unit}, or None, not {guess!r}")
    return Prediction(what, number(result), unit, guess=None if guess is None else number(guess))
