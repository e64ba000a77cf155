"""Every version of one answer that the course has seen. Nothing here is ever changed or removed."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from purgatory_lab.course.workspace.source import digest
from purgatory_lab.course.workspace.storage import write_atomically

_FILE_NAME = re.compile(r"(\d+)-[0-9a-f]+\.py")


@dataclass(frozen=True)
class Version:
    number: int  # from 1, oldest first
    path: Path

    @property
    def data(self) -> bytes:
        return self.path.read_bytes()

    @property
    def saved_at(self) -> datetime:
        return datetime.fromtimestamp(self.path.stat().st_mtime)


class History:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def versions(self) -> list[Version]:
        found = enumerate(self._files(), 1)
        return [Version(number, path) for number, (_, path) in found]

    def record(self, data: bytes) -> None:
        files = self._files()
        if not files or files[-1][1].read_bytes() != data:
            # Two processes may pick one serial. The digest keeps their files apart.
            serial = files[-1][0] + 1 if files else 1
            write_atomically(self._folder / f"{serial:04}-{digest(data)}.py", data)

    def _files(self) -> list[tuple[int, Path]]:
        matches = ((_FILE_NAME.fullmatch(path.name), path) for path in self._folder.glob("*.py"))
        return sorted((int(match[1]), path) for match, path in matches if match)
