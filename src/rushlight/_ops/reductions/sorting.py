"""Sorting, and picking elements by rank. NaN is above every number."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.kernels import conform
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, primitive
from rushlight._ops.reductions.common import VALUES_AND_INDICES, along_one, put_along, whole
from rushlight._ops.reductions.orders import sorting_order, take, top_order

# Chooses positions in the last dimension.
Finder = Callable[[np.ndarray], np.ndarray]


def picking_kernel(result: Any, self: Spec, dim: int, find: Finder) -> Callable[..., Any]:
    """Return the kernel that gives the values and indices which `find` chooses along `dim`."""
    shape = result[0].shape

    def along_last(rows: np.ndarray, *_: Any) -> Any:
        indices = np.ascontiguousarray(find(rows))
        return take(rows, indices).reshape(shape), indices.reshape(shape)

    def along_any(array: np.ndarray, *_: Any) -> Any:
        rows = array.swapaxes(dim, -1) if array.ndim else array.reshape(1)
        indices = find(rows)
        picked = [x.swapaxes(dim, -1).reshape(shape) for x in (take(rows, indices), indices)]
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
    return picking_kernel(result, self, dim, lambda rows: top_order(rows, count, largest))


topk.derivative("self")(to_picked_positions)
