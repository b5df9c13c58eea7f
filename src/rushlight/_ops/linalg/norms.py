"""Matrix norms and condition numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.spec import wrap_dims
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite
from rushlight._ops.linalg.common import (
    check_inexact,
    check_lapack,
    check_matrices,
    rectangular_samples,
    square_samples,
)
from rushlight._ops.linalg.solving import invert
from rushlight._ops.linalg.svd import svdvals
from rushlight._ops.reductions.norms import _norm_dtype, vector_norm

_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)
_REST = "bool keepdim=False, *, ScalarType? dtype=None) -> Tensor"


def _extreme(values: Tensor, ord: float) -> Tensor:
    if ord > 0 and not values.shape[-1]:
        return values.sum(-1)
    return values.amax(-1) if ord > 0 else values.amin(-1)


def matrix_norm(
    self: Tensor, ord: Any, dim: Sequence[int], keepdim: bool, dtype: DType | None
) -> Tensor:
    """Return the Frobenius or nuclear norm, or the operator norm of order 1, 2 or infinity.

    A negative order takes the least value where a positive one takes the greatest.
    """
    check_matrices(self)
    check_inexact(self)
    if len(dim) != 2:
        raise RuntimeError(f"dim must be a 2-tuple, got {dim}")
    if ord not in _ORDERS:
        raise RuntimeError(f"Order {ord} not supported; expected one of {_ORDERS}")
    dims = wrap_dims(dim, self.ndim)
    if ord == "fro":
        return vector_norm(self, 2, dims, keepdim, dtype=dtype)
    A = self.to(_norm_dtype(self, dtype)).movedim(dims, (-2, -1))
    if ord == "nuc":
        result = svdvals(A).sum(-1)
    elif abs(ord) == 2:
        result = _extreme(svdvals(A), ord)
    else:
        result = _extreme(vector_norm(A, 1, -2 if abs(ord) == 1 else -1), ord)
    return result.unsqueeze(min(dims)).unsqueeze(max(dims)) if keepdim else result


def norm(
    self: Tensor, ord: Any, dim: Sequence[int] | None, keepdim: bool, dtype: DType | None
) -> Tensor:
    """Return a vector norm over one dimension or a matrix norm over two.

    Without `ord`, it is the Euclidean norm of all the elements in them.
    """
    count = self.ndim if dim is None else len(dim)
    if count not in (1, 2) and (dim is not None or ord is not None):
        raise RuntimeError(f"a norm is over 1 or 2 dimensions, but got {count}")
    if isinstance(ord, str) or (ord is not None and count == 2):
        return matrix_norm(self, ord, dim or (0, 1), keepdim, dtype)
    return vector_norm(self, 2 if ord is None else ord, dim, keepdim, dtype=dtype)


def cond(self: Tensor, p: Any) -> Tensor:
    """Return the norm of order `p` of each matrix times that of its inverse; by default, 2."""
    p = 2 if p is None else p
    check_lapack(self, square=p not in (2, -2))
    if not self.numel() and p in _ORDERS:
        return self.new_zeros(self.shape[:-2], dtype=self.dtype.to_real())
    if p in (2, -2):
        S = svdvals(self)
        return S[..., 0] / S[..., -1] if p == 2 else S[..., -1] / S[..., 0]
    inverse, info = invert(self)
    singular = info != 0
    inverse = aten.where(singular[..., None, None], 0, inverse)
    sizes = [matrix_norm(x, p, (-2, -1), False, None) for x in (self, inverse)]
    return aten.where(singular, math.inf, sizes[0] * sizes[1])


def _declare(schema: str, body: Any, *orders: Any) -> None:
    composite(
        schema,
        variants="",
        samples=lambda make: [(*square_samples(make)[0], order) for order in orders],
    )(body)


_MATRIX, _ANY = f"int[] dim=[-2, -1], {_REST}", f"int[1]? dim=None, {_REST}"
_declare(f"linalg_matrix_norm(Tensor self, Scalar ord, {_MATRIX}", matrix_norm, 1, -2, math.inf)
_declare(f'linalg_matrix_norm.str_ord(Tensor self, str ord="fro", {_MATRIX}', matrix_norm, "nuc")
_declare(f"linalg_norm(Tensor self, Scalar? ord=None, {_ANY}", norm, None, 2)
_declare(f"linalg_norm.ord_str(Tensor self, str ord, {_ANY}", norm, "fro")
_declare("linalg_cond(Tensor self, Scalar? p=None) -> Tensor", cond, None, 1)
_declare("linalg_cond.p_str(Tensor self, str p) -> Tensor", cond, "fro")


@composite(
    "nuclear_norm(Tensor self, bool keepdim=False) -> Tensor",
    variants="function",
    samples=lambda make: rectangular_samples(make)[:1],
)
def nuclear_norm(self: Tensor, keepdim: bool) -> Tensor:
    """Return the sum of a matrix's singular values."""
    return norm(self, "nuc", None, keepdim, None)


@composite(
    "nuclear_norm.dim(Tensor self, int[2] dim, bool keepdim=False) -> Tensor",
    variants="function",
    samples=lambda make: [(*sample, [-1, -2]) for sample in rectangular_samples(make)],
)
def nuclear_norm_dim(self: Tensor, dim: Sequence[int], keepdim: bool) -> Tensor:
    """Return the sum of the singular values of each matrix in `dim`."""
    return matrix_norm(self, "nuc", dim, keepdim, None)
