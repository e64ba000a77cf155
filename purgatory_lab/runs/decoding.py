"""Bytes to text, for files of metrics and of settings. All that matters in those is ASCII."""

import re
from collections.abc import Iterable, Iterator

import webencodings

# Colours from grep, the marks of joined files, and the padding of a wide encoding.
_NOISE = re.compile("\x1b\\[[0-9;]*[A-Za-z]|[\0\ufeff\u200b]")
_ODD_SPACES = re.compile("[\u00a0\u202f\ufffd]")


def decoded(chunks: Iterable[bytes]) -> Iterator[str]:
    for piece in webencodings.iter_decode(chunks, "utf-8", "replace")[0]:
        yield _ODD_SPACES.sub(" ", _NOISE.sub("", str(piece)))


def is_binary(text: str) -> bool:
    return re.search("[\x01-\x06\x0e-\x1a]", text[:2000]) is not None
