"""The error function and its relatives. Their references need only Python's `math`."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from rushlight._compiler.llvm.functions.exponential import exp, leading_half, log, log1p
from rushlight._compiler.llvm.functions.lanes import (
    at_most,
    either,
    fitted,
    patched,
    polynomial,
    root,
    with_sign,
)
from rushlight._compiler.llvm.ir import Reg

# erf(x) = x P(x²) / Q(x²), fitted for the least relative error (2e-8) up to where it rounds to 1.
_ERF_LIMIT = 3.9192
_ERF_P = (1.12837915, 0.190377121, 0.0527455195, 0.00376453548, 0.000284889851, 2.05073558e-06)
_ERF_Q = (1.0, 0.502050073, 0.114097596, 0.0149670358, 0.00116233108, 3.80987756e-05)
_SLOPE_AT_ZERO = 2 / math.sqrt(math.pi)
# `erfcx` is fitted against `x / (x + _KNEE)`, which takes all sizes into the unit interval.
_KNEE = 4
# The inverse is fitted against `-log(1 - y²)` up to this, and beyond against that one's logarithm.
_CENTRAL = 6.0


def _exact_erfcx(x: float) -> float:
    if x < 20:
        rounding = float(Fraction(x) ** 2 - Fraction(x * x))
        return math.erfc(x) * math.exp(x * x) * (1 + rounding)
    total = 1.0
    for k in range(12, 0, -1):
        total = 1 - total * (k - 0.5) / (x * x)
    return total / (x * math.sqrt(math.pi))


def _levelled_erfcx(share: np.ndarray) -> list[float]:
    return [_exact_erfcx(x) * (x + 0.5) for x in (_KNEE * share / (1 - share)).tolist()]


def _erfcx_of_size(size: Reg) -> Reg:
    limited = at_most(size, 1e30)
    return fitted(limited / (limited + _KNEE), _levelled_erfcx, 0, 1) / (size + 0.5)


def _exp_of_square(x: Reg, scale: float) -> Reg:
    """Return `exp(scale * x²)` for a power of two, making up for the rounding of the square."""
    x = at_most(abs(x), 40)
    head, square = leading_half(x), x * x
    rounding = (x - head).fma(x + head, head * head - square)
    return exp(scale * square) * rounding.fma(scale, 1)


def _erfc_of_size(size: Reg) -> Reg:
    return size.equals(0).select(1, _erfcx_of_size(size) * _exp_of_square(size, -1))


def erfc(x: Reg) -> Reg:
    tail = _erfc_of_size(abs(x))
    return (x < 0).select(2 - tail, tail)


def erfcx(x: Reg) -> Reg:
    value = x.equals(0).select(1, _erfcx_of_size(abs(x)))
    return patched(value, x < 0, lambda: 2 * _exp_of_square(x, 1) - value)


def _erf_over_x(square: np.ndarray) -> list[float]:
    return [math.erf(x) / x for x in np.sqrt(square).tolist()]


def erf(x: Reg) -> Reg:
    if x.element == "double":
        near = abs(x) * fitted(x * x, _erf_over_x, 0, 4)
        return with_sign(patched(near, abs(x) > 2, lambda: 1 - _erfc_of_size(abs(x))), x)
    size = at_most(abs(x), _ERF_LIMIT)
    square = size * size
    value = at_most(size * polynomial(square, _ERF_P) / polynomial(square, _ERF_Q), 1)
    return with_sign((size >= _ERF_LIMIT).select(1, value), x)


def log_ndtr(x: Reg) -> Reg:
    scaled = 0.5 * _erfcx_of_size(abs(x) * math.sqrt(0.5))
    return either(
        x,
        x < 0,
        lambda: log(scaled) - 0.5 * x * x,
        lambda: log1p(-scaled * _exp_of_square(x, -0.5)),
    )


def _exact_inverse(depth: float) -> tuple[float, float]:
    """Return y with `-log(1 - y²) = depth`, and `erfinv(y)` by Newton's method."""
    y, x = math.sqrt(-math.expm1(-depth)), math.sqrt(depth * math.pi) / 2
    for _ in range(6):
        if y < 0.7:
            x -= (math.erf(x) - y) * math.exp(x * x) / _SLOPE_AT_ZERO
        else:
            scaled = _exact_erfcx(x)
            x += (math.log(scaled * (1 + y)) + (depth - x * x)) * scaled / _SLOPE_AT_ZERO
    return y, x


def _central_ratio(depths: np.ndarray) -> list[float]:
    return [x / y for y, x in map(_exact_inverse, depths.tolist())]


def _tail_ratio(log_depths: np.ndarray) -> list[float]:
    return [_exact_inverse(depth)[1] / math.sqrt(depth) for depth in np.exp(log_depths).tolist()]


def _inverse(y: Reg, one_less_square: Reg) -> Reg:
    def in_the_tail() -> Reg:
        ratio = fitted(log(depth), _tail_ratio, math.log(_CENTRAL), math.log(750))
        return with_sign(depth.equals(math.inf).select(depth, ratio * root(depth)), y)

    depth = -log(one_less_square)
    return patched(y * fitted(depth, _central_ratio, 0, _CENTRAL), depth > _CENTRAL, in_the_tail)


def erfinv(y: Reg) -> Reg:
    return _inverse(y, (1 - y) * (1 + y))


def ndtri(p: Reg) -> Reg:
    return math.sqrt(2) * _inverse(p.fma(2, -1), 4 * p * (1 - p))


FUNCTIONS = {f.__name__: f for f in (erf, erfc, erfcx, log_ndtr, erfinv, ndtri)}
