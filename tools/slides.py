"""Turns each notebook into a deck for an instructor: its predictions, figures, exercises and
questions, in order, each question before its answer. `make site` builds them."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.exercise import Track, material
from tools import notebooks
from tools.excerpts import bare, excerpt

Slide = tuple[str, str]  # heading, Markdown

_QUESTION = re.compile(r"\*\*\d\.\*\* (.*?)\n\n<details>.*?</summary>(.*?)</details>", re.DOTALL)
_LINK = re.compile(r"\[([^\]]+)\]\([^)]+\)")


def write_decks(folder: Path) -> None:
    folder.mkdir()
    links = []
    for name in chapters().values():
        first, *cells = notebooks.read(material() / name).cells
        stem = Path(name).stem
        title, summary, *_ = first.source.split("\n\n")
        slides = _slides([first, *cells], folder / stem)
        pages = [f"{title}\n\n{summary}", *(f"## {head}\n\n{body}" for head, body in slides)]
        text = "---\norphan: true\n---\n" + _LINK.sub(_keep_images, "\n\n".join(pages))
        (folder / f"{stem}.md").write_text(text, encoding="utf-8")
        links.append(f"[{title.removeprefix('# ')}]({stem}.md)")
    index = "# Purgatory Lab\n\n" + " · ".join(links)
    (folder / "index.md").write_text(index, encoding="utf-8")


def _keep_images(link: re.Match[str]) -> str:
    return link[0] if link[0].endswith(".png)") else link[1]


def _slides(cells: list[Any], image_stem: Path) -> Iterator[Slide]:
    section, lead_in = "To begin", ""
    for number, cell in enumerate(cells):
        if name := cell.metadata.get("walkthrough"):
            solution = exercises()[name].solution.read_text(encoding="utf-8")
            yield f"One way: `{name}`", f"```python\n{bare(solution)}\n```"
        elif cell.metadata.get("shows"):
            section = [section, *re.findall(r"^## (.*)", cell.source, re.MULTILINE)][-1]
            yield f"Given: {section}", f"```python\n{excerpt(cell.metadata['shows'])}\n```"
        elif cell.source.startswith("## Questions"):
            for question, answer in _QUESTION.findall(cell.source):
                yield "Vote", question
                yield "Answer", f"*{question}*\n{answer}"
        elif cell.cell_type == "markdown":
            section = [section, *re.findall(r"^## (.*)", cell.source, re.MULTILINE)][-1]
            lead_in = cell.source.rpartition("\n\n")[2]
            for table in re.findall(r"(?:^\|.*\n?)+", cell.source, re.MULTILINE):
                yield section, table
            if section in ("The flaw", "What is missing"):
                yield section, cell.source.split(f"## {section}\n\n")[1].split("\n\nNext:")[0]
        elif found := re.match(r"%%exercise (\w+)", cell.source):
            exercise = exercises()[found[1]]
            starter = re.split(r"^(?=class |def )", cell.source, maxsplit=1, flags=re.MULTILINE)[1]
            skipped = "" if exercise.track is Track.SHORT else " (a short workshop skips it)"
            yield f"Your turn: {exercise.title}{skipped}", f"```python\n{starter}\n```"
        else:
            yield from _experiment(cell, section, lead_in, Path(f"{image_stem}-{number}.png"))


def _experiment(cell: Any, section: str, lead_in: str, image: Path) -> Iterator[Slide]:
    if cell.source.startswith("guess = "):
        yield "Predict", lead_in
    if re.search(r"\b(race_stepper|show_symptom|as_built|follow)\(", cell.source):
        yield section, f"{lead_in}\n\n*Show this one live.*"
        return
    for output in cell.outputs:
        if png := output.get("data", {}).get("image/png"):
            image.write_bytes(base64.b64decode(png))
            yield section, f"![{output.data['text/plain']}]({image.name})"
