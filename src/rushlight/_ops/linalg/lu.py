"""The pivoted LU and LDL factorisations, which come from SciPy's LAPACK."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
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
    hermitian_samples,
    identity,
    matrices,
    rectangular_samples,
    regular,
    scalars,
    solution_spec,
    vectors,
)
from rushlight._ops.linalg.substitution import substitute, substitute_right

# A vectorised swap takes about as long as this many in a list.
_MIN_VECTORISED = 64


def _factors_spec(A: Spec) -> tuple[Spec, Spec, Spec]:
    pivots = vectors(A, min(A.shape[-2:]), dtypes.int32)
    return matrices(A), pivots, scalars(A, dtypes.int32)


def _check_pivots(factors: Any, pivots: Any) -> None:
    check_matrices(factors, "LU")
    if pivots.dtype not in (dtypes.int32, dtypes.int64):
        raise RuntimeError(f"pivots should be a tensor of dtype torch.int32, got {pivots.dtype}")
    if pivots.shape != (expected := (*factors.shape[:-2], min(factors.shape[-2:]))):
        raise RuntimeError(f"Expected pivots of shape {list(expected)}, got {list(pivots.shape)}")


@primitive(
    "_lu_factor(Tensor A) -> (Tensor, Tensor, Tensor)", variants="", samples=rectangular_samples
)
def packed_factors(A: Spec) -> tuple[Spec, Spec, Spec]:
    """Return `L` and `U` in one matrix, the row swaps counted from 1, and LAPACK's codes."""
    check_lapack(A)
    return _factors_spec(A)


@packed_factors.kernel_factory
def _lu_kernel(result: Any, A: Spec) -> Any:
    routine = lapack.scipy_routine("getrf", A)

    def run(A: np.ndarray) -> Any:
        factors, pivots, info = lapack.each_matrix(routine, result, A)
        return factors, pivots + 1, info

    return run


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
        _check_pivots(LU_data, LU_pivots)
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
    _check_pivots(LU, pivots)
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


def _symmetric_routine(name: str, A: Spec, hermitian: bool) -> Any:
    return lapack.scipy_routine(("he" if hermitian and A.dtype.is_complex else "sy") + name, A)


@primitive(
    "_ldl_factor(Tensor A, bool hermitian=False) -> (Tensor, Tensor, Tensor)",
    variants="",
    samples=hermitian_samples,
)
def symmetric_factors(A: Spec, hermitian: bool) -> tuple[Spec, Spec, Spec]:
    """Return the Bunch-Kaufman factors of the lower triangle, the pivots and LAPACK's codes."""
    check_lapack(A, square=True)
    return _factors_spec(A)


@symmetric_factors.kernel_factory
def _ldl_kernel(result: Any, A: Spec, hermitian: bool) -> Any:
    size = A.shape[-1]
    # With room to work in, it takes blocks of columns at a time.
    routine = functools.partial(_symmetric_routine("trf", A, hermitian), lower=1, lwork=64 * size)
    lower = np.tri(size, dtype=bool)
    return lambda A, _: lapack.each_matrix(routine, result, np.where(lower, A, 0))


@composite(
    "linalg_ldl_factor_ex(Tensor self, *, bool hermitian=False, bool check_errors=False)"
    " -> (Tensor LD, Tensor pivots, Tensor info)",
    variants="",
    samples=hermitian_samples,
)
def ldl_factor_ex(self: Tensor, hermitian: bool, check_errors: bool) -> Any:
    """Return what `ldl_factor` does, and the place of the first zero on `D`'s diagonal, or 0."""
    factors, pivots, info = symmetric_factors(self, hermitian)
    if check_errors:
        check_factorisation(info, SINGULAR)
    return factors, pivots, info


@composite(
    "linalg_ldl_factor(Tensor self, *, bool hermitian=False) -> (Tensor LD, Tensor pivots)",
    variants="",
    samples=hermitian_samples,
)
def ldl_factor(self: Tensor, hermitian: bool) -> Any:
    """Return the packed LDL factors of a symmetric or Hermitian matrix, and their pivots."""
    return ldl_factor_ex.body(self, hermitian, True)[:2]


@primitive(
    "linalg_ldl_solve(Tensor LD, Tensor pivots, Tensor B, *, bool hermitian=False) -> Tensor",
    variants="",
    samples=lambda make: [(regular(make, 3, 3), aten.arange(1, 4).int(), make(2, 3, 2))],
)
def ldl_solve(LD: Spec, pivots: Spec, B: Spec, hermitian: bool) -> Spec:
    """Solve `A @ X = B`, given the results of `ldl_factor(A)`."""
    _check_pivots(LD, pivots)
    return solution_spec(LD, B)


def _check_pairs(pivots: np.ndarray, size: int) -> None:
    """LAPACK trusts its pivots, and would read outside the matrix. Negative ones come in pairs."""
    wrong = (pivots == 0) | (pivots > size)
    if np.count_nonzero(negative := pivots < 0):
        must_close = (np.arange(size) == size - 1) | ~negative
        wrong |= (pivots < -size) | (np.logical_xor.accumulate(negative, -1) & must_close)
    if np.count_nonzero(wrong):
        raise RuntimeError(f"these are not the pivots of an LDL factorisation: {pivots}")


@ldl_solve.kernel_factory
def _ldl_solve_kernel(result: Spec, LD: Spec, pivots: Spec, B: Spec, hermitian: bool) -> Any:
    routine, batch = _symmetric_routine("trs", LD, hermitian), result.shape[:-2]
    shapes = result.shape, batch + LD.shape[-2:], batch + pivots.shape[-1:]

    def run(LD: np.ndarray, pivots: np.ndarray, B: np.ndarray, _: bool) -> np.ndarray:
        _check_pairs(pivots, LD.shape[-1])
        given = zip((B, LD, pivots), shapes)
        arrays = [x if x.shape == shape else np.broadcast_to(x, shape) for x, shape in given]
        return lapack.each_matrix(lambda b, *ld: routine(*ld, b, lower=1), [result], *arrays)[0]

    return run
