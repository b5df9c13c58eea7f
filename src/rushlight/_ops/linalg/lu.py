"""The pivoted LU factorisation, whose array kernel is SciPy's."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._compiler import loops
from rushlight._compiler.loops import Operand
from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.sizes import at_most
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.linalg import common, lapack
from rushlight._ops.linalg.common import (
    SINGULAR,
    adjoint,
    check_factorisation,
    check_lapack,
    check_matrices,
    check_system,
    identity,
    matrices,
    rectangular_samples,
    regular,
    scalars,
    vectors,
)
from rushlight._ops.linalg.substitution import substitute, substitute_right

# A vectorised swap takes about as long as this many in a list.
_MIN_VECTORISED = 64
_MAX_SIDES = 16  # The rows plus columns of the largest matrices that are lowered.


def factors_spec(A: Spec) -> tuple[Spec, Spec, Spec]:
    pivots = vectors(A, min(A.shape[-2:]), dtypes.int32)
    return matrices(A), pivots, scalars(A, dtypes.int32)


def check_pivots(factors: Any, pivots: Any) -> None:
    check_matrices(factors, "LU")
    if pivots.dtype not in (dtypes.int32, dtypes.int64):
        raise RuntimeError(f"pivots should be a tensor of dtype torch.int32, got {pivots.dtype}")
    if pivots.shape != (expected := (*factors.shape[:-2], min(factors.shape[-2:]))):
        raise RuntimeError(f"Expected pivots of shape {list(expected)}, got {list(pivots.shape)}")


@primitive(
    "_lu_factor(Tensor A) -> (Tensor, Tensor, Tensor)",
    variants="",
    samples=rectangular_samples,
    numpy_cost=4,
)
def packed_factors(A: Spec) -> tuple[Spec, Spec, Spec]:
    """Return `L` and `U` in one matrix, the row swaps counted from 1, and LAPACK's codes."""
    check_lapack(A)
    return factors_spec(A)


@packed_factors.kernel_factory
def _lu_kernel(result: Any, A: Spec) -> Any:
    routine = lapack.scipy_routine("getrf", A)

    def run(A: np.ndarray) -> Any:
        factors, pivots, info = lapack.each_matrix(routine, result, A)
        return factors, pivots + 1, info

    return run


def _pivot_row(M: Operand, step: int, items: list[Any]) -> Operand:
    """Find the first largest element of a column, from the diagonal down."""
    *batch, rows, columns = M.shape
    shape, zeros = (*batch, rows - step), (0,) * len(batch)
    column = M._replace(offset=step * (columns + 1)).at(M.spec.strides[:-1])
    size = loops.apply("abs", loops.load(column))
    peak, found = (loops.temporary(Spec((*batch, 1), x)) for x in (M.dtype, dtypes.int64))
    is_smaller = loops.apply("lt", size, loops.read(peak, shape))
    place = loops.apply("where", is_smaller, rows - 1, loops.position((*zeros, 1), step))
    items.append(loops.Statement(shape, peak.over(shape), size, "max"))
    items.append(loops.Statement(shape, found.over(shape), place, "min"))
    return found


def _eliminated(M: Operand, step: int, found: Operand, items: list[Any]) -> Operand:
    """Swap the pivot's row up, and clear the column below it, keeping the multipliers there."""
    *batch, rows, columns = shape = M.shape
    outer, zeros = M.spec.strides[:-2], (0,) * len(batch)
    where = functools.partial(loops.apply, "where")
    row, column = loops.position((*zeros, 1, 0)), loops.position((*zeros, 0, 1))
    other = loops.load(found.at((*found.spec.strides[:-1], 0, 0)))
    origin = where(loops.apply("eq", row, other), step, row)
    origin = where(loops.apply("eq", row, step), other, origin)

    def element(row: loops.Expr, in_column: bool) -> loops.Expr:
        access = M._replace(offset=step * in_column).at((*outer, 0, int(not in_column)))
        return loops.load(access._replace(lookups=((rows, columns),)), row)

    own, below, pivot = element(origin, False), element(origin, True), element(other, True)
    factor = where(loops.apply("eq", pivot, 0), below, below / pivot)
    new = where(loops.apply("eq", column, step), factor, own - factor * element(other, False))
    changes = loops.apply("lt", step, row) & loops.apply("le", step, column)
    items.append(
        loops.assign(result := loops.temporary(Spec(shape, M.dtype)), where(changes, new, own))
    )
    return result


@packed_factors.lowering
def _lower(results: Sequence[Operand], A: Operand) -> Any:
    """Small matrices are eliminated step by step, since SciPy takes them one at a time."""
    factors, pivots, info = results
    if A.dtype.is_complex or not A.spec.numel or not at_most(A.shape[-2] + A.shape[-1], _MAX_SIDES):
        return None
    count, M = pivots.shape[-1], loops.temporary(A.spec.new())
    items = [loops.assign(M, loops.read(A, A.shape))]
    for step in range(count):
        found = _pivot_row(M, step, items)
        target = pivots._replace(offset=pivots.offset + step).at(pivots.spec.strides)
        swap = loops.cast(loops.read(found, found.shape) + 1, pivots.dtype)
        items.append(loops.Statement(found.shape, target, swap))
        M = _eliminated(M, step, found, items)
    code = loops.constant(0, info.dtype)
    for step in reversed(range(count)):
        pivot = M._replace(offset=step * (A.shape[-1] + 1)).at(M.spec.strides[:-2])
        code = loops.apply("where", loops.apply("eq", loops.load(pivot), 0), step + 1, code)
    return [*items, loops.assign(factors, loops.read(M, A.shape)), loops.assign(info, code)]


def _triangles(packed: Tensor) -> tuple[Tensor, Tensor]:
    rows, rank = packed.shape[-2], min(packed.shape[-2:])
    return packed[..., :rank].tril(-1) + identity(packed, rows, rank), packed[..., :rank, :].triu()


@packed_factors.derivative("A")
def _lu_gradient(grad: Tensor, result0: Tensor, result1: Tensor) -> Tensor:
    rows, columns = grad.shape[-2:]
    rank = min(rows, columns)
    L, U = _triangles(result0[..., :rank, :rank])
    square = grad[..., :rank, :rank]
    of_L, of_U = square.tril(-1), square.triu()
    # What lies outside the square block is a triangular solve with one of its factors.
    if columns > rank:
        rest = substitute(adjoint(L), grad[..., rank:], True, True)
        of_L = of_L - rest @ adjoint(result0[..., rank:])
    elif rows > rank:
        rest = substitute_right(adjoint(U), grad[..., rank:, :], False)
        of_U = of_U - adjoint(result0[..., rank:, :]) @ rest
    middle = (adjoint(L) @ of_L).tril(-1) + (of_U @ adjoint(U)).triu()
    total = substitute_right(adjoint(U), substitute(adjoint(L), middle, True, True), False)
    if rows != columns:
        total = aten.cat([total, rest], -1 if columns > rank else -2)
    return _take_rows(total, row_order(result1, rows).argsort(-1))


@primitive(
    "_pivots_to_order(Tensor pivots, int rows) -> Tensor",
    variants="",
    samples=lambda make: [(make(2, 3, dtype=dtypes.int32, low=1, high=4), 4)],
)
def row_order(pivots: Spec, rows: int) -> Spec:
    """Return which row of the original lies in each row, once the swaps have been made."""
    return pivots.new((*pivots.shape[:-1], rows), dtypes.int64)


@row_order.kernel_factory
def _row_order_kernel(result: Spec, pivots: Spec, rows: int) -> Any:
    count, swaps = math.prod(pivots.shape[:-1]), pivots.shape[-1]

    def swapped(others: list[int]) -> list[int]:
        order = list(range(rows))
        for row, other in enumerate(others):
            order[row], order[other] = order[other], order[row]
        return order

    def run(pivots: np.ndarray, rows: int) -> np.ndarray:
        others = pivots.reshape(count, swaps).astype(np.int64) - 1
        if np.count_nonzero(others.view(np.uint64) >= rows):
            raise RuntimeError(f"pivots must be between 1 and {rows}, got {pivots}")
        if count < _MIN_VECTORISED:
            return np.array(list(map(swapped, others.tolist())), np.int64).reshape(result.shape)
        batch, order = np.arange(count), np.tile(np.arange(rows), (count, 1))
        for row, other in enumerate(others.T):
            order[batch, row], order[batch, other] = order[batch, other], order[batch, row]
        return order.reshape(result.shape)

    return run


def _take_rows(A: Tensor, order: Tensor) -> Tensor:
    return aten._take(A.movedim(-2, 0).unsqueeze(-2), [order.unsqueeze(-1)])


@composite(
    "linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False)"
    " -> (Tensor LU, Tensor pivots, Tensor info)",
    variants="",
    autocast="float32",
    samples=rectangular_samples,
)
def lu_factor_ex(A: Tensor, pivot: bool, check_errors: bool) -> Any:
    """Return what `lu_factor` does, and the place of the first zero on `U`'s diagonal, or 0."""
    if not pivot:
        raise RuntimeError("LU without pivoting is not implemented on the CPU")
    factors, pivots, info = packed_factors(A)
    if check_errors:
        check_factorisation(info, SINGULAR)
    return factors, pivots, info


@composite(
    "linalg_lu_factor(Tensor A, *, bool pivot=True) -> (Tensor LU, Tensor pivots)",
    variants="",
    autocast="float32",
    samples=rectangular_samples,
)
def lu_factor(A: Tensor, pivot: bool) -> Any:
    """Return `L` and `U` packed in one matrix, and the row swaps counted from 1."""
    return lu_factor_ex.body(A, pivot, True)[:2]


@fused(
    "lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, bool unpack_pivots=True)"
    " -> (Tensor P, Tensor L, Tensor U)",
    samples=lambda make: [tuple(lu_factor(*sample)) for sample in rectangular_samples(make)],
)
def lu_unpack(LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool, unpack_pivots: bool) -> Any:
    """Turn the results of `lu_factor` into three matrices. Those not asked for are empty."""
    check_matrices(LU_data, "LU_data")
    P, L, U = (LU_data.new_empty(0) for _ in range(3))
    if unpack_pivots:
        check_pivots(LU_data, LU_pivots)
        rows = aten.arange(LU_data.shape[-2], device=LU_data.device)
        P = (row_order(LU_pivots, LU_data.shape[-2]).unsqueeze(-2) == rows.unsqueeze(-1)).to(
            P.dtype
        )
    return (P, *_triangles(LU_data)) if unpack_data else (P, L, U)


@composite(
    "linalg_lu(Tensor A, *, bool pivot=True) -> (Tensor P, Tensor L, Tensor U)",
    variants="",
    autocast="float32",
    samples=rectangular_samples,
)
def lu(A: Tensor, pivot: bool) -> Any:
    """Return a permutation, a unit lower triangle and an upper one, with `A = P @ L @ U`."""
    return lu_unpack(*lu_factor_ex.body(A, pivot, False)[:2])


@fused(
    "linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False)"
    " -> Tensor",
    variants="",
    autocast="float32",
    samples=lambda make: [(*lu_factor(regular(make, 2, 3, 3)), make(3, 2))],
)
def lu_solve(LU: Tensor, pivots: Tensor, B: Tensor, left: bool, adjoint: bool) -> Tensor:
    """Solve a system with `A`, or if `adjoint` with `A.mH`, given the results of `lu_factor(A)`."""
    check_system(LU, B, left)
    check_pivots(LU, pivots)
    if not left:
        flipped = lu_solve.body(LU, pivots, common.adjoint(B), True, not adjoint)
        return common.adjoint(flipped).resolve_conj()
    order = row_order(pivots, LU.shape[-1])
    if not adjoint:
        return substitute(LU, substitute(LU, _take_rows(B, order), False, True), True)
    LU = common.adjoint(LU)
    return _take_rows(substitute(LU, substitute(LU, B, False), True, True), order.argsort(-1))


@composite(
    "lu_solve(Tensor self, Tensor LU_data, Tensor LU_pivots) -> Tensor",
    autocast="float32",
    samples=lambda make: [(make(3, 2), *lu_factor(regular(make, 3, 3)))],
)
def old_lu_solve(self: Tensor, LU_data: Tensor, LU_pivots: Tensor) -> Tensor:
    """Solve `A @ X = input`, given the results of `lu_factor(A)`."""
    return lu_solve(LU_data, LU_pivots, self)
