"""An answer as text: decoding it, comparing it, and loading it."""

import ast
import codecs
import hashlib
import importlib.util
import sys
import warnings
from pathlib import Path
from typing import Any

MAX_ANSWER_BYTES = 256 * 1024


class Unreadable(ValueError):
    """The bytes are not a Python file at all."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]


def decode(data: bytes) -> str:
    """The same text, whichever byte-order mark and line endings an editor chose."""
    if len(data) > MAX_ANSWER_BYTES:
        raise Unreadable(f"it is over the limit of {MAX_ANSWER_BYTES:,} bytes for an answer")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"line {line} is not UTF-8. Save the file as UTF-8") from None
    if "\0" in text:
        raise Unreadable("it is not plain text. Save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip() + "\n"


def readable(data: bytes) -> str:
    """For showing and comparing, where bytes that cannot be decoded should not stop us."""
    try:
        return decode(data)
    except Unreadable:
        return data[:MAX_ANSWER_BYTES].decode("utf-8", "replace")


def same_code(first: str, second: str) -> bool:
    """Whether two texts differ only in layout, comments and docstrings."""
    try:
        return _code_of(first) == _code_of(second)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _code_of(text: str) -> str:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return ast.dump(tree)


def run_file(path: Path) -> dict[str, Any]:
    """Run the file as a new module, and return its names."""
    data = path.read_bytes()
    # numba's cache finds a kernel's module by name, so the name is the same in every process.
    name = f"purgatory_lab_answer_{path.stem}_{digest(data)}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    exec(compile(data, str(path), "exec", dont_inherit=True), vars(module))
    return vars(module)
