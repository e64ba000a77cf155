"""Readies one answer to live in one of the library's modules, under names that are free there."""

import ast
import builtins
import importlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from purgatory_lab.course.build import imports
from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.build.imports import Import, Source
from purgatory_lab.course.build.renaming import bound_by, bound_in, rename_globals, without_part_of
from purgatory_lab.course.build.text import (
    Function,
    Line,
    Lines,
    Package,
    lines_of,
    name_of,
    parse,
    statements,
    text_of,
)

# Stored answers may make these classes through an attribute, such as `self.fetch_class(…)`.
_STORED_NAMES = {
    "bucket": "Bucket",
    "delete": "DelayedDeleteRecords",
    "fetch": "DelayedFetch",
    "partition": "Partition",
    "produce": "DelayedProduce",
    "watchers": "WatcherLists",
}
_STORED = re.compile(rf"\b(?:self|type\(self\))\.({'|'.join(_STORED_NAMES)})_class\b")


@dataclass
class Guest:
    imports: Lines = field(default_factory=list)  # statements that the module lacks
    code: Lines = field(default_factory=list)  # all the rest, in its order
    new_names: dict[str, str] = field(default_factory=dict)


def prepare(package: Package, module: str, answer: Answer, text: str) -> Guest:
    text = _STORED.sub(lambda found: _STORED_NAMES[found[1]], text)
    text = _without_stars(without_part_of(text))
    taken = _meanings(package, module, parse(text_of(package[module])))
    taken = {name: ("builtins", name) for name in vars(builtins)} | taken
    functions = {piece.defines for piece in answer.exercise.pieces if not piece.is_mixin}
    guest = Guest()
    for name, meaning in _meanings(package, "", parse(text)).items():
        if taken.get(name, meaning) != meaning and name not in functions and name[:2] != "__":
            guest.new_names[name] = f"{name}_in_{answer.exercise.name}"
    text = rename_globals(text, guest.new_names)
    tree, lines, end = parse(text), lines_of(text, answer), 0
    is_circular = {name for name, needed in imports.needs(package).items() if module in needed}
    run, named = names_run(tree), {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for node, span in statements(lines, tree.body):
        end = span.stop
        if not (isinstance(node, Import) and node in _plain_imports(tree)):
            guest.code += lines[span]
            continue
        like = lines[node.lineno - 1]
        guest.code += imports.comments_in(lines[span])
        for name, source in _sources(package, node):
            if taken.get(name) == source or source[0] == "__future__":
                continue
            if source[0] == module and source[1] and name in run:
                guest.code.append(replace(like, text=f"{name} = {source[1]}"))
            elif name in (run if source[0] in is_circular else named):
                guest.imports += imports.written({name: source}, like)
    guest.code += lines[end:]
    if answer.exercise.is_kernel and re.search(r"(?m)^(from|import) numba", text):
        line = "import purgatory_lab.timers.tuning  # noqa: F401 - lets numba call the accessors"
        guest.imports += [Line(line)] * (Line(line) not in package[module])
    return guest


def names_run(node: ast.AST, *, in_functions: bool = True) -> set[str]:
    """The names that are used, other than in type hints."""
    names = {node.id} if isinstance(node, ast.Name) else set()
    for label, children in ast.iter_fields(node):
        is_body = label == "body" and isinstance(node, Function)
        if label not in ("annotation", "returns") and (in_functions or not is_body):
            for child in children if isinstance(children, list) else [children]:
                if isinstance(child, ast.AST):
                    names |= names_run(child, in_functions=in_functions)
    return names


def _without_stars(text: str) -> str:
    """`import *` names what the file uses of it, or it would replace the module's own names."""
    tree, lines = parse(text), text.split("\n")
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module and node.names[0].name == "*":
            offered = vars(importlib.import_module(node.module))
            public = offered.get("__all__") or [name for name in offered if name[0] != "_"]
            names = ", ".join(sorted(used.intersection(public))) or "__doc__ as _"
            lines[node.lineno - 1] = lines[node.lineno - 1].replace("*", f" {names}", 1)
    return "\n".join(lines)


def _plain_imports(tree: ast.Module) -> list[Import]:
    """Those at the top level that have their lines to themselves."""
    starts = [node.lineno for node in tree.body if node.col_offset]
    found = (node for node in tree.body if isinstance(node, Import))
    return [node for node in found if not node.col_offset and node.end_lineno not in starts]


def _sources(package: Package, node: Import) -> Iterator[tuple[str, Source]]:
    return ((bound_by(alias), imports.source_of(package, node, alias)) for alias in node.names)


def _meanings(package: Package, module: str, tree: ast.Module) -> dict[str, object]:
    """For each global name, a value that is equal only if it is for the same thing."""
    meanings: dict[str, object] = {name: (module, name) for name in bound_in(tree)}
    stored = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store}
    defined = stored | {name_of(node) for node in tree.body}
    for node in _plain_imports(tree):
        for name, (home, attribute) in _sources(package, node):
            is_dotted = not attribute and home.startswith(f"{name}.")  # `import a.b` gives `a`
            if name not in defined:
                meanings[name] = (name if is_dotted else home, attribute)
    return meanings
