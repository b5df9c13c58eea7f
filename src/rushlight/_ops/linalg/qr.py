"""The QR factorisation and Householder reflections."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.storage import allocate
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.linalg import lapack
from rushlight._ops.linalg.common import (
    adjoint,
    check_lapack,
    check_matrices,
    diagonal,
    identity,
    matrices,
    rectangular_samples,
    vectors,
)
from rushlight._ops.linalg.substitution import substitute, substitute_right
from rushlight._ops.products.vectors import check_same_dtype


@primitive(
    '_qr(Tensor A, str mode="reduced") -> (Tensor, Tensor)',
    variants="",
    samples=rectangular_samples,
)
def factors(A: Spec, mode: str) -> tuple[Spec, Spec]:
    """Return `Q` and `R`. In mode "r", each `Q` has no columns."""
    check_lapack(A)
    if mode not in ("reduced", "complete", "r"):
        raise RuntimeError(f"unrecognized mode {mode!r}; expected 'reduced', 'r' or 'complete'")
    rows, columns = A.shape[-2:]
    inner = rows if mode == "complete" else min(rows, columns)
    return matrices(A, (rows, 0 if mode == "r" else inner)), matrices(A, (inner, columns))


def _reflecting(A: Spec) -> Any:
    """Return a function that gives `geqrf`'s results, in the double precision that NumPy's has."""
    routine, signature = lapack.routine("qr_r_raw", A)
    wide = matrices(A, dtype=dtypes.complex128 if A.dtype.is_complex else dtypes.float64)

    def run(A: np.ndarray) -> Any:
        packed = allocate(wide)
        packed[...] = A
        return packed, routine(packed, signature=signature)

    return run


@factors.kernel_factory
def _qr_kernel(result: Any, A: Spec, mode: str) -> Any:
    reflect, (inner, columns) = _reflecting(A), result[1].shape[-2:]
    expand, signature = lapack.routine("qr_complete" if inner > columns else "qr_reduced", A)
    upper = np.asfortranarray(~np.tri(inner, columns, -1, bool))

    def run(A: np.ndarray, mode: str) -> Any:
        (packed, tau), Q, R = reflect(A), allocate(result[0]), allocate(result[1])
        if mode != "r":
            expand(packed, tau, Q, signature=signature)
        R[...] = np.where(upper, packed[..., :inner, :], 0)
        return Q, R

    return run


def _tall_gradient(of_Q: Tensor, of_R: Tensor, Q: Tensor, R: Tensor) -> Tensor:
    both = of_R @ adjoint(R) - adjoint(Q) @ of_Q
    upper = both.triu(1)
    hermitian = upper + adjoint(upper) + aten.real(diagonal(both)).diag_embed()
    return substitute_right(adjoint(R), Q @ hermitian + of_Q, False)


@factors.derivative("A")
def _qr_gradient(grads: Sequence[Any], mode: str, result0: Tensor, result1: Tensor) -> Tensor:
    Q, R = result0, result1
    rows, columns = Q.shape[-2], R.shape[-1]
    if mode == "r" or (mode == "complete" and rows > columns):
        raise RuntimeError(
            f"the QR decomposition of a {rows} by {columns} matrix is not differentiable with "
            f"mode={mode!r}; use mode='reduced'"
        )
    of_Q, of_R = (aten.zeros_like(x) if grad is None else grad for grad, x in zip(grads, (Q, R)))
    if rows >= columns:
        return _tall_gradient(of_Q, of_R, Q, R)
    # The columns after the square block are only rotated by its `Q`.
    of_rest = of_R[..., rows:]
    of_Q = of_Q + Q @ R[..., rows:] @ adjoint(of_rest)
    return aten.cat([_tall_gradient(of_Q, of_R[..., :rows], Q, R[..., :rows]), Q @ of_rest], -1)


@composite(
    'linalg_qr(Tensor A, str mode="reduced") -> (Tensor Q, Tensor R)',
    variants="",
    autocast="float32",
    samples=rectangular_samples,
)
def qr(A: Tensor, mode: str) -> Any:
    """Return orthonormal columns and an upper triangle whose product is `A`.

    `Q` is square if `mode` is "complete", and is left empty if it is "r".
    """
    Q, R = factors(A, mode)
    return A.new_empty(0) if mode == "r" else Q, R


@composite(
    "qr(Tensor self, bool some=True) -> (Tensor Q, Tensor R)",
    autocast="float32",
    samples=rectangular_samples,
)
def old_qr(self: Tensor, some: bool) -> Any:
    """Return the reduced QR factorisation, or unless `some`, the complete one."""
    return factors(self, "reduced" if some else "complete")


@primitive(
    "geqrf(Tensor self) -> (Tensor a, Tensor tau)", autocast="float32", samples=rectangular_samples
)
def geqrf(self: Spec) -> tuple[Spec, Spec]:
    """Return `R` with the Householder vectors of `Q` below its diagonal, and their scales."""
    check_lapack(self)
    return matrices(self), vectors(self, min(self.shape[-2:]))


@geqrf.kernel_factory
def _geqrf_kernel(result: Any, A: Spec) -> Any:
    reflect, dtype = _reflecting(A), A.dtype.numpy
    return lambda A: [array.astype(dtype, copy=False) for array in reflect(A)]


def _block_reflector(packed: Tensor, tau: Tensor) -> tuple[Tensor, Tensor]:
    """Return `V` and `S`. The reflections multiply to `I - V @ inverse(T) @ S`, where `T` is the
    unit upper triangle of `S @ V`."""
    check_lapack(packed)
    check_same_dtype(packed, tau)
    if tau.shape[:-1] != packed.shape[:-2] or not tau.ndim or tau.size(-1) > min(packed.shape[-2:]):
        raise RuntimeError(
            f"Expected tau to have the batch dimensions of the input {list(packed.shape)}, and no "
            f"more values than that has reflectors, but got shape {list(tau.shape)}"
        )
    count = tau.shape[-1]
    V = packed[..., :count].tril(-1) + identity(packed, packed.shape[-2], count)
    return V, tau.unsqueeze(-1) * adjoint(V)


def _reflector_samples(make: Any) -> list[Any]:
    return [(make(2, 4, 3), make(2, 2, low=0, high=1))]


@fused(
    "linalg_householder_product(Tensor input, Tensor tau) -> Tensor",
    variants="",
    autocast="float32",
    samples=_reflector_samples,
)
def householder_product(input: Tensor, tau: Tensor) -> Tensor:
    """Return the leading columns of the product of the reflections that `geqrf` describes."""
    V, S = _block_reflector(input, tau)
    rows, columns = input.shape[-2:]
    if rows < columns:
        raise RuntimeError(f"the input must have at least as many rows as columns: {input.shape}")
    return identity(input, rows, columns) - V @ substitute(S @ V, S[..., :columns], True, True)


fused(
    "orgqr(Tensor self, Tensor input2) -> Tensor", autocast="float32", samples=_reflector_samples
)(householder_product.body)


@fused(
    "ormqr(Tensor self, Tensor input2, Tensor input3, bool left=True, bool transpose=False)"
    " -> Tensor",
    autocast="float32",
    samples=lambda make: [(*_reflector_samples(make)[0], make(2, 4, 2))],
)
def ormqr(self: Tensor, tau: Tensor, other: Tensor, left: bool, transpose: bool) -> Tensor:
    """Multiply `input3` by the `Q` that `geqrf` describes, or if `transpose`, by `Q.mH`."""
    V, S = _block_reflector(self, tau)
    check_matrices(other, "other")
    if other.shape[:-2] != self.shape[:-2] or other.shape[-2 if left else -1] != self.shape[-2]:
        raise RuntimeError(
            f"cannot multiply other of shape {list(other.shape)} by reflectors of shape "
            f"{list(self.shape)} from the {'left' if left else 'right'}"
        )
    if transpose:
        V, S = adjoint(S), adjoint(V)
    if left:
        return other - V @ substitute(S @ V, S @ other, not transpose, True)
    return other - substitute_right(S @ V, other @ V, not transpose, True) @ S
