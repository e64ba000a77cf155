"""Counts the work that built-ins do for an answer, such as `min(slots)` or `entry in bucket`.

A tracer sees such a line as one step. So where work is judged, the answer is compiled with each
call, search and copy passing through a `Meter`, which adds up the items that are gone through.
"""

import ast
import bisect
import copy
import heapq
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator, Sized, ValuesView
from typing import Any

_WALKERS = (
    *(min, max, sum, sorted, list, tuple, set, frozenset, dict, deque, Counter, OrderedDict),
    *(heapq.heapify, heapq.nsmallest, heapq.nlargest, copy.copy, copy.deepcopy),
    *(bisect.insort_left, bisect.insort_right),
)
_WALK_THEIR_ARGUMENT = {"extend", "extendleft", "update", "fromkeys"}
_WALK_THEIR_OWNER = {"remove", "index", "count", "sort", "reverse", "insert"}


class Meter:
    def __init__(self) -> None:
        self.steps = 0

    def called(self, function: Any) -> Any:
        owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
        is_a_containers = isinstance(owner, list | deque | dict | set) or owner is dict
        if function is any or function is all:  # they may stop early
            return lambda items: function(self._one_by_one(items))
        if any(function is f for f in _WALKERS) or (
            is_a_containers and name in _WALK_THEIR_ARGUMENT
        ):
            return lambda *given, **named: function(*map(self.walked, given), **named)
        if isinstance(owner, list) and name == "pop":
            return lambda at=-1: function(self._shifting(owner, at))
        if name in _WALK_THEIR_OWNER:
            self.searched(owner)
        elif name == "copy":
            self.copied(owner)
        return function

    def walked(self, items: Any) -> Any:
        if isinstance(items, Sized):
            self.steps += len(items)
        elif isinstance(items, Iterable):
            return self._one_by_one(items)
        return items

    def searched(self, items: Any) -> Any:
        is_slow = isinstance(items, list | tuple | deque | ValuesView | Iterator)
        return self.walked(items) if is_slow else items

    def copied(self, value: Any) -> Any:
        is_container = isinstance(value, list | tuple | deque | dict | set)
        return self.walked(value) if is_container else value

    def _shifting(self, items: list[Any], at: int) -> int:
        self.steps += len(items[at:])
        return at

    def _one_by_one(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self.steps += 1
            yield item


def metered(tree: ast.AST) -> None:
    """Make the code report to the built-in name `__meter__`."""
    for node in list(ast.walk(tree)):
        match node:
            case ast.Call():
                node.func = _through(Meter.called, node.func)
            case ast.Compare(ops=[ast.In() | ast.NotIn()]):
                node.comparators = [_through(Meter.searched, node.comparators[0])]
            case ast.Starred(ctx=ast.Load()):
                node.value = _through(Meter.walked, node.value)
            case ast.BinOp():
                node.left, node.right = (_through(Meter.copied, n) for n in (node.left, node.right))
            case ast.Subscript(ctx=ast.Del()) | ast.Subscript(slice=ast.Slice()):
                if "-1" not in ast.unparse(node.slice):
                    node.value = _through(Meter.searched, node.value)


def _through(method: Callable[..., Any], node: ast.expr) -> ast.expr:
    meter = ast.Attribute(ast.Name("__meter__", ast.Load()), method.__name__, ast.Load())
    return ast.fix_missing_locations(ast.copy_location(ast.Call(meter, [node], []), node))
