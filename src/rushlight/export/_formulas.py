"""The formulas in a `.pt2` file: its inputs' sizes, and the conditions on them.

Both are Python text, which is parsed and never run.
"""

from __future__ import annotations

import ast
import math
import operator
import warnings
from typing import Any

from rushlight._core import registry
from rushlight._graphs import sizes
from rushlight._graphs.graph import Graph, Node
from rushlight._graphs.samples import Symbol
from rushlight.export.dynamic_shapes import Dynamic

_MAX_LENGTH = 2000
_UNREADABLE = (AttributeError, LookupError, ValueError, TypeError, SyntaxError, MemoryError)
_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Mod: operator.mod,
    ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Pow: operator.pow,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge, ast.And: operator.and_, ast.Or: operator.or_,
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
        example, low = (
            (example_of(size) - offset) // scale,
            operator.index(bounds.get("min_val") or 0),
        )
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

    def fold(self, function: Any, trees: list[Any]) -> Node:
        first, *rest = map(self.value, trees)
        for operands in [(each,) for each in rest] or [()]:
            first = self.graph.call_function(function, (first, *operands))
        return first

    def value(self, tree: Any) -> Any:
        match tree:
            case ast.Constant(int() | float() as number):
                return number
            case ast.Subscript(ast.Call(ast.Attribute(owner, "size"), []), ast.Constant(int(dim))):
                size = registry.find("sym_size.int").public
                return self.graph.call_function(size, (self.argument(owner), dim))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return self.fold(_OPERATORS[type(op)], [left, right])
            case ast.BoolOp(op, operands):
                return self.fold(_OPERATORS[type(op)], operands)
            case ast.UnaryOp(op, operand):
                return self.fold(_OPERATORS[type(op)], [operand])
            case ast.Call(function, operands, []):
                return self.fold(_FUNCTIONS[ast.unparse(function)], operands)
        raise ValueError("unknown syntax")


def add_conditions(graph: Graph, texts: list[str], arguments: dict[str, Any]) -> None:
    """Have a graph assert, before anything else, the conditions under which it was traced."""
    check, unread = registry.find("_assert_scalar").public, []
    first = next(node for node in graph.nodes if node.op != "placeholder")
    with graph.inserting_before(first):
        for text in texts:
            try:
                holds = _Conditions(graph, arguments).value(_parsed(text))
            except _UNREADABLE:
                unread.append(text[:200])
            else:
                message = f"Runtime assertion failed: the program was exported for {text}"
                graph.call_function(check, (holds, message))
    if unread:
        warnings.warn(
            f"the program is right only under conditions that cannot be checked: {unread[:10]}",
            stacklevel=3,
        )
