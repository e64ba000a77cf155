"""A matplotlib figure that follows the notebook's theme, and has words for a screen reader."""

import base64
import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Bundle, Player, Shown
from purgatory_lab.views.drawing.shapes import PALETTE, WIDTH, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ACCENT, INK, MUTED, RULE = (PALETTE[name] for name in ("accent", "ink", "soft", "rule"))

_DPI = 100


class Picture(Shown):
    """Draw in the palette's colours: the browser swaps its greys for the theme's."""

    def __init__(self, height_px: int, title: str, alt: str = "") -> None:
        from matplotlib.figure import Figure

        self.figure = Figure((WIDTH / _DPI, height_px / _DPI), _DPI)
        self.title = title
        self.alt = alt  # what it shows, for those who cannot see it
        self._height_px = height_px
        self.figure.text(
            0.003,
            1 - 6 / height_px,
            title,
            size=11,
            weight="bold",
            va="top",
            color=INK,
            parse_math=False,
        )

    def axes(
        self, left: int, top: int, width: int, height: int, x: str = "", y: str = ""
    ) -> "Axes":
        """New axes, placed in pixels from the top left, with these labels."""
        from matplotlib.ticker import FuncFormatter, MaxNLocator

        total = self._height_px
        box = (left / WIDTH, 1 - (top + height) / total, width / WIDTH, height / total)
        axes = self.figure.add_axes(box, facecolor="none")
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[:].set_color(MUTED)
        axes.tick_params(which="both", color=MUTED, labelcolor=INK)
        axes.set_xlabel(x, color=INK)
        axes.set_ylabel(y, color=INK)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=True))
            axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
        return axes

    def legend(self, handles: list[Any], top: int, left: int = 6) -> None:
        self.figure.legend(
            handles=handles,
            loc="upper left",
            bbox_to_anchor=(left / WIDTH, 1 - top / self._height_px),
            ncols=len(handles),
            frameon=False,
            labelcolor=INK,
            borderaxespad=0,
        )

    def as_data(self) -> dict[str, Any]:
        from matplotlib import rc_context

        text = io.StringIO()
        with rc_context({"svg.fonttype": "none"}):
            self.figure.savefig(text, format="svg", transparent=True)
        shapes = text.getvalue().partition("</defs>")[2].removesuffix("</svg>\n")
        for name, colour in PALETTE.items():
            shapes = re.sub(
                f"(fill|stroke): {colour.lower()}", rf"\1: var(--pl-{name}, {colour})", shapes
            )
        data = Player(lambda: Film("", self.alt, self._height_px)).as_data()
        data["film"]["backdrop"] = f'<g transform="scale({_DPI / 72})">{shapes}</g>'
        return data

    def still(self) -> Bundle:
        png = io.BytesIO()
        self.figure.savefig(png, format="png", metadata={"Software": None})
        return {"image/png": base64.b64encode(png.getvalue()).decode(), "text/plain": self.alt}

    def save(self, path: Path) -> None:
        self.figure.savefig(path)
