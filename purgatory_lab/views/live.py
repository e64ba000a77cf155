"""Joins controls to a picture."""

import html
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from purgatory_lab.views.picture import WIDTH_PX, Picture, bundle

WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"


class Live:
    """`draw` is called with the controls' values, whenever one changes.

    A notebook stores the first picture beside the widget, for readers who have no kernel.
    """

    def __init__(self, draw: Callable[..., Picture], **controls: Any) -> None:
        import ipywidgets

        self.controls: Mapping[str, Any] = controls
        self.picture = draw(**self._values())
        self._draw = draw
        size = {"width": f"{WIDTH_PX}px", "max_width": "100%", "object_fit": "contain"}
        self.image = ipywidgets.Image(format="png", layout=size)
        self.caption = ipywidgets.HTML(layout={"max_width": f"{WIDTH_PX}px"})
        self.panel = ipywidgets.Box(list(controls.values()), layout={"flex_flow": "row wrap"})
        self.widget = ipywidgets.VBox([self.panel, self.image, self.caption])
        self._show()
        for control in controls.values():
            control.observe(self._redraw, "value")

    def _values(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def _show(self) -> None:
        self.image.value = self.picture.png()
        # An Image takes no alt text, so a screen reader gets it here.
        alt = html.escape(f"{self.picture.title}. {self.picture.alt}", quote=True)
        described = f'<span role="img" aria-label="{alt}"></span>'
        self.caption.value = described + paragraph(self.picture.caption)

    def _redraw(self, _: object) -> None:
        try:
            self.picture = self._draw(**self._values())
        except Exception as error:  # JupyterLab would hide it in its log
            self.caption.value = paragraph(f"This run failed: {type(error).__name__}: {error}")
        else:
            self._show()

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        return with_still(self.widget, bytes(self.image.value), self.picture.alt)


def with_still(widget: Any, png: bytes, alt: str) -> tuple[dict[str, Any], dict[str, Any]]:
    data, metadata = bundle(png, alt)
    return data | {WIDGET_TYPE: widget._repr_mimebundle_()[WIDGET_TYPE]}, metadata


def paragraph(text: str) -> str:
    return f'<div style="line-height:1.45;font-size:14px">{html.escape(text)}</div>'


def slider(label: str, values: Iterable[int], value: int) -> Any:
    import ipywidgets

    label_px = max(150, 7 * len(label))
    return ipywidgets.SelectionSlider(
        options=[(f"{option:,}", option) for option in values],
        value=value,
        description=label,
        continuous_update=False,
        style={"description_width": f"{label_px}px"},
        layout={"width": f"{label_px + 260}px"},
    )


def choice(label: str, values: Iterable[str], value: str) -> Any:
    import ipywidgets

    return ipywidgets.RadioButtons(
        options=list(values),
        value=value,
        description=label,
        orientation="horizontal",
        style={"description_width": "150px"},
        layout={"width": "410px"},
    )
