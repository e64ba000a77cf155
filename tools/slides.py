"""Turns each notebook into a deck for an instructor: its predictions, pictures, exercises and
questions, in order, each question before its answer. `make site` builds them.

A slide has to make sense alone. So a prediction's cell has its question in full, as `slide` in its
metadata, and a picture's cell may have a line there too.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.exercise import Track
from tools.excerpts import bare, excerpt

Slide = tuple[str, str]  # heading, Markdown

_MOST_LINES = 28
_QUESTION = re.compile(r"\*\*\d\.\*\* (.*?)\n\n<details.*?</summary>(.*?)</details>", re.DOTALL)
_DRILL_ANSWER = re.compile(r"<summary>What it was</summary>(.*?)</details>", re.DOTALL)
_LINK = re.compile(r"\[([^\]]+)\]\([^)]+\)")


def write_decks(folder: Path, lessons: dict[str, Any]) -> None:
    """`lessons` are notebooks that have been run with their pictures stored."""
    folder.mkdir()
    links = []
    for name, notebook in lessons.items():
        stem = Path(name).stem
        title, summary, *_ = notebook.cells[0].source.split("\n\n")
        slides = (f"## {head}\n\n{body}" for head, body in _slides(notebook.cells))
        text = _LINK.sub(r"\1", "\n\n".join([title, summary, *slides]))
        (folder / f"{stem}.md").write_text(f"---\norphan: true\n---\n{text}", encoding="utf-8")
        links.append(f'<li><a href="{stem}.html">{title.partition(". ")[2]}</a></li>')
    index = f'# Purgatory Lab\n\n<ol class="index" start="0">{"".join(links)}</ol>'
    (folder / "index.md").write_text(index, encoding="utf-8")


def _slides(cells: list[Any]) -> Iterator[Slide]:
    section = "Where we are"
    for cell in cells:
        if cell.cell_type == "code":
            yield from _of_code(cell, section)
        elif name := cell.metadata.get("walkthrough"):
            if exercises()[name].page:  # it is the code that earlier decks have shown
                continue
            solution = exercises()[name].solution.read_text(encoding="utf-8")
            yield from _listings(f"One way: `{name}`", bare(solution))
        else:
            for text in re.split(r"^(?=###? )", cell.source, flags=re.MULTILINE):
                if heading := re.match(r"###? (.*)", text):
                    section, text = heading[1], text[heading.end() :]
                yield from _of_prose(text, section)
            for name in cell.metadata.get("shows", ()):
                yield from _listings(f"Given: `{name}`", excerpt([name]))


def _of_prose(text: str, section: str) -> Iterator[Slide]:
    for question, answer in _QUESTION.findall(text):
        yield "Vote", question
        yield "Answer", f"*{question}*\n{answer}"
    for answer in _DRILL_ANSWER.findall(text):
        yield section, f"**What it was**\n{answer}"
    for table in re.findall(r"(?:^\|.*\n?)+", text, re.MULTILINE):
        yield section, table
    if section in ("The flaw", "What is missing", "Bonus tasks"):
        yield section, text.split("\n\nNext:")[0]


def _of_code(cell: Any, section: str) -> Iterator[Slide]:
    if found := re.match(r"%%exercise (\w+)", cell.source):
        exercise = exercises()[found[1]]
        starter = re.split(r'(?m)^(?=@|class |def |async |""")', cell.source, maxsplit=1)[1]
        skipped = "" if exercise.track is Track.SHORT else " (a short workshop skips it)"
        yield from _listings(f"Your turn: {exercise.title}{skipped}", starter)
    line = cell.metadata.get("slide", "")
    for output in cell.outputs:
        if (html := output.get("data", {}).get("text/html", "")).startswith(
            '<div class="pl-stored'
        ):
            yield "Predict" if "predict(" in cell.source else section, f"{line}\n\n{html}"
    if "show_symptom(" in cell.source:
        printed = "".join(output.get("text", "") for output in cell.outputs)
        yield from _listings(section, printed, "text")


def _listings(heading: str, text: str, language: str = "python") -> Iterator[Slide]:
    """A long one is cut between its definitions, or its paragraphs."""
    pages = [""]
    for part in re.split(r"(?<=\n\n)(?=\S|    (?:def |@))", text):
        if pages[-1] and (pages[-1] + part).count("\n") > _MOST_LINES:
            pages.append("")
        pages[-1] += part
    for number, page in enumerate(pages):
        title = f"{heading.removeprefix('Your turn: ')}, continued" if number else heading
        yield title, f"```{language}\n{page.rstrip()}\n```"
