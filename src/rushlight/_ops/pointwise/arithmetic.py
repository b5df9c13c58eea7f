"""Addition, multiplication, division and magnitudes."""

from __future__ import annotations

from typing import Any

import numpy as np

from rushlight._core import dtypes, registry
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite
from rushlight._ops.pointwise.common import checked_by, kernel_factory_of
from rushlight._ops.pointwise.family import NUMERIC, Promote, conj, pointwise


def _scaled(other: Any, alpha: Any) -> Any:
    return other if type(alpha) is int and alpha == 1 else other * alpha


def _scaled_array(other: Any, alpha: Any) -> Any:
    """NumPy refuses an integer that the array's dtype cannot hold. Here it wraps around."""
    wraps = type(alpha) is int and type(other) is np.ndarray and other.dtype.kind in "biu"
    return other * (np.asarray(alpha).astype(other.dtype) if wraps else alpha)


def _check_alpha(self: Any, other: Any, alpha: Any) -> None:
    common, factor = dtypes.result_type((self, other)), dtypes.of_number(alpha)
    if factor.kind > max(common.kind, dtypes.Kind.INTEGER):
        raise RuntimeError(f"argument alpha must not be of type {factor} for {common} tensors")


@pointwise(
    "add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
    numpy=lambda self, other, alpha: np.add(self, _scaled_array(other, alpha)),
    scalar=lambda self, other, alpha: self + _scaled(other, alpha),
    numbers="self other",
    runtime="alpha",
    tags="core",
)
def add(self: Spec, other: Spec, alpha: Any) -> None:
    """Return `input + alpha * other`."""
    _check_alpha(self, other, alpha)


@pointwise(
    "sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
    numpy=lambda self, other, alpha: np.subtract(self, _scaled_array(other, alpha)),
    scalar=lambda self, other, alpha: self - _scaled(other, alpha),
    numbers="self other",
    runtime="alpha",
    aliases="subtract",
    tags="core",
)
def sub(self: Spec, other: Spec, alpha: Any) -> None:
    """Return `input - alpha * other`."""
    if any(dtypes.result_type([operand]) is dtypes.bool for operand in (self, other)):
        raise RuntimeError("subtraction with a bool tensor is not supported; use `^` or `~`")
    _check_alpha(self, other, alpha)


def _skip_unit_alpha(op: Operator, ufunc: np.ufunc) -> None:
    """Give `op` a kernel that goes straight to `ufunc` in the usual case, where `alpha` is 1."""
    make_scaled, make_plain = op.make_kernel, kernel_factory_of(op, ufunc)

    @op.kernel_factory
    def make_kernel(result: Spec, self: Any, other: Any, alpha: Any) -> Any:
        assert make_scaled is not None
        plain, scaled = make_plain(result, self, other), make_scaled(result, self, other, alpha)
        return lambda x, y, alpha: plain(x, y) if alpha == 1 else scaled(x, y, alpha)


_skip_unit_alpha(add, np.add)
_skip_unit_alpha(sub, np.subtract)
add.derivative("self")(lambda grad: grad)
add.derivative("other")(lambda grad, alpha: _scaled(grad, conj(alpha)))
sub.derivative("self")(lambda grad: grad)
sub.derivative("other")(lambda grad, alpha: -_scaled(grad, conj(alpha)))


@composite(
    "rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
    variants="function",
    numbers="other",
    samples=lambda make: [(make(3, 4), make(4)), (make(3), 1, {"alpha": 2})],
    tags="pointwise",
)
def rsub(self: Tensor, other: Any, alpha: Any) -> Tensor:
    """Return `other - alpha * input`."""
    return sub.code.boxed(other, self, alpha)


@composite(
    "positive(Tensor(a) self) -> Tensor(a)", samples=lambda make: [(make(3),)], tags="pointwise"
)
def positive(self: Tensor) -> Tensor:
    """Return `input` itself."""
    if self.dtype is dtypes.bool:
        raise RuntimeError("the `+` operator, or positive, on a bool tensor is not supported")
    return self


@pointwise(
    "mul.Tensor(Tensor self, Tensor other) -> Tensor",
    numpy=np.multiply,
    scalar="mul",
    numbers="self other",
    aliases="multiply",
    tags="core",
)
def mul(self: Spec, other: Spec) -> None:
    """Return `input * other`."""


mul.derivative("self")(lambda grad, other: grad * conj(other))
mul.derivative("other")(lambda grad, self: grad * conj(self))


@pointwise(
    "div.Tensor(Tensor self, Tensor other) -> Tensor",
    numpy=np.true_divide,
    scalar="div",
    promote=Promote.TO_FLOAT,
    numbers="self other",
    aliases="divide true_divide",
    domain=(0.5, 2),
    tags="core",
)
def div(self: Spec, other: Spec) -> None:
    """Return `input / other`."""


div.derivative("self")(lambda grad, other: grad / conj(other))
div.derivative("other")(lambda grad, self, other: -grad * conj(self / other / other))


@pointwise(
    "neg(Tensor self) -> Tensor",
    numpy=np.negative,
    scalar="neg",
    accepts=NUMERIC,
    aliases="negative",
    tags="core",
)
def neg(self: Spec) -> None:
    """Return `-input`."""


neg.derivative("self")(lambda grad: -grad)


@pointwise(
    "abs(Tensor self) -> Tensor",
    numpy=np.abs,
    scalar="abs",
    promote=Promote.TO_REAL,
    accepts=NUMERIC,
    aliases="absolute",
    tags="core",
)
def absolute(self: Spec) -> None:
    """Return the magnitude of each element."""


absolute.derivative("self")(lambda grad, self: grad * self.sgn())


def _check_real(self: Tensor) -> None:
    if self.is_complex():
        raise RuntimeError("In-place abs is not supported for complex tensors")


checked_by(_check_real)(registry.find("abs_"))


@pointwise("sgn(Tensor self) -> Tensor")
def sgn(self: Tensor) -> Tensor:
    """Return each element divided by its magnitude, or 0 for 0."""
    if self.is_complex():
        return aten.where(self == 0, 0, self / self.abs())
    if self.dtype is dtypes.bool:
        return self
    return (self > 0).to(self.dtype) - (self < 0).to(self.dtype)


@sgn.derivative("self")
def _sgn_gradient(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
    if not self.is_complex():
        return aten.zeros_like(grad)
    return aten.where(self == 0, 0, (grad - result * result * grad.conj()) / (2 * self.abs()))
