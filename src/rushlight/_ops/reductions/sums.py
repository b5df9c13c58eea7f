"""Sums, means and counts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.reductions.common import accumulated_dtype, along_one, check_ordered, whole
from rushlight._ops.reductions.family import (
    Dims,
    check_not_empty,
    reduced_count,
    reduced_dims,
    reduced_shape,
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
    tags="maybe_aliasing_or_mutating",
)
def sum_to_size(self: Tensor, size: Sequence[int]) -> Tensor:
    """Sum over the dimensions that broadcasting from `size` would have added or stretched."""
    lead, shape = self.ndim - len(size), self._spec.shape
    if lead < 0 or any(n not in (1, full) for n, full in zip(size, shape[lead:])):
        raise RuntimeError(f"size {list(size)} is not expandable to size {list(shape)}")
    if not size:
        return sum_dims(self, None)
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


mean_all.derivative("self")(lambda grad, self_spec: _mean_gradient(grad, self_spec, None, False))


_OPTIONAL_DIMS = "(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None)"


@fused(f"nansum{_OPTIONAL_DIMS} -> Tensor", samples=reduction_samples, tags="reduction")
def nansum(self: Tensor, dim: Dims, keepdim: bool, dtype: DType | None) -> Tensor:
    """Return the sum over `dim`, leaving out NaNs."""
    if self.is_complex():
        raise RuntimeError(f"does not support complex inputs, got {self.dtype}")
    numbers = aten.where(self.isnan(), 0, self) if self.is_floating_point() else self
    return sum_dims(numbers, dim, keepdim, dtype=dtype)


@nansum.derivative("self")
def _nansum_gradient(grad: Tensor, self: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    return restore_dims(grad, self, dim, keepdim) * (self == self)


@composite(f"nanmean{_OPTIONAL_DIMS} -> Tensor", samples=reduction_samples)
def nanmean(self: Tensor, dim: Dims, keepdim: bool, dtype: DType | None) -> Tensor:
    """Return the mean over `dim`, leaving out NaNs."""
    dtype = dtype or self.dtype
    if not (self.dtype.is_inexact and dtype.is_inexact):
        raise RuntimeError(f"expected floating point dtypes, got {self.dtype} and {dtype}")
    total = nansum(self, dim, keepdim, dtype=dtypes.for_arithmetic(dtype))
    return (total / sum_dims(self == self, dim, keepdim)).to(dtype)


def _count_nonzero(self: Tensor, dim: Dims) -> Tensor:
    """Return how many elements over `dim`, or overall, are not zero."""
    return sum_dims(self.to(dtypes.bool), dim)


for _signature, _samples in {
    "(Tensor self, int? dim=None)": along_one,
    ".dim_IntList(Tensor self, int[] dim)": lambda make: [(make(2, 3, 4), [0, 2])],
}.items():
    _schema = f"count_nonzero{_signature} -> Tensor"
    fused(_schema, constant="self", samples=_samples, tags="reduction")(_count_nonzero)


@primitive(
    "hash_tensor(Tensor self, int[1] dim=[], *, bool keepdim=False, int mode=0) -> Tensor",
    samples=lambda make: [*whole(make), (make(3, 4), [1])],
)
def hash_tensor(self: Spec, dim: Dims, keepdim: bool, mode: int) -> Spec:
    """Return the exclusive or, over `dim`, of the elements' bits once widened to 64."""
    if mode != 0:
        raise RuntimeError(f"unknown mode {mode}: only 0, for exclusive or, exists")
    check_ordered(self)
    check_not_empty(self, dim)
    return self.new(reduced_shape(self.shape, reduced_dims(dim, self.ndim), keepdim), dtypes.uint64)


@hash_tensor.kernel_factory
def _xor_of_bits(result: Spec, self: Spec, dim: Dims, keepdim: bool, mode: int) -> Any:
    wide, dims = np.float64 if self.dtype.is_inexact else np.int64, reduced_dims(dim, self.ndim)

    def kernel(array: np.ndarray, *_: Any) -> np.ndarray:
        total = np.bitwise_xor.reduce(array.astype(wide).view(np.uint64), dims)
        return np.asarray(total, order="C").reshape(result.shape)

    return kernel
