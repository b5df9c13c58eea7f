"""Lookups in a table whose gradient is to be a sparse tensor of the rows that were used."""

from __future__ import annotations

from typing import Any

from rushlight._api.sparse import SparseTensor
from rushlight._core.overloads import aten
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight.autograd.function import Function


class SparseRows(Function):
    """Some rows of a table."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, rows: Tensor, padding_idx: int) -> Tensor:
        ctx.save_for_backward(rows)
        ctx.size, ctx.padding_idx = weight.shape, padding_idx
        return aten.embedding(weight, rows)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        (rows,) = ctx.saved_tensors
        kept = rows != ctx.padding_idx
        return SparseTensor(rows[kept].long().unsqueeze(0), grad[kept], ctx.size), None, None


def narrowed(weight: Tensor, input: Tensor, padding_idx: Any) -> tuple[Tensor, Tensor, Any]:
    """Return a table, indices and a padding index for the same lookup with a sparse gradient.

    Only a leaf can take one. Under a transform, or for any other table, the gradient is dense.
    """
    is_plain = weight._spec.plain and weight.is_cpu and not local.transforms
    if not (local.grad_enabled and is_plain and weight.requires_grad and weight.is_leaf):
        return weight, input, padding_idx
    count = input.numel()
    positions = aten.arange(count, dtype=input.dtype).view(input.shape)
    if padding_idx is None:
        return SparseRows.apply(weight, input.reshape(-1), -1), positions, None
    padding_idx += len(weight) * (padding_idx < 0)
    rows = aten.cat([input.reshape(-1), input.new_full((1,), padding_idx)])
    positions = positions.masked_fill(input == padding_idx, count)
    return SparseRows.apply(weight, rows, padding_idx), positions, count
