"""Numbers that a graph computes when it runs, such as a dynamic size.

Shape rules take plain integers. So a program is traced at several *samples* of its dynamic sizes at
once, and a symbolic number holds its value in each. Whatever Python learns from one (a branch, an
`int()`) is reported to the tracer, which refuses it or has the graph check it on every run.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._api import settings
from rushlight._core.symbolic import Unknown
from rushlight._graphs.node import Node

_serial = itertools.count()
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_ARITHMETIC = ("add", "sub", "mul", "floordiv", "truediv", "mod", "pow", "and_", "or_")


class Symbolic(Unknown):
    """A number that is known only by its samples. Its node is made when something needs it."""

    plain: type

    def __init__(
        self, tracer: Any, values: Sequence[Any], make: Callable[[], Node], from_data: bool = False
    ) -> None:
        self.tracer, self.values, self.make, self.from_data = tracer, tuple(values), make, from_data
        self.nodes: dict[Any, Node] = {}  # By graph, since a branch of `cond` has its own.
        self.is_size = False
        # Equal for numbers that are computed in one way. Equal samples would not show that.
        self.identity: Any = next(_serial)

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # type: ignore[override]
        """It passes `isinstance(x, int)` without being one, so C code cannot read it unnoticed."""
        return self.plain

    @property
    def node(self) -> Node:
        graph = self.tracer.graph
        if graph not in self.nodes:
            self.nodes[graph] = self.make()
            self.nodes[graph].meta["val"] = self
        return self.nodes[graph]

    def __bool__(self) -> bool:
        return self.tracer.decide(self if self.plain is bool else self != 0)

    def __int__(self) -> int:
        return int(self.tracer.specialise(self))

    def __float__(self) -> float:
        return float(self.tracer.specialise(self))

    def __hash__(self) -> int:
        return hash(self.tracer.specialise(self))

    def __format__(self, spec: str) -> str:
        return format(self.values[0], spec) if spec else repr(self)

    def __repr__(self) -> str:
        return self.tracer.describe(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Symbolic:
        return self

    def __neg__(self) -> Any:
        return derive(operator.neg, self)

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return derive(sym_max, self, -self)

    def __divmod__(self, other: Any) -> Any:
        return derive(operator.floordiv, self, other), derive(operator.mod, self, other)

    def __floor__(self) -> Any:
        return derive(math.floor, self)

    def __ceil__(self) -> Any:
        return derive(math.ceil, self)

    def __trunc__(self) -> Any:
        return derive(math.trunc, self)


class SymInt(Symbolic, settings.SymInt):
    """An integer that a traced graph computes when it runs."""

    plain = int
    __index__ = Symbolic.__int__


class SymFloat(Symbolic, settings.SymFloat):
    """A float that a traced graph computes when it runs."""

    plain = float


class SymBool(Symbolic, settings.SymBool):
    """A truth value that a traced graph computes when it runs."""

    plain = bool


_CLASSES = {int: SymInt, float: SymFloat, bool: SymBool}


def symbolic(tracer: Any, values: Sequence[Any], make: Any, from_data: bool = False) -> Symbolic:
    if type(values[0]) not in _CLASSES:
        raise RuntimeError(f"a graph cannot compute with a {type(values[0]).__name__} number")
    return _CLASSES[type(values[0])](tracer, values, make, from_data)


def sample_of(value: Any, sample: int) -> Any:
    return value.values[sample] if isinstance(value, Symbolic) else value


def derive(function: Callable[..., Any], *operands: Any) -> Any:
    """Apply `function` to numbers, of which some may be symbolic."""
    unknown = [operand for operand in operands if isinstance(operand, Symbolic)]
    if not unknown:
        return function(*operands)
    tracer = unknown[0].tracer
    if function.__name__ in _COMPARISONS and _is_evident(function, *operands):
        return function(*[sample_of(operand, 0) for operand in operands])
    values = tracer.samples.each(lambda at: function(*[sample_of(x, at) for x in operands]))
    from_data = any(operand.from_data for operand in unknown)
    result = symbolic(tracer, values, lambda: tracer.emit(function, operands), from_data)
    recipe = function, *(x.identity if isinstance(x, Symbolic) else repr(x) for x in operands)
    result.identity = tracer.identities.setdefault(recipe, result.identity)
    return result


def _is_evident(compare: Any, left: Any, right: Any) -> bool:
    """Whether a comparison of sizes has one outcome for every input."""
    if isinstance(left, Symbolic) and isinstance(right, Symbolic):
        return left.identity == right.identity
    is_size = isinstance(left, Symbolic) and left.is_size
    return is_size and (right < 0 or (right == 0 and compare in (operator.ge, operator.lt)))


def _binary(function: Callable[..., Any], swapped: bool) -> Callable[..., Any]:
    def method(self: Symbolic, other: Any) -> Any:
        if not isinstance(other, (int, float)):
            return NotImplemented
        if type(other) is int and other == 1 and function is operator.mul:
            return self
        return derive(function, *((other, self) if swapped else (self, other)))

    return method


for _name in (*_ARITHMETIC, *_COMPARISONS):
    setattr(Symbolic, f"__{_name.strip('_')}__", _binary(getattr(operator, _name), False))
for _name in _ARITHMETIC:
    setattr(Symbolic, f"__r{_name.strip('_')}__", _binary(getattr(operator, _name), True))


def _symbolic_form(name: str, function: Callable[..., Any], doc: str) -> Callable[..., Any]:
    def call(*operands: Any) -> Any:
        is_symbolic = any(isinstance(operand, Symbolic) for operand in operands)
        return derive(call, *operands) if is_symbolic else function(*operands)

    call.__name__ = call.__qualname__ = name
    call.__module__, call.__doc__ = "rushlight", f"Return {doc}, without fixing a dynamic size."
    return call


sym_max = _symbolic_form("sym_max", max, "the larger number")
sym_min = _symbolic_form("sym_min", min, "the smaller number")
sym_float = _symbolic_form("sym_float", float, "the number as a float")
sym_int = _symbolic_form("sym_int", int, "the number as an integer")
sym_not = _symbolic_form("sym_not", operator.not_, "the negation")
sym_sqrt = _symbolic_form("_sym_sqrt", math.sqrt, "the square root")
sym_ite = _symbolic_form("sym_ite", lambda test, a, b: a if test else b, "one of two numbers")


def product(factors: Sequence[Any]) -> Any:
    return functools.reduce(operator.mul, factors, 1)


# What a graph may apply to numbers, under the names that files use.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"_operator.{x}": getattr(operator, x) for x in (*_ARITHMETIC, *_COMPARISONS, "neg", "pos")},
    **{f"math.{name}": getattr(math, name) for name in ("floor", "ceil", "trunc")},
    **{
        f"torch.{function.__name__}": function
        for function in (sym_max, sym_min, sym_float, sym_int, sym_not, sym_sqrt, sym_ite)
    },
}
