"""Expressions in logarithms that need care at zero or infinity."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.pointwise.common import as_tensors
from rushlight._ops.pointwise.family import INEXACT, ORDERED, Promote, conj, pointwise


def _declare_log_sum(name: str, base: str, accepts: str, exp: str, scale: float) -> None:
    def log_sum(self: Tensor, other: Tensor) -> Tensor:
        first = self.real >= other.real
        high, low = aten.where(first, self, other), aten.where(first, other, self)
        rest = getattr(aten, exp)(low - high).log1p()
        # Two equal infinities have no difference.
        same_infinity = high.real.isinf() & (low.real == high.real)
        return aten.where(same_infinity, high, high + (rest if scale == 1 else rest * scale))

    def share(grad: Tensor, own: Tensor, rival: Tensor) -> Tensor:
        return grad / conj(1 + getattr(aten, exp)(rival - own))

    log_sum.__doc__ = f"Return the logarithm of `{base} ** input + {base} ** other`, to that base."
    schema = f"{name}(Tensor self, Tensor other) -> Tensor"
    op = pointwise(schema, accepts=accepts, in_place=False)(log_sum)
    op.derivative("self")(lambda grad, self, other: share(grad, self, other))
    op.derivative("other")(lambda grad, self, other: share(grad, other, self))


_declare_log_sum("logaddexp", "e", INEXACT, "exp", 1)
_declare_log_sum("logaddexp2", "2", "float", "exp2", 1 / math.log(2))


def _declare_weighted_log(
    name: str, log: Callable[[Tensor], Tensor], shift: int, **options: Any
) -> None:
    def weighted(self: Any, other: Any) -> Tensor:
        self, other = as_tensors(self, other)
        return aten.where((self == 0) & ~other.isnan(), 0, self * log(other))

    def weight_gradient(grad: Tensor, self: Tensor, other: Any) -> Tensor:
        return aten.where((self == 0) & (other <= -shift), 0, op(grad, other))

    weighted.__doc__ = f"Return `input * log({'1 + ' * shift}other)`, or 0 where `input` is 0."
    op = pointwise(
        f"{name}(Tensor self, Tensor other) -> Tensor",
        promote=Promote.TO_FLOAT,
        accepts=ORDERED,
        numbers="self other",
        domain=(0.5, 2),
        **options,
    )(weighted)
    op.derivative("self")(weight_gradient)
    op.derivative("other")(lambda grad, self, other: grad * self / (other + shift))


_declare_weighted_log("xlogy.Tensor", lambda x: x.log(), 0)
_declare_weighted_log("special_xlog1py", lambda x: x.log1p(), 1, in_place=False, variants="")


@pointwise(
    "special_entr(Tensor self) -> Tensor",
    promote=Promote.TO_FLOAT,
    accepts=ORDERED,
    domain=(0.1, 2),
    in_place=False,
    variants="",
)
def entr(self: Tensor) -> Tensor:
    """Return `-input * log(input)`: 0 at zero, and minus infinity below it."""
    return aten.where(self < 0, -math.inf, aten.where(self == 0, 0, -self * self.log()))


entr.derivative("self")(lambda grad, self: -grad * (1 + self.log()))


@pointwise(
    "logit(Tensor self, float? eps=None) -> Tensor",
    promote=Promote.TO_FLOAT,
    accepts=ORDERED,
    samples=lambda make: [(make(3, 4, low=0.1, high=0.9), eps) for eps in (None, 0.3)],
)
def logit(self: Tensor, eps: float | None) -> Tensor:
    """Return `log(p / (1 - p))`, where `p` is `input`, kept `eps` away from 0 and 1 if given."""
    if eps is not None and eps >= 0:
        self = aten.where(self < eps, eps, aten.where(self > 1 - eps, 1 - eps, self))
    return (self / (1 - self)).log()


@pointwise(
    "logit_backward(Tensor grad_output, Tensor self, float? eps=None) -> Tensor",
    accepts="float",
    in_place=False,
    variants="",
    samples=lambda make: [(make(3, 4), make(3, 4, low=0.1, high=0.9), x) for x in (None, 0.3)],
)
def logit_backward(grad: Tensor, self: Tensor, eps: float | None) -> Tensor:
    """Return the gradient of `logit`'s input."""
    low, outside = (0, math.nan) if eps is None or eps < 0 else (eps, 0)
    return aten.where((self < low) | (self > 1 - low), outside, grad / (self * (1 - self)))


logit.derivative("self")(lambda grad, self, eps: logit_backward(grad, self, eps))
