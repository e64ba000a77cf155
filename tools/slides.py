"""Makes the two decks from workshop/slides.md, with the lessons' pictures, for `make site`."""

import re
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from purgatory_lab.course.catalogue import chapters
from purgatory_lab.course.exercise import material

DECKS = {"90-minutes": "Why requests wait as data", "three-hours": "Build Kafka's purgatory"}

_SLIDE = re.compile(r"^## (.*?)\nminutes: (.*?)\n\n(.*?)\n\nNotes: (.*?)\n", re.M | re.S)
_PICTURE = re.compile(r"\{\{(\d+): (.*)\}\}")


class Slide(NamedTuple):
    claim: str
    minutes: int
    body: str
    notes: str


def slides_of(deck: str) -> list[Slide]:
    text = (material() / "workshop" / "slides.md").read_text(encoding="utf-8")
    return [
        Slide(claim, int(length), body, notes)
        for claim, minutes, body, notes in _SLIDE.findall(text)
        if (length := minutes.split()[[*DECKS].index(deck)]) != "-"
    ]


def write_decks(folder: Path, lessons: dict[str, Any]) -> None:
    """`lessons` are notebooks that have been run with their pictures stored."""

    def picture(found: re.Match[str]) -> str:
        cells = (c for c in lessons[chapters()[int(found[1])]].cells if c.cell_type == "code")
        outputs = (output for cell in cells if found[2] in cell.source for output in cell.outputs)
        shown = (str(output.get("data", {}).get("text/html")) for output in outputs)
        return next(html for html in shown if html.startswith('<div class="pl-stored"'))

    folder.mkdir()
    for deck, title in DECKS.items():
        pages, at = [f"---\norphan: true\n---\n# {title}\n\nPurgatory Lab"], 0
        for claim, minutes, body, notes in slides_of(deck):
            when = f"At {at // 60}:{at % 60:02}, for {minutes} minutes."
            aside = f'<aside class="notes"><b>{when}</b> {escape(notes)}</aside>'
            pages.append(f"## {claim}\n\n{_PICTURE.sub(picture, body)}\n\n{aside}")
            at += minutes
        (folder / f"{deck}.md").write_text("\n\n".join(pages), encoding="utf-8")
    links = (
        f'- <a href="{deck}.html">{deck.replace("-", " ")}</a>: {t}' for deck, t in DECKS.items()
    )
    (folder / "index.md").write_text("\n".join(["# Purgatory Lab\n", *links]), encoding="utf-8")
