"""Turns a file into numbered lines, however it was saved, a piece at a time and within limits."""

import codecs
import gzip
import io
import itertools
import json
import re
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from purgatory_lab.oncall.snapshot import DumpError

MAX_BYTES = 1024**3
MAX_LINES = 10_000_000
MAX_LINE_CHARS = 16 * 1024**2  # also the most that is held as one JSON document
MAX_DEPTH = 64

_CHUNK_BYTES = 256 * 1024
_MAGIC = {
    b"PK\x03\x04": "a zip archive. Unpack it first",
    b"\x89PNG": "a picture. Give the text behind it",
    b"\xff\xd8\xff": "a picture. Give the text behind it",
    b"%PDF": "a PDF. Give the text behind it",
    b"BZh9": "compressed with bzip2. Unpack it first",
    b"\xfd7zXZ": "compressed with xz. Unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first",
    b"\x1f\x8b": "gzipped twice. Unpack it first",
}
_NOISE = re.compile("\x1b\\[[0-9;]*[A-Za-z]|[\ufeff\u200b]")  # colours from grep, stray marks
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+(?:"|\Z)', re.DOTALL)


class Line(NamedTuple):
    number: int
    text: str  # stripped, and never empty
    ended: bool  # False for a last line with no line break, which may have been cut


class Text:
    def __init__(self, stream: BinaryIO) -> None:
        self.damage: list[str] = []
        self._pieces = self._decode(self._unpack(stream))
        self.head = next(self._pieces, "")

    def lines(self) -> Iterator[Line]:
        count, rest = 0, ""
        for piece in itertools.chain([self.head], self._pieces):
            *whole, rest = (rest + piece).split("\n")
            if max(map(len, [*whole[:1], rest])) > MAX_LINE_CHARS:
                raise DumpError(
                    f"line {count + 1:,} is over the limit of {MAX_LINE_CHARS:,} characters."
                )
            if count + len(whole) > MAX_LINES:
                raise DumpError(f"it is over the limit of {MAX_LINES:,} lines.")
            for number, line in enumerate(whole, count + 1):
                if text := line.strip():
                    yield Line(number, text, True)
            count += len(whole)
        if rest.strip():
            yield Line(count + 1, rest.strip(), False)

    def whole(self) -> str:
        text = ""
        for piece in itertools.chain([self.head], self._pieces):
            text += piece
            if len(text) > MAX_LINE_CHARS:
                raise DumpError(f"it is over the limit of {MAX_LINE_CHARS:,} characters of JSON.")
        return text

    def _unpack(self, stream: BinaryIO) -> Iterator[bytes]:
        buffered = io.BufferedReader(stream)  # type: ignore[type-var]
        source: Any = (
            gzip.GzipFile(fileobj=buffered) if buffered.peek(2)[:2] == b"\x1f\x8b" else buffered
        )
        total, chunk = 0, b""
        try:
            while data := source.read1(_CHUNK_BYTES):  # read() would lose what came before a cut
                total += len(data)
                if total > MAX_BYTES:
                    raise DumpError(f"it is over the limit of {MAX_BYTES:,} bytes, unpacked.")
                chunk += data
                if len(chunk) >= _CHUNK_BYTES:
                    yield chunk
                    chunk = b""
        except EOFError:
            self.damage.append("The gzip file is cut off. What came before the cut was used.")
        except (gzip.BadGzipFile, zlib.error) as error:
            raise DumpError(f"the gzip file is damaged ({error}).") from None
        yield chunk

    def _decode(self, chunks: Iterator[bytes]) -> Iterator[str]:
        first = next(chunks)
        decoder = io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder(_encoding(first))("replace"), True
        )
        for chunk in itertools.chain([first], chunks):
            yield _NOISE.sub("", decoder.decode(chunk)).replace("\u00a0", " ")
        yield decoder.decode(b"", True)


def _encoding(start: bytes) -> str:
    for magic, what in _MAGIC.items():
        if start.startswith(magic):
            raise DumpError(f"it is {what}.")
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    sample = start[:64]
    if b"\0" not in sample:
        return "utf-8"
    for encoding, zeros, letters in ("utf-16-le", 1, 0), ("utf-16-be", 0, 1):
        if not any(sample[zeros::2]) and all(sample[letters::2]):
            return encoding
    raise DumpError("it is not text.")


def decode_json(text: str, start: int = 0) -> tuple[Any, int]:
    """The JSON value that starts there, and where it ends."""
    try:
        value, end = json.JSONDecoder(parse_int=float).raw_decode(text, start)
        too_deep = _depth(text[start:end]) > MAX_DEPTH
    except RecursionError:
        too_deep = True
    if too_deep:
        raise DumpError(f"its JSON is nested deeper than the limit of {MAX_DEPTH} levels.")
    return value, end


def _depth(document: str) -> int:
    if document.count("{") + document.count("[") <= MAX_DEPTH:
        return 0
    brackets = re.findall(r"[\[\]{}]", _JSON_STRING.sub("", document))
    return max(itertools.accumulate(1 if mark in "[{" else -1 for mark in brackets), default=0)
