"""Python floats whose value is an argument of a traced program, not a constant in it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn


class NeedsValue(Exception):
    """Tracing met something that only real values can decide. The caller runs eagerly instead."""


class Unknown:
    """A number that a traced graph computes when it runs. Converters hand it on to the tracer."""

    __slots__ = ()


# A test on a program's scalars, with the outcome that the trace relied on.
Guard = tuple[Callable[[Sequence[float]], Any], Any]


def _arithmetic(function: Callable[..., Any], swapped: bool = False) -> Callable[..., Any]:
    def method(self: Number, other: Any) -> Any:
        if not isinstance(other, (int, float)):
            return NotImplemented
        return derive(function, *((other, self) if swapped else (self, other)))

    return method


def _comparison(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Number, other: Any) -> Any:
        if not isinstance(other, (int, float)):
            return NotImplemented
        return derive(function, self, other)

    return method


class Number:
    """A float that remembers how it derives from a program's float arguments.

    It passes `isinstance(x, float)` without being one, so that C code cannot read the example
    value unnoticed: `float(x)` and `math` functions raise `NeedsValue`.
    """

    __slots__ = ("evaluate", "example", "guards", "key")

    def __init__(
        self,
        evaluate: Callable[[Sequence[float]], float],
        example: float,
        key: Any,
        guards: list[Guard],
    ) -> None:
        self.evaluate, self.example, self.key, self.guards = evaluate, example, key, guards

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # type: ignore[override]
        return float

    def __float__(self) -> NoReturn:
        raise NeedsValue("the value of a float that changes between calls")

    def __bool__(self) -> bool:
        return self != 0

    def __neg__(self) -> Any:
        return derive(operator.neg, self)

    def __abs__(self) -> Any:
        return derive(abs, self)

    def conjugate(self) -> Number:
        return self

    def __repr__(self) -> str:
        return f"float{self.key}"

    __hash__ = object.__hash__
    __add__, __radd__ = _arithmetic(operator.add), _arithmetic(operator.add, True)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, True)
    __mul__, __rmul__ = _arithmetic(operator.mul), _arithmetic(operator.mul, True)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv), _arithmetic(operator.truediv, True)
    __pow__, __rpow__ = _arithmetic(operator.pow), _arithmetic(operator.pow, True)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)


def argument(index: int, example: float, guards: list[Guard]) -> Number:
    return Number(operator.itemgetter(index), example, index, guards)


def _evaluator(function: Callable[..., Any], operands: Sequence[Any]) -> Callable[..., Any]:
    """Return `function(*operands)` as a function of a program's scalars. Every call runs it."""
    parts = [x.evaluate if type(x) is Number else lambda _, x=x: x for x in operands]
    if len(parts) != 2:
        return lambda scalars: function(*[part(scalars) for part in parts])
    (left, right), (first, second) = operands, parts
    if type(right) is not Number:
        return lambda scalars: function(first(scalars), right)
    if type(left) is not Number:
        return lambda scalars: function(left, second(scalars))
    return lambda scalars: function(first(scalars), second(scalars))


def derive(function: Callable[..., Any], *operands: Any) -> Any:
    """Apply `function` to numbers, some of which may be symbolic.

    A float result stays symbolic. Any other result is returned as it is, and guarded.
    """
    operands = tuple([x.as_float() if hasattr(x, "as_float") else x for x in operands])  # Sizes.
    numbers = [operand for operand in operands if type(operand) is Number]
    if not numbers:
        return function(*operands)
    example = function(*(x.example if type(x) is Number else x for x in operands))
    evaluate = _evaluator(function, operands)
    guards = numbers[0].guards
    if type(example) is not float:
        guards.append((evaluate, example))
        return example
    if function in (operator.truediv, operator.pow):
        # These can raise or turn complex for other values, which has to happen at the call.
        guards.append((lambda scalars: type(evaluate(scalars)), float))
    key = (function, *(x.key if type(x) is Number else repr(x) for x in operands))
    return Number(evaluate, example, key, guards)


def guards_hold(guards: Sequence[Guard], scalars: Sequence[float]) -> bool:
    try:
        for evaluate, outcome in guards:
            if evaluate(scalars) != outcome:
                return False
    except (ArithmeticError, IndexError):  # Or another thread has flushed the scalars away.
        return False
    return True
