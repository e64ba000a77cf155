"""The one notebook widget. It shows whatever JSON it is given, and sends back what is pressed."""

from pathlib import Path

import anywidget
import traitlets
from IPython.core.getipython import get_ipython

from purgatory_lab.views.drawing.shapes import palette_css

SCRIPT = Path(__file__).with_name("player.js").read_text(encoding="utf-8")
STYLE = Path(__file__).with_name("player.css").read_text(encoding="utf-8")
STYLE += palette_css("var(--pl-{name},{colour})")


class Screen(anywidget.AnyWidget):  # type: ignore[misc]
    _esm, _css = SCRIPT, STYLE

    # As text, which ipywidgets sends without walking through it.
    shown = traitlets.Unicode().tag(sync=True)
    guess = traitlets.Unicode().tag(sync=True)  # a prediction's, so that it is saved
    own_id = traitlets.Unicode().tag(sync=True)  # by which the browser asks if it is connected
    cell_id = traitlets.Unicode().tag(sync=True)  # by which it finds the guess of an earlier run


_in_cells: dict[str, tuple[str, list[Screen]]] = {}  # a cell's latest run, and what that showed


def new_screen(shown: str) -> Screen:
    """It closes those that an earlier run of the same cell made, which are off the page by now."""
    request = getattr(get_ipython(), "parent_header", {})
    screen = Screen(shown=shown, cell_id=request.get("metadata", {}).get("cellId", ""))
    screen.own_id = screen.model_id
    if screen.cell_id:
        run, screens = _in_cells.get(screen.cell_id, ("", []))
        while screens and run != request["header"]["msg_id"]:
            old = screens.pop()
            old.layout.close()
            old.close()
            old.shown = ""  # IPython's `Out` may still lead to it
        _in_cells[screen.cell_id] = request["header"]["msg_id"], [*screens, screen]
    return screen
