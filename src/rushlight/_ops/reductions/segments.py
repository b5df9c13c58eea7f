"""Reductions over consecutive stretches of a dimension."""

from __future__ import annotations

import math
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.spec import wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused
from rushlight._ops.reductions.common import require_all, widened

# For each way to reduce, its name in `scatter_reduce` and the value of an empty segment.
_FOLDS = {
    "sum": ("sum", 0),
    "mean": ("sum", 0),
    "prod": ("prod", 1),
    "max": ("amax", -math.inf),
    "min": ("amin", math.inf),
}


def _samples(make: Any) -> list[tuple[Any, ...]]:
    return [(make(6, 2), reduce, {"offsets": aten.arange(0, 7, 3)}) for reduce in _FOLDS]


@fused(
    "segment_reduce(Tensor data, str reduce, *, Tensor? lengths=None, Tensor? indices=None,"
    " Tensor? offsets=None, int axis=0, bool unsafe=False, Scalar? initial=None) -> Tensor",
    samples=_samples,
    expands_for_modes=True,
)
def segment_reduce(
    data: Tensor,
    reduce: str,
    lengths: Tensor | None,
    indices: Tensor | None,
    offsets: Any,
    axis: int,
    unsafe: bool,
    initial: Any,
) -> Tensor:
    """Reduce each segment of `axis`, given by `lengths` or `offsets`, starting from `initial`."""
    if reduce not in _FOLDS:
        raise RuntimeError(f"reduce must be one of {list(_FOLDS)}, got {reduce!r}")
    if indices is not None or (lengths is None and offsets is None):
        raise RuntimeError("either lengths or offsets must be defined; indices are not supported")
    if not data.is_floating_point():
        raise NotImplementedError(f"not implemented for {data.dtype}")
    size, axis = data.size(axis), wrap_dim(axis, data.ndim)
    if offsets is None and lengths is not None:
        if not unsafe:
            valid = (lengths >= 0).all(-1) & (lengths.sum(-1) == size)
            require_all(valid, f"lengths must not be negative, and must sum to {size}")
        offsets = aten.cat([lengths.new_zeros((*lengths.shape[:-1], 1)), lengths.cumsum(-1)], -1)
    batch, trailing, count = data.shape[:axis], data.shape[axis + 1 :], offsets.size(-1) - 1
    if offsets.shape[:-1] != batch:
        raise RuntimeError(f"expected segments for each of {list(batch)}, got {offsets._spec}")

    def against_data(values: Tensor) -> Tensor:
        return values.reshape(values.shape + (1,) * len(trailing))

    # An extra slot at each end takes the elements that no segment covers.
    places = aten.arange(size, device=data.device).expand((*batch, size))
    slots = against_data(aten.searchsorted(offsets, places, right=True)).expand(data.shape)
    fold, identity = _FOLDS[reduce]
    wide = widened(data)
    start = wide.new_full((*batch, count + 2, *trailing), identity if initial is None else initial)
    result = start.scatter_reduce(axis, slots, wide, fold).narrow(axis, 1, count)
    if reduce == "mean":
        sizes = against_data(offsets.diff())
        result = result / (sizes if initial is None else sizes.clamp_min(1))
    return result.to(data.dtype, copy=True)
