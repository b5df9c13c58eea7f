"""Vector norms, and the logarithm of a sum of exponentials."""

from __future__ import annotations

import math
from typing import Any

from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.spec import wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.pointwise.common import inexact
from rushlight._ops.reductions.common import whole, widened
from rushlight._ops.reductions.family import Dims, reduced_count, reduction_samples, restore_dims
from rushlight._ops.reductions.moments import squared_magnitude


def _norm_dtype(self: Tensor, dtype: DType | None) -> DType:
    for given in (self.dtype, dtype or self.dtype):
        if not given.is_inexact:
            raise RuntimeError(f"expected a floating point or complex dtype, got {given}")
    if dtype is None:
        return self.dtype
    if dtype.kind is not self.dtype.kind or dtypes.promote_types(self.dtype, dtype) is not dtype:
        raise RuntimeError(f"dtype {dtype} must be of the kind of {self.dtype}, without narrowing")
    return dtype


@fused(
    "linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *,"
    " ScalarType? dtype=None) -> Tensor",
    variants="",
    samples=lambda make: [(make(3, 4), p, dim) for p in (2, 1, math.inf, 3) for dim in (None, 1)],
    tags="reduction",
)
def vector_norm(self: Tensor, ord: Any, dim: Dims, keepdim: bool, dtype: DType | None) -> Tensor:
    """Return `sum(abs(x) ** ord) ** (1 / ord)` over `dim`, or its limit for 0 and infinities."""
    dtype = _norm_dtype(self, dtype)
    if isinstance(ord, complex):
        raise RuntimeError(f"expected a non-complex scalar as the order of norm, got {ord}")
    if not reduced_count(self.shape, dim) and (ord < 0 or ord == math.inf):
        raise RuntimeError(f"cannot compute the {ord} norm on an empty dimension: no identity")
    self = self.to(dtypes.for_arithmetic(dtype))
    if ord == 2:
        result = squared_magnitude(self).sum(dim, keepdim).sqrt()
    elif ord == 0:
        result = (self != 0).sum(dim, keepdim)
    elif abs(ord) == math.inf or reduced_count(self.shape, dim) == 1:
        result = (aten.amax if ord > 0 else aten.amin)(self.abs(), dim or (), keepdim)
    else:
        result = self.abs().pow(ord).sum(dim, keepdim).pow(1 / ord)
    return result.to(dtype.to_real())


@vector_norm.derivative("self")
def _norm_gradient(
    grad: Tensor, self: Tensor, ord: Any, dim: Dims, keepdim: bool, result: Tensor
) -> Tensor:
    grad, norm = (restore_dims(x, self, dim, keepdim) for x in (grad, result))
    if ord == 0:
        return aten.zeros_like(self)
    if ord == 1:
        return self.sgn() * grad
    # Where the slope is masked, what is masked must be finite too, or second derivatives are NaN.
    if ord == 2:
        return grad * (self / aten.where(norm == 0, math.inf, norm))
    size = self.abs()
    if abs(ord) == math.inf:
        chosen = (size == norm) | size.isnan()
        return self.sgn() * (grad / chosen.sum(dim, True) * chosen)
    flat = self == 0 if ord < 1 else norm == 0
    ratio = aten.where(flat, 1, size) / aten.where(flat, 1, norm)
    return grad * aten.where(flat, 0, self.sgn() * ratio.pow(ord - 1))


def _declare_norm(signature: str, samples: Any) -> None:
    def norm(self: Tensor, p: Any, *rest: Any) -> Tensor:
        """Return the vector norm of order `p` over `dim`, or of all elements."""
        given = dict(zip(names, rest))
        return vector_norm(self, 2 if p is None else p, **given)

    names = [name for name in ("dim", "keepdim", "dtype") if f" {name}" in signature]
    composite(f"norm.{signature} -> Tensor", variants="", samples=samples, tags="reduction")(norm)


_DOUBLE = {"dtype": dtypes.float64}
_declare_norm("Scalar(Tensor self, Scalar p=2)", whole)
_declare_norm(
    "ScalarOpt_dim(Tensor self, Scalar? p, int[1] dim, bool keepdim=False)",
    lambda make: [(make(3, 4), 1, [1])],
)
_declare_norm(
    "ScalarOpt_dtype(Tensor self, Scalar? p, *, ScalarType dtype)",
    lambda make: [(make(3, 4, **_DOUBLE), None, _DOUBLE)],
)
_declare_norm(
    "ScalarOpt_dim_dtype(Tensor self, Scalar? p, int[1] dim, bool keepdim, *, ScalarType dtype)",
    lambda make: [(make(3, 4, **_DOUBLE), 3, [0], True, _DOUBLE)],
)


@composite(
    "frobenius_norm.dim(Tensor self, int[1] dim, bool keepdim=False) -> Tensor",
    variants="function",
    samples=lambda make: [(make(2, 3, 4), [0, 2])],
)
def frobenius_norm(self: Tensor, dim: Any, keepdim: bool) -> Tensor:
    """Return the Euclidean norm over one or two dimensions."""
    if len(dim) > 2:
        raise RuntimeError(f"expected at most 2 dimensions, but got {len(dim)}")
    return vector_norm(self, 2, dim, keepdim)


@composite(
    "dist(Tensor self, Tensor other, Scalar p=2) -> Tensor",
    samples=lambda make: [(make(3, 4), make(4)), (make(3), make(3), 1)],
)
def dist(self: Tensor, other: Tensor, p: Any) -> Tensor:
    """Return the norm of order `p` of `input - other`."""
    return vector_norm(self - other, p)


@composite(
    "norm_except_dim(Tensor v, int pow=2, int dim=0) -> Tensor",
    samples=lambda make: [(make(2, 3, 4), 2, dim) for dim in (0, 1, -1)],
)
def norm_except_dim(v: Tensor, pow: int, dim: int) -> Tensor:
    """Return the norm of each slice along `dim`, shaped to broadcast. -1 means one norm of all."""
    if dim == -1:
        return vector_norm(v, pow)
    return vector_norm(v.unsqueeze(-1), pow, [*_other_dims(v, dim), -1], True).squeeze(-1)


def _other_dims(self: Tensor, dim: int) -> list[int]:
    return [at for at in range(self.ndim) if at != wrap_dim(dim, self.ndim)]


@fused(
    "renorm(Tensor self, Scalar p, int dim, Scalar maxnorm) -> Tensor",
    in_place=True,
    samples=lambda make: [(make(3, 4), 2, 0, 1.5), (make(2, 3, 2), 1, -1, 1)],
)
def renorm(self: Tensor, p: Any, dim: int, maxnorm: Any) -> Tensor:
    """Scale down each slice along `dim` whose norm of order `p` exceeds `maxnorm`."""
    if isinstance(p, complex) or p <= 0:
        raise RuntimeError(f"p must be real: a non-positive norm is not supported, got {p}")
    if isinstance(maxnorm, complex) or maxnorm < 0:
        raise RuntimeError(f"expected maxnorm to be real and >= 0, got {maxnorm}")
    if self.ndim < 2:
        raise RuntimeError(f"input needs at least 2 dimensions, got {self.ndim}")
    norm = vector_norm(widened(self), p, _other_dims(self, dim), True)
    return (self * aten.where(norm > maxnorm, maxnorm / (norm + 1e-7), 1)).to(self.dtype)


@fused(
    "logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor",
    samples=reduction_samples,
    tags="reduction",
)
def logsumexp(self: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    """Return `log(sum(exp(input)))` over `dim`, without overflow."""
    self = inexact(self)
    wide = widened(self)
    if not self.numel():
        return self.sum(dim, keepdim).log()
    peak = wide.real.amax(dim, True)
    peak = aten.where(peak.isinf(), 0, peak)
    total = (wide - peak).exp().sum(dim, keepdim)
    return (total.log() + peak.reshape(total.shape)).to(self.dtype)


@logsumexp.derivative("self")
def _softmax_weighted(
    grad: Tensor, self: Tensor, dim: Dims, keepdim: bool, result: Tensor
) -> Tensor:
    grad, result = (restore_dims(x, self, dim, keepdim) for x in (grad, result))
    return grad * (self - result).exp().conj()
