"""Products of tensors of any rank, and of chains of matrices."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from rushlight._core.spec import wrap_dims
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.products.matmul import mm
from rushlight._ops.products.vectors import check_same_dtype


@fused(
    "tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor",
    variants="",
    autocast="lower",
    expands_for_modes=True,
    samples=lambda make: [(make(2, 3, 4), make(4, 3, 5), [1, 2], [1, 0])],
)
def tensordot(
    self: Tensor, other: Tensor, dims_self: Sequence[int], dims_other: Sequence[int]
) -> Tensor:
    """Multiply two tensors, and sum over the given pairs of dimensions."""
    if len(dims_self) != len(dims_other):
        raise RuntimeError(
            f"both dimension lists should have the same length: {dims_self} and {dims_other}"
        )
    check_same_dtype(self, other)
    left, right = wrap_dims(dims_self, self.ndim), wrap_dims(dims_other, other.ndim)
    for i, j in zip(left, right):
        if other.size(j) == 1 != self.size(i):
            self = self.sum(i, keepdim=True, dtype=self.dtype)
        elif self.size(i) == 1 != other.size(j):
            other = other.sum(j, keepdim=True, dtype=other.dtype)
        elif self.size(i) != other.size(j):
            raise RuntimeError(
                f"contracted dimensions need to match, but the first has size {self.size(i)} in "
                f"dim {i} and the second has size {other.size(j)} in dim {j}"
            )
    rows = [dim for dim in range(self.ndim) if dim not in left]
    columns = [dim for dim in range(other.ndim) if dim not in right]
    tall, wide = [self.shape[dim] for dim in rows], [other.shape[dim] for dim in columns]
    depth = math.prod(self.shape[dim] for dim in left)
    product = mm(
        self.permute([*rows, *left]).reshape(math.prod(tall), depth),
        other.permute([*right, *columns]).reshape(depth, math.prod(wide)),
    )
    return product.view([*tall, *wide])


@composite(
    "inner(Tensor self, Tensor other) -> Tensor",
    samples=lambda make: [(make(2, 3), make(4, 3)), (make(), make(3))],
)
def inner(self: Tensor, other: Tensor) -> Tensor:
    """Multiply two tensors, and sum over their last dimension."""
    if not self.ndim or not other.ndim:
        return self * other
    if self.shape[-1] != other.shape[-1]:
        raise RuntimeError(
            f"the last dimension must match on both input tensors, "
            f"got shapes {list(self.shape)} and {list(other.shape)}"
        )
    return tensordot(self, other, (-1,), (-1,))


@fused(
    "kron(Tensor self, Tensor other) -> Tensor",
    expands_for_modes=True,
    samples=lambda make: [(make(2, 3), make(2, 2)), (make(2), make(3, 1, 2))],
)
def kron(self: Tensor, other: Tensor) -> Tensor:
    """Return the Kronecker product: a copy of `other` scaled by each element of the input."""
    rank = max(self.ndim, other.ndim)
    left, right = [(1,) * (rank - x.ndim) + x.shape for x in (self, other)]
    blocks = self.reshape([n for size in left for n in (size, 1)])
    product = blocks * other.reshape([n for size in right for n in (1, size)])
    return product.reshape([n * m for n, m in zip(left, right)])


@functools.lru_cache(maxsize=256)
def _cheapest_splits(sizes: tuple[int, ...]) -> dict[tuple[int, int], int]:
    """For each run of a chain whose matrix `i` is `sizes[i : i + 2]`, say where to split it."""
    count = len(sizes) - 1
    costs, splits = {(at, at + 1): 0 for at in range(count)}, {}
    for length in range(2, count + 1):
        for start in range(count - length + 1):
            stop = start + length
            costs[start, stop], splits[start, stop] = min(
                (costs[start, at] + costs[at, stop] + sizes[start] * sizes[at] * sizes[stop], at)
                for at in range(start + 1, stop)
            )
    return splits


def _chain(matrices: Sequence[Tensor]) -> Tensor:
    if any(matrix.ndim != 2 for matrix in matrices):
        raise RuntimeError(f"the tensors must be 2D, got {[list(x.shape) for x in matrices]}")
    splits = _cheapest_splits((matrices[0].shape[0], *(matrix.shape[1] for matrix in matrices)))

    def product(start: int, stop: int) -> Tensor:
        if stop - start == 1:
            return matrices[start]
        return mm(product(start, splits[start, stop]), product(splits[start, stop], stop))

    return product(0, len(matrices))


def _chains(make: Any) -> list[Any]:
    return [([make(2, 5), make(5, 3), make(3, 4)],)]


@fused(
    "linalg_multi_dot(Tensor[] tensors) -> Tensor",
    variants="",
    autocast="lower",
    expands_for_modes=True,
    samples=_chains,
)
def multi_dot(tensors: Sequence[Tensor]) -> Tensor:
    """Multiply matrices in the cheapest order. The first and the last may be vectors."""
    if len(tensors) < 2:
        raise RuntimeError(f"expected at least 2 tensors but got {len(tensors)}")
    first, *middle, last = tensors
    row = first.unsqueeze(0) if first.ndim == 1 else first
    column = last.unsqueeze(1) if last.ndim == 1 else last
    return _chain([row, *middle, column]).view(first.shape[:-1] + last.shape[1:])


@composite("chain_matmul(Tensor[] matrices) -> Tensor", variants="", samples=_chains)
def chain_matmul(matrices: Sequence[Tensor]) -> Tensor:
    """Multiply matrices in the cheapest order."""
    if not matrices:
        raise RuntimeError("Expected one or more matrices")
    product = _chain(matrices)
    return product.clone() if len(matrices) == 1 else product
