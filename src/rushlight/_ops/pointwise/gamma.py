"""The gamma function and its relatives. Their array kernels are SciPy's."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from rushlight._compiler.loops import Expr, apply, cast
from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.pointwise.common import SPECIAL_COST, elementwise, from_scipy, function, inexact
from rushlight._ops.pointwise.family import ORDERED, Promote, pointwise

_REAL: dict[str, Any] = {
    "promote": Promote.TO_FLOAT,
    "accepts": ORDERED,
    "domain": (0.5, 3),
    "numpy_cost": SPECIAL_COST,
}
_BY_SERIES: dict[str, Any] = _REAL | {"numpy_cost": 100}
_gammaln, _psi, _zeta = map(from_scipy, ("gammaln", "psi", "zeta"))


def _lgamma(x: np.ndarray) -> np.ndarray:
    return np.where(x == -np.inf, np.inf, _gammaln(x))


lgamma = function("lgamma", _lgamma, "`log(abs(gamma(x)))`", tags="", **_REAL)
lgamma.derivative("self")(lambda grad, self: grad * self.digamma())

digamma = function("digamma", _psi, "the slope of `lgamma`", tags="", **_REAL)
digamma.derivative("self")(lambda grad, self: grad * self.polygamma(1))


def _polygamma(n: int, x: np.ndarray) -> np.ndarray:
    x = x.astype(np.float64)
    if n == 0:
        return _psi(x)
    if n == 1:  # Reflected, since the series takes a term for each unit below zero.
        reflected = (np.pi / np.sin(np.pi * x)) ** 2 - _zeta(2, np.maximum(1 - x, 0.5))
        return np.where(x < 0.5, reflected, _zeta(2, np.maximum(x, 0.5)))
    return (-1) ** (n + 1) * np.exp(math.lgamma(n + 1)) * _zeta(n + 1, x)


def _polygamma_expression(n: int, x: Expr) -> Expr:
    if n < 2:
        return apply("trigamma" if n else "digamma", x)
    factorial = (-1) ** (n + 1) * (math.exp(math.lgamma(n + 1)) if n <= 170 else math.inf)
    return factorial * apply("zeta", n + 1, cast(x, dtypes.float64))


def _orders(make: Any) -> list[tuple[int, Tensor]]:
    return [(n, make(3, 4, low=0.5, high=3)) for n in range(3)]


@pointwise(
    "polygamma(int n, Tensor self) -> Tensor",
    numpy=_polygamma,
    in_place=False,
    scalar=_polygamma_expression,
    samples=_orders,
    **_BY_SERIES,
)
def polygamma(n: int, self: Spec) -> None:
    """Return the `n`th derivative of `digamma` at each element."""
    if n < 0:
        raise RuntimeError(f"does not support negative n, got {n}")


polygamma.derivative("self")(lambda grad, n, self: grad * polygamma(n + 1, self))


@composite(
    "polygamma_(Tensor(a!) self, int n) -> Tensor(a!)",
    variants="method",
    functional="_polygamma",
    functional_variants="",
    samples=lambda make: [sample[::-1] for sample in _orders(make)],
)
def polygamma_(self: Tensor, n: int) -> Tensor:
    """Write the result of `polygamma` to this tensor, and return it."""
    if not self.dtype.is_inexact:
        raise RuntimeError(f"a float result can't be cast to the desired output type {self.dtype}")
    return self.copy_(polygamma(n, self.clone()))


@fused(
    "mvlgamma(Tensor self, int p) -> Tensor",
    in_place=True,
    samples=lambda make: [(make(3, 4, low=2, high=4), p) for p in (1, 3)],
    tags="pointwise",
)
def mvlgamma(self: Tensor, p: int) -> Tensor:
    """Return the logarithm of the multivariate gamma function of dimension `p`."""
    if p < 1:
        raise RuntimeError(f"p has to be greater than or equal to 1, got {p}")
    self = inexact(self)
    halves = aten.arange(p, dtype=self.dtype, device=self.device) / 2
    return (self - halves.view(p, *[1] * self.ndim)).lgamma().sum(0) + p * (p - 1) / 4 * math.log(
        math.pi
    )


def _gamma_density(shape: Tensor, x: Tensor) -> Tensor:
    return ((shape - 1) * x.log() - x - shape.lgamma()).exp()


def _incomplete_gamma(upper: bool, a: np.ndarray, x: np.ndarray) -> np.ndarray:
    """A limit that holds for every finite value of the other operand holds for NaN too."""
    value = from_scipy("gammaincc" if upper else "gammainc")(a, x)
    value = np.where((a != a) & (x == np.inf), not upper, value)
    return np.where(((a != a) & (x == 0)) | ((a == np.inf) & (x != x)), upper, value)


def _in_single_precision(name: str, a: Expr, x: Expr) -> Expr | None:
    return apply(name, a, x) if a.dtype is dtypes.float32 else None


igamma, igammac = (
    elementwise(
        f"{name}(Tensor self, Tensor other) -> Tensor",
        functools.partial(_incomplete_gamma, side == "upper"),
        f"Return the regularised {side} incomplete gamma function of shape `input` at `other`.",
        scalar=functools.partial(_in_single_precision, name),
        numpy_cost=40,
        accepts="float",
        domain=(0.5, 3),
    )
    for name, side in (("igamma", "lower"), ("igammac", "upper"))
)
igamma.derivative("other")(lambda grad, self, other: grad * _gamma_density(self, other))
igammac.derivative("other")(lambda grad, self, other: -grad * _gamma_density(self, other))

zeta = elementwise(
    "special_zeta(Tensor self, Tensor other) -> Tensor",
    _zeta,
    "Return the Hurwitz zeta function: the sum of `(other + k) ** -input` over k = 0, 1, 2, ...",
    numbers="self other",
    in_place=False,
    variants="",
    scalar="zeta",
    **_BY_SERIES | {"domain": (1.5, 3)},
)
zeta.derivative("other")(lambda grad, self, other: -grad * self * zeta(self + 1, other))
