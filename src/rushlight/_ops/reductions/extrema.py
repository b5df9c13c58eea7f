"""Largest and smallest elements, and where they are."""

from __future__ import annotations

from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.reductions.family import Dims, check_not_empty, reduction, restore_dims


def _ordered_dtype(self: Spec, dim: Dims) -> DType:
    if self.dtype.is_complex:
        raise NotImplementedError(f"not implemented for {self.dtype}")
    check_not_empty(self, dim)
    return self.dtype


@reduction(
    "amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor", combine="max", tags="core"
)
def amax(self: Spec, dim: Dims, keepdim: bool) -> DType:
    """Return the largest element over `dim`."""
    return _ordered_dtype(self, dim)


@reduction(
    "amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor", combine="min", tags="core"
)
def amin(self: Spec, dim: Dims, keepdim: bool) -> DType:
    """Return the smallest element over `dim`."""
    return _ordered_dtype(self, dim)


@amax.derivative("self")
@amin.derivative("self")
def _shared_among_ties(
    grad: Tensor, self: Tensor, dim: Dims, keepdim: bool, result: Tensor
) -> Tensor:
    chosen = self == restore_dims(result, self, dim, keepdim)
    return restore_dims(grad, self, dim, keepdim) / aten.sum(chosen, dim, True) * chosen
