"""Turns a file into numbered lines, however it was saved, a piece at a time and within limits."""

import gzip
import io
import itertools
import json
import re
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from purgatory_lab.oncall.snapshot import DumpError
from purgatory_lab.runs.decoding import decoded, is_binary, is_wide

MAX_BYTES = 1024**3
MAX_LINES = 10_000_000
MAX_LINE_CHARS = 16 * 1024**2  # also the most that is held as one JSON document

_CHUNK_BYTES = 256 * 1024
_NOT_TEXT = (
    "it is not text in UTF-8, or in UTF-16 with a byte-order mark. Save it as UTF-8. "
    "If it is a zip archive or the like, unpack it first."
)
_DOCUMENT_START = re.compile(r'\{\s*"')


class Line(NamedTuple):
    number: int
    text: str  # stripped, and never empty
    ended: bool  # False for a last line with no line break, which may have been cut


class Text:
    def __init__(self, stream: BinaryIO) -> None:
        self.damage: list[str] = []
        self._pieces = self._with_plain_newlines(decoded(self._unpack(stream)))
        self.head = next(self._pieces, "")
        if is_binary(self.head):
            raise DumpError(_NOT_TEXT)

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
                raise DumpError(
                    f"it is over the limit of {MAX_LINE_CHARS:,} characters of JSON. If it is "
                    "from Prometheus, use a longer step."
                )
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

    @staticmethod
    def _with_plain_newlines(pieces: Iterator[str]) -> Iterator[str]:
        newlines = io.IncrementalNewlineDecoder(None, True)
        for piece in pieces:
            if is_wide(piece):
                raise DumpError(_NOT_TEXT)
            yield newlines.decode(piece)
        yield newlines.decode("", True)

    def documents(self) -> Iterator[Any]:
        """Each JSON object in turn, in an array or not, so that a cut costs only the last."""
        text, position = self.whole(), 0
        while found := _DOCUMENT_START.search(text, position):
            line_start = text.rfind("\n", position, found.start()) + 1 or position
            if "curl " in text[line_start : found.start()]:  # the request, in a pasted command
                position = text.find("\n", found.end()) + 1 or len(text)
                continue
            try:
                document, position = decode_json(text, found.start())
            except json.JSONDecodeError as error:
                self.damage.append(
                    f"The JSON is cut off or broken at line {error.lineno:,}, column "
                    f"{error.colno:,}. Only the responses before that were used."
                )
                return
            yield document


def decode_json(text: str, start: int = 0) -> tuple[Any, int]:
    """The JSON value that starts there, and where it ends."""
    try:
        return json.JSONDecoder(parse_int=float).raw_decode(text, start)
    except RecursionError:
        raise DumpError("its JSON is nested deeper than Python can read.") from None
    except json.JSONDecodeError as error:
        if re.fullmatch(r"\d,\d", text[max(0, error.pos - 2) : error.pos + 1]):
            raise DumpError("it has a decimal comma, which JSON forbids.") from None
        raise
