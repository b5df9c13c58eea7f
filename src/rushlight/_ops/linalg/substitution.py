"""Triangular systems, on which most other solvers and their derivatives rest."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._compiler import loops
from rushlight._compiler.loops import Operand
from rushlight._core.kernels import conform
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import primitive
from rushlight._ops.linalg import lapack
from rushlight._ops.linalg.common import adjoint, solution_spec, system_samples

_BLOCK = 32
_MAX_UNROLLED = 8


@primitive(
    "_solve_triangular(Tensor A, Tensor B, bool upper, bool unit=False) -> Tensor",
    variants="",
    samples=lambda make: [(*x, flag, flag) for x in system_samples(make) for flag in (True, False)],
    numpy_cost=3,
)
def substitute(A: Spec, B: Spec, upper: bool, unit: bool) -> Spec:
    """Solve `A @ X = B` with one triangle of `A`, whose diagonal counts as ones if `unit`."""
    return solution_spec(A, B)


def sharing_one_matrix(solver: Callable[..., Any], A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Call `solver`, with a batch of right-hand sides as further columns if there is one matrix."""
    if B.ndim == 2 or math.prod(A.shape[:-2]) != 1:
        return solver(A, B)
    rows_first = np.moveaxis(B.reshape((1,) * (A.ndim - B.ndim) + B.shape), -2, 0)
    columns = rows_first.reshape(len(rows_first), math.prod(rows_first.shape[1:]))
    return np.moveaxis(solver(A.reshape(A.shape[-2:]), columns).reshape(rows_first.shape), 0, -2)


@substitute.kernel_factory
def _substitute_kernel(result: Spec, A: Spec, B: Spec, upper: bool, unit: bool) -> Any:
    solve, signature = lapack.routine("solve", A)
    block = min(A.shape[-1], _BLOCK)
    inside = np.triu(np.ones((block, block), bool), unit)
    outside = np.eye(block, dtype=A.dtype.numpy)
    order = slice(None, None, 1 if upper else -1)  # In reverse, a lower triangle is an upper one.

    def in_place(A: np.ndarray, X: np.ndarray) -> None:
        """Solve by halves, so that most of the work is in matrix products, all of it batched."""
        size = A.shape[-1]
        if size == 1:
            X /= 1 if unit else A
        elif size <= block and (unit or A.diagonal(0, -2, -1).all()):
            U = np.where(inside[:size, :size], A[..., order, order], outside[:size, :size])
            # Nothing lies below the diagonal, so this never pivots.
            if X.shape[-1] <= 2 * block:
                X[..., order, :] = solve(U, X[..., order, :], signature=signature)
            else:  # LAPACK substitutes many times slower than BLAS multiplies.
                inverse = solve(U, np.eye(size))[..., order, order]
                X[...] = (X.mT @ inverse.astype(X.dtype).mT).mT
        else:
            second, first = [slice(size // 2), slice(size // 2, None)][order]
            in_place(A[..., first, first], X[..., first, :])
            X[..., second, :] -= (X[..., first, :].mT @ A[..., second, first].mT).mT
            in_place(A[..., second, second], X[..., second, :])

    def solved(A: np.ndarray, B: np.ndarray) -> np.ndarray:
        # The result is stored by columns, which is also how LAPACK reads it fastest.
        shape = result.shape if A.ndim > 2 else B.shape
        X = np.empty((*shape[:-2], shape[-1], shape[-2]), B.dtype).mT
        X[...] = B
        if X.size:
            in_place(A, X)
        return X

    return lambda A, B, *_: conform(sharing_one_matrix(solved, A, B), result, ())


@substitute.lowering
def _lower(result: Operand, A: Operand, B: Operand, upper: bool, unit: bool) -> Any:
    """Small systems are unrolled, row by row, so that a batch of them runs in vectors."""
    *batch, size, columns = result.shape
    if size > _MAX_UNROLLED or not result.spec.numel:
        return None
    shape, statements = (*batch, columns), []
    rows: dict[int, loops.Expr] = {}

    def at(matrices: Operand, row: int, column: int | None = None) -> loops.Access:
        access = matrices.over((*batch, *matrices.shape[-2:]))
        *outer, down, across = access.strides
        offset = access.offset + row * down + (column or 0) * across
        return access._replace(offset=offset, strides=(*outer, across * (column is None)))

    for row in range(size)[:: -1 if upper else 1]:
        value = loops.load(at(B, row))
        for column, known in rows.items():
            value -= loops.load(at(A, row, column)) * known
        solved = loops.temporary(Spec(shape, result.dtype))
        statements.append(
            loops.assign(solved, value if unit else value / loops.load(at(A, row, row)))
        )
        rows[row] = loops.read(solved, shape)
    return statements + [loops.Statement(shape, at(result, row), x) for row, x in rows.items()]


@substitute.derivative("A", "B")
def _substitute_gradients(
    grad: Tensor, A: Tensor, upper: bool, unit: bool, result: Tensor, needs: Sequence[bool]
) -> Any:
    of_B = substitute(adjoint(A), grad, not upper, unit)
    if not needs[0]:
        return None, of_B
    of_A = -(of_B @ adjoint(result))
    return of_A.triu(int(unit)) if upper else of_A.tril(-int(unit)), of_B


def substitute_right(A: Tensor, B: Tensor, upper: bool, unit: bool = False) -> Tensor:
    """Solve `X @ A = B` with one triangle of `A`."""
    return substitute(A.transpose(-1, -2), B.transpose(-1, -2), not upper, unit).transpose(-1, -2)
