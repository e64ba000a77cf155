"""Code as it ran, one line at a time, beside its variables."""

from collections.abc import Sequence

from purgatory_lab.views.drawing.film import Film, Scene
from purgatory_lab.views.drawing.shapes import WIDTH
from purgatory_lab.views.mechanisms.listing import Column, function_around
from purgatory_lab.views.variables import Moment

_CODE_PX = 540


def line_film(source: str, moments: Sequence[Moment], title: str) -> Film:
    film = Film(title, "The source, with its next line marked, beside its variables.", 0, poster=0)
    for before, moment in zip([moments[0], *moments], moments, strict=False):
        code, values = Column(0, 2, _CODE_PX), Column(_CODE_PX + 12, 2, WIDTH - _CODE_PX - 12)
        for number, text in function_around(source, moment.line):
            is_next = number == moment.line
            code.row(text, f"{'▸' if is_next else ' '}{number:>3} ", marked=is_next)
        values.variables(moment.variables, before.variables)
        film.height = max(film.height, code.y + 2, values.y + 2)
        says = f"{moment.what}. Values that have just changed are marked too."
        film.show(Scene([*code.shapes, *values.shapes]), says)
    return film
