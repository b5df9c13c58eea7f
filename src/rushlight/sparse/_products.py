"""Products whose results are sparse."""

from __future__ import annotations

from typing import Any

from rushlight._api.sparse import SparseTensor, sparse_csr
from rushlight._api.sparse_operations import spmm
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor


def hspmm(mat1: Any, mat2: Tensor) -> Any:
    """Multiply a sparse matrix by a dense one. The result stores the rows that `mat1` has."""
    if not mat1.is_sparse or mat2.is_sparse or (mat1.sparse_dim(), mat2.ndim) != (2, 2):
        raise RuntimeError("expected a sparse matrix in coordinate form, and a dense matrix")
    rows, ranks = mat1._places[0].unique(return_inverse=True)
    places = aten.stack([ranks, mat1._places[1]])
    values = spmm(SparseTensor(places, mat1._stored, (len(rows), *mat1.shape[1:])), mat2)
    return SparseTensor(rows.unsqueeze(0), values, (len(mat1), mat2.shape[1]), True)


hsmm = hspmm


def smm(input: Tensor, mat: Tensor) -> Tensor:
    """`hspmm`, with a pair of coordinates for each element of those rows."""
    product = hspmm(input, mat)
    columns = aten.arange(mat.shape[1], device=mat.device)
    places = aten.cartesian_prod([product._places[0], columns]).t()
    return SparseTensor(places, product._stored.flatten(), product.shape, True)


def sampled_addmm(input: Any, mat1: Tensor, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Any:
    """Return `beta * input + alpha * (mat1 @ mat2)` at the stored places of a CSR matrix."""
    if input.layout is not sparse_csr:
        raise RuntimeError(f"sampled_addmm expects a sparse_csr input, got {input.layout}")
    if mat1.ndim > 2 or mat2.ndim > 2:
        raise NotImplementedError("batches of compressed matrices are not supported")
    fits = mat1.shape[1:] == mat2.shape[:1] and mat1.shape[:1] + mat2.shape[1:] == input.shape
    if not (fits and input.dtype is mat1.dtype is mat2.dtype):
        raise RuntimeError(f"the product of {mat1._spec} and {mat2._spec} is no {input._spec}")
    rows, columns = input._places
    values = (mat1[rows] * mat2.t()[columns]).sum(1, dtype=input.dtype) * alpha
    return input._with(values.add(input._stored, alpha=beta) if beta else values)
