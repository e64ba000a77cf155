"""Source code and variables as shapes, for the two steppers."""

import ast
import functools
import textwrap
from collections.abc import Mapping

from purgatory_lab.views.drawing.shapes import MONO_PX, Box, Shape, Text

ROW_PX = 16


@functools.lru_cache(maxsize=256)
def function_around(source: str, line: int) -> tuple[tuple[int, str], ...]:
    """Its numbered lines, without the docstring, comments, or the indentation that they share."""
    lines = source.split("\n")
    try:
        tree = ast.parse(source)
    except SyntaxError:  # a cell with a magic in it
        tree = ast.Module([], [])
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.lineno <= line <= (node.end_lineno or 0):
            text = node.body[0]
            has_text = ast.get_docstring(node) is not None
            hidden = range(text.lineno, (text.end_lineno or 0) + 1) if has_text else ()
            numbers = range(node.lineno, (node.end_lineno or 0) + 1)
            kept = (n for n in numbers if n not in hidden and lines[n - 1].strip()[:1] not in "#")
            return tuple((n, lines[n - 1][node.col_offset :]) for n in kept)
    return ((line, "".join(lines[line - 1 : line])),)


class Column:
    """Rows of monospaced text, written downwards. A long row wraps inside the column."""

    def __init__(self, x: float, y: float, width: float) -> None:
        self.x, self.y, self.width = x, y, width
        self.shapes: list[Shape] = []

    def heading(self, text: str) -> None:
        self.shapes.append(Text(self.x, self.y + 10, text, bold=True))
        self.y += 22

    def row(self, text: str, gutter: str = "", *, marked: bool = False, fill: str = "ink") -> None:
        room = int((self.width - 8) / MONO_PX) - len(gutter)
        indent = " " * min(len(text) - len(text.lstrip()) + 4, room // 2)
        pieces = textwrap.wrap(text, room, subsequent_indent=indent) or [""]
        if marked:
            self.shapes.append(Box(self.x, self.y, self.width, ROW_PX * len(pieces), "mark"))
        if gutter.strip():
            self.shapes.append(Text(self.x + 2, self.y + 8, gutter, fill="soft", mono=True))
        for piece in pieces:
            x = self.x + 2 + MONO_PX * len(gutter)
            self.shapes.append(Text(x, self.y + 8, piece, fill=fill, mono=True))
            self.y += ROW_PX

    def variables(self, now: Mapping[str, str], before: Mapping[str, str]) -> None:
        """Those that have just changed are marked."""
        for name, value in now.items():
            self.row(f"{name} = {value}", marked=before.get(name) != value)
