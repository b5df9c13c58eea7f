"""The formulas in a `.pt2` file: its inputs' sizes, and the conditions on them.

Both are Python text, which is parsed and never run.
"""

from __future__ import annotations

import ast
import itertools
import math
import operator
import re
import warnings
from collections.abc import Iterable
from typing import Any

from rushlight._core import registry
from rushlight._graphs import sizes
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node
from rushlight._graphs.samples import Symbol
from rushlight.export.dynamic_shapes import Dynamic

_MAX_LENGTH = 2000
_UNREADABLE = (AttributeError, LookupError, ValueError, TypeError, SyntaxError, MemoryError)
_ABOUT_LAYOUT = re.compile(r"\._base\b|\.stride\(|\.storage_offset\(")
_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Mod: operator.mod,
    ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Pow: operator.pow,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge, ast.And: operator.and_, ast.Or: operator.or_,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_,
    ast.USub: operator.neg, ast.Not: sizes.sym_not,
}  # fmt: skip
_FUNCTIONS = sizes.FUNCTIONS | {"max": sizes.sym_max, "min": sizes.sym_min}


def union(value: Any) -> tuple[str, Any]:
    ((kind, content),) = value.items()
    return kind, content


def example_of(size: Any) -> int:
    kind, content = union(size)
    return operator.index(
        content if kind == "as_int" else (content["hint"] or {"as_int": 2})["as_int"]
    )


def _parsed(text: str) -> ast.expr:
    if len(text) > _MAX_LENGTH:
        raise ValueError(f"a formula has more than {_MAX_LENGTH} characters")
    return ast.parse(text, mode="eval").body


def _linear(tree: Any) -> tuple[str | None, int, int]:
    """Return `(symbol, scale, offset)` for the syntax of a size that is linear in one symbol."""
    name = tree.func.id
    if name in ("Symbol", "Integer"):
        value = ast.literal_eval(tree.args[0])
        return (str(value), 1, 0) if name == "Symbol" else (None, 0, operator.index(value))
    terms = [_linear(arg) for arg in tree.args]
    constants = [offset for symbol, _, offset in terms if symbol is None]
    ((symbol, scale, offset),) = [term for term in terms if term[0] is not None]
    factor, shift = {"Add": (1, sum(constants)), "Mul": (math.prod(constants), 0)}[name]
    return symbol, scale * factor, offset * factor + shift


class Symbols:
    def __init__(self, ranges: Any) -> None:
        self.ranges = ranges
        self.symbols: dict[str, Symbol] = {}

    def size(self, size: Any) -> int | Dynamic:
        kind, content = union(size)
        if kind == "as_int":
            return example_of(size)
        try:
            name, scale, offset = _linear(_parsed(content["expr_str"]))
        except _UNREADABLE:
            raise ValueError(f"cannot read the size {content['expr_str'][:200]!r}") from None
        if name is None:
            return offset
        if not (name.isascii() and name.isidentifier()) or scale < 1:
            raise ValueError(f"cannot read the size {content['expr_str'][:200]!r}")
        bounds = self.ranges.get(name, {})
        high = math.inf if bounds.get("max_val") is None else operator.index(bounds["max_val"])
        low = operator.index(bounds.get("min_val") or 0)
        example = (example_of(size) - offset) // scale
        symbol = Symbol(name, example, low, high, name, may_narrow=True)
        return Dynamic(self.symbols.setdefault(name, symbol), scale, offset)


class _Conditions:
    """Turns text such as `L['x'].size()[0] % 3 == 0` into nodes. `L` has the arguments by name."""

    def __init__(self, graph: Graph, arguments: dict[str, Any]) -> None:
        self.graph, self.arguments = graph, arguments

    def argument(self, tree: Any) -> Any:
        keys: list[Any] = []
        while isinstance(tree, ast.Subscript):
            keys.insert(0, ast.literal_eval(tree.slice))
            tree = tree.value
        name = keys.pop(0)
        if name not in self.arguments:  # It is the name of `*args` or `**kwargs`.
            key = keys.pop(0)
            name = f"{name}_{key}" if type(key) is int else key
        value = self.arguments[name]
        for key in keys:
            value = value[key]
        return value

    def size_named_by(self, tree: Any) -> tuple[Node, int] | None:
        """Return the input and the dimension, if this is the syntax of a size."""
        match tree:
            case ast.Subscript(ast.Call(ast.Attribute(owner, "size"), []), ast.Constant(int(dim))):
                return self.argument(owner), dim
        return None

    def sizes_in(self, text: str) -> list[tuple[Node, int]]:
        """Return the sizes that a condition reads, or none if that cannot be told."""
        try:
            found = filter(None, map(self.size_named_by, ast.walk(_parsed(text))))
            return [(node, range(node.meta["val"].ndim)[dim]) for node, dim in found]
        except _UNREADABLE:
            return []

    def size(self, node: Node, dim: int) -> Node:
        return self.graph.call_function(registry.find("sym_size.int").public, (node, dim))

    def require(self, holds: Any, what: str) -> None:
        message = f"Runtime assertion failed: the program was exported for {what}"
        self.graph.call_function(registry.find("_assert_scalar").public, (holds, message))

    def require_example(self, node: Node, dim: int) -> None:
        example = node.meta["val"].shape[dim]
        self.require(
            self.graph.call_function(operator.eq, (self.size(node, dim), example)),
            f"{node}.size({dim}) == {example}, and its condition on other sizes cannot be read",
        )

    def fold(self, function: Any, trees: list[Any]) -> Node:
        first, *rest = map(self.value, trees)
        for operands in [(each,) for each in rest] or [()]:
            first = self.graph.call_function(function, (first, *operands))
        return first

    def value(self, tree: Any) -> Any:
        if named := self.size_named_by(tree):
            return self.size(*named)
        match tree:
            case ast.Constant(int() | float() as number):
                return number
            case ast.Call(ast.Name("abs"), [operand], []):
                number = self.value(operand)
                opposite = self.graph.call_function(operator.neg, (number,))
                return self.graph.call_function(sizes.sym_max, (number, opposite))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return self.fold(_OPERATORS[type(op)], [left, right])
            case ast.BoolOp(op, operands):
                return self.fold(_OPERATORS[type(op)], operands)
            case ast.UnaryOp(op, operand):
                return self.fold(_OPERATORS[type(op)], [operand])
            case ast.Call(function, operands, []):
                return self.fold(_FUNCTIONS[ast.unparse(function)], operands)
        raise ValueError("unknown syntax")


def _sizes_to_fix(conditions: _Conditions, unread: list[str]) -> Iterable[tuple[Node, int]]:
    """Return the sizes that these conditions depend on, or might."""
    found = list(map(conditions.sizes_in, unread))
    if all(found):
        return dict.fromkeys(itertools.chain.from_iterable(found))
    inputs = [node for node in conditions.graph.placeholders if "val" in node.meta]
    return [(node, dim) for node in inputs for dim in range(node.meta["val"].ndim)]


def add_conditions(graph: Graph, texts: list[str], arguments: dict[str, Any]) -> None:
    """Have a graph assert, before anything else, the conditions under which it was traced.

    One that cannot be read is known to hold only for the example, so its sizes are fixed to that.
    """
    conditions = _Conditions(graph, arguments)
    unread: list[str] = []
    on_layout: list[str] = []
    first = next(node for node in graph.nodes if node.op != "placeholder")
    with graph.inserting_before(first):
        for text in texts:
            try:
                conditions.require(conditions.value(_parsed(text)), text)
            except _UNREADABLE:
                (on_layout if _ABOUT_LAYOUT.search(text) else unread).append(text)
        for node, dim in _sizes_to_fix(conditions, unread):
            conditions.require_example(node, dim)
    if on_layout:
        shown = [text[:200] for text in on_layout[:10]]
        warnings.warn(f"conditions on the inputs' layout are not checked: {shown}", stacklevel=3)
