"""Exponentials, logarithms, powers and hyperbolic functions.

Each reduces its argument and sums a series, with as many terms as its precision needs.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import Context
from fractions import Fraction
from typing import NamedTuple

from rushlight._compiler.llvm.functions.lanes import (
    at_least,
    at_most,
    from_library,
    is_odd,
    is_whole,
    odd,
    patched,
    polynomial,
    root,
)
from rushlight._compiler.llvm.ir import Reg


class Format(NamedTuple):
    integer: str
    fraction_bits: int
    bias: int
    ln2_parts: tuple[float, float]  # The first has few enough bits that its multiples are exact.
    exp_terms: int
    log_terms: int


FORMATS = {
    "float": Format("i32", 23, 127, (0.693359375, math.log(2) - 0.693359375), 7, 4),
    "double": Format("i64", 52, 1023, (0.6931471803691238, 1.9082149292705877e-10), 13, 10),
}


def nearest_integer(x: Reg, factor: float) -> tuple[Reg, Reg]:
    """Return `x * factor` rounded, as a float and as an integer. It must be far from overflow."""
    form = FORMATS[x.element]
    # Adding this rounds to an integer, and leaves that in the low bits.
    shifter = x.like(1.5 * 2.0**form.fraction_bits)
    shifted = x.fma(factor, shifter)
    bits = shifted.convert("bitcast", form.integer) - shifter.convert("bitcast", form.integer)
    return shifted - shifter, bits


def leading_half(x: Reg) -> Reg:
    """Return `x` with under half its bits, so that products of such numbers are exact."""
    form = FORMATS[x.element]
    bits = x.convert("bitcast", form.integer) & -(1 << form.fraction_bits // 2 + 1)
    return bits.convert("bitcast", x.element)


def _small_expm1(r: Reg, terms: int = 0) -> Reg:
    terms = terms or FORMATS[r.element].exp_terms
    return polynomial(r, [1 / math.factorial(k) for k in range(2, terms + 1)]).fma(r * r, r)


def _split_exponent(x: Reg) -> tuple[Reg, Reg]:
    """Return integers n and values e, with exp(x) = 2**n * (1 + e)."""
    high, low = FORMATS[x.element].ln2_parts
    n, exponent = nearest_integer(x, 1 / math.log(2))
    return exponent, _small_expm1(n.fma(-low, n.fma(-high, x)))


def _power_of_two(n: Reg, like: Reg) -> Reg:
    form = FORMATS[like.element]
    return ((n + form.bias) << form.fraction_bits).convert("bitcast", like.element)


def _scaled(n: Reg, excess: Reg) -> Reg:
    """Return 2**n * (1 + excess) in two steps, since 2**n itself may be out of range."""
    half = n >> 1
    scale = _power_of_two(half, excess)
    return excess.fma(scale, scale) * _power_of_two(n - half, excess)


def _below_overflow(x: Reg) -> Reg:
    return at_most(x, (FORMATS[x.element].bias + 3) * math.log(2))


def exp(x: Reg) -> Reg:
    form = FORMATS[x.element]
    # Masked scores are -inf. Letting them underflow would be very slow on some processors.
    vanishes = x < -(form.bias + form.fraction_bits) * math.log(2)
    return vanishes.select(0, _scaled(*_split_exponent(_below_overflow(vanishes.select(0, x)))))


def exp2(x: Reg) -> Reg:
    form = FORMATS[x.element]
    vanishes = x <= -(form.bias + form.fraction_bits)
    x = at_most(vanishes.select(0, x), form.bias + 2)
    n, exponent = nearest_integer(x, 1)
    return vanishes.select(0, _scaled(exponent, _small_expm1((x - n) * math.log(2))))


def _halved_expm1(x: Reg, halvings: int) -> Reg:
    """Return `expm1(x) / 2**halvings`, which overflows only if that does."""
    n, excess = _split_exponent(_below_overflow(at_least(x, -40)))
    half = n >> 1
    scale, rest = _power_of_two(half, x), _power_of_two(n - half - halvings, x)
    return excess.fma(scale, scale - _power_of_two(half - n, x)) * rest


def expm1(x: Reg) -> Reg:
    return x.equals(0).select(x, _halved_expm1(x, 0))


def _tanh(size: Reg) -> Reg:
    size = at_most(size, 20)
    n, excess = _split_exponent(size + size)
    scale = _power_of_two(n, size)
    expm1 = excess.fma(scale, scale - 1)
    return expm1 / (expm1 + 2)


def _sinh(size: Reg) -> Reg:
    half = _halved_expm1(size, 1)
    limited = at_most(half, 1e20)
    return (size < 1e-10).select(size, half + 0.5 * limited / (limited + 0.5))


def cosh(x: Reg) -> Reg:
    n, excess = _split_exponent(_below_overflow(abs(x)))
    half = _scaled(n - 1, excess)
    return half + 0.25 / at_most(half, 1e20)


def _split_mantissa(x: Reg, terms: int = 0) -> tuple[Reg, Reg, Reg, Reg]:
    """Return n, f, s and t, with x = 2**n * (1 + f) and log(1 + f) = f + s * t."""
    form = FORMATS[x.element]
    subnormal = x < 2.0 ** (1 - form.bias)
    bits = subnormal.select(x * 2.0**form.fraction_bits, x).convert("bitcast", form.integer)
    # 1 + f is within a factor of the square root of 2 from 1.
    n = (bits - x.like(math.sqrt(0.5)).convert("bitcast", form.integer)) >> form.fraction_bits
    f = (bits - (n << form.fraction_bits)).convert("bitcast", x.element) - 1
    n = (n.convert("trunc", "i32") if x.element == "double" else n).convert("sitofp", x.element)
    # log(1 + f) = 2 atanh(s) = f - s (f - 2 s²/3 - 2 s⁴/5 - ...)
    s = f / (f + 2)
    series = polynomial(s * s, [2 / (2 * k + 1) for k in range(1, (terms or form.log_terms) + 1)])
    return subnormal.select(n - form.fraction_bits, n), f, s, series.fma(s * s, -f)


def _with_edges_of_log(x: Reg, value: Reg) -> Reg:
    special = x.equals(0).select(-math.inf, (x < 0).select(math.nan, x))
    return ((x > 0) & (x < math.inf)).select(value, special)


def log(x: Reg) -> Reg:
    high, low = FORMATS[x.element].ln2_parts
    n, f, s, t = _split_mantissa(x)
    return _with_edges_of_log(x, n.fma(high, f + s.fma(t, n * low)))


def _logarithm_to(base: int) -> Callable[[Reg], Reg]:
    """The leading terms are exact, so that powers of the base give whole numbers."""

    def parts(value: Fraction, x: Reg) -> tuple[float, float]:
        scale = 1 << FORMATS[x.element].fraction_bits // 2
        high = round(value * scale) / scale
        return high, float(value - Fraction(high))

    def logarithm(x: Reg) -> Reg:
        ln2, ln_base = (Fraction(Context(40).ln(number)) for number in (2, base))
        per_nat, per_bit = parts(1 / ln_base, x), parts(ln2 / ln_base, x)
        n, f, s, t = _split_mantissa(x)
        head = leading_half(f)
        small = s.fma(t, f - head).fma(float(1 / ln_base), head.fma(per_nat[1], n * per_bit[1]))
        whole, part = n * per_bit[0], head * per_nat[0]
        total = whole + part
        return _with_edges_of_log(x, total + (small + ((whole - total) + part)))

    return logarithm


def log1p(x: Reg) -> Reg:
    rounded = x + 1
    plain = log(rounded)
    value = plain + (x - (rounded - 1)) / rounded  # The second term undoes the rounding.
    return rounded.equals(1).select(x, ((x > -1) & (x < math.inf)).select(value, plain))


def _asinh(size: Reg) -> Reg:
    square = size * size
    value = log1p(size + square / (root(square + 1) + 1))
    return patched(value, size > 1e9, lambda: log(size) + math.log(2))


def acosh(x: Reg) -> Reg:
    value = (x < 1).select(math.nan, log1p((x - 1) + root((x - 1) * (x + 1))))
    return patched(value, x > 1e9, lambda: log(x) + math.log(2))


def _atanh(size: Reg) -> Reg:
    doubled = size + size
    is_small = size < 0.5
    ratio = is_small.select(doubled * size, doubled) / (1 - size)
    value = 0.5 * log1p(is_small.select(doubled + ratio, ratio))
    return (size > 1).select(math.nan, value)


def power(x: Reg, y: Reg) -> Reg:
    """For single precision, 2**(y log2 x) in double precision, with short series."""
    if x.element != "float":
        return from_library("pow", x, y)
    n, f, s, t = _split_mantissa(abs(x).convert("fpext", "double"), 6)
    bits = s.fma(t, f).fma(1 / math.log(2), n) * y.convert("fpext", "double")
    bits = at_least(at_most(bits, 200), -200)
    n, exponent = nearest_integer(bits, 1)
    scale = _power_of_two(exponent, bits)
    value = _small_expm1((bits - n) * math.log(2), 9).fma(scale, scale).convert("fptrunc", "float")

    def with_sign_and_edges() -> Reg:
        size = x.equals(0).select(y.equals(0).select(1, (y < 0).select(math.inf, x.like(0))), value)
        signed = is_odd(y).select(size.intrinsic("copysign", x), size)
        signed = ((x < 0) & ~is_whole(y)).select(math.nan, signed)
        return patched(signed, ~is_finite, lambda: from_library("pow", x, y))

    is_finite = (abs(x) < math.inf) & (abs(y) < math.inf)
    return patched(value, ~(is_finite & (x > 0)), with_sign_and_edges)


FUNCTIONS: dict[str, Callable[..., Reg]] = {
    f.__name__: f for f in (exp, exp2, expm1, cosh, log, log1p, acosh)
}
FUNCTIONS |= {f.__name__[1:]: odd(f) for f in (_tanh, _sinh, _asinh, _atanh)}
FUNCTIONS |= {"log2": _logarithm_to(2), "log10": _logarithm_to(10), "pow": power}
