"""Trigonometric functions and their inverses."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from rushlight._compiler.llvm.functions.exponential import nearest_integer
from rushlight._compiler.llvm.functions.lanes import (
    fitted,
    from_library,
    patched,
    polynomial,
    root,
    with_sign,
)
from rushlight._compiler.llvm.ir import Reg

_HALF_PI = Fraction("1.570796326794896619231321691639751442098584699687552910487")
_MAX_ANGLE = 2.0**19
_TERMS = {"float": 5, "double": 9}


def _half_pi_parts(*bits: int) -> list[float]:
    """Return numbers that add up to a quarter turn. Short ones have exact multiples."""
    parts, rest = [], _HALF_PI
    for count in bits:
        scale = 2 ** (count - math.frexp(rest)[1])
        parts.append(round(rest * scale) / scale)
        rest -= Fraction(parts[-1])
    return [*parts, float(rest)]


def _reduced(x: Reg) -> tuple[Reg, Reg, Reg]:
    """Return the number of quarter turns, the angle that is left, and its rounding error."""
    n, turns = nearest_integer(x, 2 / math.pi)
    if x.element == "double":
        first, second, third = _half_pi_parts(33, 33)
        rough, more = n.fma(-first, x), n * second
        angle = rough - more
        error = n.fma(-third, (rough - angle) - more)
        return turns, (total := angle + error), (angle - total) + error
    first, second = _half_pi_parts(33)
    n = n.convert("fpext", "double")
    exact = n.fma(-second, n.fma(-first, x.convert("fpext", "double")))
    angle = exact.convert("fptrunc", "float")
    return turns, angle, (exact - angle.convert("fpext", "double")).convert("fptrunc", "float")


def sine_and_cosine(angle: Reg, error: Reg | None = None) -> tuple[Reg, Reg]:
    """For angles of at most an eighth of a turn."""
    square, terms = angle * angle, _TERMS[angle.element]
    odd = polynomial(square, [(-1) ** k / math.factorial(2 * k + 1) for k in range(1, terms)])
    even = polynomial(square, [(-1) ** k / math.factorial(2 * k) for k in range(1, terms + 1)])
    if error is None:
        return (odd * square).fma(angle, angle), even.fma(square, 1)
    return angle + (odd * square).fma(angle, error), even.fma(square, -angle * error) + 1


def _periodic(name: str, x: Reg, choose: Callable[[Reg, Reg, Reg], Reg]) -> Reg:
    turns, angle, error = _reduced(x)
    is_exact_enough = x.element == "float" and name != "tan"
    value = choose(turns, *sine_and_cosine(angle, None if is_exact_enough else error))
    value = value if name == "cos" else x.equals(0).select(x, value)
    return patched(value, abs(x) > _MAX_ANGLE, lambda: from_library(name, x))


def turned_sine(turns: Reg, sine: Reg, cosine: Reg) -> Reg:
    value = (turns & 1).equals(0).select(sine, cosine)
    return (turns & 2).equals(0).select(value, -value)


def _turned_tangent(turns: Reg, sine: Reg, cosine: Reg) -> Reg:
    is_even = (turns & 1).equals(0)
    return is_even.select(sine, -cosine) / is_even.select(cosine, sine)


def sin(x: Reg) -> Reg:
    return _periodic("sin", x, turned_sine)


def cos(x: Reg) -> Reg:
    return _periodic("cos", x, lambda turns, *both: turned_sine(turns + 1, *both))


def tan(x: Reg) -> Reg:
    return _periodic("tan", x, _turned_tangent)


def _from_quarter_turns(count: int, angle: Reg) -> Reg:
    """Return `count` quarter turns less `angle`, making up for the rounding of pi."""
    high, low = _half_pi_parts(24 if angle.element == "float" else 53)
    return count * high - (angle - count * low)


def _atan_excess(square: np.ndarray) -> np.ndarray:
    """Return `(atan(t) / t - 1) / t²` as an integral, in which nothing cancels."""
    nodes, weights = np.polynomial.legendre.leggauss(16)
    squares = ((nodes + 1) / 2) ** 2
    return -(weights * squares / (1 + square[:, None] * squares)).sum(1) / 2


def _first_quadrant(steep: Reg, slope: Reg) -> Reg:
    square = slope * slope
    angle = (fitted(square, _atan_excess, 0, 1) * square).fma(slope, slope)
    return steep.select(_from_quarter_turns(1, angle), angle)


def atan(x: Reg) -> Reg:
    steep = abs(x) > 1
    return with_sign(_first_quadrant(steep, steep.select(1 / abs(x), abs(x))), x)


def atan2(y: Reg, x: Reg) -> Reg:
    steep = abs(y) > abs(x)
    slope = steep.select(abs(x), abs(y)) / steep.select(abs(y), abs(x))
    slope = abs(x).equals(abs(y)).select(x.equals(0).select(0, x.like(1)), slope)
    angle = _first_quadrant(steep, slope)
    leftwards = with_sign(x.like(1), x) < 0
    return with_sign(leftwards.select(_from_quarter_turns(2, angle), angle), y)


def _asin_excess(square: np.ndarray) -> np.ndarray:
    """Return `(asin(t) / t - 1) / t²` by its power series."""
    series = [math.comb(2 * k, k) / 4**k / (2 * k + 1) for k in range(1, 32)]
    return np.polyval(series[::-1], square)


def _small_arcsine(x: Reg) -> tuple[Reg, Reg]:
    """Return whether `x` is over a half in size, and then half its acos, or else its asin."""
    is_large = abs(x) > 0.5
    square = is_large.select((1 - abs(x)) * 0.5, x * x)
    sine = is_large.select(root(square), x)
    return is_large, (fitted(square, _asin_excess, 0, 0.25) * square).fma(sine, sine)


def asin(x: Reg) -> Reg:
    is_large, angle = _small_arcsine(x)
    return with_sign(is_large.select(_from_quarter_turns(1, angle + angle), angle), x)


def acos(x: Reg) -> Reg:
    is_large, angle = _small_arcsine(x)
    near_ends = (x < 0).select(_from_quarter_turns(2, angle + angle), angle + angle)
    return is_large.select(near_ends, _from_quarter_turns(1, angle))


FUNCTIONS = {f.__name__: f for f in (sin, cos, tan, asin, acos, atan, atan2)}
