"""An answer as text: decoding it, and telling it from a starter."""

import ast
import hashlib
import warnings

import webencodings

MAX_ANSWER_BYTES = 256 * 1024


class Unreadable(ValueError):
    """The bytes are not a Python file at all."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]


def decode(data: bytes) -> str:
    """The same text, whichever byte-order mark and line endings an editor chose."""
    if len(data) > MAX_ANSWER_BYTES:
        raise Unreadable(f"it is over the limit of {MAX_ANSWER_BYTES:,} bytes for an answer")
    try:
        text = webencodings.decode(data, "utf-8", "strict")[0]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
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


def same_code(text: str, starter: str) -> bool:
    """Whether the text differs from the starter only in layout, comments, docstrings, imports and
    what is there for a type checker. Those are also how one release's starter differs from
    another's."""
    try:
        imported = {n.name for n in ast.walk(_parse(starter)) if isinstance(n, ast.alias)}
        return _essence(text, imported) == _essence(starter, imported)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def _essence(text: str, imported: set[str]) -> str:
    def says_nothing(statement: ast.stmt) -> bool:
        match statement:
            case ast.Import() | ast.ImportFrom() | ast.AnnAssign(value=None):
                return True
            case ast.Expr(ast.Constant(str())):
                return True
            case ast.Assign([ast.Name(name)], ast.Constant()):
                return name in imported
        return False

    tree = _parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not says_nothing(statement)]
        match node:
            case ast.ClassDef():
                node.bases = [b for b in node.bases if not ast.unparse(b).startswith("part_of.")]
            case ast.FunctionDef():
                node.returns = None
            case ast.arg():
                node.annotation = None
    return ast.dump(tree)
