"""A prediction is one line, which keeps its result back until there is a guess or a skip."""

from dataclasses import dataclass
from html import escape
from typing import Any

from purgatory_lab.views.drawing.player import Bundle, Shown
from purgatory_lab.views.drawing.shapes import number


@dataclass(eq=False)
class Prediction(Shown):
    what: str
    result: str
    unit: str
    because: str = ""

    def as_data(self) -> dict[str, Any]:
        names = "what", "result", "unit", "because"
        return {"kind": "prediction", **{name: getattr(self, name) for name in names}}

    def still(self) -> Bundle:
        question = f"{self.what} … {self.unit}."
        answer = f"{self.what} {self.result} {self.unit}. {self.because}".strip()
        summary = f"<summary>{escape(question)} Guess, and then open this.</summary>"
        return {
            "text/plain": question,
            "text/html": f"<details>{summary}{escape(answer)}</details>",
        }


def predict(what: str, result: float, unit: str, because: str = "") -> Prediction:
    """`what`, the result and its unit make one sentence. `because` is shown with the result."""
    return Prediction(what, number(result), unit, because)
