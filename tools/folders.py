"""Output folders. A tool empties only a folder that a tool has made."""

import shutil
import sys
from pathlib import Path

_MARK = ".built-by-purgatory-lab"


def claim(folder: Path) -> None:
    if (folder / _MARK).exists():
        shutil.rmtree(folder)
    elif folder.exists() and (folder.is_file() or any(folder.iterdir())):
        sys.exit(f"{folder} holds something else. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).write_text("The next build deletes everything here.\n", encoding="utf-8")
