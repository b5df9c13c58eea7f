"""Arithmetic that no single instruction does."""

from __future__ import annotations

import math
from typing import Any

from rushlight._compiler.llvm.functions.exponential import FORMATS
from rushlight._compiler.llvm.functions.lanes import (
    at_most,
    each_lane,
    from_library,
    iterate,
    patched,
    root,
    with_sign,
)
from rushlight._compiler.llvm.ir import Reg


def fmod(x: Reg, y: Reg) -> Reg:
    """With a quotient that is exact or one too large, a fused product leaves an exact remainder."""
    top, bottom = abs(x), abs(y)
    quotient = (top / bottom).intrinsic("trunc")
    rest = (-quotient).intrinsic("fma", bottom, top)
    is_usual = (quotient < 2.0 ** FORMATS[x.element].fraction_bits) & (bottom < math.inf)
    value = with_sign((rest < 0).select(rest + bottom, rest), x)
    return patched(value, ~is_usual, lambda: from_library("fmod", x, y))


def hypot(x: Reg, y: Reg) -> Reg:
    """Bring the sides to where their squares can neither overflow nor vanish."""
    x, y = abs(x), abs(y)
    longer, step = (x > y).select(x, y), 2.0 ** (600 if x.element == "double" else 90)
    is_tiny, is_huge = longer < step**-0.5, longer > step**0.5
    scale, back = (is_tiny.select(n, is_huge.select(1 / n, x.like(1))) for n in (step, 1 / step))
    length = root((x * scale) * (x * scale) + (y * scale) * (y * scale)) * back
    return (x.equals(math.inf) | y.equals(math.inf)).select(math.inf, length)


def nextafter(x: Reg, y: Reg) -> Reg:
    bits = x.convert("bitcast", FORMATS[x.element].integer)
    stepped = ((x < y) ^ (x < 0)).select(bits + 1, bits - 1).convert("bitcast", x.element)
    least = with_sign(bits.like(1).convert("bitcast", x.element), y)
    value = x.equals(y).select(y, x.equals(0).select(least, stepped))
    return x.compare("uno", y).select(math.nan, value)


def recurrence(x: Reg, degree: Reg, first: Reg, *constants: Reg) -> Reg:
    """Return an orthogonal polynomial. `_ops/pointwise/polynomials.py` explains the constants."""
    a0, a1, b0, b1, c0, c1, d = constants

    def step(k: Reg, last: Reg, before: Reg) -> list[Any]:
        factor, weight = ((a0 + k * a1) * x + b0) + k * b1, c0 + k * c1
        return [k + 1, factor.fma(last, -(weight * before)) / (1 + k * d), last]

    one = x.like(1)
    # Past this, counting in floats would stand still.
    limit = at_most(degree, 2.0 ** (FORMATS[x.element].fraction_bits + 1))
    _, value, _ = iterate(lambda k, last, _: (k < limit) & last.equals(last), step, one, first, one)
    return (degree > 0).select(value, degree.equals(0).select(one, 0))


def gcd(x: Reg, y: Reg) -> Reg:
    """Euclid's algorithm on unsigned integers."""

    def of_scalars(x: Reg, y: Reg) -> Reg:
        return iterate(lambda x, y: y.differs(0), lambda x, y: [y, x.binary("urem", y)], x, y)[0]

    return each_lane(of_scalars, x, y)


def integer_power(base: Reg, exponent: Reg) -> Reg:
    """Square and multiply, for an unsigned exponent."""

    def step(value: Reg, square: Reg, bits: Reg) -> list[Reg]:
        value = (bits & 1).equals(0).select(value, value * square)
        return [value, square * square, bits.binary("lshr", 1)]

    return iterate(lambda _, __, bits: bits.differs(0), step, base.like(1), base, exponent)[0]
