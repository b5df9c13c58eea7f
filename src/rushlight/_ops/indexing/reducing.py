"""Scatters that reduce the values which meet at one position."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.spec import wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.indexing.along import (
    check_bounds,
    check_slices,
    cropped,
    sample_index,
    scatter_into,
    uncropped,
)
from rushlight._ops.shapes.derived_views import on_dim

_COMBINE = {"sum": "add", "mean": "add", "prod": "mul", "amax": "max", "amin": "min"}
_SYNONYMS = {"max": "amax", "min": "amin"}


def _identity(combine: str, dtype: DType) -> Any:
    if combine in ("add", "mul"):
        return int(combine == "mul")
    if dtype.is_complex:
        raise NotImplementedError(f"reducing by {combine} is not implemented for {dtype}")
    if dtype.kind is dtypes.Kind.INTEGER:
        return getattr(np.iinfo(dtype.numpy), "min" if combine == "max" else "max")
    if dtype is dtypes.bool:
        return combine == "min"
    return -math.inf if combine == "max" else math.inf


def _counts(like: Tensor, dim: int, index: Tensor, include_self: bool) -> Tensor:
    """Return how many values make up each element of the result."""
    counts = like.new_full(like.shape, int(include_self), dtype=dtypes.int64)
    counts = scatter_into(counts, dim, index, 1, "add")
    return counts if include_self else counts.clamp(1)


@fused(
    "scatter_reduce_.two(Tensor(a!) self, int dim, Tensor index, Tensor src, str reduce, *,"
    " bool include_self=True) -> Tensor(a!)",
    variants="method",
    constant="index",
    samples=lambda make: [
        (make(2, 4), 1, sample_index(make, 2, 4), make(2, 4), reduce, {"include_self": included})
        for reduce in _COMBINE
        for included in (True, False)
    ],
)
def scatter_reduce_(
    self: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool
) -> Tensor:
    """Merge `src` into the positions that `index` gives, by sum, prod, mean, amax or amin."""
    combine = _COMBINE.get(_SYNONYMS.get(reduce, reduce))
    if combine is None:
        raise RuntimeError(f"reduce argument must be one of {list(_COMBINE)}, got {reduce!r}")
    identity = _identity(combine, self.dtype)
    if not include_self:
        scatter_into(self, dim, index, src.new_full((), identity).expand(src.shape))
    scatter_into(self, dim, index, src, combine)
    if reduce == "mean":
        counts = _counts(self, dim, index, include_self)
        self.copy_(self / counts if self.dtype.is_inexact else self // counts)
    return self


def _product_of_others(
    members: list[Tensor], total: Callable[..., Tensor], spread: Callable[..., list[Tensor]]
) -> list[Tensor]:
    """Return for each value the product of the others in its group, without dividing by zero."""
    zeros = [member == 0 for member in members]
    factors = [aten.where(zero, 1, member) for zero, member in zip(zeros, members)]
    # A lone zero stays in the product as itself, so that second derivatives see it.
    nils = [aten.where(zero, member, 0) for zero, member in zip(zeros, members)]
    zeros = [zero.long() for zero in zeros]
    products, counts, sums = map(spread, (total(factors, "prod"), total(zeros), total(nils)))
    results = []
    for at in range(2):
        others = counts[at] - zeros[at]
        scale = aten.where(others == 0, 1, aten.where(others == 1, sums[at] - nils[at], 0))
        results.append(products[at] / factors[at] * scale)
    return results


@scatter_reduce_.derivative("self", "src")
def _reduced_gradient(
    grad: Tensor,
    self: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    include_self: bool,
) -> tuple[Tensor, Tensor]:
    if not index.numel():
        return grad, grad.new_zeros(src.shape)

    # Each quantity is a pair: for the elements of `self`, and for those of `src` that are used.
    def total(pair: list[Tensor], how: str = "sum") -> Tensor:
        return pair[0].scatter_reduce(dim, index, pair[1], how, include_self=include_self)

    def spread(totals: Tensor) -> list[Tensor]:
        return [totals, totals.gather(dim, index)]

    members = [self, cropped(src, index).reshape(index.shape)]
    if reduce == "sum":
        grads = spread(grad)
    elif reduce == "mean":
        grads = spread(grad / _counts(index.new_empty(self.shape), dim, index, include_self))
    elif reduce == "prod":
        others = _product_of_others(members, total, spread)
        grads = [share * factor.conj() for share, factor in zip(spread(grad), others)]
    else:
        best = spread(total([member.detach() for member in members], reduce))
        wins = [(member == value).to(grad.dtype) for member, value in zip(members, best)]
        grads = [share * won for share, won in zip(spread(grad / total(wins)), wins)]
    return grads[0] if include_self else grad.scatter(dim, index, 0), uncropped(grads[1], src)


def _scatter_by_name(self: Tensor, dim: int, index: Tensor, src: Any, reduce: str) -> Tensor:
    """Add to or multiply the positions that `index` gives. Prefer `scatter_reduce_`."""
    if reduce not in ("add", "multiply"):
        raise RuntimeError(f"reduce argument must be either add or multiply, got {reduce!r}")
    if not isinstance(src, Tensor):
        src = self.new_full((), src).expand(index.shape)
    return scatter_reduce_(self, dim, index, src, "sum" if reduce == "add" else "prod")


composite(
    "scatter_.reduce(Tensor(a!) self, int dim, Tensor index, Tensor src, *, str reduce)"
    " -> Tensor(a!)",
    variants="method",
    samples=lambda make: [(make(3), 0, sample_index(make, 4), make(4), {"reduce": "add"})],
)(_scatter_by_name)
composite(
    "scatter_.value_reduce(Tensor(a!) self, int dim, Tensor index, Scalar value, *, str reduce)"
    " -> Tensor(a!)",
    variants="method",
    samples=lambda make: [(make(3), 0, sample_index(make, 4), 2, {"reduce": "multiply"})],
)(_scatter_by_name)


@fused(
    "index_reduce_(Tensor(a!) self, int dim, Tensor index, Tensor source, str reduce, *,"
    " bool include_self=True) -> Tensor(a!)",
    variants="method",
    constant="index",
    samples=lambda make: [(make(2, 3), 1, sample_index(make, 4), make(2, 4), "amax")],
)
def index_reduce_(
    self: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool
) -> Tensor:
    """Merge the slices of `source` into those that `index` gives, by prod, mean, amax or amin."""
    if index.ndim > 1:
        raise IndexError(f"Index is supposed to be a vector, got shape {list(index.shape)}")
    check_slices(self, dim, index, source)
    dim = wrap_dim(dim, self.ndim)
    check_bounds(index, dim, (self.shape or (1,))[dim])
    index = on_dim(index, dim, source.ndim).expand(source.shape)
    return scatter_reduce_(self, dim, index, source, reduce, include_self=include_self)
