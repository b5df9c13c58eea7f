"""Compiles expressions: names, containers, operators and conditions."""

from __future__ import annotations

import ast
import contextlib
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rushlight._core import registry
from rushlight._core.tensor import Tensor
from rushlight._graphs import control
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node
from rushlight.jit import _operators, _prims
from rushlight.jit._source import FrontendError, Source
from rushlight.jit._types import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    NONE,
    NUMBER,
    NUMBERS,
    STR,
    TENSOR,
    Type,
    type_of,
    unify,
)
from rushlight.jit._values import Budget, Left, ModuleValue, Unusable, is_constant, is_data

BINARY = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and_", ast.BitOr: "or_",
    ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift", ast.Eq: "eq", ast.NotEq: "ne",
    ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge",
}  # fmt: skip
_UNARY = {ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"}
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_ON_TENSORS = {
    "truediv": "div", "floordiv": "floor_divide", "mod": "remainder", "and_": "bitwise_and",
    "or_": "bitwise_or", "xor": "bitwise_xor", "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift", "invert": "bitwise_not", "pos": "positive",
}  # fmt: skip
MAX_BLOCK_NESTING = 80


class Expressions:
    source: Source
    graph: Graph
    variables: dict[str, Any]
    budget: Budget

    def error(self, at: Any, message: str) -> Exception:
        return self.source.error(at, message)

    def emit(self, kind: Type | None, target: Any, *args: Any, **kwargs: Any) -> Node:
        return self.graph.call_function(target, args, kwargs, kind)

    @contextlib.contextmanager
    def block(self) -> Iterator[Graph]:
        """Compile into a new block, with variables of its own."""
        if self.graph.depth >= MAX_BLOCK_NESTING:
            raise ValueError(f"branches and loops are nested over {MAX_BLOCK_NESTING} deep")
        self.budget.spend(len(self.variables) / 256)  # They are copied, and compared afterwards.
        before = self.graph, self.variables
        self.graph, self.variables = Graph(parent=self.graph), dict(self.variables)
        try:
            yield self.graph
        finally:
            self.graph, self.variables = before

    def structure(
        self, target: control.Control, blocks: list[Graph], kinds: list[Type], *args: Any
    ) -> list[Node]:
        """Add a node that has blocks, and return its results."""
        node = self.emit(Type("Tuple", tuple(kinds)), target, *args)
        node.blocks = blocks
        return [self.emit(kind, operator.getitem, node, at) for at, kind in enumerate(kinds)]

    def stored(self, value: Any) -> Any:
        """Return a value fit for a variable: a list or dictionary becomes a node, to be changed."""
        if type(value) in (list, dict) and is_data(value):
            return self.emit(type_of(value), _prims.construct, value)
        return tuple(map(self.stored, value)) if type(value) is tuple else value

    def evaluate(self, tree: Any) -> Any:
        visit = getattr(self, f"on_{type(tree).__name__}", None)
        if visit is None:
            raise self.error(tree, f"{type(tree).__name__} is not supported in script")
        try:
            self.budget.spend(1)
            self.budget.spend_on(value := visit(tree))
            return value
        except (Left, FrontendError, RecursionError):
            raise
        except Exception as error:  # Static values are computed with, which can fail in any way.
            cause = f"{type(error).__name__}: {error!s:.300}"
            raise self.error(tree, f"script cannot compile this ({cause})") from error

    def data(self, tree: Any) -> Any:
        if not is_data(value := self.evaluate(tree)):
            raise self.error(tree, "this Python value cannot be used as a value in script")
        return value

    def condition(self, tree: Any) -> Any:
        value = self.evaluate(tree)
        return value if type(value) is Node or isinstance(value, Tensor) else bool(value)

    def on_Constant(self, tree: Any) -> Any:
        return tree.value

    def on_Name(self, tree: Any) -> Any:
        if tree.id in self.variables:
            if type(value := self.variables[tree.id]) is Unusable:
                raise self.error(tree, value.reason)
            return value
        if tree.id not in self.source.names or tree.id in self.source.function.__code__.co_varnames:
            raise self.error(tree, f"undefined value {tree.id}")
        value = self.source.names[tree.id]
        return value.item() if isinstance(value, np.generic) else value

    def sequence(self, trees: Any) -> list[Any]:
        items = []
        for tree in trees:
            if not isinstance(tree, ast.Starred):
                items.append(self.evaluate(tree))
            elif (spread := self.static_items(self.evaluate(tree.value))) is None:
                raise self.error(tree, "cannot statically infer the size of this list")
            else:
                items += spread
        return items

    def static_items(self, value: Any) -> list[Any] | None:
        """Return the items of something whose length is known now."""
        if type(value) is ModuleValue:
            names = list(value.module._modules or value.module._parameters)
            return (
                names if hasattr(value.module, "keys") else [self.member(value, x) for x in names]
            )
        if type(value) is Node and type_of(value).present.name == "Tuple":
            return [
                self.emit(kind, operator.getitem, value, at)
                for at, kind in enumerate(value.type.present.items)
            ]
        return list(value) if isinstance(value, (tuple, list, dict)) else None

    def on_Tuple(self, tree: Any) -> Any:
        return tuple(self.sequence(tree.elts))

    def on_List(self, tree: Any) -> Any:
        return self.sequence(tree.elts)

    def on_Dict(self, tree: Any) -> Any:
        if None in tree.keys:
            raise self.error(tree, "`**` is not supported in script")
        pairs = [(self.data(key), self.data(value)) for key, value in zip(tree.keys, tree.values)]
        kind = Type("Dict", tuple(type_of([pair[at] for pair in pairs]).element for at in (0, 1)))
        return self.emit(kind, dict, pairs)

    def on_Slice(self, tree: Any) -> Any:
        return slice(*(part and self.data(part) for part in (tree.lower, tree.upper, tree.step)))

    def on_JoinedStr(self, tree: Any) -> Any:
        parts = list(map(self.evaluate, tree.values))
        return (
            "".join(parts)
            if is_constant(parts)
            else self.emit(STR, _prims.call_method, "", "join", parts)
        )

    def on_FormattedValue(self, tree: Any) -> Any:
        spec = self.evaluate(tree.format_spec) if tree.format_spec else ""
        if type(spec) is not str:
            raise self.error(tree, "a format has to be a constant in script")
        conversion = f"!{chr(tree.conversion)}" if tree.conversion > 0 else ""
        return self.emit(
            STR, _prims.call_method, f"{{{conversion}:{spec}}}", "format", self.data(tree.value)
        )

    # Operators.

    def apply(self, at: Any, name: str, *operands: Any, in_place: bool = False) -> Any:
        function = getattr(operator, f"i{name.strip('_')}" if in_place else name)
        if not is_data(operands):
            raise self.error(at, "this operator cannot be used on a Python value in script")
        is_join = name == "add" and all(type(x) is tuple for x in operands)
        if is_join or (
            is_constant(operands) and _prims.is_cheap(getattr(operator, name), operands)
        ):
            with contextlib.suppress(ArithmeticError, TypeError):
                return getattr(operator, name)(*operands)
        kinds = [type_of(operand).present for operand in operands]
        if kinds[0] == TENSOR and ANY not in kinds:
            overloads = registry.overloads_of(_ON_TENSORS.get(name, name) + "_" * in_place)
            if call := _operators.resolve(self.graph, overloads, "function", operands, {}):
                return call
        return self.emit(self._result_type(at, name, kinds), function, *operands)

    def _result_type(self, at: Any, name: str, kinds: list[Type]) -> Type:
        if TENSOR in kinds and all(kind in (*NUMBERS, TENSOR, ANY) for kind in kinds):
            return TENSOR
        if ANY in kinds or name in _COMPARISONS:
            return ANY if ANY in kinds else BOOL
        if all(kind in NUMBERS for kind in kinds):
            if FLOAT in kinds or name == "truediv":
                return FLOAT
            is_logic = set(kinds) == {BOOL} and name in ("and_", "or_", "xor")
            return NUMBER if NUMBER in kinds or name == "pow" else BOOL if is_logic else INT
        if name in ("add", "mul", "mod") and (
            sequences := [k for k in kinds if k.name in ("List", "str", "Tuple")]
        ):
            if name != "add" or kinds[0].name == kinds[1].name:
                return ANY if sequences[0].name == "Tuple" else sequences[0]
        raise self.error(at, f"`{name.strip('_')}` is not defined for the types {kinds}")

    def on_BinOp(self, tree: Any) -> Any:
        return self.apply(
            tree, BINARY[type(tree.op)], self.evaluate(tree.left), self.evaluate(tree.right)
        )

    def on_UnaryOp(self, tree: Any) -> Any:
        if isinstance(tree.op, ast.Not):
            return self.negated(self.condition(tree.operand))
        return self.apply(tree, _UNARY[type(tree.op)], self.evaluate(tree.operand))

    def negated(self, value: Any) -> Any:
        return not value if type(value) is bool else self.emit(BOOL, operator.not_, value)

    def choose(self, at: Any, test: Any, *options: Callable[[], Any]) -> Any:
        """Compile `options[0]() if test else options[1]()`."""
        if type(test) is bool:
            return options[not test]()
        blocks, kinds = [], []
        for option in options:
            with self.block() as block:
                if not is_data(value := option()):
                    raise self.error(at, "script cannot choose between Python values when it runs")
                block.output((value,))
            blocks.append(block)
            kinds.append(type_of(value))
        if (kind := unify(*kinds)) is None:
            raise self.error(at, f"Type mismatch: the branches have the types {kinds}")
        return self.structure(control.IF, blocks, [kind], test)[0]

    def on_IfExp(self, tree: Any) -> Any:
        return self.choose(
            tree,
            self.condition(tree.test),
            lambda: self.evaluate(tree.body),
            lambda: self.evaluate(tree.orelse),
        )

    def on_BoolOp(self, tree: Any, start: int = 0) -> Any:
        first = self.condition(tree.values[start])
        if start == len(tree.values) - 1:
            return first if type_of(first) == BOOL else self.emit(BOOL, bool, first)
        is_and = isinstance(tree.op, ast.And)
        options = [lambda: self.on_BoolOp(tree, start + 1), lambda: not is_and]
        return self.choose(tree, first, *(options if is_and else options[::-1]))

    def on_Compare(self, tree: Any, start: int = 0, left: Any = None) -> Any:
        left = left if start else self.evaluate(tree.left)
        right = self.evaluate(tree.comparators[start])
        result = self._compare(tree, type(tree.ops[start]), left, right)
        if start == len(tree.ops) - 1:
            return result
        return self.choose(
            tree, result, lambda: self.on_Compare(tree, start + 1, right), lambda: False
        )

    def _compare(self, at: Any, kind: type, left: Any, right: Any) -> Any:
        if kind in BINARY:
            return self.apply(at, BINARY[kind], left, right)
        if kind in (ast.In, ast.NotIn):
            right = self.static_items(right) if type(right) is ModuleValue else right
            result = (
                left in right
                if is_constant((left, right))
                else self.emit(BOOL, operator.contains, right, left)
            )
        elif not any(type(x) is Node for x in (left, right)):
            result = left is right
        elif right is None and left.type.name not in ("Optional", "Any"):
            result = left.type == NONE
        else:
            result = self.emit(BOOL, operator.is_, left, right)
        return self.negated(result) if kind in (ast.NotIn, ast.IsNot) else result

    def member(self, owner: ModuleValue, name: str) -> Any:
        raise NotImplementedError
