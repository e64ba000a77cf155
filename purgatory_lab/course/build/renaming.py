"""Changes names in an answer's text, and leaves its lines, comments and layout as they are."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from purgatory_lab.course.build.text import Function, parse

Mention = tuple[Any, str]  # a node, and the name in it that is to change

_SCOPES = Function | ast.Lambda | ast.ClassDef
_BY_NAME = ("getattr", "setattr", "hasattr")


def rename_globals(text: str, new_names: Mapping[str, str]) -> str:
    """Rename what the file defines or imports at its top level."""
    return _edited(text, _global_mentions(parse(text), set(new_names)), new_names)


def rename_members(text: str, classes: Collection[str], new_names: Mapping[str, str]) -> str:
    """Rename methods and attributes of these classes, and of the file's classes behind them."""
    tree, family, mentions = parse(text), set(classes), list[Mention]()
    for kind in reversed(tree.body):
        if isinstance(kind, ast.ClassDef) and kind.name in family:
            family |= {ast.unparse(base) for base in kind.bases}
            own = bound_in(kind) & new_names.keys()
            mentions += ((node, name) for node in _scope(kind) for name in _names_in(node) & own)
    itself = {"self", "cls", "type(self)", "self.__class__", "super()", *family}
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name(call), [_, ast.Constant(str(name)) as string, *_]):
                mentions += [(string, name)] * (call in _BY_NAME)
            # `bucket.append` is not the answer's own `append`.
            case ast.Attribute(holder, name) if name[0] == "_" or ast.unparse(holder) in itself:
                mentions.append((node, name))
    return _edited(text, mentions, new_names)


def without_part_of(text: str) -> str:
    """Each `part_of.Something` is only `object` once the code runs."""
    lines = text.encode().split(b"\n")
    found = (node for node in ast.walk(parse(text)) if isinstance(node, ast.Attribute))
    bases = (
        node for node in found if isinstance(node.value, ast.Name) and node.value.id == "part_of"
    )
    for base in sorted(bases, key=lambda node: -node.col_offset):
        line = lines[base.lineno - 1]
        line = line[: base.col_offset] + b"object" + line[base.end_col_offset :]
        lines[base.lineno - 1] = re.sub(rb"^(class \w+)\(object\)", rb"\1", line)
    return b"\n".join(lines).decode()


def bound_in(scope: ast.AST) -> set[str]:
    """The names that a module, a class or a function gives a value to."""
    names = set()
    for node in _scope(scope):
        if isinstance(node, ast.arg):
            names.add(node.arg)
        elif not isinstance(node, ast.Global) and not _is_read(node):
            names |= _names_in(node)
    if isinstance(scope, ast.Module):
        return names | _declared_global(ast.walk(scope))
    return names - _declared_global(_scope(scope))


def bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)


def _declared_global(nodes: Iterable[ast.AST]) -> set[str]:
    return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}


def _names_in(node: ast.AST) -> set[str]:
    match node:
        case ast.Name(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            return {name}
        case ast.ClassDef(name) | ast.ExceptHandler(name=str(name)):
            return {name}
        case ast.alias():
            return {bound_by(node)}
        case ast.Global(names):
            return set(names)
    return set()


def _scope(scope: Any) -> Iterator[ast.AST]:
    """The nodes that are run in it: of an inner function or class, only its heading."""
    pending = list(scope.body) if isinstance(scope.body, list) else [scope.body]
    if hasattr(scope, "args"):
        yield from (node for node in ast.walk(scope.args) if isinstance(node, ast.arg))
    while pending:
        yield (node := pending.pop())
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, _SCOPES):
            inner = node.body if isinstance(node.body, list) else [node.body]
            children = [child for child in children if child not in inner]
        for child in children:
            pending += filter(None, [child.annotation if isinstance(child, ast.arg) else child])


def _global_mentions(scope: ast.AST, visible: set[str]) -> Iterator[Mention]:
    here = visible if isinstance(scope, ast.Module) else visible - bound_in(scope)
    for node in _scope(scope):
        yield from ((node, name) for name in _names_in(node) & here)
        if isinstance(node, _SCOPES):  # a method does not see its class's names
            yield from _global_mentions(node, visible if isinstance(scope, ast.ClassDef) else here)


def _edited(text: str, mentions: Iterable[Mention], new_names: Mapping[str, str]) -> str:
    lines, edits = text.encode().split(b"\n"), set()  # the tree counts columns in bytes
    for node, name in mentions:
        if name not in new_names:
            continue
        at, start, new = node.lineno - 1, node.col_offset, new_names[name]
        if isinstance(node, ast.Attribute | ast.alias):  # the name comes last
            at, start = node.end_lineno - 1, node.end_col_offset - len(name.encode())  # type: ignore[operator]
        if isinstance(node, ast.alias) and not node.asname:
            new = f"{name} as {new}"
        if found := re.compile(rb"(?<!\w)%s(?!\w)" % name.encode()).search(lines[at], start):
            edits.add((at, found.start(), found.end(), new.encode()))
    for at, start, stop, replacement in sorted(edits, reverse=True):
        lines[at] = lines[at][:start] + replacement + lines[at][stop:]
    return b"\n".join(lines).decode()
