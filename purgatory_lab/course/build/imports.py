"""Who imports what in the package, and an answer's imports in their new home."""

import ast
import functools
import io
import itertools
import re
import tokenize
from collections.abc import Iterator
from dataclasses import replace

from purgatory_lab.course.build.renaming import bound_by
from purgatory_lab.course.build.text import (
    BLANK,
    Line,
    Lines,
    Package,
    name_of,
    parse,
    span_of,
    text_of,
)
from purgatory_lab.course.exercise import PACKAGE, REHOUSED

Import = ast.Import | ast.ImportFrom
Source = tuple[str, str]  # a module, and a name in it. With no name, it is the module itself

_FROM = re.compile(rf"(?m)^( *)from ({PACKAGE.name}[\w.]*) import (\([^)]*\)|.*)")


def _from_imports(lines: Lines) -> Iterator[tuple[bool, str, str]]:
    """Whether it is at the top level, the module and the name, for the library's own lines."""
    for indent, module, names in _FROM.findall(text_of(ln for ln in lines if not ln.answer)):
        yield from ((not indent, module, name) for name in re.findall(r"\w+", names))


def needs(package: Package) -> dict[str, set[str]]:
    """For each module, itself and all that it imports, in however many steps."""
    direct = {
        importer: {
            f"{module}.{name}" if f"{module}.{name}" in package else module
            for _, module, name in _from_imports(lines)
        }
        for importer, lines in package.items()
    }

    @functools.cache
    def reach(module: str) -> set[str]:
        return {module}.union(*map(reach, direct.get(module, ())))

    return {module: reach(module) for module in package}


def source_of(package: Package, node: Import, alias: ast.alias) -> Source:
    """Where it is defined. A package's `__init__` has not finished while its own modules load."""
    if isinstance(node, ast.Import):
        return alias.name, ""
    home = node.module or ""
    home = REHOUSED.get((home, alias.name), home)
    while further := [
        module
        for is_top, module, name in _from_imports(package.get(home, []))
        if is_top and name == alias.name and f"{module}.{name}" not in package
    ]:
        home = further[0]
    if home in package and not _defines(package[home], alias.name):  # a page has taken its place
        pages = (module for module, lines in package.items() if is_page(lines))
        home = next((page for page in pages if _defines(package[page], alias.name)), home)
    return home, alias.name


def is_page(lines: Lines) -> bool:
    return any(line.answer and line.answer.exercise.page for line in lines)


def _defines(lines: Lines, name: str) -> bool:
    return name in map(name_of, parse(text_of(lines)).body)


def written(sources: dict[str, Source], like: Line = BLANK) -> Lines:
    """The statements that import each source under its name."""
    texts, by_module = [], dict[str, list[str]]()
    for name, (module, attribute) in sources.items():
        if attribute:
            by_module.setdefault(module, []).append(attribute + f" as {name}" * (name != attribute))
        else:
            texts.append(f"import {module}" + f" as {name}" * (name != module.partition(".")[0]))
    for module, names in by_module.items():
        short = f"from {module} import {', '.join(names)}"
        long = [f"from {module} import (", *(f"    {name}," for name in names), ")"]
        texts += [short] if len(short) <= 100 else long
    return [replace(like, text=text) for text in texts]


def with_imports(lines: Lines, added: Lines) -> Lines:
    at = import_block(lines).stop
    return [*lines[:at], *added, *lines[at:]]


def import_block(lines: Lines) -> slice:
    """The run of imports with which the module opens."""
    body = itertools.dropwhile(
        lambda node: not isinstance(node, Import), parse(text_of(lines)).body
    )
    run = list(itertools.takewhile(lambda node: isinstance(node, Import), body))
    return slice(span_of(run[0]).start, span_of(run[-1]).stop) if run else slice(0, 0)


def with_lazy_hints(lines: Lines) -> Lines:
    """As answers are checked: a hint may name a class that comes later, or is not imported."""
    tree, future = parse(text_of(lines)), Line("from __future__ import annotations")
    if any(line.text.startswith(future.text) for line in lines):
        return lines
    at = span_of(tree.body[0]).stop if ast.get_docstring(tree) is not None else 0
    return [*lines[:at], *[BLANK] * bool(at), future, *[BLANK] * (not at), *lines[at:]]


def redirected(lines: Lines, moves: dict[Source, str | None]) -> Lines:
    """The library's imports of those names, each from its new module. With None, it goes."""
    for node in reversed(parse(text_of(lines)).body):
        if isinstance(node, ast.ImportFrom) and not lines[node.lineno - 1].answer:
            sources = {bound_by(alias): (node.module or "", alias.name) for alias in node.names}
            if moves.keys() & sources.values():
                homes = {name: moves.get(source, source[0]) for name, source in sources.items()}
                kept = {name: (home, sources[name][1]) for name, home in homes.items() if home}
                span = span_of(node)
                lines = [
                    *lines[: span.start],
                    *written(kept, lines[span.start]),
                    *lines[span.stop :],
                ]
    return lines


def without_unused(lines: Lines) -> Lines:
    """Without those of the library's imports that its remaining code does not use."""
    tree = parse(text_of(lines))
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} | {"annotations"}
    imports = (node for node in tree.body if isinstance(node, ast.ImportFrom))
    unused = ((n.module or "", a.name) for n in imports for a in n.names if bound_by(a) not in used)
    return redirected(lines, dict.fromkeys(unused))


def comments_in(lines: Lines) -> Lines:
    """Each comment, whether it has a line to itself or ends one. They must be whole statements."""
    tokens = tokenize.generate_tokens(io.StringIO(text_of(lines)).readline)
    comments = (token for token in tokens if token.type == tokenize.COMMENT)
    return [replace(lines[token.start[0] - 1], text=token.string) for token in comments]
