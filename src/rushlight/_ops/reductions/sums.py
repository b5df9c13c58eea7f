"""Sums and means."""

from __future__ import annotations

from collections.abc import Sequence

from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.reductions.common import accumulated_dtype, whole
from rushlight._ops.reductions.family import (
    Dims,
    reduced_count,
    reduction,
    reduction_samples,
    restore_dims,
)


@fused("sum(Tensor self, *, ScalarType? dtype=None) -> Tensor", samples=whole, tags="reduction")
def sum_all(self: Tensor, dtype: DType | None) -> Tensor:
    """Return the sum of all elements."""
    return sum_dims(self, None, dtype=dtype)


sum_all.derivative("self")(lambda grad, self_spec: grad.expand(self_spec.shape))


@reduction(
    "sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None)"
    " -> Tensor",
    combine="add",
    tags="core",
)
def sum_dims(self: Spec, dim: Dims, keepdim: bool, dtype: DType | None) -> DType:
    """Return the sum over `dim`. Integers are summed as int64."""
    return accumulated_dtype(self, dtype)


@sum_dims.derivative("self")
def _sum_gradient(grad: Tensor, self_spec: Spec, dim: Dims, keepdim: bool) -> Tensor:
    return restore_dims(grad, self_spec, dim, keepdim).expand(self_spec.shape)


@composite(
    "sum_to_size(Tensor self, SymInt[] size) -> Tensor",
    variants="method",
    samples=lambda make: [(make(2, 3, 4), [3, 1]), (make(3), []), (make(3), [3])],
)
def sum_to_size(self: Tensor, size: Sequence[int]) -> Tensor:
    """Sum over the dimensions that broadcasting from `size` would have added or stretched."""
    lead, shape = self.ndim - len(size), self._spec.shape
    if lead < 0 or any(n not in (1, full) for n, full in zip(size, shape[lead:])):
        raise RuntimeError(f"size {list(size)} is not expandable to size {list(shape)}")
    stretched = [at for at, n in enumerate(size, lead) if n != shape[at]]
    if not stretched:
        return sum_dims(self, tuple(range(lead))) if lead else self
    total = sum_dims(self, (*range(lead), *stretched), True)
    return total.view(size) if lead else total


@fused(
    "mean(Tensor self, *, ScalarType? dtype=None) -> Tensor", samples=whole, tags="reduction core"
)
def mean_all(self: Tensor, dtype: DType | None) -> Tensor:
    """Return the mean of all elements."""
    return _mean(self, None, False, dtype)


mean_all.derivative("self")(lambda grad, self_spec: _mean_gradient(grad, self_spec, None, False))


@fused(
    "mean.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
    samples=reduction_samples,
    tags="reduction core",
)
def mean_dims(self: Tensor, dim: Dims, keepdim: bool, dtype: DType | None) -> Tensor:
    """Return the mean over `dim`."""
    return _mean(self, dim, keepdim, dtype)


def _mean(self: Tensor, dim: Dims, keepdim: bool, dtype: DType | None) -> Tensor:
    dtype = dtype or self.dtype
    if not dtype.is_inexact:
        raise RuntimeError(f"the dtype must be floating point or complex, got {dtype}")
    total = sum_dims(self, dim, keepdim, dtype=dtypes.for_arithmetic(dtype))
    return (total / reduced_count(self.shape, dim)).to(dtype)


@mean_dims.derivative("self")
def _mean_gradient(grad: Tensor, self_spec: Spec, dim: Dims, keepdim: bool) -> Tensor:
    return _sum_gradient(grad / reduced_count(self_spec.shape, dim), self_spec, dim, keepdim)
