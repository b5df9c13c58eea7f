"""Orthogonal polynomials. The degree is an operand: it is truncated, and negative ones give 0."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._ops.pointwise.common import elementwise
from rushlight._ops.pointwise.family import ORDERED, Promote

Array = np.ndarray
# From `x`, a degree `k`, and the polynomials of degree `k` and `k - 1`, to that of degree `k + 1`.
Step = Callable[[Array, int, Array, Array], Array]


def _by_recurrence(first: Callable[[Array], Array], step: Step, x: Array, degree: Array) -> Array:
    """Raise all degrees together, dropping each element when it is done or has overflowed."""
    result = np.where(degree == 0, 1, np.where(degree > 0, first(x), 0))
    at, k = np.flatnonzero(degree > 1), 1
    x, degree, last, before = x[at], degree[at], result[at], np.ones_like(result[at])
    while at.size:
        last, before, k = step(x, k, last, before), last, k + 1
        going = (degree > k) & (last == last)
        if not going.all():
            result[at] = last
            at, x, degree, last, before = (each[going] for each in (at, x, degree, last, before))
    return result


def _chebyshev(first: Any, of_angle: Any, shifted: bool, x: Array, degree: Array) -> Array:
    """High degrees have a closed form inside [-1, 1], and outside they soon overflow."""
    x = 2 * x - 1 if shifted else x
    closed = (degree > 8) & (np.abs(x) <= 1)
    result = _by_recurrence(first, lambda x, k, p, q: 2 * x * p - q, x, np.where(closed, 0, degree))
    x, degree = x[closed], degree[closed]
    at_ends = x**degree * (1 + degree * (first(x) * x - 1))
    result[closed] = np.where(np.abs(x) == 1, at_ends, of_angle(np.arccos(x), degree))
    return result


def _declare(name: str, title: str, evaluate: Callable[[Array, Array], Array]) -> None:
    def numpy(x: Any, n: Any) -> Array:
        dtype = np.result_type(x, n)
        x, n = np.broadcast_arrays(np.asarray(x, dtype), np.asarray(n, dtype))
        degree = np.where(np.abs(n) < 2.0**63, np.trunc(n), -1)
        return evaluate(x.ravel(), degree.ravel()).reshape(x.shape)

    elementwise(
        f"special_{name}(Tensor x, Tensor n) -> Tensor",
        numpy,
        f"Return the {title} of degree `n` at `x`.",
        promote=Promote.TO_FLOAT,
        accepts=ORDERED,
        numbers="x n",
        constant="x n",
        in_place=False,
        variants="",
        samples=lambda make: [(make(3, 4), make(4, low=0, high=12)), (make(3), 3)],
    )


_CHEBYSHEV: dict[str, tuple[str, Any, Any]] = {
    "t": ("first", lambda x: x, lambda a, n: np.cos(n * a)),
    "u": ("second", lambda x: 2 * x, lambda a, n: np.sin((n + 1) * a) / np.sin(a)),
    "v": ("third", lambda x: 2 * x - 1, lambda a, n: np.cos((n + 0.5) * a) / np.cos(a / 2)),
    "w": ("fourth", lambda x: 2 * x + 1, lambda a, n: np.sin((n + 0.5) * a) / np.sin(a / 2)),
}
for _letter, (_kind, _first, _of_angle) in _CHEBYSHEV.items():
    for _shifted in (False, True):
        _declare(
            f"{'shifted_' * _shifted}chebyshev_polynomial_{_letter}",
            f"{'shifted ' * _shifted}Chebyshev polynomial of the {_kind} kind",
            functools.partial(_chebyshev, _first, _of_angle, _shifted),
        )

_RECURRENCES: dict[str, tuple[str, Any, Step]] = {
    "hermite_polynomial_h": (
        "physicist's Hermite",
        lambda x: 2 * x,
        lambda x, k, p, q: 2 * x * p - 2 * k * q,
    ),
    "hermite_polynomial_he": (
        "probabilist's Hermite",
        lambda x: x,
        lambda x, k, p, q: x * p - k * q,
    ),
    "laguerre_polynomial_l": (
        "Laguerre",
        lambda x: 1 - x,
        lambda x, k, p, q: ((2 * k + 1 - x) * p - k * q) / (k + 1),
    ),
    "legendre_polynomial_p": (
        "Legendre",
        lambda x: x,
        lambda x, k, p, q: ((2 * k + 1) * x * p - k * q) / (k + 1),
    ),
}
for _name, (_title, _first, _step) in _RECURRENCES.items():
    _declare(_name, f"{_title} polynomial", functools.partial(_by_recurrence, _first, _step))
