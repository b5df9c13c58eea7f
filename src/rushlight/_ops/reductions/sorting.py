"""Sorting, and picking elements by rank. NaN is above every number."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.kernels import conform
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, primitive
from rushlight._ops.reductions import ties
from rushlight._ops.reductions.common import VALUES_AND_INDICES, along_one, put_along, whole

# Below this many elements, NumPy's stable sort is done before keys could be packed.
_WORTH_PACKING = 1024
# A row this many times longer than what is wanted of it is first cut down by a partition.
_WORTH_SELECTING = 64
# Chooses positions in the last dimension.
Finder = Callable[[np.ndarray], np.ndarray]


@functools.cache
def _ordered_as(dtype: np.dtype) -> np.dtype:
    return dtypes.for_arithmetic(dtypes.from_numpy(dtype)).numpy


def comparable(array: np.ndarray) -> np.ndarray:
    """Return `array` in a dtype that NumPy orders natively."""
    return array.astype(_ordered_as(array.dtype), copy=False)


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
            return rows.argsort(-1, "stable")[..., :count]
        return size - 1 - rows[..., ::-1].argsort(-1, "stable")[..., : -count - 1 : -1]
    if size >= max(count + 1, 16) * _WORTH_SELECTING:
        return _first_of_few(rows, count, descending)
    return _first_of_packed(rows, count, descending)


def _first_of_few(rows: np.ndarray, count: int, descending: bool) -> np.ndarray:
    """Select one more than is wanted, which shows whether a tie crosses the boundary."""
    if descending:
        chosen = np.sort(rows.argpartition(-count - 1)[..., -count - 1 :])
    else:
        chosen = np.sort(rows.argpartition(count)[..., : count + 1])
    order = first_in_order(_take(rows, chosen), count + 1, descending)
    chosen = _take(chosen, order)
    if _are_tied(_take(rows, chosen[..., -2:])).any():
        return _first_of_packed(rows, count, descending)
    return chosen[..., :count]


def _take(rows: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`np.take_along_axis` in the last dimension, which is slow to start."""
    if rows.ndim == 1:
        return rows[indices]
    if not (rows.flags.c_contiguous and rows.size):
        return np.take_along_axis(rows, indices, -1)
    starts = np.arange(0, rows.size, rows.shape[-1]).reshape(*rows.shape[:-1], 1)
    return rows.take(indices + starts)


def _are_tied(ordered: np.ndarray) -> np.ndarray:
    """Return whether each element equals the next. Two NaNs do not."""
    return ordered[..., 1:] == ordered[..., :-1]


def unstable_order(
    rows: np.ndarray, first: int, count: int, descending: bool, break_ties: Any
) -> np.ndarray:
    """Return the positions of ranks `first` to `count`, as `break_ties` orders equal elements."""
    size = rows.shape[-1]
    order = first_in_order(rows, min(count + 1, size), descending)
    if size <= ties.LONGEST_ROW and count:
        is_tied = _are_tied(_take(rows, order[..., max(first - 1, 0) :]))
        if np.count_nonzero(is_tied):
            affected = is_tied.any(-1)
            order[affected, first:count] = break_ties(_ranks(rows[affected], descending), count)
    return order[..., first:count]


def _ranks(rows: np.ndarray, descending: bool) -> np.ndarray:
    """Return how many elements of its row come strictly before each element."""
    order, steps = first_in_order(rows, rows.shape[1], descending), np.arange(rows.shape[1])
    ranked, ranks = np.zeros(rows.shape, np.int64), np.empty(rows.shape, np.int64)
    ranked[:, 1:] = steps[1:] * ~_are_tied(_take(_as_integers(comparable(rows)), order))
    ranks[np.arange(len(rows))[:, None], order] = np.maximum.accumulate(ranked, 1)
    return ranks


def sorting_order(rows: np.ndarray, descending: bool = False, stable: bool = False) -> np.ndarray:
    """Return the positions that sort each row."""
    size = rows.shape[-1]
    if stable or size <= ties.SHORT_RANGE or size > ties.LONGEST_ROW:
        return first_in_order(rows, size, descending)
    return unstable_order(rows, 0, size, descending, ties.of_sort)


def _first_of_packed(rows: np.ndarray, count: int, descending: bool) -> np.ndarray:
    size = rows.shape[-1]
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


def picking_kernel(result: Any, self: Spec, dim: int, find: Finder) -> Callable[..., Any]:
    """Return the kernel that gives the values and indices which `find` chooses along `dim`."""
    shape = result[0].shape

    def along_last(rows: np.ndarray, *_: Any) -> Any:
        indices = np.ascontiguousarray(find(rows))
        return _take(rows, indices).reshape(shape), indices.reshape(shape)

    def along_any(array: np.ndarray, *_: Any) -> Any:
        rows = array.swapaxes(dim, -1) if array.ndim else array.reshape(1)
        indices = find(rows)
        picked = [x.swapaxes(dim, -1).reshape(shape) for x in (_take(rows, indices), indices)]
        return conform(picked, result, (array,))

    is_last = self.ndim and dim in (-1, self.ndim - 1)
    return along_last if is_last and self.contiguous and result[0].contiguous else along_any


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


@sort.kernel_factory
def _sorter(result: Any, self: Spec, dim: int, descending: bool) -> Any:
    return picking_kernel(result, self, dim, lambda rows: sorting_order(rows, descending))


sort.derivative("self")(to_picked_positions)


def _stable_samples(make: Any) -> list[tuple[Any, ...]]:
    return [(make(3, 4), {"stable": True, "dim": 0, "descending": True})]


@primitive(
    "sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=False)"
    f" -> {VALUES_AND_INDICES}",
    samples=_stable_samples,
)
def sort_stable(self: Spec, stable: bool | None, dim: int, descending: bool) -> tuple[Spec, Spec]:
    """With `stable`, equal elements keep their order."""
    return _sorted_specs(self, dim)


@sort_stable.kernel_factory
def _stable_sorter(result: Any, self: Spec, stable: bool, dim: int, descending: bool) -> Any:
    return picking_kernel(result, self, dim, lambda rows: sorting_order(rows, descending, stable))


sort_stable.derivative("self")(to_picked_positions)


@composite("argsort(Tensor self, int dim=-1, bool descending=False) -> Tensor", samples=along_one)
def argsort(self: Tensor, dim: int, descending: bool) -> Tensor:
    """Return the positions that would sort the elements along `dim`."""
    return sort.code.boxed(self, dim, descending)[1]


@composite(
    "argsort.stable(Tensor self, *, bool stable, int dim=-1, bool descending=False) -> Tensor",
    samples=_stable_samples,
)
def argsort_stable(self: Tensor, stable: bool, dim: int, descending: bool) -> Tensor:
    """With `stable`, equal elements keep their order."""
    return sort_stable.code.boxed(self, stable, dim, descending)[1]


@composite("msort(Tensor self) -> Tensor", samples=whole)
def msort(self: Tensor) -> Tensor:
    """Return the elements in order along the first dimension."""
    return aten.sort(self, dim=0, stable=not self.requires_grad)[0]  # Ties show only in gradients.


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


@topk.kernel_factory
def _top(result: Any, self: Spec, k: int, dim: int, largest: bool, sorted: bool) -> Any:
    count = k if self.ndim else 1

    def find(rows: np.ndarray) -> np.ndarray:
        # For so few PyTorch uses a heap, whose order among ties no array operation reproduces.
        if count * _WORTH_SELECTING <= rows.shape[-1]:
            return first_in_order(rows, count, largest)
        return unstable_order(rows, 0, count, largest, ties.of_top)

    return picking_kernel(result, self, dim, find)


topk.derivative("self")(to_picked_positions)
