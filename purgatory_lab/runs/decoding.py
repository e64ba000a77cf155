"""Bytes to text, for files of metrics and of settings."""

import re
from collections.abc import Iterable, Iterator

import webencodings

# Colours from grep, the marks of joined files, and the hole in a log that was truncated in use.
_NOISE = re.compile("\x1b\\[[0-9;]*[A-Za-z]|[\ufeff\u200b]|\0{8,}")
_ODD_SPACES = re.compile("[\u00a0\u202f]")


def decoded(chunks: Iterable[bytes]) -> Iterator[str]:
    """UTF-8, or UTF-16 with its byte-order mark. A byte that is neither shows as U+FFFD."""
    for piece in webencodings.iter_decode(chunks, "utf-8", "replace")[0]:
        yield _ODD_SPACES.sub(" ", _NOISE.sub("", str(piece)))


def is_wide(text: str) -> bool:
    """It was UTF-32, or UTF-16 with no mark, so NULs stand between its letters."""
    return re.search("\0.?\0.?\0", text) is not None


def is_binary(text: str) -> bool:
    return is_wide(text) or re.search("[\x01-\x06\x0e-\x1a]", text[:2000]) is not None
