"""Bessel and Airy functions. Their array kernels are SciPy's."""

from __future__ import annotations

import functools

import numpy as np

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.pointwise.common import SPECIAL_COST, from_scipy, function, special
from rushlight._ops.pointwise.family import ORDERED, Promote, pointwise

_FIRST_KIND = "the modified Bessel function of the first kind and order"

i0 = function(
    "i0", from_scipy("i0"), f"{_FIRST_KIND} 0", numpy_cost=SPECIAL_COST, accepts=ORDERED, tags=""
)
i1 = special("i1", from_scipy("i1"), f"{_FIRST_KIND} 1")
i0e = special("i0e", from_scipy("i0e"), "`exp(-abs(x)) * i0(x)`")
i1e = special("i1e", from_scipy("i1e"), "`exp(-abs(x)) * i1(x)`")


def _with_limit_at_zero(self: Tensor, slope: Tensor, result: Tensor) -> Tensor:
    """Return `slope - result / self`, which for both forms of `i1` tends to a half."""
    return aten.where(self == 0, 0.5, slope - result / aten.where(self == 0, 1, self))


i0.derivative("self")(lambda grad, self: grad * i1(self))
i0e.derivative("self")(lambda grad, self, result: grad * (i1e(self) - self.sgn() * result))
i1.derivative("self")(lambda grad, self, result: grad * _with_limit_at_zero(self, i0(self), result))
i1e.derivative("self")(
    lambda grad, self, result: (
        grad * _with_limit_at_zero(self, i0e(self) - self.sgn() * result, result)
    )
)

# As in PyTorch, the rest are constants to autograd.
_constant = functools.partial(special, constant="self", domain=(0.5, 3))
for _order in "01":
    for _name, _scipy_name, _what in (
        ("bessel_j", "j{}", "the Bessel function of the first kind"),
        ("bessel_y", "y{}", "the Bessel function of the second kind"),
        ("modified_bessel_i", "i{}", "the modified Bessel function of the first kind"),
        ("modified_bessel_k", "k{}", "the modified Bessel function of the second kind"),
        ("scaled_modified_bessel_k", "k{}e", "`exp(x)` times `modified_bessel_k`"),
    ):
        _function = _scipy_name.format(_order)
        _constant(
            _name + _order, from_scipy(_function), f"{_what}, order {_order},", scalar=_function
        )


@pointwise(
    "special_spherical_bessel_j0(Tensor x) -> Tensor",
    promote=Promote.TO_FLOAT,
    accepts=ORDERED,
    constant="x",
    in_place=False,
    variants="",
)
def spherical_bessel_j0(x: Tensor) -> Tensor:
    """Return `sin(x) / x` of each element."""
    return aten.where(x == 0, 1, aten.where(x.isinf(), 0, x.sin() / x))


def _airy_ai(x: np.ndarray) -> np.ndarray:
    # SciPy gives NaN far beyond the point where the function has underflowed.
    return np.where((x > 200) & (x < np.inf), 0, from_scipy("airy")(x)[0])


_constant("airy_ai", _airy_ai, "the Airy function Ai", scalar="airy", numpy_cost=50)
