"""How the course speaks in a notebook."""

import html
import sys
from typing import Any

from purgatory_lab.course.checker.verdict import Status

NOTE_COLOUR, WARNING_COLOUR = "#0072B2", "#E69F00"
LOOKS = {
    Status.PASSED: ("✓", "#009E73"),
    Status.FAILED: ("✗", "#D55E00"),
    Status.NOT_STARTED: ("○", "#999999"),
}

Panel = dict[str, str]  # the same words, by MIME type


def panel(heading: str, text: str, colour: str = NOTE_COLOUR) -> Panel:
    return {
        "text/plain": f"{heading}\n{text}",
        "text/html": (
            f'<div style="border-left:4px solid {colour};padding:2px 10px">'
            f"<b>{html.escape(heading)}</b>"
            '<pre style="white-space:pre-wrap;word-break:normal;margin:4px 0 0;line-height:1.35">'
            f"{html.escape(text)}</pre></div>"
        ),
    }


def show(bundle: Panel, **options: Any) -> Any:
    from IPython.display import display

    return display(bundle, raw=True, **options)  # type: ignore[no-untyped-call]


def notebook_shell() -> Any:
    """IPython's shell, if this process is a notebook's kernel."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None
