"""Integers whose value is an argument of a traced program: sizes that change between calls.

A `Sym` is a polynomial in the program's scalars `v[0]`, `v[1]`, ..., and has an example value.
Code that was written for integers runs on it unchanged, and stays right for other values:

- A comparison gives the example's answer, and notes it as a *condition* of the trace.
- Equal values have one name. If two polynomials turn out equal, or something needs the value
  itself, `Equation` says which scalar to replace by what, and the trace starts again.

Once a trace is complete, its `Sizes` are `frozen` for the compiler. Different polynomials then
count as different, and as not zero, without a condition. Every pass is right under that reading.
"""

from __future__ import annotations

import functools
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from rushlight._core import polynomials
from rushlight._core.polynomials import Terms
from rushlight._core.symbolic import Guard, Number, Unknown, derive

# Integers outside this range stay constants. Sizes of 0 and 1 broadcast, and so take other paths.
VARYING = range(2, 1 << 40)
# A program is tuned for scalars of at least this, since those that start small tend to grow.
_LEAST_TYPICAL = 32


class Equation(BaseException):
    """Scalar `index` must be `value`. No handler for an operator's own errors may swallow this."""

    def __init__(self, index: int, value: Any) -> None:
        self.index, self.value = index, value

    def added_to(self, pins: dict[int, Any], scalars: Sequence[Any]) -> dict[int, Any]:
        """Return what to replace in the next trace. A second equation leaves only a constant."""
        return pins | {self.index: scalars[self.index] if self.index in pins else self.value}


@functools.lru_cache(4096)
def formula(source: str) -> Callable[[Any], Any]:
    """Return a function of the scalars. `source` is made of numbers and signs, never of names."""
    return eval(f"lambda v: {source}", {"__builtins__": {"min": min, "max": max}})


class Sizes:
    """The varying integers of one trace, and the conditions on them that it has relied on."""

    def __init__(self, float_guards: list[Guard] | None = None, frozen: bool = False) -> None:
        self.float_guards = [] if float_guards is None else float_guards
        self.examples: dict[int, int] = {}
        self.conditions: dict[str, None] = {}
        self.frozen = frozen
        self._least: dict[str, int | None] = {}  # Of each variable.
        self._known: dict[Terms, Sym] = {}

    def scalar(self, index: int, example: int) -> Sym:
        self.examples[index] = example
        return self.variable(f"v[{index}]", VARYING.start, example)

    def variable(self, source: str, least: int | None, example: int) -> Sym:
        self._least[source] = least
        return self.make((((source,), 1),), example)

    def make(self, terms: Terms, example: int | None = None) -> Any:
        if example is None:
            example = formula(polynomials.source_of(terms))(self.examples)
        if not terms or not terms[0][0]:
            return example
        if terms not in self._known:
            self._known[terms] = Sym(self, terms, example)
        return self._known[terms]

    def require(self, condition: str) -> None:
        self.conditions[condition] = None


def _terms(value: Any) -> Terms:
    return value.terms if type(value) is Sym else polynomials.constant(value)


def _is_integer(value: Any) -> bool:
    return type(value) in (int, Sym, bool)


def _arithmetic(function: Any, exact: Any = None, swapped: bool = False) -> Callable[..., Any]:
    """`exact` is the operation on integers. Anything else is done in floats."""

    def method(self: Sym, other: Any) -> Any:
        pair = (other, self) if swapped else (self, other)
        if exact is None or not _is_integer(other):
            return derive(function, *pair) if isinstance(other, (int, float)) else NotImplemented
        key = (function, swapped, id(other) if type(other) is Sym else (other,))
        if key not in self.results:
            self.results[key] = exact(self.sizes, *pair)
        return self.results[key]

    return method


def _add(sizes: Sizes, a: Any, b: Any) -> Any:
    return sizes.make(polynomials.collect(_terms(a) + _terms(b)), example(a) + example(b))


def _multiply(sizes: Sizes, a: Any, b: Any) -> Any:
    return sizes.make(polynomials.multiply(_terms(a), _terms(b)), example(a) * example(b))


def _floor_divide(sizes: Sizes, a: Any, b: Any) -> Any:
    if not b:
        raise ZeroDivisionError("integer division or modulo by zero")
    if not b > 0:
        return -a // -b
    if not _terms(a) or (at_most(0, a) and at_most(a + 1, b)):
        return 0
    if type(b) is Sym and not sizes.frozen and abs(example(a)) < b.example and -b <= a < b:
        return -(a < 0)  # As when an index or a shift is wrapped into a dimension.
    terms, _ = polynomials.divide(_terms(a), _terms(b))
    quotient = sizes.make(terms)
    rest = a - quotient * b
    if not _terms(rest) or (at_most(0, rest) and at_most(rest + 1, b)):
        return quotient
    bound = _lower_bound(rest)
    if type(b) is Sym:
        bound = 0 if at_most(0, rest) else None
    elif bound is not None:
        bound //= b
    return quotient + sizes.variable(f"(({rest!r})//({b!r}))", bound, example(rest) // example(b))


def _power(sizes: Sizes, a: Any, b: Any) -> Any:
    return math.prod([a] * b) if 0 <= b <= 4 else operator.index(a) ** operator.index(b)


def _order(function: Any, gap: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """`gap` gives what is at least 0 if the comparison holds."""

    def method(self: Sym, other: Any) -> Any:
        if not _is_integer(other):
            return derive(function, self, other) if isinstance(other, float) else NotImplemented
        holds = example(difference := gap(self, other)) >= 0
        if not at_most(0, difference := difference if holds else -1 - difference):
            self.sizes.require(f"{difference!r} >= 0")
        return holds

    return method


class Pinned:
    """A trace's integer scalars by their index, with a formula in place of each that has a pin."""

    def __init__(self, sizes: Sizes, examples: Sequence[Any], pins: dict[int, Any]) -> None:
        self.sizes, self.examples, self.pins = sizes, examples, pins

    def __getitem__(self, index: int) -> Any:
        value = self.sizes.scalar(index, self.examples[index])
        if index in self.pins:
            # The formula may hold the scalar itself, as in rounding it to an even number.
            others = {at: pin for at, pin in self.pins.items() if at != index}
            pin = self.pins[index]
            value = (
                pin.evaluate(Pinned(self.sizes, self.examples, others)) if type(pin) is Sym else pin
            )
            self.sizes.require(f"v[{index}] == {value!r}")
        return value


class Sym(Unknown):
    """It passes `isinstance(x, int)` without being one, so that C code cannot read the example."""

    __slots__ = ("_bound", "_evaluate", "_typical", "example", "results", "sizes", "terms")

    def __init__(self, sizes: Sizes, terms: Terms, example: int) -> None:
        self.sizes, self.terms, self.example = sizes, terms, example
        self.results: dict[Any, Any] = {}  # Of arithmetic, which a compiler repeats many times.
        self._bound: Any = polynomials.lower_bound(terms, sizes._least.__getitem__)
        self._evaluate: Any = None
        self._typical: int | None = None

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # type: ignore[override]
        return int

    def __repr__(self) -> str:
        return polynomials.source_of(self.terms)

    def evaluate(self, scalars: Any) -> Any:
        """Return the value for a call's scalars, which may be those of another trace."""
        if self._evaluate is None:
            self._evaluate = formula(repr(self))
        return self._evaluate(scalars)

    def as_float(self) -> Number:
        if self.sizes.frozen:
            self.specialise()
        evaluate = formula(f"({self!r})*1.0")
        return Number(evaluate, float(self.example), repr(self), self.sizes.float_guards)

    def specialise(self) -> NoReturn:
        index = max(map(int, re.findall(r"v\[(\d+)", repr(self))))
        raise Equation(index, self.sizes.examples[index])

    def __bool__(self) -> bool:
        if self.sizes.frozen or at_most(1, self) or at_most(self, -1):
            return True
        if self.example:
            self.sizes.require(f"{self!r} != 0")
            return True
        self._solve()

    def _solve(self) -> NoReturn:
        """Make this zero through a scalar that has a term to itself, and no other."""
        factor = polynomials.content(self.terms)
        if at_most(2, self.sizes.make(factor)):
            self.sizes.make(polynomials.divide(self.terms, factor)[0])._solve()
        solutions = []
        for index, value in self.sizes.examples.items():
            name = f"v[{index}]"
            terms = [term for term in self.terms if name in term[0]]
            if [monomial for monomial, _ in terms] == [(name,)]:
                slope = terms[0][1]
                is_exact = all(coefficient % slope == 0 for _, coefficient in self.terms)
                solutions.append((is_exact, index, slope, value))
        if not solutions:
            self.specialise()
        _, index, slope, value = max(solutions)
        raise Equation(index, (slope * self.sizes.scalar(index, value) - self) // slope)

    def __eq__(self, other: Any) -> Any:
        if _is_integer(other):
            return other is self or (not self.sizes.frozen and not self - other)
        return derive(operator.eq, self, other) if isinstance(other, float) else NotImplemented

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return self if self >= 0 else -self

    def __mod__(self, other: Any) -> Any:
        return self - self // other * other

    def __rmod__(self, other: Any) -> Any:
        return other - other // self * self

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __getattr__(self, name: str) -> Any:
        if hasattr(int, name) and not name.startswith("__"):
            self.specialise()
        raise AttributeError(name)

    def conjugate(self) -> Sym:
        return self

    __hash__ = object.__hash__
    __index__ = __int__ = __float__ = specialise
    __pos__ = __ceil__ = __floor__ = __trunc__ = conjugate
    __add__ = __radd__ = _arithmetic(operator.add, _add)
    __mul__ = __rmul__ = _arithmetic(operator.mul, _multiply)
    __sub__ = _arithmetic(operator.sub, lambda sizes, a, b: _add(sizes, a, -b))
    __rsub__ = _arithmetic(operator.sub, lambda sizes, a, b: _add(sizes, a, -b), True)
    __floordiv__ = _arithmetic(operator.floordiv, _floor_divide)
    __rfloordiv__ = _arithmetic(operator.floordiv, _floor_divide, True)
    __pow__, __rpow__ = _arithmetic(operator.pow, _power), _arithmetic(operator.pow, _power, True)
    __truediv__ = _arithmetic(operator.truediv)
    __rtruediv__ = _arithmetic(operator.truediv, swapped=True)
    __le__ = _order(operator.le, lambda a, b: b - a)
    __lt__ = _order(operator.lt, lambda a, b: b - a - 1)
    __ge__ = _order(operator.ge, lambda a, b: a - b)
    __gt__ = _order(operator.gt, lambda a, b: a - b - 1)


def _lower_bound(value: Any) -> int | None:
    return value._bound if type(value) is Sym else value


# These take plain integers too, and none of them adds a condition.


def example(value: Any) -> Any:
    """Return the value in this trace: for putting things in order."""
    return value.example if type(value) is Sym else value


def typical(value: Any) -> Any:
    """Return the value to tune for: for choices that are right whatever it turns out to be."""
    if type(value) is not Sym:
        return value
    if value._typical is None:
        scalars = {at: max(x, _LEAST_TYPICAL) for at, x in value.sizes.examples.items()}
        try:
            value._typical = max(value.example, value.evaluate(scalars))
        except ZeroDivisionError:
            value._typical = value.example
    return value._typical


def at_most(a: Any, b: Any) -> bool:
    """Return whether `a <= b` is certain for all values of the scalars."""
    bound = _lower_bound(b - a)
    return bound is not None and bound >= 0


def ceil_div(a: Any, b: Any) -> Any:
    return (a + b - 1) // b


def _extreme(pick: Any, values: Sequence[Any]) -> Any:
    kept: list[Any] = []
    beats = at_most if pick is min else lambda a, b: at_most(b, a)
    for value in values:
        if not any(beats(other, value) for other in kept):
            kept = [*(other for other in kept if not beats(value, other)), value]
    if len(kept) == 1:
        return kept[0]
    sizes = next(value.sizes for value in kept if type(value) is Sym)
    bounds = list(map(_lower_bound, kept))
    source = f"{pick.__name__}({', '.join(map(repr, kept))})"
    return sizes.variable(
        source, None if None in bounds else pick(bounds), pick(map(example, kept))
    )


def least(*values: Any) -> Any:
    return _extreme(min, values)


def greatest(*values: Any) -> Any:
    return _extreme(max, values)


def common_divisor(a: Any, b: Any) -> Any:
    if type(a) is not Sym and type(b) is not Sym:
        return math.gcd(a, b)
    sizes, terms = (
        (a if type(a) is Sym else b).sizes,
        polynomials.common_factor(_terms(a), _terms(b)),
    )
    divisor = sizes.make(terms)
    return divisor if example(divisor) > 0 else -divisor
