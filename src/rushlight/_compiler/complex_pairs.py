"""Rewrites complex statements as statements on real and imaginary parts."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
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


def _wide(parts: Pair) -> Pair:
    """Return single-precision parts in double precision, where their squares cannot overflow."""
    if parts[0].dtype is not dtypes.float32:
        raise _NoRealForm
    return loops.cast(parts[0], dtypes.float64), loops.cast(parts[1], dtypes.float64)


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
            return _quotient(_wide((a, b)), _wide((c, d)), real)
        case "abs":
            a, b = _wide((a, b))
            infinite = apply("eq", apply("abs", a), float("inf")) | apply(
                "eq", apply("abs", b), float("inf")
            )
            return loops.cast(
                apply("where", infinite, float("inf"), apply("sqrt", a * a + b * b)), real
            ), zero
        case "exp":
            size = apply("exp", a)
            return size * apply("cos", b), apply(
                "where", apply("eq", b, 0), b, size * apply("sin", b)
            )
    raise _NoRealForm


def _quotient(top: Pair, bottom: Pair, real: dtypes.DType) -> Pair:
    (a, b), (c, d) = top, bottom
    size = c * c + d * d
    by_zero, inverse = apply("eq", size, 0), 1 / size
    parts = (apply("where", by_zero, a, a * c + b * d), apply("where", by_zero, b, b * c - a * d))
    return loops.cast(parts[0] * inverse, real), loops.cast(parts[1] * inverse, real)
