"""Orthogonal polynomials. The degree is an operand: it is truncated, and negative ones give 0.

From the polynomials `p` and `q` of degrees `k` and `k - 1`, seven constants give the next:

    (((a0 + a1 k) x + b0 + b1 k) p - (c0 + c1 k) q) / (1 + d k)
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._compiler.loops import apply
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.pointwise.common import as_tensors, elementwise
from rushlight._ops.pointwise.family import ORDERED, Promote, pointwise

Array = np.ndarray
_CHEBYSHEV_CONSTANTS = (2, 0, 0, 0, 1, 0, 0)
# Up to this degree, the recurrence is quicker than a Chebyshev polynomial's closed form.
_HIGHEST_RECURRED = 8


def _step(constants: Sequence[int], x: Array, k: int, last: Array, before: Array) -> Array:
    a0, a1, b0, b1, c0, c1, d = constants
    factor = ((a0 + a1 * k) * x + b0) + b1 * k
    # In single precision this rounds as a fused multiplication and addition does.
    total = factor.astype(np.float64) * last - (c0 + c1 * k) * before
    return total.astype(x.dtype) / (1 + d * k)


def _raise_degrees(x: Array, degree: Array, first: Array, constants: Sequence[int]) -> Array:
    """Raise all degrees together, dropping each element when it is done or has overflowed."""
    shape = np.broadcast_shapes(x.shape, degree.shape, first.shape)
    x, degree, first = (np.broadcast_to(each, shape).ravel() for each in (x, degree, first))
    result = np.where(degree == 0, 1, np.where(degree > 0, first, 0))
    at, k = np.flatnonzero(degree > 1), 1
    x, degree, last, before = x[at], degree[at], result[at], np.ones_like(result[at])
    while at.size:
        last, before, k = _step(constants, x, k, last, before), last, k + 1
        going = (degree > k) & (last == last)
        if not going.all():
            result[at] = last
            at, x, degree, last, before = (each[going] for each in (at, x, degree, last, before))
    return result.reshape(shape)


_recurrence = elementwise(
    "_recurrence(Tensor x, Tensor degree, Tensor first, int[] constants) -> Tensor",
    _raise_degrees,
    "Return the polynomial of a whole `degree`, given that of degree 1 and the recurrence.",
    scalar=lambda x, degree, first, constants: apply("recurrence", x, degree, first, *constants),
    numpy_cost=20,
    accepts="float",
    constant="x degree first",
    in_place=False,
    variants="",
    samples=lambda make: [
        (x := make(3, 4), make(4, low=0, high=6).trunc(), x, _CHEBYSHEV_CONSTANTS)
    ],
)


def _by_recurrence(first: Any, constants: Sequence[int], x: Tensor, degree: Tensor) -> Tensor:
    return _recurrence(x, degree, first(x), constants)


def _chebyshev(first: Any, of_angle: Any, shifted: bool, x: Tensor, degree: Tensor) -> Tensor:
    """High degrees have a closed form inside [-1, 1], and outside they soon overflow."""
    x = 2 * x - 1 if shifted else x
    is_closed = (degree > _HIGHEST_RECURRED) & (x.abs() <= 1)
    recurred = _by_recurrence(first, _CHEBYSHEV_CONSTANTS, x, aten.where(is_closed, 0, degree))
    sign = aten.where((degree / 2).frac() == 0, 1, x)
    at_ends = sign * (1 + degree * (first(x) * x - 1))
    closed = aten.where(x.abs() == 1, at_ends, of_angle(x.acos(), degree))
    return aten.where(is_closed, closed, recurred)


def _declare(name: str, title: str, evaluate: Callable[[Tensor, Tensor], Tensor]) -> None:
    def polynomial(x: Any, n: Any) -> Tensor:
        x, n = as_tensors(x, n)
        return evaluate(x, aten.where(n.abs() < 2.0**63, n.trunc(), -1))

    polynomial.__doc__ = f"Return the {title} of degree `n` at `x`."
    pointwise(
        f"special_{name}(Tensor x, Tensor n) -> Tensor",
        promote=Promote.TO_FLOAT,
        accepts=ORDERED,
        numbers="x n",
        constant="x n",
        in_place=False,
        variants="",
        samples=lambda make: [(make(3, 4), make(4, low=0, high=12)), (make(3), 3)],
    )(polynomial)


_CHEBYSHEV: dict[str, tuple[str, Any, Any]] = {
    "t": ("first", lambda x: x, lambda a, n: (n * a).cos()),
    "u": ("second", lambda x: 2 * x, lambda a, n: ((n + 1) * a).sin() / a.sin()),
    "v": ("third", lambda x: 2 * x - 1, lambda a, n: ((n + 0.5) * a).cos() / (a / 2).cos()),
    "w": ("fourth", lambda x: 2 * x + 1, lambda a, n: ((n + 0.5) * a).sin() / (a / 2).sin()),
}
for _letter, (_kind, _first, _of_angle) in _CHEBYSHEV.items():
    for _shifted in (False, True):
        _declare(
            f"{'shifted_' * _shifted}chebyshev_polynomial_{_letter}",
            f"{'shifted ' * _shifted}Chebyshev polynomial of the {_kind} kind",
            functools.partial(_chebyshev, _first, _of_angle, _shifted),
        )

_RECURRENCES: dict[str, tuple[str, Any, Sequence[int]]] = {
    "hermite_polynomial_h": ("physicist's Hermite", lambda x: 2 * x, (2, 0, 0, 0, 0, 2, 0)),
    "hermite_polynomial_he": ("probabilist's Hermite", lambda x: x, (1, 0, 0, 0, 0, 1, 0)),
    "laguerre_polynomial_l": ("Laguerre", lambda x: 1 - x, (-1, 0, 1, 2, 0, 1, 1)),
    "legendre_polynomial_p": ("Legendre", lambda x: x, (1, 2, 0, 0, 0, 1, 1)),
}
for _name, (_title, _first, _constants) in _RECURRENCES.items():
    _declare(_name, f"{_title} polynomial", functools.partial(_by_recurrence, _first, _constants))
