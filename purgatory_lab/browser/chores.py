"""What the page has done to the workspace, with no notebook's kernel. Each returns JSON."""

import contextlib
import json
from collections.abc import Callable
from pathlib import Path

from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.workspace import Workspace, packs
from purgatory_lab.course.workspace.folder import Refresh

ROOT = Path("/workspace")
PACK = Path("/tmp/work.zip")


def do(name: str) -> str:
    chores: dict[str, Callable[[Workspace], list[str]]] = {
        "refresh": lambda workspace: _news(workspace.refresh()),
        "pack": _pack,
        "unpack": _unpack,
    }
    try:
        return json.dumps({"news": chores[name](Workspace(ROOT))})
    except CourseError as error:
        return json.dumps({"error": str(error).replace(str(PACK), "That file")})


def _pack(workspace: Workspace) -> list[str]:
    PACK.write_bytes(packs.pack(workspace))
    return []


def _unpack(workspace: Workspace) -> list[str]:
    files = {
        name: (_untrusted(data) if name.endswith(".ipynb") else data, written_ns)
        for name, (data, written_ns) in packs.read(PACK).files.items()
    }
    return [*packs.merge(packs.Pack(files), workspace), *_news(workspace.refresh())]


def _untrusted(data: bytes) -> bytes:
    """With no server to check a signature, a notebook's own word would let its outputs run."""

    def without_trust(members: dict[str, object]) -> dict[str, object]:
        return {name: value for name, value in members.items() if name != "trusted"}

    with contextlib.suppress(ValueError, RecursionError):  # a browser cannot open it either
        if (notebook := json.loads(data, object_hook=without_trust)) != json.loads(data):
            return json.dumps(notebook).encode()
    return data


def _news(outcome: Refresh) -> list[str]:
    return [*outcome.new_lessons(), *outcome.damaged, *outcome.failed]
