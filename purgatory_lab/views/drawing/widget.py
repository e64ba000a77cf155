"""The one notebook widget. It shows whatever JSON it is given, and sends back what is pressed."""

from pathlib import Path

import anywidget
import traitlets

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
