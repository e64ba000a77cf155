"""Stores what a notebook's pictures would show, so that a page with no kernel can play them.

Each film is a script, since a page that is opened from a USB stick may not fetch a JSON file.
"""

import hashlib
import itertools
import json
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

from purgatory_lab.course.notebook.credit import Credit
from purgatory_lab.views.drawing.offer import remark
from purgatory_lab.views.drawing.player import Player, Shown
from purgatory_lab.views.paste_box import DumpBox

_TOUR = "The buttons have been pressed for you: press Play. In JupyterLab, you press them."


def store_pictures_in(folder: Path) -> None:
    """Call it in a notebook's kernel. From then on, a picture is shown as a place to play it."""

    def bundle(shown: Shown, **_: object) -> dict[str, str]:
        name, words = _write(folder, _stored(shown, folder)), shown.still()["text/plain"]
        kind = "pl-stored pl-whose" if isinstance(shown, Credit) else "pl-stored"
        return {"text/html": f'<div class="{kind}" data-run="{name}">{escape(words)}</div>'}

    Shown._repr_mimebundle_ = bundle  # type: ignore[method-assign,assignment]


def _stored(shown: Shown, folder: Path) -> dict[str, Any]:
    """`films` has a film's name for each choice of the controls' places."""
    if isinstance(shown, DumpBox):
        shown = remark(shown.still()["text/plain"])
    if not isinstance(shown, Player):
        return shown.as_data()
    controls = {n: replace(c, options=c.stored or c.options) for n, c in shown.controls.items()}
    films, drawn = {}, list[tuple[dict[str, Any], str]]()
    for places in itertools.product(*(range(len(c.options)) for c in controls.values())):
        values = {n: c.options[at] for (n, c), at in zip(controls.items(), places, strict=True)}
        name = next((name for seen, name in drawn if seen.items() <= values.items()), None)
        if name is None:
            film = shown.drawn(shown.tour or (), values)
            if film.problem:
                raise RuntimeError(film.problem)
            if shown.tour:
                film = replace(film, buttons=[], scrubs=True, poster=0, caption="", remarks=[_TOUR])
            name = _write(folder, film.as_data())
            drawn.append(({n: v for n, v in values.items() if n not in film.hidden}, name))
        films[",".join(map(str, places))] = name
    described = [control.as_data(name) for name, control in controls.items()]
    return {"kind": "film", "controls": described, "films": films}


def _write(folder: Path, data: dict[str, Any]) -> str:
    text = json.dumps(data, separators=(",", ":"))
    name = hashlib.sha256(text.encode()).hexdigest()[:16]
    (folder / f"{name}.js").write_text(f'storedRuns["{name}"] = {text};', encoding="utf-8")
    return name
