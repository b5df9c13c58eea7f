"""Sorting, and picking elements by rank. NaN is above every number."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.reductions.common import VALUES_AND_INDICES, along_one, whole
from rushlight._ops.reductions.orders import picking_kernel, sorting_kernel

# For a row this many times longer than what is wanted of it, PyTorch keeps a heap of the best.
_WORTH_A_HEAP = 64


def _picks(make: Any) -> list[tuple[Any, ...]]:
    return [
        (make(3), 1, make(3, 4).argmax(1), [3, 4], False),
        (make(2, 4), 0, make(3, 4).topk(2, 0)[1], [3, 4], True),
    ]


@fused(
    "value_selecting_reduction_backward(Tensor grad, int dim, Tensor indices, SymInt[] sizes,"
    " bool keepdim) -> Tensor",
    variants="",
    samples=_picks,
    expands_for_modes=True,
)
def _place_gradient(grad: Tensor, dim: int, indices: Tensor, sizes: Any, keepdim: bool) -> Tensor:
    """Return zeros of shape `sizes`, with `grad` at the positions along `dim` that were picked."""
    if sizes and not keepdim:
        grad, indices = grad.unsqueeze(dim), indices.unsqueeze(dim)
    return grad.new_zeros(sizes).scatter(dim, indices, grad)


def to_picked_positions(grad: Tensor, self_spec: Spec, dim: int, result1: Tensor) -> Tensor:
    return aten.value_selecting_reduction_backward(
        grad, dim, result1, self_spec.shape, grad.ndim == self_spec.ndim
    )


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
    return sorting_kernel(result, self, dim, descending, False)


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
    return sorting_kernel(result, self, dim, descending, bool(stable))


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
    return sort.code.boxed(self, 0, False)[0]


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
    size, k = (self.shape[dim], k) if self.ndim else (1, 1)
    name = "first_few" if k * _WORTH_A_HEAP <= size else "first_many"
    return picking_kernel(result, self, dim, name, slice(k), k, largest)


topk.derivative("self")(to_picked_positions)
