"""Determinants."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.linalg import lapack
from rushlight._ops.linalg.common import (
    adjoint,
    check_lapack,
    per_matrix,
    scalars,
    square_samples,
)
from rushlight._ops.linalg.solving import invert


@primitive("linalg_det(Tensor A) -> Tensor", variants="", samples=square_samples)
def det(A: Spec) -> Spec:
    """Return the determinant of each matrix."""
    check_lapack(A, square=True)
    return scalars(A)


det.kernel_factory(lambda result, A: lapack.kernel_for("det", A, result, np.linalg.det))


@composite("det(Tensor self) -> Tensor", samples=square_samples)
def old_det(self: Tensor) -> Tensor:
    """Return the determinant of each matrix."""
    return det(self)


@primitive("_cofactors(Tensor A) -> Tensor", variants="", samples=square_samples)
def cofactors(A: Spec) -> Spec:
    """Return the derivative of the determinant, which exists for singular matrices too."""
    return A.new()


det.derivative("A")(lambda grad, A: per_matrix(grad) * cofactors(A).conj())


@cofactors.kernel
def _cofactors_kernel(A: np.ndarray) -> np.ndarray:
    A = A.astype(np.result_type(A.dtype, np.float64))
    try:
        return np.linalg.det(A)[..., None, None] * np.linalg.inv(A).mT
    except np.linalg.LinAlgError:
        finite = np.isfinite(A).all((-2, -1), keepdims=True)
        U, S, Vh = np.linalg.svd(np.where(finite, A, 0))
        others = np.where(np.eye(A.shape[-1], dtype=bool), 1, S[..., None, :]).prod(-1)
        phase = np.linalg.det(U @ Vh)[..., None, None]
        return np.where(finite, phase * (U * others[..., None, :] @ Vh).conj(), np.nan)


@cofactors.derivative("A")
def _cofactors_gradient(grad: Tensor, A: Tensor, result: Tensor) -> Tensor:
    inverse, scaled = adjoint(invert(A)[0]), result.conj()
    along = (grad * scaled).sum((-2, -1), True)
    return along * inverse - scaled @ grad.transpose(-1, -2) @ inverse


@primitive(
    "linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet)",
    variants="",
    samples=square_samples,
)
def slogdet(A: Spec) -> tuple[Spec, Spec]:
    """Return the sign of each determinant, and the logarithm of its absolute value."""
    check_lapack(A, square=True)
    return scalars(A), scalars(A, A.dtype.to_real())


slogdet.kernel_factory(lambda result, A: lapack.kernel_for("slogdet", A, result, np.linalg.slogdet))


@slogdet.derivative("A")
def _slogdet_gradient(grads: Sequence[Any], A: Tensor, result0: Tensor) -> Tensor | None:
    of_sign, of_logarithm = grads
    if of_sign is not None and A.is_complex():
        turn = aten.imag(of_sign * result0.conj()) * 1j
        of_logarithm = turn if of_logarithm is None else of_logarithm + turn
    return None if of_logarithm is None else per_matrix(of_logarithm) * adjoint(invert(A)[0])


@composite("slogdet(Tensor self) -> (Tensor sign, Tensor logabsdet)", samples=square_samples)
def old_slogdet(self: Tensor) -> Any:
    """Return the sign of each determinant, and the logarithm of its absolute value."""
    return slogdet(self)


@fused("logdet(Tensor self) -> Tensor", expands_for_modes=True, samples=square_samples)
def logdet(self: Tensor) -> Tensor:
    """Return the logarithm of each determinant, which is NaN for a negative real one."""
    sign, logarithm = slogdet(self)
    if self.is_complex():
        return sign.log() + logarithm
    return aten.where(sign == -1, math.nan, logarithm)
