"""Changes names in an answer's text, and leaves its comments and layout as they are."""

from collections.abc import Collection, Mapping

import libcst as cst
import libcst.matchers as m
from libcst.metadata import ClassScope, GlobalScope, MetadataWrapper, ScopeProvider

_BY_NAME = m.Name("getattr") | m.Name("setattr") | m.Name("hasattr")


class _Renamer(cst.CSTTransformer):
    def __init__(self, chosen: Collection[cst.CSTNode], new_names: Mapping[str, str]) -> None:
        self._chosen, self._new_names = chosen, new_names

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.Name:
        if original_node in self._chosen and original_node.value in self._new_names:
            return updated_node.with_changes(value=self._new_names[original_node.value])
        return updated_node

    def leave_SimpleString(
        self, original_node: cst.SimpleString, updated_node: cst.SimpleString
    ) -> cst.SimpleString:
        if original_node in self._chosen and original_node.raw_value in self._new_names:
            return updated_node.with_changes(value=f'"{self._new_names[original_node.raw_value]}"')
        return updated_node


def rename_members(text: str, classes: Collection[str], new_names: Mapping[str, str]) -> str:
    """Rename methods and attributes of these classes, and of the file's classes behind them."""
    wrapper = MetadataWrapper(cst.parse_module(text))
    module, family = wrapper.module, set(classes)
    for statement in reversed(module.body):
        if isinstance(statement, cst.ClassDef) and statement.name.value in family:
            family |= {module.code_for_node(base.value) for base in statement.bases}
    scopes = {s for s in wrapper.resolve(ScopeProvider).values() if isinstance(s, ClassScope)}
    chosen = set().union(*(_names_bound_in(s) for s in scopes if s.name in family))
    itself = {"self", "cls", "type(self)", "self.__class__", "super()", *family}
    for node in m.findall(module, m.Attribute() | m.Call(_BY_NAME)):
        if isinstance(node, cst.Call):
            chosen.update(argument.value for argument in node.args[1:2])
        elif isinstance(node, cst.Attribute) and (
            # `bucket.append` is not the answer's own `append`.
            node.attr.value.startswith("_") or module.code_for_node(node.value) in itself
        ):
            chosen.add(node.attr)
    return module.visit(_Renamer(chosen, new_names)).code


def rename_globals(module: cst.Module, new_names: Mapping[str, str]) -> cst.Module:
    """Rename what the file defines at its top level. Import statements are left to the caller."""
    wrapper = MetadataWrapper(module)
    scope = wrapper.resolve(ScopeProvider)[wrapper.module]
    assert isinstance(scope, GlobalScope)
    chosen = _names_bound_in(scope)
    for declaration in m.findall(wrapper.module, m.Global()):
        chosen.update(m.findall(declaration, m.Name()))
    return wrapper.module.visit(_Renamer(chosen, new_names))


def _names_bound_in(scope: ClassScope | GlobalScope) -> set[cst.CSTNode]:
    found: set[cst.CSTNode] = set()
    for assignment in scope.assignments:
        node = getattr(assignment, "node", None)
        if node is not None:
            found.add(node.name if isinstance(node, cst.FunctionDef | cst.ClassDef) else node)
            found.update(access.node for access in assignment.references)
    return found
