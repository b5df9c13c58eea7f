"""Keeping channels last through a decomposition, so that its loops read whole vectors of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import devices, dtypes
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor

# Fewer channels than this would leave much of a vector empty.
MIN_CHANNELS = 8


def has_channels_last(self: Tensor) -> bool:
    """Return whether neighbours in memory are a batch's channels, and not its positions."""
    spec = self._spec
    return spec.ndim > 2 and not spec.contiguous and spec.strides[1] == 1 < spec.shape[1]


def with_channels_last(self: Tensor) -> Tensor:
    """Return `self` dense, with dimension 1 innermost, whatever its number of dimensions."""
    return self.movedim(1, -1).contiguous().movedim(-1, 1)


def new_like(self: Tensor, shape: Sequence[int], fill: Any = None, dtype: Any = None) -> Tensor:
    """Return a tensor that has channels last if `self` does, filled unless `fill` is None."""
    if has_channels_last(self) and len(shape) > 2:
        result = self.new_empty((shape[0], *shape[2:], shape[1]), dtype=dtype).movedim(-1, 1)
    else:
        result = self.new_empty(shape, dtype=dtype)
    return result if fill is None else result.fill_(fill)


def over_positions(reduce: Callable[..., Tensor], self: Tensor, dims: Sequence[int]) -> Tensor:
    """Reduce over negative `dims`. Channels that are last stay so, which keeps them in vectors."""
    if not has_channels_last(self) or min(dims) + self.ndim < 2:
        return reduce(self, dims)
    return reduce(self.movedim(1, -1), [dim - 1 for dim in dims]).movedim(-1, 1)


def laid_out_like(result: Tensor, *sources: Spec) -> Tensor:
    """Return `result` with channels last if any of `sources` has them so, or else contiguous."""
    layout = devices.channels_last if result.ndim == 4 else devices.channels_last_3d
    for spec in sources:
        if not spec.contiguous and spec.ndim == result.ndim and spec.is_contiguous_in(layout):
            return result.contiguous(memory_format=layout)
    return result.contiguous()


def index_dtype(count: int) -> dtypes.DType:
    """Return the dtype for numbering `count` places. Arithmetic on the narrow one is far faster."""
    return dtypes.int32 if count < 2**31 else dtypes.int64
