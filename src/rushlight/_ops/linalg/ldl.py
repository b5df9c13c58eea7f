"""The pivoted LDL factorisation of symmetric matrices, which comes from SciPy's LAPACK."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, primitive
from rushlight._ops.linalg import lapack
from rushlight._ops.linalg.common import (
    SINGULAR,
    check_factorisation,
    check_lapack,
    hermitian_samples,
    regular,
    solution_spec,
)
from rushlight._ops.linalg.lu import check_pivots, factors_spec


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
    return factors_spec(A)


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
    check_pivots(LD, pivots)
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
