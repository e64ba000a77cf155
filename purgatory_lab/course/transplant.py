"""Readies one answer to live in one of the library's modules: its imports, its helpers and its
own classes, under names that nothing there has taken."""

import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import libcst as cst
import libcst.matchers as m

from purgatory_lab.course.answer import Answer
from purgatory_lab.course.exercise import Piece
from purgatory_lab.course.renaming import rename_globals
from purgatory_lab.course.source import parse

Statement = cst.SimpleStatementLine | cst.BaseCompoundStatement
Definition = cst.ClassDef | cst.FunctionDef

_IMPORTS = m.SimpleStatementLine([m.AtLeastN(m.Import() | m.ImportFrom(), n=1)])
_SAYS_NOTHING = m.SimpleStatementLine(
    [m.Expr(m.SimpleString() | m.Ellipsis()) | m.AnnAssign(value=None) | m.Pass()]
)
_TYPED_BASE = m.Arg(m.Attribute(m.Name("part_of")))


@dataclass
class Transplant:
    imports: list[Statement] = field(default_factory=list)
    set_up: list[Statement] = field(default_factory=list)  # ours, needed just before its code
    helpers: list[Statement] = field(default_factory=list)
    pieces: dict[Piece, Definition] = field(default_factory=dict)
    comments: list[cst.EmptyLine] = field(default_factory=list)  # their own lines are not moved
    stays_whole: bool = False  # its methods cannot be moved, so its classes are among the helpers


def name_of(statement: cst.CSTNode) -> str | None:
    if isinstance(statement, Definition):
        return statement.name.value
    target = m.SaveMatchedNode(m.Name(), "name")
    assigned = m.Assign([m.AssignTarget(target)]) | m.AnnAssign(target)
    found: Any = m.extract(statement, m.SimpleStatementLine([assigned]))
    return found["name"].value if found else None


def prepare(answer: Answer, text: str, module: ModuleType, taken: dict[str, Any]) -> Transplant:
    """`taken` has the names that the module has so far, and gets this answer's."""
    pieces = {piece.defines: piece for piece in answer.exercise.pieces}
    tree, values = parse(text), answer.run(text, breakpoint=lambda: None)
    changing = {name for n in ast.walk(tree) if isinstance(n, ast.Global) for name in n.names}
    own = {
        name: value
        for name, value in values.items()
        if not name.startswith("__") and name != "breakpoint" and name not in pieces
        if name in changing or not (name in taken and taken[name] is value)
    }
    new_names = {name: f"{name}_in_{answer.exercise.name}" for name in own if name in taken}
    taken.update((new_names.get(name, name), own[name]) for name in own)
    written: Any = _reindented(rename_globals(cst.parse_module(text), new_names))
    found = Transplant(stays_whole=not all(_can_move(tree, p, values) for p in pieces.values()))
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            found.imports += map(cst.parse_statement, _imports(tree, node, own, new_names))
    if answer.exercise.is_kernel and re.search(r"(?m)^(from|import) numba", text):
        line = "import purgatory_lab.timers.tuning  # lets compiled code call the accessors"
        found.set_up.append(
            cst.parse_statement(line).with_changes(leading_lines=[cst.EmptyLine()] * 2)
        )
    for statement in written.body:
        name = name_of(statement)
        if name in pieces and isinstance(statement, Definition) and not found.stays_whole:
            found.pieces[pieces[name]] = _only_code(statement)
            found.comments += statement.leading_lines if isinstance(statement, cst.ClassDef) else ()
        elif isinstance(statement, cst.ClassDef):
            bases = [base for base in statement.bases if not m.matches(base, _TYPED_BASE)]
            found.helpers.append(statement.with_changes(bases=bases))
        elif not m.matches(statement, _IMPORTS | _SAYS_NOTHING) and not (
            name in values and name not in own and name not in pieces  # a constant that we have too
        ):
            found.helpers.append(statement)
        else:
            found.comments += statement.leading_lines
    found.comments += written.footer
    return found


def _imports(
    tree: ast.Module, node: ast.Import | ast.ImportFrom, own: dict[str, Any], new: dict[str, str]
) -> Iterator[str]:
    """Those that the answer uses, and the module lacks. One of ours could close a circle of
    imports, so for that a type hint is not reason enough."""
    needed = _names_run(tree)
    if "purgatory_lab" not in ast.unparse(node):
        needed |= {each.id for each in ast.walk(tree) if isinstance(each, ast.Name)}
    for alias in node.names:
        name = alias.asname or alias.name.partition(".")[0]
        is_dotted = isinstance(node, ast.Import) and "." in alias.name
        if name == "*":
            yield ast.unparse(node)
        elif name in needed and (name in own or is_dotted):
            renamed = f" as {new.get(name, name)}" if alias.asname or name in new else ""
            if isinstance(node, ast.Import):
                yield f"import {alias.name}{renamed}"
            else:
                home = _defining_module(node, alias, own[name])
                yield f"from {home} import {alias.name}{renamed}"


def _defining_module(node: ast.ImportFrom, alias: ast.alias, value: Any) -> str | None:
    """A package's `__init__` has not finished while its own modules load."""
    home = getattr(value, "__module__", "")
    is_there = getattr(sys.modules.get(home), alias.name, None) is value
    return home if home.startswith("purgatory_lab.") and is_there else node.module


def _names_run(tree: ast.AST, *, in_functions: bool = True) -> set[str]:
    """The names that are read, other than in type hints."""
    names = {tree.id} if isinstance(tree, ast.Name) else set()
    for label, children in ast.iter_fields(tree):
        is_body = label == "body" and isinstance(tree, ast.FunctionDef)
        if label not in ("annotation", "returns") and (in_functions or not is_body):
            for child in children if isinstance(children, list) else [children]:
                if isinstance(child, ast.AST):
                    names |= _names_run(child, in_functions=in_functions)
    return names - {"part_of"}


def _can_move(tree: ast.Module, piece: Piece, values: dict[str, Any]) -> bool:
    """Whether the piece's code means the same inside the library's class, or in its place."""
    definitions = [node for node in tree.body if getattr(node, "name", None) == piece.defines]
    others = [node for node in tree.body if node not in definitions]
    used_at_once = {name for node in others for name in _names_run(node, in_functions=False)}
    if len(definitions) != 1 or piece.defines in used_at_once:
        return False
    if not isinstance(node := definitions[0], ast.ClassDef):
        return True
    kind = values[piece.defines]
    plain = {"__module__", "__doc__", "__dict__", "__weakref__", *piece.briefs}
    assigned = {name for name in vars(kind) if name not in plain and _is_written(node, name)}
    return (
        not (node.decorator_list or node.keywords)
        and set(kind.__bases__) <= {object, *piece.owner.__mro__}
        and not {piece.defines, "super", "__class__"} & _names_run(tree)
        and not any(values.get(name) is piece.owner for name in used_at_once)
        and not any(name.endswith("__") or hasattr(piece.owner, name) for name in assigned)
        and all(_has_method(node, method) for method in piece.briefs)
    )


def _is_written(node: ast.ClassDef, name: str) -> bool:
    stored = (
        n.id
        for s in node.body
        if isinstance(s, ast.Assign | ast.AnnAssign)
        for n in ast.walk(s)
        if isinstance(n, ast.Name)
    )
    return _has_method(node, name) or name in stored


def _has_method(node: ast.ClassDef, name: str) -> bool:
    return any(isinstance(member, ast.FunctionDef) and member.name == name for member in node.body)


def _only_code(definition: Definition) -> Definition:
    if isinstance(definition, cst.FunctionDef):
        return definition
    members = [member for member in definition.body.body if not m.matches(member, _SAYS_NOTHING)]
    return definition.with_changes(body=definition.body.with_changes(body=members))


def _reindented(module: cst.Module) -> cst.Module:
    """Blocks take the indentation of the module that they end up in. A comment at the very top
    of the file joins the first statement."""

    class Reindenter(cst.CSTTransformer):
        def leave_IndentedBlock(
            self, original_node: cst.IndentedBlock, updated_node: cst.IndentedBlock
        ) -> cst.IndentedBlock:
            return updated_node.with_changes(indent=None)

    module = module.visit(Reindenter())
    first, *rest = module.body
    first = first.with_changes(leading_lines=[*module.header, *first.leading_lines])
    return module.with_changes(body=[first, *rest])
