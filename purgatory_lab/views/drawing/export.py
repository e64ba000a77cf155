"""Writes a film's poster to a file: as SVG, or through matplotlib as PNG or PDF."""

from pathlib import Path
from typing import Any

from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.shapes import PALETTE, WIDTH, Box, Text, ungrouped

_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


def save(film: Film, path: Path) -> None:
    if path.suffix.lower() == ".svg":
        path.write_text(film.still(), encoding="utf-8")
        return
    from matplotlib.figure import Figure
    from matplotlib.patches import FancyBboxPatch, Polygon
    from matplotlib.transforms import Affine2D

    layers, height = film.page()
    figure = Figure(((WIDTH + 16) / 72, height / 72), dpi=108)  # a point stands for a pixel
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-8, WIDTH + 8), ylim=(height, 0))
    axes.set_axis_off()
    for layer in layers:
        moved = Affine2D().rotate_deg(layer.degrees).translate(layer.x, layer.y) + axes.transData
        for s in ungrouped(layer.look):
            style: dict[str, Any] = {"transform": moved, "zorder": 1}
            if isinstance(s, Text):
                style |= {"size": s.size, "color": PALETTE[s.fill], "ha": _ALIGNMENTS[s.anchor]}
                style |= {"weight": "bold" if s.bold else "normal", "parse_math": False}
                axes.text(s.x, s.y + s.size * 0.35, s.text, **style)
                continue
            style |= {"fc": PALETTE.get(s.fill, "none"), "ec": PALETTE.get(s.stroke, "none")}
            style |= {"lw": s.weight, "ls": ":" if s.dashed else "-"}
            if isinstance(s, Box):
                corners = f"round,pad=0,rounding_size={s.radius}"
                axes.add_artist(FancyBboxPatch((s.x, s.y), s.width, s.height, corners, **style))
            else:
                axes.add_artist(Polygon(s.points, closed=bool(s.fill), **style))
    figure.savefig(path)
