# Generated from the operator declarations by `python -m rushlight._stubs`. Do not edit.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="overload-overlap,overload-cannot-match,misc"
from builtins import bool as _bool, complex as _complex, float as _float, int as _int
from collections.abc import Sequence
from typing import Any, overload

from rushlight._core.devices import Device, Layout, MemoryFormat
from rushlight._core.dtypes import DType
from rushlight._core.generator import Generator
from rushlight._core.tensor import Tensor

def cholesky(input: Tensor, *, upper: _bool = False, out: Any = None) -> Tensor: 'Return the lower triangular `L` with `L @ L.mH = input`, or if `upper`, `L.mH`.'
def cholesky_ex(input: Tensor, *, upper: _bool = False, check_errors: _bool = False, out: Any = None) -> Any: 'Return the Cholesky factor, and the order of the first indefinite leading minor, or 0.'
@overload
def cond(input: Tensor, p: _complex | Tensor | None = None, *, out: Any = None) -> Tensor: 'Return the norm of order `p` of each matrix times that of its inverse; by default, 2.'
@overload
def cond(input: Tensor, p: str, *, out: Any = None) -> Tensor: 'Return the norm of order `p` of each matrix times that of its inverse; by default, 2.'
def cross(input: Tensor, other: Tensor, *, dim: _int = -1, out: Any = None) -> Tensor: 'Return the cross products of the three-element vectors along `dim`.'
def det(A: Tensor, *, out: Any = None) -> Tensor: 'Return the determinant of each matrix.'
def diagonal(A: Tensor, *, offset: _int = 0, dim1: _int = -2, dim2: _int = -1) -> Tensor: 'Return a view of the diagonal of each matrix.'
def eig(input: Tensor, *, out: Any = None) -> Any: 'Return the complex eigenvalues, in no particular order, and eigenvectors of unit length.'
def eigh(input: Tensor, UPLO: str = 'L', *, out: Any = None) -> Any: 'Return the rising eigenvalues and the eigenvectors of the Hermitian matrix in a triangle.'
def eigvals(input: Tensor, *, out: Any = None) -> Tensor: 'Return the complex eigenvalues, in no particular order.'
def eigvalsh(input: Tensor, UPLO: str = 'L', *, out: Any = None) -> Tensor: 'Return the rising eigenvalues of the Hermitian matrix in one triangle of the input.'
def householder_product(input: Tensor, tau: Tensor, *, out: Any = None) -> Tensor: 'Return the leading columns of the product of the reflections that `geqrf` describes.'
def inv(A: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse of each matrix. Raises `LinAlgError` if one is singular.'
def inv_ex(A: Tensor, *, check_errors: _bool = False, out: Any = None) -> Any: 'Return the inverse, and a code for each matrix that is nonzero if it is singular.'
def ldl_factor(input: Tensor, *, hermitian: _bool = False, out: Any = None) -> Any: 'Return the packed LDL factors of a symmetric or Hermitian matrix, and their pivots.'
def ldl_factor_ex(input: Tensor, *, hermitian: _bool = False, check_errors: _bool = False, out: Any = None) -> Any: "Return what `ldl_factor` does, and the place of the first zero on `D`'s diagonal, or 0."
def ldl_solve(LD: Tensor, pivots: Tensor, B: Tensor, *, hermitian: _bool = False, out: Any = None) -> Tensor: 'Solve `A @ X = B`, given the results of `ldl_factor(A)`.'
def lstsq(input: Tensor, b: Tensor, rcond: _float | None = None, *, driver: str | None = None, out: Any = None) -> Any: 'Return the `X` that brings `input @ X` nearest to `b`. Every `driver` gives the shortest solution, and fills only the results that LAPACK\'s would. "gels" assumes full rank, and the default is "gelsy".'
def lu(A: Tensor, *, pivot: _bool = True, out: Any = None) -> Any: 'Return a permutation, a unit lower triangle and an upper one, with `A = P @ L @ U`.'
def lu_factor(A: Tensor, *, pivot: _bool = True, out: Any = None) -> Any: 'Return `L` and `U` packed in one matrix, and the row swaps counted from 1.'
def lu_factor_ex(A: Tensor, *, pivot: _bool = True, check_errors: _bool = False, out: Any = None) -> Any: "Return what `lu_factor` does, and the place of the first zero on `U`'s diagonal, or 0."
def lu_solve(LU: Tensor, pivots: Tensor, B: Tensor, *, left: _bool = True, adjoint: _bool = False, out: Any = None) -> Tensor: 'Solve a system with `A`, or if `adjoint` with `A.mH`, given the results of `lu_factor(A)`.'
def matmul(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the matrix product, as `torch.matmul` does.'
def matrix_exp(input: Tensor, *, out: Any = None) -> Tensor: 'Return the exponential of each square matrix.'
@overload
def matrix_norm(input: Tensor, ord: _complex | Tensor, dim: Sequence[_int] = ..., keepdim: _bool = False, *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return the Frobenius or nuclear norm, or the operator norm of order 1, 2 or infinity. A negative order takes the least value where a positive one takes the greatest.'
@overload
def matrix_norm(input: Tensor, ord: str = 'fro', dim: Sequence[_int] = ..., keepdim: _bool = False, *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return the Frobenius or nuclear norm, or the operator norm of order 1, 2 or infinity. A negative order takes the least value where a positive one takes the greatest.'
def matrix_power(input: Tensor, n: _int, *, out: Any = None) -> Tensor: 'Return each square matrix to the power `n`. A negative power is one of the inverse.'
@overload
def matrix_rank(input: Tensor, *, atol: _float | None = None, rtol: _float | None = None, hermitian: _bool = False, out: Any = None) -> Tensor: 'Count the singular values above `atol` and above `rtol` times the largest.'
@overload
def matrix_rank(input: Tensor, *, atol: Tensor | _complex | None = None, rtol: Tensor | _complex | None = None, hermitian: _bool = False, out: Any = None) -> Tensor: 'Count the singular values above `atol` and above `rtol` times the largest.'
@overload
def matrix_rank(input: Tensor, tol: _float, hermitian: _bool = False, *, out: Any = None) -> Tensor: 'Count the singular values above `atol` and above `rtol` times the largest.'
@overload
def matrix_rank(input: Tensor, tol: Tensor, hermitian: _bool = False, *, out: Any = None) -> Tensor: 'Count the singular values above `atol` and above `rtol` times the largest.'
def multi_dot(tensors: Sequence[Tensor], *, out: Any = None) -> Tensor: 'Multiply matrices in the cheapest order. The first and the last may be vectors.'
@overload
def norm(input: Tensor, ord: _complex | Tensor | None = None, dim: _int | Sequence[_int] | None = None, keepdim: _bool = False, *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return a vector norm over one dimension or a matrix norm over two. Without `ord`, it is the Euclidean norm of all the elements in them.'
@overload
def norm(input: Tensor, ord: str, dim: _int | Sequence[_int] | None = None, keepdim: _bool = False, *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return a vector norm over one dimension or a matrix norm over two. Without `ord`, it is the Euclidean norm of all the elements in them.'
@overload
def pinv(input: Tensor, *, atol: _float | None = None, rtol: _float | None = None, hermitian: _bool = False, out: Any = None) -> Tensor: 'Return the pseudoinverse. Singular values within the tolerances count as zero.'
@overload
def pinv(input: Tensor, *, atol: Tensor | _complex | None = None, rtol: Tensor | _complex | None = None, hermitian: _bool = False, out: Any = None) -> Tensor: 'Return the pseudoinverse. Singular values within the tolerances count as zero.'
@overload
def pinv(input: Tensor, rcond: _float, hermitian: _bool = False, *, out: Any = None) -> Tensor: 'Return the pseudoinverse. Singular values within the tolerances count as zero.'
@overload
def pinv(input: Tensor, rcond: Tensor, hermitian: _bool = False, *, out: Any = None) -> Tensor: 'Return the pseudoinverse. Singular values within the tolerances count as zero.'
def qr(A: Tensor, mode: str = 'reduced', *, out: Any = None) -> Any: 'Return orthonormal columns and an upper triangle whose product is `A`. `Q` is square if `mode` is "complete", and is left empty if it is "r".'
def slogdet(A: Tensor, *, out: Any = None) -> Any: 'Return the sign of each determinant, and the logarithm of its absolute value.'
def solve(A: Tensor, B: Tensor, *, left: _bool = True, out: Any = None) -> Tensor: 'Return the `X` for which `A @ X = B`, or unless `left`, `X @ A = B`.'
def solve_ex(A: Tensor, B: Tensor, *, left: _bool = True, check_errors: _bool = False, out: Any = None) -> Any: 'Return what `solve` does, and a code for each matrix that is nonzero if it is singular.'
def solve_triangular(input: Tensor, B: Tensor, *, upper: _bool, left: _bool = True, unitriangular: _bool = False, out: Any = None) -> Tensor: 'Solve `A @ X = B`, or unless `left`, `X @ A = B`, reading one triangle of `A`.'
def svd(A: Tensor, full_matrices: _bool = True, *, driver: str | None = None, out: Any = None) -> Any: 'Return `U`, the falling singular values and `Vh`, with `A = U @ diag(S) @ Vh`.'
def svdvals(A: Tensor, *, driver: str | None = None, out: Any = None) -> Tensor: 'Return the singular values, largest first.'
def tensorinv(input: Tensor, ind: _int = 2, *, out: Any = None) -> Tensor: 'Return the inverse under `tensordot` over `ind` dimensions.'
def tensorsolve(input: Tensor, other: Tensor, dims: Sequence[_int] | None = None, *, out: Any = None) -> Tensor: 'Return the `X` for which `tensordot(input, X, X.ndim) = other`, once `dims` are last.'
def vander(x: Tensor, *, N: _int | None = None, out: Any = None) -> Tensor: 'Return the powers 0 to `N - 1` of each element, along a new last dimension.'
def vecdot(x: Tensor, y: Tensor, *, dim: _int = -1, out: Any = None) -> Tensor: 'Return the dot products of the vectors along `dim`, with `x` conjugated.'
def vector_norm(input: Tensor, ord: _complex | Tensor = 2, dim: _int | Sequence[_int] | None = None, keepdim: _bool = False, *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return `sum(abs(x) ** ord) ** (1 / ord)` over `dim`, or its limit for 0 and infinities.'
