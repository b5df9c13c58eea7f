"""The product of a sparse matrix, given by its coordinates and values, and a dense one."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused
from rushlight._ops.indexing.along import sample_index


@fused(
    "_coordinate_mm(Tensor values, Tensor rows, Tensor columns, Tensor dense, SymInt height)"
    " -> Tensor",
    variants="",
    constant="rows columns",
    samples=lambda make: [(make(5), sample_index(make, 5), sample_index(make, 5), make(3, 2), 4)],
)
def coordinate_mm(
    values: Tensor, rows: Tensor, columns: Tensor, dense: Tensor, height: int
) -> Tensor:
    """Return `matrix @ dense`, where the matrix has each value at its row and column."""
    wide = dtypes.for_arithmetic(dense.dtype)
    terms = dense.index_select(0, columns).to(wide) * values.unsqueeze(1)
    return terms.new_zeros((height, dense.shape[1])).index_add_(0, rows, terms).to(dense.dtype)


@coordinate_mm.derivative("dense")
def _dense_gradient(
    grad: Tensor, values: Tensor, rows: Tensor, columns: Tensor, dense_spec: Any
) -> Tensor:
    return coordinate_mm.code.boxed(values.conj(), columns, rows, grad, dense_spec.shape[0])


@coordinate_mm.derivative("values")
def _values_gradient(grad: Tensor, rows: Tensor, columns: Tensor, dense: Tensor) -> Tensor:
    return (grad.index_select(0, rows) * dense.index_select(0, columns).conj()).sum(1)
