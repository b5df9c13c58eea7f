"""Samples, dtypes and index plumbing that several files of reductions use."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.spec import wrap_dim
from rushlight._core.tensor import Tensor

VALUES_AND_INDICES = "(Tensor values, Tensor indices)"


def whole(make: Any) -> list[tuple[Any, ...]]:
    """Return samples for an operator of one tensor."""
    return [(make(3, 4),), (make(2, 3, 2).transpose(0, 1),), (make(),)]


def along_one(make: Any) -> list[tuple[Any, ...]]:
    """Return samples for an operator of a tensor and one dimension."""
    return [(make(3, 4), 1), (make(2, 3, 4), -2), (make(3, 2).t(), 0), (make(), 0)]


def accumulated_dtype(self: Any, dtype: DType | None) -> DType:
    """Return the dtype of a sum or product: the one asked for, or int64 for any integers."""
    return dtype or (self.dtype if self.dtype.is_inexact else dtypes.int64)


def check_ordered(self: Any) -> None:
    if self.dtype.is_complex:
        raise NotImplementedError(f"not implemented for {self.dtype}: it has no order")


def widened(self: Tensor) -> Tensor:
    """Return `self` in the dtype that its arithmetic is carried out in."""
    return self.to(dtypes.for_arithmetic(self.dtype))


def positions(like: Any, dim: int) -> Tensor:
    """Return 0, 1, 2, ... along `dim`, in a shape that broadcasts against `like`."""
    dim = wrap_dim(dim, like.ndim)
    steps = aten.arange(like.shape[dim] if like.ndim else 1, device=like.device)
    return steps.view([n if at == dim else 1 for at, n in enumerate(like.shape)])


def neighbours(self: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """Return all but the last, and all but the first, along `dim`."""
    pairs = max(self.size(dim) - 1, 0)
    return self.narrow(dim, 0, pairs), self.narrow(dim, self.size(dim) - pairs, pairs)


def _lead_with(self: Tensor, dim: int) -> Tensor:
    """Move `dim` to the front and leave a 1 in its place, as `_take` and `_put` want it."""
    return self.unsqueeze(0).transpose(0, dim + 1)


def take_along(self: Tensor, indices: Tensor, dim: int) -> Tensor:
    """Gather by indices that are known to be in range."""
    return aten._take(_lead_with(self, wrap_dim(dim, self.ndim)), (indices,))


def require_all(condition: Tensor, message: str) -> None:
    """Raise `RuntimeError` unless `condition` holds everywhere, also in a compiled program."""
    aten._check_indices(condition.to(dtypes.int64), 1, 2, message, False)
