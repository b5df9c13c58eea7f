"""Rewrites complex statements as statements on real and imaginary parts."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._compiler import loops
from rushlight._compiler.loops import Access, Expr, Product, Statement, apply
from rushlight._core import dtypes

Pair = tuple[Expr, Expr]


class _NoRealForm(Exception):
    pass


def split_complex(items: Sequence[Statement | Product]) -> list[Statement | Product] | None:
    """Return equivalent items without complex numbers, or None if an operation has no such form."""
    try:
        return [part for item in items for part in _split(item)]
    except _NoRealForm:
        return None


def _split(item: Statement | Product) -> list[Any]:
    if isinstance(item, Product):
        return [item]
    if not item.target.dtype.is_complex:
        if any(expr.dtype.is_complex for expr in loops.subexpressions(item.value)):
            return [dataclasses.replace(item, value=_real(item.value))]
        return [item]
    if item.combine not in (None, "add"):
        raise _NoRealForm
    return [
        dataclasses.replace(
            item, target=_part(item.target, at), value=value, pairs=not (at or item.scans)
        )
        for at, value in enumerate(_pair(item.value))
    ]


def _part(access: Access, at: int) -> Access:
    strides = tuple([2 * stride for stride in access.strides])
    lookups = tuple([(size, 2 * stride) for size, stride in access.lookups])
    return Access(access.buffer, access.dtype.to_real(), 2 * access.offset + at, strides, lookups)


def _real(expr: Expr) -> Expr:
    """Return the real form of an expression whose own dtype is not complex."""
    if not any(arg.dtype.is_complex for arg in expr.args):
        return Expr(expr.op, expr.dtype, tuple(map(_real, expr.args)), expr.data)
    (a, b), *rest = map(_pair, expr.args)
    if expr.op in ("eq", "ne"):
        same = apply("eq", a, rest[0][0]) & apply("eq", b, rest[0][1])
        return same if expr.op == "eq" else apply("not", same)
    if expr.op == "cast" and expr.args[0].op == "abs":
        return loops.cast(a, expr.dtype)
    raise _NoRealForm  # Any other cast to a real dtype has to warn.


def _pair(expr: Expr) -> Pair:
    real = expr.dtype.to_real()
    zero = loops.constant(0, real)
    if not expr.dtype.is_complex:
        return _real(expr), zero
    if expr.op == "load":
        return loops.load(_part(expr.data, 0), *expr.args), loops.load(
            _part(expr.data, 1), *expr.args
        )
    if expr.op == "const":
        return loops.constant(expr.data.real, real), loops.constant(expr.data.imag, real)
    (a, b), *rest = pairs = [_pair(arg) for arg in expr.args]
    c, d = rest[0] if rest else (zero, zero)
    match expr.op:
        case "cast":
            return loops.cast(a, real), loops.cast(b, real)
        case "where":
            return apply("where", a, c, pairs[2][0]), apply("where", a, d, pairs[2][1])
        case "add" | "sub":
            return apply(expr.op, a, c), apply(expr.op, b, d)
        case "neg" | "conj":
            return (a if expr.op == "conj" else apply("neg", a)), apply("neg", b)
        case "mul":
            return a * c - b * d, a * d + b * c
        case "div":
            return _quotient((a, b), (c, d))
        case "abs":
            return apply("hypot", a, b), zero
        case name if name in _FUNCTIONS:
            return _FUNCTIONS[name](a, b)
    raise _NoRealForm


def _where(condition: Expr, first: Pair, second: Pair) -> Pair:
    x, y = (apply("where", condition, *parts) for parts in zip(first, second))
    return x, y


def _quotient(top: Pair, bottom: Pair) -> Pair:
    """Smith's method, which squares nothing and so cannot overflow needlessly."""
    (a, b), (c, d) = top, bottom
    is_flat = apply("le", apply("abs", d), apply("abs", c))
    (large, small), (p, q) = _where(is_flat, (c, d), (d, c)), _where(is_flat, (a, b), (b, a))
    by_zero = apply("eq", c, 0) & apply("eq", d, 0)
    ratio = small / large
    scale = 1 / apply("where", by_zero, 0, large + small * ratio)
    crossed = q - p * ratio
    parts = p + q * ratio, apply("where", is_flat, crossed, apply("neg", crossed))
    x, y = _where(by_zero, top, parts)
    return x * scale, y * scale


def _is_finite(x: Expr) -> Expr:
    return apply("lt", apply("abs", x), math.inf)


def _hyperbolic(real: str, imaginary: str, a: Expr, b: Expr) -> Pair:
    """Return `real(a) cos(b) + i imaginary(a) sin(b)`, where zeros and infinities outweigh NaN."""
    first, second = apply(real, a), apply(imaginary, a)
    keeps_first = apply("eq", first, 0) | apply("eq", apply("abs", a), math.inf)
    x = apply("where", keeps_first & apply("not", _is_finite(b)), first, first * apply("cos", b))
    sine = apply("where", apply("eq", second, 0) & apply("not", _is_finite(b)), 0, apply("sin", b))
    return x, apply("where", apply("eq", b, 0), b, second * sine)


def _tanh(a: Expr, b: Expr) -> Pair:
    """Kahan's formula. Far out, the real part is a unit and the other vanishes."""
    tangent, sinh = apply("tan", b), apply("sinh", a)
    secant_squared = 1 + tangent * tangent
    bottom = 1 + secant_squared * sinh * sinh
    near = secant_squared * apply("sqrt", 1 + sinh * sinh) * sinh / bottom, tangent / bottom
    decay = apply("exp", -2 * apply("abs", a))
    is_infinite = apply("eq", apply("abs", a), math.inf)
    fading = apply("where", is_infinite, 0, 4 * tangent / secant_squared * decay)
    is_far = (apply("lt", 20, apply("abs", a)) & _is_finite(b)) | is_infinite
    x, y = _where(is_far, (apply("copysign", 1, a), fading), near)
    return apply("where", apply("eq", a, 0), a, x), apply("where", apply("eq", b, 0), b, y)


def _turned(function: Callable[[Expr, Expr], Pair], a: Expr, b: Expr) -> Pair:
    """Return `-i function(i z)`."""
    x, y = function(apply("neg", b), a)
    return y, apply("neg", x)


def _log(a: Expr, b: Expr) -> Pair:
    """Near the unit circle, the squared length less one is formed without rounding it first."""
    longer, shorter = (apply(name, apply("abs", a), apply("abs", b)) for name in ("max", "min"))
    near = 0.5 * apply("log1p", (longer - 1) * (longer + 1) + shorter * shorter)
    is_near = apply("lt", 0.5, longer) & apply("lt", longer, 2)
    return apply("where", is_near, near, apply("log", apply("hypot", a, b))), apply("atan2", b, a)


def _sqrt(a: Expr, b: Expr) -> Pair:
    larger = apply("sqrt", 0.5 * apply("abs", a) + 0.5 * apply("hypot", a, b))
    smaller = apply("where", apply("eq", larger, 0), larger, 0.5 * apply("abs", b) / larger)
    size = apply("abs", b)
    parts = _where(apply("lt", a, 0), (smaller, larger), (larger, smaller))
    x, y = _where(apply("eq", size, math.inf), (size, size), parts)
    return x, apply("copysign", y, b)


def _in_double(function: Callable[[Expr, Expr], Pair], a: Expr, b: Expr) -> Pair:
    x, y = function(loops.cast(a, dtypes.float64), loops.cast(b, dtypes.float64))
    return loops.cast(x, a.dtype), loops.cast(y, a.dtype)


_sinh = functools.partial(_in_double, functools.partial(_hyperbolic, "sinh", "cosh"))
_cosh = functools.partial(_in_double, functools.partial(_hyperbolic, "cosh", "sinh"))
_FUNCTIONS: dict[str, Callable[[Expr, Expr], Pair]] = {
    "exp": functools.partial(_hyperbolic, "exp", "exp"),
    "log": functools.partial(_in_double, _log),
    "sqrt": _sqrt,
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": _tanh,
    "sin": functools.partial(_turned, _sinh),
    "cos": lambda a, b: _cosh(apply("neg", b), a),
    "tan": functools.partial(_turned, _tanh),
}
