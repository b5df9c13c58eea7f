"""Linear systems and inverses."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.kernels import conform
from rushlight._core.spec import Spec, wrap_dims
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.linalg import lapack
from rushlight._ops.linalg.common import (
    SINGULAR,
    adjoint,
    check_factorisation,
    check_lapack,
    check_system,
    is_vector_system,
    matrices,
    regular,
    scalars,
    solution_spec,
    square_samples,
    system_samples,
)
from rushlight._ops.linalg.substitution import sharing_one_matrix, substitute, substitute_right


def _reporting_singular(routine: Callable[[np.ndarray], np.ndarray], A: np.ndarray) -> Any:
    """Return `routine(A)` and LAPACK's codes. A singular matrix gives NaN, and spares the rest."""
    try:
        return routine(A), np.zeros(A.shape[:-2], np.int32)
    except np.linalg.LinAlgError:
        # NumPy says neither which matrix failed nor where, so find the first dependent column.
        wide = A.astype(np.result_type(A.dtype, np.float64))
        singular = np.linalg.slogdet(wide).sign == 0
        pivots = np.abs(np.linalg.qr(wide).R.diagonal(0, -2, -1))
        noise = pivots.max(-1, keepdims=True) * A.shape[-1] * np.finfo(np.float64).eps
        column = (pivots <= np.maximum(noise, pivots.min(-1, keepdims=True))).argmax(-1)
        failed = singular[..., None, None]
        values = routine(np.where(failed, np.eye(A.shape[-1], dtype=A.dtype), A))
        return np.where(failed, np.nan, values), np.where(singular, column + 1, 0)


@primitive("_solve(Tensor A, Tensor B) -> (Tensor, Tensor)", variants="", samples=system_samples)
def solve_matrices(A: Spec, B: Spec) -> tuple[Spec, Spec]:
    """Return the `X` for which `A @ X = B`, and a nonzero code for each singular matrix."""
    return solution_spec(A, B), scalars(A, dtypes.int32)


def _solve_carefully(A: np.ndarray, B: np.ndarray) -> Any:
    return _reporting_singular(lambda A: sharing_one_matrix(np.linalg.solve, A, B), A)


@solve_matrices.kernel_factory
def _solve_kernel(result: Any, A: Spec, B: Spec) -> Any:
    if math.prod(A.shape[:-2]) == 1 < math.prod(B.shape[:-2]):
        return lambda *arrays: conform(_solve_carefully(*arrays), result, ())
    return lapack.kernel_for("solve", A, result, _solve_carefully, operands=2)


@solve_matrices.derivative("A", "B")
def _solve_gradients(grad: Tensor, A: Tensor, result0: Tensor, needs: Sequence[bool]) -> Any:
    of_B = solve_matrices(adjoint(A), grad)[0]
    return -(of_B @ adjoint(result0)) if needs[0] else None, of_B


@composite(
    "linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False)"
    " -> (Tensor result, Tensor info)",
    variants="",
    autocast="float32",
    samples=system_samples,
)
def solve_ex(A: Tensor, B: Tensor, left: bool, check_errors: bool) -> tuple[Tensor, Tensor]:
    """Return what `solve` does, and a code for each matrix that is nonzero if it is singular."""
    if is_vector_system(A, B):
        if not left:
            raise RuntimeError("Vector broadcasting of B is not supported for left=False")
        solution, info = solve_matrices(A, B.unsqueeze(-1))
        solution = solution.squeeze(-1)
    elif left:
        solution, info = solve_matrices(A, B)
    else:
        check_system(A, B, left)
        solution, info = solve_matrices(A.transpose(-1, -2), B.transpose(-1, -2))
        solution = solution.transpose(-1, -2)
    if check_errors:
        check_factorisation(info, SINGULAR)
    return solution, info


@composite(
    "linalg_solve(Tensor A, Tensor B, *, bool left=True) -> Tensor",
    variants="",
    autocast="float32",
    samples=system_samples,
)
def solve(A: Tensor, B: Tensor, left: bool) -> Tensor:
    """Return the `X` for which `A @ X = B`, or unless `left`, `X @ A = B`."""
    return solve_ex.body(A, B, left, True)[0]


@primitive("_invert(Tensor A) -> (Tensor, Tensor)", variants="", samples=square_samples)
def invert(A: Spec) -> tuple[Spec, Spec]:
    """Return the inverses, and a nonzero code for each singular matrix."""
    check_lapack(A, square=True)
    return matrices(A), scalars(A, dtypes.int32)


@invert.kernel_factory
def _invert_kernel(result: Any, A: Spec) -> Any:
    return lapack.kernel_for("inv", A, result, lambda A: _reporting_singular(np.linalg.inv, A))


invert.derivative("A")(lambda grad, result0: -(adjoint(result0) @ grad @ adjoint(result0)))


@composite(
    "linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor inverse, Tensor info)",
    variants="",
    autocast="float32",
    samples=square_samples,
)
def inv_ex(A: Tensor, check_errors: bool) -> tuple[Tensor, Tensor]:
    """Return the inverse, and a code for each matrix that is nonzero if it is singular."""
    inverse, info = invert(A)
    if check_errors:
        check_factorisation(info, SINGULAR)
    return inverse, info


@composite(
    "linalg_inv(Tensor A) -> Tensor", variants="", autocast="float32", samples=square_samples
)
def inv(A: Tensor) -> Tensor:
    """Return the inverse of each matrix. Raises `LinAlgError` if one is singular."""
    return inv_ex.body(A, True)[0]


composite("inverse(Tensor self) -> Tensor", autocast="float32", samples=square_samples)(inv.body)


@composite(
    "linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True,"
    " bool unitriangular=False) -> Tensor",
    variants="",
    autocast="float32",
    samples=lambda make: [(*sample, {"upper": False}) for sample in system_samples(make)],
)
def solve_triangular(self: Tensor, B: Tensor, upper: bool, left: bool, unit: bool) -> Tensor:
    """Solve `A @ X = B`, or unless `left`, `X @ A = B`, reading one triangle of `A`."""
    check_system(self, B, left)
    return substitute(self, B, upper, unit) if left else substitute_right(self, B, upper, unit)


@fused(
    "triangular_solve(Tensor self, Tensor A, bool upper=True, bool transpose=False,"
    " bool unitriangular=False) -> (Tensor solution, Tensor cloned_coefficient)",
    autocast="float32",
    samples=lambda make: [sample[::-1] for sample in system_samples(make)],
)
def triangular_solve(self: Tensor, A: Tensor, upper: bool, transpose: bool, unit: bool) -> Any:
    """Solve `A @ X = input` with one triangle of `A`. Return `X` and a copy of `A`."""
    check_system(A, self)
    solution = substitute(A.transpose(-1, -2) if transpose else A, self, upper != transpose, unit)
    return solution, A.expand(solution.shape[:-2] + A.shape[-2:]).clone()


def _as_square(tensor: Tensor, split: int) -> Tensor:
    rows, columns = tensor.shape[:split].numel(), tensor.shape[split:].numel()
    if rows != columns:
        raise RuntimeError(
            f"Expected the first {split} dimensions of {list(tensor.shape)} to hold as many "
            f"elements as the others, but got {rows} != {columns}"
        )
    return tensor.reshape(rows, columns)


@composite(
    "linalg_tensorinv(Tensor self, int ind=2) -> Tensor",
    variants="",
    samples=lambda make: [(regular(make, 4, 4).view(2, 2, 4),)],
)
def tensorinv(self: Tensor, ind: int) -> Tensor:
    """Return the inverse under `tensordot` over `ind` dimensions."""
    if ind <= 0:
        raise RuntimeError(f"Expected a strictly positive integer for 'ind', but got {ind}")
    return inv(_as_square(self, ind)).reshape(self.shape[ind:] + self.shape[:ind])


@composite(
    "linalg_tensorsolve(Tensor self, Tensor other, int[]? dims=None) -> Tensor",
    variants="",
    samples=lambda make: [(regular(make, 4, 4).view(4, 2, 2), make(4))],
)
def tensorsolve(self: Tensor, other: Tensor, dims: Sequence[int] | None) -> Tensor:
    """Return the `X` for which `tensordot(input, X, X.ndim) = other`, once `dims` are last."""
    moved = wrap_dims(dims or (), self.ndim)
    self = self.permute([*(dim for dim in range(self.ndim) if dim not in moved), *moved])
    return solve(_as_square(self, other.ndim), other.flatten()).reshape(self.shape[other.ndim :])
