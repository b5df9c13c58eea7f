"""Least squares."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.kernels import conform
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, broadcast_shapes
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, primitive
from rushlight._ops.linalg import lapack
from rushlight._ops.linalg.common import (
    RUNS_AT_ONCE,
    adjoint,
    check_lapack,
    is_vector_system,
    matrices,
    regular,
    require_finite,
    scalars,
    vectors,
)
from rushlight._ops.linalg.svd import pseudoinverse, pseudoinverse_gradient
from rushlight._ops.products.vectors import check_same_dtype

# From this many columns on, finding the singular values takes several times as long as QR.
_MIN_COLUMNS_FOR_QR = 24


def _tall_systems(make: Any) -> list[Any]:
    return [(regular(make, 2, 4, 3), make(2, 4, 2)), (regular(make, 2, 3), make(2, 1))]


@primitive(
    "_least_squares(Tensor A, Tensor B, float rcond, bool with_values) -> (Tensor, Tensor, Tensor)",
    variants="",
    samples=lambda make: [(*x, 1e-6, flag) for x, flag in zip(_tall_systems(make), (True, False))],
    tags=RUNS_AT_ONCE,
)
def least_squares(A: Spec, B: Spec, rcond: float, with_values: bool) -> tuple[Spec, Spec, Spec]:
    """Return the shortest `X` that brings `A @ X` nearest to `B`, the rank and singular values."""
    check_lapack(A)
    check_same_dtype(A, B)
    batch = A.new((*broadcast_shapes(A.shape[:-2], B.shape[:-2]), 0, 0))
    values = vectors(batch, min(A.shape[-2:]) * with_values, A.dtype.to_real())
    return matrices(batch, (A.shape[-1], B.shape[-1])), scalars(batch, dtypes.int64), values


def _if_full_rank(A: np.ndarray, B: np.ndarray, rcond: float) -> np.ndarray | None:
    """Return the solution, if bounds on the singular values prove that the rank is full."""
    count = A.shape[-1]
    if A.shape[-2] > count:
        reduced = np.asarray(np.linalg.qr(np.concatenate([A, B], -1), "r"))[..., :count, :]
        A, B = reduced[..., :count], reduced[..., count:]
    unit = np.broadcast_to(np.eye(count, dtype=A.dtype), A.shape)
    both = lapack.ufuncs.solve(A, np.concatenate([unit, B], -1))
    largest = np.sqrt(np.linalg.matrix_norm(A.mT.conj() @ A))
    condition = largest * np.linalg.matrix_norm(both[..., :count])
    return both[..., count:] if ((condition >= 1) & (condition * rcond < 1)).all() else None


@least_squares.kernel_factory
def _kernel(result: Any, A: Spec, B: Spec, rcond: float, with_values: bool) -> Any:
    by_svd, signature = lapack.routine("lstsq", A)
    (rows, columns), batch = A.shape[-2:], result[1].shape
    is_direct = not with_values and rows >= columns >= _MIN_COLUMNS_FOR_QR
    is_direct = is_direct and A.shape[:-2] == B.shape[:-2]
    # LAPACK would take a threshold of 0 to mean the machine's precision.
    threshold = max(rcond, float(np.finfo(A.dtype.numpy).tiny))

    def run(A: np.ndarray, B: np.ndarray, *_: Any) -> Any:
        require_finite(A)
        if not (A.size and math.prod(batch)):
            return [np.zeros(spec.shape) for spec in result]
        if is_direct and (X := _if_full_rank(A, B, rcond)) is not None:
            return X, np.full(batch, columns), np.zeros(result[2].shape)
        # The routine needs a column, and turns one that is not finite into zeros or an error.
        count, finite = B.shape[-1], np.isfinite(B).all(-2, keepdims=True)
        B = np.where(finite, B, 0) if count else np.zeros((*B.shape[:-1], 1), B.dtype)
        X, _, rank, S = by_svd(A, B, threshold, signature=signature)
        return np.where(finite, X[..., :count], np.nan), rank, S[..., : result[2].shape[-1]]

    return lambda *args: conform(run(*args), result, ())


@least_squares.derivative("A", "B")
def _least_squares_gradients(
    grad: Tensor, A: Tensor, B: Tensor, rcond: float, needs: Sequence[bool]
) -> Any:
    inverse = pseudoinverse(A, None, rcond)
    of_A = pseudoinverse_gradient(grad @ adjoint(B), A, inverse) if needs[0] else None
    return of_A, adjoint(inverse) @ grad


@composite(
    "linalg_lstsq(Tensor self, Tensor b, float? rcond=None, *, str? driver=None)"
    " -> (Tensor solution, Tensor residuals, Tensor rank, Tensor singular_values)",
    variants="",
    autocast="float32",
    samples=_tall_systems,
)
def lstsq(self: Tensor, b: Tensor, rcond: float | None, driver: str | None) -> Any:
    """Return the `X` that brings `input @ X` nearest to `b`.

    Every `driver` gives the shortest solution, and fills only the results that LAPACK's would.
    "gels" assumes full rank, and the default is "gelsy".
    """
    check_lapack(self)
    check_same_dtype(self, b)
    driver = (driver or "gelsy").lower()
    if driver not in ("gels", "gelsy", "gelsd", "gelss"):
        raise RuntimeError(f"`driver` should be one of gels, gelsy, gelsd or gelss, got {driver!r}")
    is_vector = is_vector_system(self, b)
    B = b.unsqueeze(-1) if is_vector else b
    rows, columns = self.shape[-2:]
    if B.ndim != self.ndim or B.shape[-2] != rows:
        raise RuntimeError(
            f"the input and b must have as many batch dimensions and rows as each other, "
            f"got shapes {list(self.shape)} and {list(b.shape)}"
        )
    if rcond is None or rcond < 0:
        rcond = float(np.finfo(self.dtype.numpy).eps) * (max(rows, columns) if rcond is None else 1)
    by_svd = driver in ("gelsd", "gelss")
    solution, rank, S = least_squares(self, B, 0.0 if driver == "gels" else rcond, by_svd)
    residuals = S.new_empty(0)
    if rows > columns and (driver == "gels" or (by_svd and bool((rank == columns).all()))):
        error = self @ solution - B
        residuals = aten.real(error * error.conj()).sum(-2)
    return (
        solution.squeeze(-1) if is_vector else solution,
        residuals,
        rank.new_empty(0) if driver == "gels" else rank,
        S if by_svd else S.new_empty(0),
    )
