"""Dates what is typed in an exercise's cell, each time that JupyterLab saves a notebook. The
notebook's own date is not enough, since every later save moves it on."""

import json
import os
from pathlib import Path
from typing import Any

from purgatory_lab.course.workspace import notebooks
from purgatory_lab.course.workspace.ages import typing_stamp
from purgatory_lab.course.workspace.folder import Workspace, holds_course
from purgatory_lab.course.workspace.storage import write_atomically


def date_typing(model: dict[str, Any], path: Path, at_ns: int | None = None) -> None:
    """`model` is what Jupyter is about to save at `path`, or did save at that time."""
    root = next(filter(holds_course, path.parents), None)
    if root is None or model.get("type") != "notebook" or not model.get("content"):
        return
    workspace, cells = Workspace(root), notebooks.read(json.dumps(model["content"]).encode()).cells
    for exercise, text in filter(None, map(notebooks.answer_in, cells)):
        if not (stamp := typing_stamp(workspace, exercise, text)).exists():
            write_atomically(stamp, b"")
            if at_ns:
                os.utime(stamp, ns=(at_ns, at_ns))
