"""Triangular systems, on which most other solvers and their derivatives rest."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._compiler import loops
from rushlight._compiler.loops import Operand
from rushlight._core.kernels import conform
from rushlight._core.sizes import Sym
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import primitive
from rushlight._ops.linalg import lapack
from rushlight._ops.linalg.common import adjoint, regular, solution_spec, system_samples

_BLOCK = 32
_UNROLLED = 8
_MAX_LOWERED = 320  # Every row has statements of its own, which take time to compile.


def _samples(make: Any) -> list[tuple[Tensor, Tensor]]:
    return [*system_samples(make), (regular(make, 11, 11), make(11, 2))]


@primitive(
    "_solve_triangular(Tensor A, Tensor B, bool upper, bool unit=False) -> Tensor",
    variants="",
    samples=lambda make: [(*x, flag, flag) for x in _samples(make) for flag in (True, False)],
    numpy_cost=2,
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


def _part(
    matrices: Operand, batch: Sequence[int], row: int, column: int, *steps: tuple[int, int]
) -> loops.Access:
    """Return an access from an element on, whose loops each step by some rows and columns."""
    access = matrices.over((*batch, *matrices.shape[-2:]))
    *outer, down, across = access.strides
    strides = (*outer, *(rows * down + columns * across for rows, columns in steps))
    return access._replace(offset=access.offset + row * down + column * across, strides=strides)


_DOWN, _ACROSS, _STAY = (1, 0), (0, 1), (0, 0)


def _unrolled(A: Operand, B: Operand, X: Operand, rows: range, unit: bool) -> list[Any]:
    """Solve for a few rows in turn. Vectors run along the right-hand sides or the batch."""
    *batch, _, columns = X.shape
    shape, statements = (*batch, columns), []
    known: dict[int, loops.Expr] = {}
    for row in rows:
        value = loops.load(_part(B, batch, row, 0, _ACROSS))
        for column, earlier in known.items():
            value -= loops.load(_part(A, batch, row, column, _STAY)) * earlier
        value = value if unit else value / loops.load(_part(A, batch, row, row, _STAY))
        statements.append(loops.assign(solved := loops.temporary(Spec(shape, X.dtype)), value))
        known[row] = loops.read(solved, shape)
    stores = [loops.Statement(shape, _part(X, batch, at, 0, _ACROSS), x) for at, x in known.items()]
    return statements + stores


def _by_halves(A: Operand, X: Operand, rows: range, unit: bool) -> list[Any]:
    """Solve in place. Splitting at powers of two makes most kernels the same as another."""
    if len(rows) <= _UNROLLED // 2:
        return _unrolled(A, X, X, rows, unit)
    half = 1 << (len(rows) - 1).bit_length() - 1
    first, second = rows[:half], rows[half:]
    *batch, _, columns = X.shape
    shape = (*batch, len(second), columns)
    owed = loops.temporary(Spec(shape, X.dtype))
    product = loops.Product(
        (*shape, half),
        _part(owed, batch, 0, 0, _DOWN, _ACROSS, _STAY),
        _part(A, batch, min(second), min(first), _DOWN, _STAY, _ACROSS),
        _part(X, batch, min(first), 0, _STAY, _ACROSS, _DOWN),
    )
    rest = _part(X, batch, min(second), 0, _DOWN, _ACROSS)
    update = loops.Statement(shape, rest, loops.load(rest) - loops.read(owed, shape))
    return [*_by_halves(A, X, first, unit), product, update, *_by_halves(A, X, second, unit)]


@substitute.lowering
def _lower(result: Operand, A: Operand, B: Operand, upper: bool, unit: bool) -> Any:
    size, shape = result.shape[-2], result.shape
    if type(size) is Sym or size > _MAX_LOWERED or not result.spec.numel:
        return None
    rows = range(size)[:: -1 if upper else 1]
    if size <= _UNROLLED:
        return _unrolled(A, B, result, rows, unit)
    X = loops.temporary(result.spec.new())
    start, finish = (
        loops.assign(X, loops.read(B, shape)),
        loops.assign(result, loops.read(X, shape)),
    )
    return [start, *_by_halves(A, X, rows, unit), finish]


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
