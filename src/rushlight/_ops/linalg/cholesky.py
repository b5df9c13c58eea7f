"""The Cholesky factorisation, and what is computed from its factor."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.linalg import lapack
from rushlight._ops.linalg.common import (
    INDEFINITE,
    SINGULAR,
    adjoint,
    check_factorisation,
    check_lapack,
    check_system,
    diagonal,
    hermitian_samples,
    identity,
    matrices,
    regular,
    scalars,
)
from rushlight._ops.linalg.substitution import substitute, substitute_right


@primitive(
    "_cholesky(Tensor A, bool upper=False) -> (Tensor, Tensor)",
    variants="",
    samples=lambda make: [(*x, upper) for x, upper in zip(hermitian_samples(make), (False, True))],
)
def factorise(A: Spec, upper: bool) -> tuple[Spec, Spec]:
    """Return the factor of one triangle, and the order of its first indefinite minor."""
    check_lapack(A, square=True)
    return matrices(A), scalars(A, dtypes.int32)


def _factor_or_none(A: np.ndarray) -> np.ndarray | None:
    try:
        factor = np.linalg.cholesky(A)
    except np.linalg.LinAlgError:
        return None
    # Not every LAPACK counts a NaN as a failure.
    return None if np.isnan(factor.diagonal(0, -2, -1)).any() else factor


def _partial_factor(A: np.ndarray) -> tuple[np.ndarray, int]:
    """Eliminate columns for as long as that works, and leave the rest as LAPACK would."""
    if (whole := _factor_or_none(A)) is not None:
        return whole, 0
    orders = range(len(A) + 1)
    failed = bisect.bisect_left(orders, True, key=lambda n: _factor_or_none(A[:n, :n]) is None)
    good, rest = slice(failed - 1), slice(failed - 1, None)
    factor = A.copy()
    factor[good, good] = np.linalg.cholesky(A[good, good])
    beside = np.linalg.solve(factor[good, good], A[rest, good].conj().T)
    factor[rest, good] = beside.conj().T
    factor[failed - 1, failed - 1] -= np.vdot(beside[:, 0], beside[:, 0])
    return np.tril(factor), failed


@factorise.kernel_factory
def _cholesky_kernel(result: Any, A: Spec, upper: bool) -> Any:
    def carefully(A: np.ndarray, upper: bool) -> Any:
        # The transpose of a Hermitian matrix is its conjugate, so that one's factor is `U.mT`.
        factor, info = lapack.each_matrix(_partial_factor, result, A.mT if upper else A)
        return factor.mT if upper else factor, info

    return lapack.kernel_for("cholesky_up" if upper else "cholesky_lo", A, result, carefully)


def _as_lower(factor: Tensor, upper: bool) -> Tensor:
    return adjoint(factor) if upper else factor


@factorise.derivative("A")
def _cholesky_gradient(grad: Tensor, upper: bool, result0: Tensor) -> Tensor:
    L = _as_lower(result0, upper)
    lower = (adjoint(L) @ _as_lower(grad, upper)).tril()
    # The input counts as Hermitian, so its two triangles share the gradient.
    shared = (lower + adjoint(lower.tril(-1))) * 0.5
    return substitute_right(L, substitute(adjoint(L), shared, True), False)


@composite(
    "linalg_cholesky_ex(Tensor self, *, bool upper=False, bool check_errors=False)"
    " -> (Tensor L, Tensor info)",
    variants="",
    autocast="float32",
    samples=hermitian_samples,
)
def cholesky_ex(self: Tensor, upper: bool, check_errors: bool) -> tuple[Tensor, Tensor]:
    """Return the Cholesky factor, and the order of the first indefinite leading minor, or 0."""
    factor, info = factorise.code.boxed(self, upper)
    if check_errors:
        check_factorisation.code.boxed(info, INDEFINITE)
    return factor, info


@composite(
    "linalg_cholesky(Tensor self, *, bool upper=False) -> Tensor",
    variants="",
    autocast="float32",
    samples=hermitian_samples,
)
def cholesky(self: Tensor, upper: bool) -> Tensor:
    """Return the lower triangular `L` with `L @ L.mH = input`, or if `upper`, `L.mH`."""
    return cholesky_ex.body(self, upper, True)[0]


composite(
    "cholesky(Tensor self, bool upper=False) -> Tensor",
    autocast="float32",
    samples=hermitian_samples,
)(cholesky.body)


@fused(
    "cholesky_solve(Tensor self, Tensor input2, bool upper=False) -> Tensor",
    autocast="float32",
    samples=lambda make: [(make(2, 3, 2), regular(make, 3, 3).tril())],
)
def cholesky_solve(self: Tensor, input2: Tensor, upper: bool) -> Tensor:
    """Solve `A @ X = input`, given the Cholesky factor of `A`."""
    check_system(input2, self)
    lower = _as_lower(input2, upper)
    return substitute(adjoint(lower), substitute(lower, self, False), True)


def _factor_gradient(of_matrix: Tensor, factor: Tensor, upper: bool) -> Tensor:
    """Pull a gradient back through `L @ L.mH`. As in PyTorch, it covers both triangles of `L`."""
    both = of_matrix + adjoint(of_matrix)
    return factor @ both if upper else both @ factor


@cholesky_solve.derivative("self", "input2")
def _cholesky_solve_gradients(
    grad: Tensor, input2: Tensor, upper: bool, result: Tensor, needs: Sequence[bool]
) -> Any:
    of_self = cholesky_solve(grad, input2, upper)
    if not needs[1]:
        return of_self, None
    return of_self, _factor_gradient(-(of_self @ adjoint(result)), input2, upper)


@fused(
    "cholesky_inverse(Tensor self, bool upper=False) -> Tensor",
    autocast="float32",
    samples=lambda make: [(regular(make, 2, 3, 3).tril(),)],
)
def cholesky_inverse(self: Tensor, upper: bool) -> Tensor:
    """Return the inverse of the matrix whose Cholesky factor is given."""
    check_lapack(self, square=True)
    if self.numel():
        has_zero, place = (diagonal(self) == 0).max(-1)
        check_factorisation(has_zero * (place + 1), SINGULAR)
    inverse = substitute(_as_lower(self, upper), identity(self, self.shape[-1]), False)
    return adjoint(inverse) @ inverse


@cholesky_inverse.derivative("self")
def _cholesky_inverse_gradient(grad: Tensor, self: Tensor, upper: bool, result: Tensor) -> Tensor:
    return _factor_gradient(-(result @ grad @ result), self, upper)
