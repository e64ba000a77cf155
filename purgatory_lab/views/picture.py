"""A figure that can be drawn on again and again, and the course's colours."""

import base64
import io
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from PIL import Image

# Okabe and Ito's colour-blind-safe set. A state keeps its colour through the whole course.
BACKLOG = "#7A5C2E"
QUEUED = "#E69F00"
WORKING = "#000000"
BLOCKED = "#CC79A7"
PARKED = "#56B4E9"
COMPLETED = "#009E73"
EXPIRED = "#D55E00"
ACCENT = "#0072B2"
MUTED = "#888888"

WIDTH_PX = 920
_DPI = 100


class Picture:
    """Making axes costs more than drawing on them, so a widget keeps them and calls `wipe`."""

    def __init__(self, height_px: int) -> None:
        self.figure = Figure((WIDTH_PX / _DPI, height_px / _DPI), _DPI, facecolor="white")
        self.canvas = FigureCanvasAgg(self.figure)
        self.alt = ""  # what it shows, for those who cannot see it
        self.caption = ""  # what this drawing shows, with its figures
        self._height_px = height_px
        self._backdrop: Any = None
        self._title = self.figure.text(
            0.012, 1 - 10 / height_px, "", size=13, weight="bold", va="top", parse_math=False
        )

    @property
    def title(self) -> str:
        return self._title.get_text()

    @title.setter
    def title(self, text: str) -> None:
        self._title.set_text(text)

    def axes(self, left: int, top: int, width: int, height: int, x: str = "", y: str = "") -> Axes:
        """New axes, placed in pixels from the top left, with these labels."""
        total = self._height_px
        box = (left / WIDTH_PX, 1 - (top + height) / total, width / WIDTH_PX, height / total)
        axes = self.figure.add_axes(box)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_xlabel(x, size=11)
        axes.set_ylabel(y, size=11)
        # Fixed places spare matplotlib from measuring every tick label on each draw.
        axes.xaxis.set_label_coords(0.5, -26 / height)
        axes.yaxis.set_label_coords(-56 / width, 0.5)
        axes.set_title("", y=1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=True))
            axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
        return axes

    def legend(self, handles: list[Any], top: int, left: int = 6) -> None:
        """A legend that never changes, clear of the axes."""
        self._backdrop = None
        self.figure.legend(
            handles=handles,
            loc="upper left",
            bbox_to_anchor=(left / WIDTH_PX, 1 - top / self._height_px),
            ncols=len(handles),
            frameon=False,
            borderaxespad=0,
            handlelength=1.1,
            handletextpad=0.4,
            columnspacing=1.2,
        )

    def wipe(self) -> None:
        for axes in self.figure.axes:
            for artist in (*axes.lines, *axes.collections, *axes.patches, *axes.texts):
                artist.remove()

    def _render(self) -> None:
        """Legends can be a third of the drawing, so they are drawn once, and kept as pixels."""
        canvas: Any = self.canvas
        fixed = [self.figure.patch, *self.figure.legends]
        if self._backdrop is None:
            for artist in fixed:
                artist.draw(canvas.get_renderer())
            self._backdrop = canvas.copy_from_bbox(self.figure.bbox)
        canvas.restore_region(self._backdrop)
        for artist in sorted(self.figure.get_children(), key=lambda artist: artist.zorder):
            if artist not in fixed:
                artist.draw(canvas.get_renderer())

    def png(self) -> bytes:
        self._render()
        size = self.canvas.get_width_height()
        pixels = Image.frombuffer("RGBA", size, self.canvas.buffer_rgba())  # type: ignore[no-untyped-call]
        buffer = io.BytesIO()
        pixels.convert("RGB").save(buffer, "png", compress_level=3)
        return buffer.getvalue()

    def save(self, path: Path) -> None:
        self.figure.savefig(path)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        return bundle(self.png(), self.alt)


def bundle(png: bytes, alt: str) -> tuple[dict[str, Any], dict[str, Any]]:
    data = {"image/png": base64.b64encode(png).decode(), "text/plain": alt}
    return data, {"image/png": {"alt": alt}}


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.3g}"
