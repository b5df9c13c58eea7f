"""The gamma and zeta functions, in double precision whatever the operands are."""

from __future__ import annotations

import functools
import math
from fractions import Fraction

import numpy as np

from rushlight._compiler.llvm.functions.exponential import exp, log, log1p, nearest_integer
from rushlight._compiler.llvm.functions.gaussian import erfc
from rushlight._compiler.llvm.functions.lanes import (
    at_most,
    fitted,
    in_double,
    is_odd,
    is_whole,
    iterate,
    patched,
    polynomial,
    root,
    with_sign,
)
from rushlight._compiler.llvm.functions.trigonometric import sin, sine_and_cosine, turned_sine
from rushlight._compiler.llvm.ir import Reg
from rushlight._core.extras import require

# From here on, asymptotic series with this many terms have full precision.
_FAR, _TERMS = 8, 10
# From this shape on, the incomplete gamma function's uniform expansion has single precision.
_NEARLY_NORMAL = 2000
# Testing for convergence takes longer than a term does.
_TERMS_BETWEEN_TESTS = 4


@functools.cache
def _bernoulli(n: int) -> Fraction:
    earlier = sum(math.comb(n + 1, k) * _bernoulli(k) for k in range(n))
    return -Fraction(earlier) / (n + 1) if n else Fraction(1)


def _asymptotic(inverse: Reg, divisor: int) -> Reg:
    """Return the sum of `B(2k) inverse**(2k - 2)` over the first `divisor` factors of `(2k)!`."""
    series = [_bernoulli(2 * k) / math.perm(2 * k, divisor) for k in range(1, _TERMS + 1)]
    return polynomial(inverse * inverse, list(map(float, series)))


def _of_half_turns(x: Reg) -> tuple[Reg, Reg]:
    """Return `sin(pi x)` and `cos(pi x)`, up to a common sign."""
    rest = x - x.intrinsic("roundeven")
    n, turns = nearest_integer(rest, 2)
    both = sine_and_cosine(n.fma(-0.5, rest) * math.pi)
    return turned_sine(turns, *both), turned_sine(turns + 1, *both)


def _lgamma_near_two(offset: np.ndarray) -> np.ndarray:
    return require("scipy.special").gammaln(2 + offset) / ((2 + offset) - 2)


def lgamma(x: Reg) -> Reg:
    size = abs(x)
    # The recurrence leads to within a half of 2, where the function has a zero to factor out.
    near = at_most(size, _FAR)
    offset, product = near - near.intrinsic("roundeven"), x.like(1)
    for k in range(2, _FAR):
        product = (near - offset > k).select(product * (offset + k), product)
    is_below = near - offset < 2
    product = is_below.select((near > offset).select(near, near.fma(near, near)), product)
    is_far = size > _FAR
    logarithm = log(is_far.select(size, product))
    value = offset * fitted(offset, _lgamma_near_two, -0.5, 0.5)
    value += is_below.select(-logarithm, logarithm)

    def stirling() -> Reg:
        rest = _asymptotic(1 / size, 2).fma(1 / size, math.log(2 * math.pi) / 2 - 0.5)
        return (size - 0.5).fma(logarithm - 1, rest)

    def reflected() -> Reg:
        factor = at_most(abs(_of_half_turns(size)[0]) / math.pi, size) * size
        other = (size < 1e-20).select(value, -log(factor) - value)
        return is_whole(size).select(math.inf, other)

    value = patched(value, is_far, stirling)
    return patched(value, x < 0, reflected)


def _stepped_out(x: Reg, power: int) -> tuple[Reg, Reg]:
    """Return a far argument, and the sum of the inverse powers of those stepped over."""
    near = at_most(x, _FAR)
    top, bottom = x.like(0), x.like(1)
    for k in range(_FAR - 1, -1, -1):
        factor = near + k if power == 1 else (near + k) * (near + k)
        top, bottom = top.fma(factor, bottom), bottom * factor
    return (x < _FAR).select(x + _FAR, x), (x < _FAR).select(top / bottom, 0)


def digamma(x: Reg) -> Reg:
    far, skipped = _stepped_out((x < 0).select(1 - x, x), 1)
    inverse = 1 / far
    value = log(far) - _asymptotic(inverse, 1).fma(inverse, 0.5) * inverse - skipped

    def reflected() -> Reg:
        sine, cosine = _of_half_turns(x)
        return is_whole(x).select(math.nan, value - math.pi * cosine / sine)

    return x.equals(0).select(-1 / x, patched(value, x < 0, reflected))


def trigamma(x: Reg) -> Reg:
    far, skipped = _stepped_out((x < 0).select(1 - x, x), 2)
    inverse = 1 / far
    value = _asymptotic(inverse, 0).fma(inverse, 0.5).fma(inverse, 1).fma(inverse, skipped)

    def reflected() -> Reg:
        # As on NumPy, the angle is rounded, so that the poles are large and not infinite.
        ratio = math.pi / sin(x * math.pi)
        return ratio * ratio - value

    return patched(value, x < 0, reflected)


def zeta(s: Reg, q: Reg) -> Reg:
    """Add terms until Euler and Maclaurin's formula gives the rest, or the rest is negligible."""

    def term_at(base: Reg) -> Reg:
        size = exp(-s * log(abs(base)))
        return is_odd(s).select(with_sign(size, base), size)

    def needs_more(base: Reg, term: Reg, total: Reg) -> Reg:
        is_negligible = (base > 0) & (term * (base / (s - 1) + 1) <= 1e-17 * abs(total))
        return is_regular & (base < s + _FAR) & ~is_negligible & (abs(total) < math.inf)

    def add(base: Reg, term: Reg, total: Reg) -> list[Reg]:
        return [base + 1, term_at(base + 1), total + term]

    is_pole = (q <= 0) & is_whole(q)
    is_regular = (s > 1) & (s < math.inf) & (q < math.inf) & ~is_pole & ((q > 0) | is_whole(s))
    base, term, total = iterate(needs_more, add, q, term_at(q), q.like(0))
    inverse, rest = 1 / base, q.like(0)
    for k in range(_TERMS, 0, -1):
        ratio = ((s + (2 * k - 1)) * inverse) * ((s + 2 * k) * inverse)
        rest = rest.fma(ratio, float(_bernoulli(2 * k) / math.factorial(2 * k)))
    rest = (rest * s).fma(inverse, base / (s - 1) + 0.5)
    value = (base < s + _FAR).select(total, term.fma(rest, total))
    at_infinity = q.equals(1).select(q, (q < 1).select(math.inf, q.like(math.nan)))
    value = is_regular.select(value, s.equals(math.inf).select(at_infinity, math.nan))
    value = ((s > 1) & q.equals(math.inf)).select(0, value)
    return (s.equals(1) | (is_pole & ~(s < 1))).select(math.inf, value)


def _lower_series(a: Reg, x: Reg, is_wanted: Reg) -> Reg:
    def add(n: Reg, term: Reg, total: Reg) -> list[Reg]:
        for k in range(_TERMS_BETWEEN_TESTS):
            term *= x / (n + k)
            total += term
        return [n + _TERMS_BETWEEN_TESTS, term, total]

    start = a + 1, x.like(1), x.like(1)
    return iterate(lambda _, term, total: is_wanted & (term > 1e-15 * total), add, *start)[2]


def _upper_fraction(a: Reg, x: Reg, is_wanted: Reg) -> Reg:
    """Legendre's continued fraction. The latest convergent is kept with a denominator of 1."""

    def deepen(k: Reg, value: Reg, previous: Reg, *earlier: Reg) -> list[Reg]:
        latest, before = [value, x.like(1)], list(earlier)
        for _ in range(_TERMS_BETWEEN_TESTS):
            above, beside = k * (a - k), x - a + k.fma(2, 1)
            latest, before = [beside.fma(p, above * q) for p, q in zip(latest, before)], latest
            k += 1
        scale = 1 / latest[1]
        return [k, latest[0] * scale, value, *(part * scale for part in before)]

    def is_moving(k: Reg, value: Reg, previous: Reg, *_: Reg) -> Reg:
        return is_wanted & (abs(value - previous) > 1e-9 * value)

    first, zero = 1 / (x - a + 1), x.like(0)
    return iterate(is_moving, deepen, x.like(1), first, zero, zero, first)[1]


def _incomplete(a: Reg, x: Reg, upper: bool) -> Reg:
    """Sum the series below the mean, and the continued fraction above. For single precision."""
    is_usual = (a > 0) & (a < _NEARLY_NORMAL) & (x > 0) & (x < math.inf)
    is_above = x > a + 1
    series = _lower_series(a, x, is_usual & ~is_above)
    fraction = _upper_fraction(a, x, is_usual & is_above)
    side = exp(a * log(x) - x - lgamma(a + 1)) * is_above.select(fraction * a, series)
    value = is_above.select(side, 1 - side) if upper else is_above.select(1 - side, side)
    value = patched(value, a >= _NEARLY_NORMAL, lambda: _temme(a, x, 1 if upper else -1))
    is_empty, is_full = x.equals(0) | a.equals(math.inf), a.equals(0) | x.equals(math.inf)
    value = is_empty.select(int(upper), is_full.select(int(not upper), value))
    is_undefined = (a < 0) | (x < 0) | (is_empty & is_full & a.equals(x)) | (a.equals(0) & ~(x > 0))
    return is_undefined.select(math.nan, value)


def _upper_incomplete(a: Reg, x: Reg) -> Reg:
    """For tiny shapes it is in proportion to them, where one less the series would keep nothing."""
    is_tiny = (a > 0) & (a < 1e-7) & (x > 0)
    value = _incomplete(is_tiny.select(1e-7, a), x, upper=True)
    return is_tiny.select(value * (a * 1e7), value)


def _temme(a: Reg, x: Reg, side: int) -> Reg:
    """The uniform expansion of the upper function, or with a `side` of -1 of the lower."""
    excess = (x - a) / a
    eta = with_sign(root(2 * (excess - log1p(excess))), excess)
    is_central = abs(excess) < 1e-3
    eta = is_central.select(excess * polynomial(excess, [1, -1 / 3, 7 / 36, -73 / 540]), eta)
    first = is_central.select(eta / 12 - 1 / 3, 1 / excess - 1 / eta)
    z = eta * root(a / 2)
    return 0.5 * erfc(side * z) + side * exp(-z * z) / root(2 * math.pi * a) * (
        first - 1 / (540 * a)
    )


FUNCTIONS = {f.__name__: in_double(f) for f in (lgamma, digamma, trigamma, zeta)}
FUNCTIONS["igamma"] = in_double(functools.partial(_incomplete, upper=False))
FUNCTIONS["igammac"] = in_double(_upper_incomplete)
