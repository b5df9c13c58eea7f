"""Diagonals and triangles of matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.plans import View
from rushlight._core.spec import Spec, wrap_dims
from rushlight._core.tensor import Tensor
from rushlight._ops.creation.factories import LONG_OPTIONS, new_spec
from rushlight._ops.declare import composite, fused, view
from rushlight._ops.shapes.remembering import remembered


@view(
    "diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)",
    samples=lambda make: [(make(3, 4), 1), (make(3, 2, 4), -1, 2, 0), (make(2, 2), 5)],
    tags="core",
)
def diagonal(self: Spec, offset: int, dim1: int, dim2: int) -> View:
    """Return the diagonal of two dimensions, as a last one. A positive `offset` is above it."""
    rows, columns = wrap_dims((dim1, dim2), self.ndim)
    shape, strides = self.shape, self.strides
    top, left = max(-offset, 0), max(offset, 0)
    length = max(min(shape[rows] - top, shape[columns] - left), 0)
    others = [dim for dim in range(self.ndim) if dim not in (rows, columns)]
    spec = self.viewed(
        (*(shape[dim] for dim in others), length),
        (*(strides[dim] for dim in others), strides[rows] + strides[columns]),
    )
    return View(spec, top * strides[rows] + left * strides[columns] if length else 0)


@diagonal.derivative("self")
def _diagonal_gradient(grad: Tensor, self_spec: Spec, offset: int, dim1: int, dim2: int) -> Tensor:
    return diagonal_backward(grad, self_spec.shape, offset, dim1, dim2)


@fused(
    "diagonal_backward(Tensor grad_output, SymInt[] input_sizes, int offset, int dim1, int dim2)"
    " -> Tensor",
    variants="",
    samples=lambda make: [(make(3), [3, 4], 1, 0, 1)],
)
def diagonal_backward(
    grad_output: Tensor, input_sizes: Sequence[int], offset: int, dim1: int, dim2: int
) -> Tensor:
    """Return zeros, with `grad_output` on a diagonal."""
    result = grad_output.new_zeros(input_sizes)
    result.diagonal(offset, dim1, dim2).copy_(grad_output)
    return result


@diagonal_backward.derivative("grad_output")
def _diagonal_again(grad: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    return grad.diagonal(offset, dim1, dim2)


@composite(
    "diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor",
    samples=lambda make: [(make(2, 3),), (make(2, 3), -1, 2, 0)],
)
def diag_embed(self: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    """Return matrices in `dim1` and `dim2` that have the last dimension on a diagonal."""
    shape = _embedded(self._spec.shape, offset, dim1, dim2)
    return diagonal_backward.code.boxed(self, shape, offset, dim1, dim2)


@remembered
def _embedded(vectors: Sequence[int], offset: int, dim1: int, dim2: int) -> tuple[int, ...]:
    if not vectors:
        raise IndexError("expects a tensor with at least one dimension")
    shape = list(vectors[:-1])
    for dim in sorted(wrap_dims((dim1, dim2), len(vectors) + 1)):
        shape.insert(dim, vectors[-1] + abs(offset))
    return tuple(shape)


@composite(
    "diag(Tensor self, int diagonal=0) -> Tensor",
    samples=lambda make: [(make(3), 1), (make(3, 4), -1)],
)
def diag(self: Tensor, diagonal: int) -> Tensor:
    """Return a matrix with a vector on a diagonal, or a copy of a matrix's diagonal."""
    if self.ndim not in (1, 2):
        raise RuntimeError(f"Supports 1D or 2D tensors. Got {self.ndim}D")
    return self.diag_embed(diagonal) if self.ndim == 1 else self.diagonal(diagonal).clone()


@composite("diagflat(Tensor self, int offset=0) -> Tensor", samples=lambda make: [(make(2, 2), 1)])
def diagflat(self: Tensor, offset: int) -> Tensor:
    """Return a matrix with all the elements on one diagonal."""
    return self.reshape(-1).diag_embed(offset)


@composite(
    "fill_diagonal_(Tensor(a!) self, Scalar fill_value, bool wrap=False) -> Tensor(a!)",
    variants="method",
    functional_variants="",
    samples=lambda make: [(make(3, 3, 3), 1), (make(7, 2), 1, True)],
)
def fill_diagonal_(self: Tensor, fill_value: Any, wrap: bool) -> Tensor:
    """Set the main diagonal. With `wrap`, it starts again after a gap in a tall matrix."""
    if self.ndim < 2 or (self.ndim > 2 and len(set(self.shape)) > 1):
        raise RuntimeError(
            f"needs a matrix, or more dimensions all of equal length, got {list(self.shape)}"
        )
    if wrap and self.ndim == 2 and self.shape[0] > self.shape[1]:
        rows, columns = (aten.arange(size, device=self.device) for size in self.shape)
        return self.masked_fill_((rows % (self.shape[1] + 1)).unsqueeze(1) == columns, fill_value)
    line = self
    while line.ndim > 1:
        line = line.diagonal()
    line.fill_(fill_value)
    return self


@fused("block_diag(Tensor[] tensors) -> Tensor", samples=lambda m: [([m(2, 3), m(2), m()],)])
def block_diag(tensors: Sequence[Tensor]) -> Tensor:
    """Return a matrix with the given ones along its diagonal."""
    if any(tensor.ndim > 2 for tensor in tensors):
        raise RuntimeError(f"expects 2 or fewer dimensions, got {[x.ndim for x in tensors]}")
    if not tensors:
        return aten.empty(1, 0)
    blocks = aten.atleast_2d(tensors)
    rows, before, after = [], 0, sum(block.shape[1] for block in blocks)
    for block in blocks:
        after -= block.shape[1]
        rows.append(aten.constant_pad_nd(block, (before, after)))
        before += block.shape[1]
    return aten.cat(rows)


def _triangle_places(height: int, width: int, offset: int, lower: bool, device: Any) -> Tensor:
    # An upper triangle is a lower one, turned half around.
    offset = offset if lower else width - height - offset
    # After the empty rows come some that grow by one from `first` elements, and then whole ones.
    empty, first = min(max(-offset, 0), height), min(max(offset, 0) + 1, width)
    growing = min(width - first, height - empty)
    in_growing = growing * (2 * first + growing - 1) // 2
    total = in_growing + (height - empty - growing) * width
    if not total:
        return aten.empty(2, 0, dtype=dtypes.int64, device=device)
    # Most processors convert only 32-bit integers to and from floats in vectors.
    narrow = dtypes.int32 if max(total, height, width) < 2**31 else dtypes.int64
    place = aten.arange(total, dtype=narrow, device=device).double()
    place = place if lower else total - 1 - place
    is_growing, base = place < in_growing, first - 0.5
    row = ((place * 2 + base * base).sqrt() - base).floor()
    whole = ((place - (in_growing - 0.5)) * (1 / width)).floor()
    column = place - aten.where(is_growing, row * (row * 0.5 + base), whole * width + in_growing)
    row = aten.where(is_growing, row, whole + growing) + empty
    pair = [row, column] if lower else [height - 1 - row, width - 1 - column]
    return aten.stack([each.to(narrow).long() for each in pair])


def _declare_triangle(name: str, side: str, keeps: Any) -> None:
    def triangle(self: Tensor, diagonal: int) -> Tensor:
        if self.ndim < 2:
            raise RuntimeError("input tensor must have at least 2 dimensions")
        rows, columns = (aten.arange(size, device=self.device) for size in self.shape[-2:])
        diagonal = max(-self.shape[-2], min(diagonal, self.shape[-1]))
        kept = keeps(columns, (rows + diagonal).unsqueeze(1))
        return aten.where(kept, self, False).contiguous()

    def places(row: int, col: int, offset: int, dtype: Any, *options: Any) -> Tensor:
        if min(row, col) < 0:
            raise RuntimeError(f"row and col must be non-negative, got {row} and {col}")
        spec = new_spec((row,), dtype or dtypes.int64, *options)
        return _triangle_places(row, col, offset, side == "below", spec.device).to(spec.dtype)

    triangle.__doc__ = f"Return each matrix with only what is on and {side} a diagonal kept."
    places.__doc__ = f"Return the rows and columns of what is on and {side} a matrix's diagonal."
    op = fused(
        f"{name}(Tensor self, SymInt diagonal=0) -> Tensor",
        in_place=True,
        samples=lambda make: [(make(3, 4),), (make(2, 4, 3), -1)],
    )(triangle)
    op.derivative("self")(lambda grad, diagonal: op(grad, diagonal))
    schema = f"{name}_indices(int row, int col, int offset=0, *, {LONG_OPTIONS}) -> Tensor"
    fused(schema, samples=lambda make: [(3, 4), (4, 3, -1)])(places)


_declare_triangle("tril", "below", lambda column, edge: column <= edge)
_declare_triangle("triu", "above", lambda column, edge: column >= edge)
