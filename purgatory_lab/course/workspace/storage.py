"""Writes that a crash cannot leave half done."""

import contextlib
import errno
import os
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

# On Windows, a file cannot be replaced while a virus scanner or OneDrive has it open.
_RETRIES_S = (0.02, 0.1, 0.3, 1, 2) if os.name == "nt" else (0.02, 0.1)


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """An error names this path, and not some temporary file that the user never heard of."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def write_atomically(path: Path, data: bytes) -> None:
    """Afterwards, or after a crash at any point, the file holds all of its old or new bytes."""
    path = path.resolve()  # through a link, not over it
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        with naming(path.parent), temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        for wait_s in _RETRIES_S:
            with contextlib.suppress(PermissionError):
                temporary.replace(path)
                return
            time.sleep(wait_s)
        temporary.replace(path)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def read_if_there(path: Path) -> bytes | None:
    if path.exists() and not path.is_file():  # a pipe or a device could be read for ever
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
