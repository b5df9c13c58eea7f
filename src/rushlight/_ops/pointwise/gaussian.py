"""The error function and the normal distribution.

NumPy has no error function, and GELU and truncated normals are too common to need SciPy. So `erf`
and `erfc` are Taylor series about the points of a fine grid, whose coefficients are tabulated on
first use.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core.tensor import Tensor
from rushlight._ops.pointwise.common import from_scipy, function, special
from rushlight._ops.pointwise.family import ORDERED, Promote, pointwise

_SLOPE_AT_ZERO = 2 / math.sqrt(math.pi)
_STEPS = 512  # Grid points to a unit. A power of two, so that the distance from one is exact.
# By function and bytes to a float: where the function has reached its limit, and the terms needed.
_SERIES: dict[tuple[Any, int], tuple[int, int]] = {
    (math.erf, 4): (4, 4),
    (math.erf, 8): (6, 7),
    (math.erfc, 4): (11, 5),
    (math.erfc, 8): (28, 11),
}


@functools.cache
def _coefficients(exact: Callable[[float], float], dtype: np.dtype) -> list[np.ndarray]:
    """Return a table for each power of the distance from a grid point, highest power first."""
    limit, terms = _SERIES[exact, dtype.itemsize]
    grid = np.arange(limit * _STEPS + 1) / _STEPS
    # The slope `g` obeys `g' = -2 x g`, which gives each term of its series from the two before.
    slope = [0 * grid, (1 if exact is math.erf else -1) * _SLOPE_AT_ZERO * np.exp(-grid * grid)]
    for k in range(1, terms - 1):
        slope.append(-2 * (grid * slope[-1] + slope[-2]) / k)
    tables = [np.array([*map(exact, grid)]), *(slope[k] / k for k in range(1, terms))]
    return [table.astype(dtype) for table in reversed(tables)]


def _at_magnitude(exact: Callable[[float], float], x: np.ndarray) -> np.ndarray:
    highest, *lower = _coefficients(exact, x.dtype)
    size = np.minimum(np.abs(x), _SERIES[exact, x.itemsize][0])
    point = np.floor(size * _STEPS)
    distance, at = size - point / _STEPS, point.astype(np.intp)
    total = highest.take(at, mode="clip")  # A NaN's position is arbitrary; its distance is NaN.
    for table in lower:
        total *= distance
        total += table.take(at, mode="clip")
    return total


def _erf(x: np.ndarray) -> np.ndarray:
    return np.copysign(_at_magnitude(math.erf, x), x)


def _erfc(x: np.ndarray) -> np.ndarray:
    tail = _at_magnitude(math.erfc, x)
    return np.where(x < 0, 2 - tail, tail)


def _erfinv(y: np.ndarray) -> np.ndarray:
    """Refine Winitzki's approximation, good to 0.2%, by Halley's method, which triples digits."""
    size = np.abs(y).astype(np.float64)
    log = np.log1p(-size) + np.log1p(size)
    middle = 2 / (math.pi * 0.147) + log / 2
    x = np.sqrt(np.maximum(np.sqrt(middle * middle - log / 0.147) - middle, 0))
    for _ in range(3 if y.itemsize == 8 else 2):
        miss = np.where(size < 0.5, _erf(x) - size, (1 - size) - _at_magnitude(math.erfc, x))
        x = x - miss / (_SLOPE_AT_ZERO * np.exp(-x * x) + x * miss)
    return np.copysign(np.where(size == 1, np.inf, x), y)


erf = function("erf", _erf, "the error function", accepts=ORDERED, numpy_cost=6)
erf.derivative("self")(lambda grad, self: _SLOPE_AT_ZERO * (-self * self).exp() * grad)

erfc = function("erfc", _erfc, "`1 - erf(x)`", accepts=ORDERED, numpy_cost=6, tags="")
erfc.derivative("self")(lambda grad, self: -_SLOPE_AT_ZERO * (-self * self).exp() * grad)

erfinv = function(
    "erfinv",
    _erfinv,
    "the inverse of `erf`",
    accepts=ORDERED,
    numpy_cost=40,
    domain=(-0.9, 0.9),
    tags="",
)
erfinv.derivative("self")(lambda grad, result: (result * result).exp() * grad / _SLOPE_AT_ZERO)


erfcx = special("erfcx", from_scipy("erfcx"), "`exp(x ** 2) * erfc(x)`")
erfcx.derivative("self")(lambda grad, self, result: (2 * self * result - _SLOPE_AT_ZERO) * grad)


def _log_density(x: Tensor) -> Tensor:
    return -0.5 * x * x - 0.5 * math.log(2 * math.pi)


@pointwise(
    "special_ndtr(Tensor self) -> Tensor",
    promote=Promote.TO_FLOAT,
    accepts=ORDERED,
    in_place=False,
    variants="",
)
def ndtr(self: Tensor) -> Tensor:
    """Return the probability that a standard normal variable is below each element."""
    return 0.5 * erfc(self * -math.sqrt(0.5))


ndtr.derivative("self")(lambda grad, self: grad * _log_density(self).exp())

log_ndtr = special("log_ndtr", from_scipy("log_ndtr"), "`log(ndtr(x))`")
log_ndtr.derivative("self")(lambda grad, self, result: grad * (_log_density(self) - result).exp())

ndtri = special("ndtri", from_scipy("ndtri"), "the inverse of `ndtr`", domain=(0.1, 0.9))
ndtri.derivative("self")(lambda grad, result: grad * (-_log_density(result)).exp())
