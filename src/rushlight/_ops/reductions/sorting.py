"""Sorting, and picking elements by rank. Sorts are stable, and NaN is above every number."""

from __future__ import annotations

from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, primitive
from rushlight._ops.reductions.common import VALUES_AND_INDICES, along_one, put_along, whole

# Below this many elements, NumPy's stable sort is done before keys could be packed.
_WORTH_PACKING = 1024


def comparable(array: np.ndarray) -> np.ndarray:
    """Return `array` in a dtype that NumPy orders natively."""
    return array.astype(dtypes.for_arithmetic(dtypes.from_numpy(array.dtype)).numpy, copy=False)


def _as_integers(rows: np.ndarray) -> np.ndarray:
    """Return integers that are ordered as `rows` is, with one value for all NaNs and both zeros."""
    if rows.dtype.kind != "f":
        return rows
    bits = np.where(rows != rows, np.nan, rows + 0).view(f"i{rows.itemsize}")
    return bits ^ ((bits >> (8 * rows.itemsize - 1)) & np.iinfo(bits.dtype).max)


def first_in_order(rows: np.ndarray, count: int, descending: bool = False) -> np.ndarray:
    """Return the positions of each row's first `count` elements in stable sorted order."""
    rows, size = comparable(rows), rows.shape[-1]
    if rows.size < _WORTH_PACKING or size > 1 << 31:
        if not descending:
            return rows.argsort(kind="stable")[..., :count]
        return size - 1 - rows[..., ::-1].argsort(kind="stable")[..., ::-1][..., :count]
    keys = ~_as_integers(rows) if descending else _as_integers(rows)
    if keys.itemsize == 8 or keys.dtype == np.uint32:
        if keys.min() < -(1 << 31) or keys.max() >= 1 << 31:
            return _first_of_wide_keys(keys, count)
    # With its position in the low half every key is distinct, and the vectorised sorts will do.
    packed = keys.astype(np.int64, order="C")
    packed <<= 32
    packed |= np.arange(size)
    if 0 < count < size // 2:
        packed.partition(count - 1)
        packed = packed[..., :count]
    packed.sort()
    return packed[..., :count] & 0xFFFFFFFF


def _first_of_wide_keys(keys: np.ndarray, count: int) -> np.ndarray:
    """Try the vectorised sort, which is not stable, and keep its answer if nothing was tied."""
    order = keys.argsort()[..., : count + 1]
    ranked = np.take_along_axis(keys, order, -1)
    if (ranked[..., 1:] == ranked[..., :-1]).any():
        order = keys.argsort(kind="stable")
    return order[..., :count]


def picked(rows: np.ndarray, indices: np.ndarray, dim: int, result: Any) -> list[np.ndarray]:
    """Return the values and indices chosen from `rows`, whose last dimension was `dim`."""
    values = rows[indices] if rows.ndim == 1 else np.take_along_axis(rows, indices, -1)
    return [x.swapaxes(dim, -1).reshape(result[0].shape) for x in (values, indices)]


def rows_of(array: np.ndarray, dim: int) -> np.ndarray:
    return array.swapaxes(dim, -1) if array.ndim else array.reshape(1)


def to_picked_positions(grad: Tensor, self_spec: Spec, dim: int, result1: Tensor) -> Tensor:
    return put_along(grad, self_spec, result1, dim)


def check_sortable(self: Spec, dim: int) -> int:
    """Return the size of `dim`."""
    if self.dtype.is_complex:
        raise RuntimeError(f"does not support complex dtypes, got {self.dtype}")
    dim = wrap_dim(dim, self.ndim)
    return self.shape[dim] if self.ndim else 1


def _sorted_specs(self: Spec, dim: int) -> tuple[Spec, Spec]:
    check_sortable(self, dim)
    return self.like(), self.like(dtypes.int64)


@primitive(
    f"sort(Tensor self, int dim=-1, bool descending=False) -> {VALUES_AND_INDICES}",
    samples=lambda make: [*along_one(make), (make(5), 0, True)],
    tags="core",
)
def sort(self: Spec, dim: int, descending: bool) -> tuple[Spec, Spec]:
    """Return the elements in order along `dim`, and where each came from."""
    return _sorted_specs(self, dim)


@sort.kernel
def _sort(self: np.ndarray, dim: int, descending: bool, result: Any) -> Any:
    rows = rows_of(self, dim)
    return picked(rows, first_in_order(rows, rows.shape[-1], descending), dim, result)


sort.derivative("self")(to_picked_positions)


def _stable_samples(make: Any) -> list[tuple[Any, ...]]:
    return [(make(3, 4), {"stable": True, "dim": 0, "descending": True})]


@composite(
    "sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=False)"
    f" -> {VALUES_AND_INDICES}",
    samples=_stable_samples,
)
def sort_stable(self: Tensor, stable: bool | None, dim: int, descending: bool) -> Any:
    """Equal elements always keep their order, whatever `stable` says."""
    return sort(self, dim, descending)


@composite("argsort(Tensor self, int dim=-1, bool descending=False) -> Tensor", samples=along_one)
def argsort(self: Tensor, dim: int, descending: bool) -> Tensor:
    """Return the positions that would sort the elements along `dim`."""
    return sort(self, dim, descending)[1]


@composite(
    "argsort.stable(Tensor self, *, bool stable, int dim=-1, bool descending=False) -> Tensor",
    samples=_stable_samples,
)
def argsort_stable(self: Tensor, stable: bool, dim: int, descending: bool) -> Tensor:
    """Equal elements always keep their order, whatever `stable` says."""
    return sort(self, dim, descending)[1]


@composite("msort(Tensor self) -> Tensor", samples=whole)
def msort(self: Tensor) -> Tensor:
    """Return the elements in order along the first dimension."""
    return sort(self, 0)[0]


@primitive(
    "topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True)"
    f" -> {VALUES_AND_INDICES}",
    samples=lambda make: [(make(3, 5), 2), (make(4, 2), 3, 0, False), (make(), 1)],
    tags="core",
)
def topk(self: Spec, k: int, dim: int, largest: bool, sorted: bool) -> tuple[Spec, Spec]:
    """Return the `k` largest or smallest elements along `dim`, in order, and their positions."""
    size = check_sortable(self, dim)
    if self.dtype is dtypes.bool:
        raise RuntimeError("does not support bool dtypes")
    if not 0 <= k <= size:
        raise RuntimeError(f"selected index k out of range: {k} of {size} elements")
    shape = [k if at == wrap_dim(dim, self.ndim) else n for at, n in enumerate(self.shape)]
    return self.new(shape), self.new(shape, dtypes.int64)


@topk.kernel
def _top(self: np.ndarray, k: int, dim: int, largest: bool, sorted: bool, result: Any) -> Any:
    rows = rows_of(self, dim)
    return picked(rows, first_in_order(rows, k if self.ndim else 1, largest), dim, result)


topk.derivative("self")(to_picked_positions)
