"""Printing. Whatever came from a user stays text: no markup, and no control characters."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from purgatory_lab.runs.printable import printable


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain(text: object, style: str = "") -> Text:
    return Text("\n".join(map(printable, str(text).split("\n"))), style)


def new_table(names: Iterable[str], figures: Iterable[str] = ()) -> Table:
    """Columns of text, then columns of figures."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in names:
        table.add_column(heading, overflow="fold")
    for heading in figures:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def say(text: object = "", style: str = "") -> None:
    console().print(plain(text, style), soft_wrap=True)


def complain(text: object) -> None:
    console(stderr=True).print(plain(text), soft_wrap=True)
