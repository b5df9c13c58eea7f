"""Selecting by truth values or counts, where the size of the result depends on them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.devices import backend_of, contiguous_format
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, broadcast_shapes, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.indexing.along import INDEX_DTYPES, sample_index
from rushlight._ops.indexing.lookup import check_indices

DYNAMIC = "dynamic_output_shape"
_FEW = 1000  # For more elements, NumPy finds coordinates more slowly than dividing does.


def _mask(make: Any, *shape: int) -> Tensor:
    return make(*shape, dtype=dtypes.bool)


def _masks(make: Any) -> list[tuple[Any, ...]]:
    return [(_mask(make, 3, 4),), (make(),)]


@primitive(
    "nonzero(Tensor self) -> Tensor", constant="self", samples=_masks, tags=f"core {DYNAMIC}"
)
def nonzero(self: Spec) -> None:
    """Return a row with the coordinates of each element that is not zero."""


@nonzero.kernel_factory
def _finder(result: None, self: Spec) -> Any:
    shape = self.shape
    narrow: Any = np.int32 if self.numel < 2**31 else np.int64  # Divides several times faster.

    def few(array: np.ndarray) -> np.ndarray:
        return np.array(array.nonzero()).T.copy()

    def many(array: np.ndarray) -> np.ndarray:
        (flat,) = (array if array.dtype == bool else array != 0).ravel().nonzero()
        if len(shape) < 2:
            return flat.reshape(-1, 1) if shape else np.empty((flat.size, 0), np.int64)
        rows, flat = np.empty((flat.size, len(shape)), np.int64), flat.astype(narrow)
        for dim in range(len(shape) - 1, 0, -1):
            outer = flat // shape[dim]
            flat -= outer * shape[dim]
            rows[:, dim], flat = flat, outer
        rows[:, 0] = flat
        return rows

    return few if len(shape) > 1 and self.numel < _FEW else many


@composite("argwhere(Tensor self) -> Tensor", samples=_masks, tags=DYNAMIC)
def argwhere(self: Tensor) -> Tensor:
    """Return a row with the coordinates of each element that is not zero."""
    return nonzero.code.boxed(self)


@composite(
    "nonzero_numpy(Tensor self) -> Tensor[]",
    variants="",
    samples=_masks,
    tags=f"{DYNAMIC} maybe_aliasing_or_mutating",
)
def nonzero_by_dimension(self: Tensor) -> Sequence[Tensor]:
    """Return a vector for each dimension, with the coordinates of the elements that are not 0."""
    return nonzero(self if self.ndim else self.unsqueeze(0)).unbind(1)


@primitive(
    "nonzero_static(Tensor self, *, SymInt size, int fill_value=-1) -> Tensor",
    constant="self",
    samples=lambda make: [(_mask(make, 3, 4), {"size": 7})],
)
def nonzero_static(self: Spec, size: int, fill_value: int) -> Spec:
    """Return exactly `size` rows of `nonzero`, cut short or completed with `fill_value`."""
    return self.new((size, self.ndim), dtypes.int64)


@nonzero_static.kernel_factory
def _fixed_finder(result: Spec, self: Spec, size: int, fill_value: int) -> Any:
    find = _finder(None, self)

    def run(array: np.ndarray, *_: Any) -> np.ndarray:
        found, rows = find(array)[:size], np.empty(result.shape, np.int64)
        rows[: len(found)], rows[len(found) :] = found, fill_value
        return rows

    return run


def _require_bool(mask: Any) -> None:
    if mask.dtype is not dtypes.bool:
        raise RuntimeError(f"expected BoolTensor for mask, got {mask.dtype}")


@primitive(
    "masked_select(Tensor self, Tensor mask) -> Tensor",
    constant="mask",
    samples=lambda make: [(make(3, 4), _mask(make, 4)), (make(3), _mask(make, 2, 1))],
    tags=DYNAMIC,
)
def masked_select(self: Spec, mask: Spec) -> None:
    """Return a vector of the elements where `mask` is true. The two broadcast together."""
    _require_bool(mask)
    broadcast_shapes(self.shape, mask.shape)


@masked_select.kernel_factory
def _compressor(result: None, self: Spec, mask: Spec) -> Any:
    shape = broadcast_shapes(self.shape, mask.shape)

    def flat(array: np.ndarray) -> np.ndarray:
        if array.shape == shape:
            return array.ravel()
        whole = np.empty(shape, array.dtype)
        whole[...] = array
        return whole.ravel()

    return lambda self, mask: flat(self).compress(flat(mask))


@masked_select.derivative("self")
def _masked_select_gradient(grad: Tensor, self_spec: Spec, mask: Tensor) -> Tensor:
    return grad.new_zeros(broadcast_shapes(self_spec.shape, mask.shape)).masked_scatter_(mask, grad)


@fused(
    "masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor",
    in_place=True,
    constant="mask",
    samples=lambda make: [(make(3, 4), _mask(make, 4), make(2, 7))],
    tags="core",
)
def masked_scatter(self: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """Return a copy whose elements under `mask` are replaced by those of `source`, in order."""
    _require_bool(mask)
    if source.dtype is not self.dtype:
        raise RuntimeError(f"self and source must have one dtype: {self.dtype}, {source.dtype}")
    self, mask = aten.broadcast_tensors([self, mask])
    counts = mask.reshape(-1).cumsum(0)
    message = f"the mask has {{}} ones, but source has only {source.numel()} elements"
    check_indices(counts[-1:], 0, source.numel() + 1, message, False)
    if not source.numel():
        return self
    values = aten._take(source.reshape(-1, 1), (counts - 1,))
    return aten.where(mask, values.view(self.shape), self).contiguous()


masked_scatter.derivative("self")(lambda grad, mask: aten.where(mask, 0, grad))


@masked_scatter.derivative("source")
def _masked_scatter_gradient(grad: Tensor, mask: Tensor, source_spec: Spec) -> Tensor:
    # Unmasked elements go to a spare place at the end, so that no shape depends on the mask.
    mask, count = mask.expand(grad.shape).reshape(-1), source_spec.numel
    places = aten.where(mask, mask.cumsum(0) - 1, count)
    spread = aten._put(grad.new_zeros(count + 1, 1), (places,), grad.reshape(-1), "add")
    return spread[:count].view(source_spec.shape)


@primitive(
    "repeat_interleave.Tensor(Tensor repeats, *, SymInt? output_size=None) -> Tensor",
    variants="function",
    constant="repeats",
    samples=lambda make: [(sample_index(make, 4),)],
    tags=DYNAMIC,
)
def repeated_positions(repeats: Spec, output_size: int | None) -> Spec | None:
    """Return each position of `repeats` as many times as it says."""
    if repeats.ndim != 1 or repeats.dtype not in INDEX_DTYPES:
        raise RuntimeError(f"repeats must be a vector of int64 or int32, got {repeats}")
    return None if output_size is None else repeats.new((output_size,))


@repeated_positions.kernel
def _repeat_positions(repeats: np.ndarray, output_size: int | None) -> np.ndarray:
    if repeats.min(initial=0) < 0:
        raise RuntimeError(f"repeats can not be negative, got {repeats.min()}")
    if output_size not in (None, repeats.sum()):
        raise RuntimeError(f"output_size is {output_size}, but the repeats sum to {repeats.sum()}")
    return np.arange(len(repeats), dtype=repeats.dtype).repeat(repeats)


@composite(
    "repeat_interleave.self_Tensor(Tensor self, Tensor repeats, int? dim=None, *,"
    " SymInt? output_size=None) -> Tensor",
    samples=lambda make: [(make(2, 3), sample_index(make, 3), 1)],
    tags=DYNAMIC,
)
def repeat_each_by(
    self: Tensor, repeats: Tensor, dim: int | None, output_size: int | None
) -> Tensor:
    """Repeat each slice of `dim`, or each element, as many times as `repeats` says for it."""
    if dim is None:
        self, dim = self.reshape(-1), 0
    size = self.size(dim)
    if repeats.shape not in ((), (1,), (size,)):
        raise RuntimeError(
            f"repeats must have the same size as input along dim: {list(repeats.shape)} and {size}"
        )
    return self.index_select(dim, repeated_positions(repeats.expand(size), output_size=output_size))


@fused(
    "repeat_interleave.self_int(Tensor self, SymInt repeats, int? dim=None, *,"
    " SymInt? output_size=None) -> Tensor",
    samples=lambda make: [(make(2, 3), 2, 0), (make(2, 3), 2)],
    expands_for_modes=True,
)
def repeat_each(self: Tensor, repeats: int, dim: int | None, output_size: int | None) -> Tensor:
    """Repeat each slice of `dim`, or each element, `repeats` times."""
    if dim is None:
        self, dim = self.reshape(-1), 0
    total, dim, shape = self.size(dim) * repeats, wrap_dim(dim, self.ndim), self.shape
    if repeats < 0 or output_size not in (None, total):
        raise RuntimeError(f"cannot repeat {repeats} times with output_size={output_size}")
    copies = self.unsqueeze(dim + 1).expand(*shape[: dim + 1], repeats, *shape[dim + 1 :])
    return copies.clone(memory_format=contiguous_format).flatten(dim, dim + 1)


@composite(
    "combinations(Tensor self, int r=2, bool with_replacement=False) -> Tensor",
    samples=lambda make: [(make(4),), (make(2), 3, True)],
)
def combinations(self: Tensor, r: int, with_replacement: bool) -> Tensor:
    """Return a row for each way of choosing `r` of a vector's elements."""
    if self.ndim != 1 or r < 0:
        raise RuntimeError(f"Expect a 1D vector and r >= 0, got {list(self.shape)} and r={r}")
    if not r:
        return self.new_empty(0)
    return aten.index(self, [choices(len(self), r, with_replacement, self.device)])


@primitive(
    "_choices(int n, int r, bool with_replacement, Device? device=None) -> Tensor",
    variants="",
    samples=lambda make: [(4, 2, False), (2, 3, True)],
)
def choices(n: int, r: int, with_replacement: bool, device: Any) -> Spec:
    """Return a row of ascending indices for each way of choosing `r` of `n`."""
    count = math.comb(n + (r - 1) * with_replacement, r)
    return Spec((count, r), dtypes.int64, backend_of(device))


@choices.kernel
def _list_choices(n: int, r: int, with_replacement: bool, _: Any) -> np.ndarray:
    # Each pass extends every row by each index that still leaves enough for the later columns.
    gap, lowest = int(not with_replacement), np.zeros(1, np.int64)
    columns: list[np.ndarray] = []
    for later in range(r - 1, -1, -1):
        counts = np.maximum(n - later * gap - lowest, 0)
        starts = counts.cumsum() - counts
        chosen = np.arange(counts.sum()) + (lowest - starts).repeat(counts)
        columns, lowest = [*(column.repeat(counts) for column in columns), chosen], chosen + gap
    return np.stack(columns, 1)
