"""Many matrix products of different sizes in one call, as a mixture of experts needs."""

from __future__ import annotations

import itertools
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused


def _samples(make: Any) -> list[tuple[Any, ...]]:
    offs = aten.arange(1, 4, 2, dtype=dtypes.int32)
    shapes = [((4, 3), (2, 3, 2)), ((2, 2, 3), (3, 4)), ((2, 4), (4, 3))]
    return [(make(2, 2, 3), make(2, 3, 4)), *[(make(*a), make(*b), offs) for a, b in shapes]]


def _check(left: Tensor, right: Tensor, offs: Tensor | None) -> None:
    if {left.ndim, right.ndim} - {2, 3} or left.shape[-1] != right.shape[-2]:
        raise RuntimeError(f"{left._spec} and {right._spec} cannot be multiplied in groups")
    if left.dtype is not right.dtype:
        raise RuntimeError(f"the factors must have one dtype, got {left.dtype} and {right.dtype}")
    if (offs is None) != (left.ndim == right.ndim == 3):
        raise RuntimeError("offs must be given if a factor is a matrix, and only then")
    if offs is not None and (offs.ndim != 1 or offs.dtype is not dtypes.int32):
        raise RuntimeError(f"offs must be a vector of int32, got {offs._spec}")
    for factor in (left, right):
        if offs is not None and factor.ndim == 3 and factor.shape[0] != offs.shape[0]:
            raise RuntimeError(f"there are {factor.shape[0]} matrices for {offs.shape[0]} offsets")


def _groups(offs: Tensor, size: int) -> list[tuple[int, slice]]:
    """Return the number and the stretch of each group that is not empty."""
    ends = offs.tolist()
    if any(start > end for start, end in itertools.pairwise([0, *ends, size])):
        raise RuntimeError(f"offs must rise from 0 to at most {size}, got {ends}")
    bounds = enumerate(itertools.pairwise([0, *ends]))
    return [(at, slice(start, end)) for at, (start, end) in bounds if start < end]


def _by_masks(left: Tensor, right: Tensor, offs: Tensor) -> Tensor:
    """The same without reading `offs`, as shapes and graphs need. Each group costs the whole."""
    size = left.shape[0] if right.ndim == 3 else right.shape[left.ndim - 2]
    positions, ends = aten.arange(size, device=offs.device), offs.unsqueeze(1)
    inside = (positions < ends) & (positions >= aten.constant_pad_nd(ends, (0, 0, 1, -1)))
    of_rows, of_columns = inside.unsqueeze(2), inside.unsqueeze(1)
    if left.ndim == right.ndim:
        return aten.where(of_columns, left, 0).bmm(aten.where(of_rows, right, 0))
    products = aten.where(of_rows if left.ndim == 2 else of_columns, left.matmul(right), 0)
    return products.sum(0, dtype=left.dtype)


@fused(
    "_grouped_mm(Tensor self, Tensor mat2, Tensor? offs=None, Tensor? bias=None,"
    " ScalarType? out_dtype=None) -> Tensor",
    variants="function",
    constant="offs bias",
    samples=_samples,
)
def grouped_mm(self: Tensor, mat2: Tensor, offs: Any, bias: Any, out_dtype: Any) -> Tensor:
    """Multiply groups that end at `offs`. What no group covers is zero.

    Beside a stack of matrices, a matrix is split along its outer dimension. Two matrices are split
    along the dimension that they share, and give a stack.
    """
    _check(self, mat2, offs)
    if bias is not None or out_dtype not in (None, self.dtype):
        raise RuntimeError("a bias, or an out_dtype other than the factors', is not supported")
    if offs is None:
        return self.bmm(mat2)
    if offs.is_meta:
        return _by_masks(self, mat2, offs)
    rows, inner, columns = self.shape[-2], self.shape[-1], mat2.shape[-1]
    if self.ndim == mat2.ndim:
        result = self.new_zeros((offs.shape[0], rows, columns))
        for at, part in _groups(offs, inner):
            result[at] = self[:, part].mm(mat2[part])
        return result
    result = self.new_zeros((rows, columns))
    for at, part in _groups(offs, rows if self.ndim == 2 else columns):
        if self.ndim == 2:
            result[part] = self[part].mm(mat2[at])
        else:
            result[:, part] = self[at].mm(mat2[:, part])
    return result


grouped_mm.derivative("self")(lambda grad, mat2, offs: aten._grouped_mm(grad, mat2.mH, offs))
grouped_mm.derivative("mat2")(lambda grad, self, offs: aten._grouped_mm(self.mH, grad, offs))
