"""Eigenvalues and eigenvectors."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.creation.random_fills import require_all
from rushlight._ops.declare import primitive
from rushlight._ops.linalg import lapack
from rushlight._ops.linalg.common import (
    RUNS_AT_ONCE,
    adjoint,
    check_lapack,
    converged,
    diagonal,
    hermitian_samples,
    iterating,
    matrices,
    square_samples,
    vectors,
)
from rushlight._ops.linalg.solving import solve_matrices


def over_gaps(numerators: Tensor, values: Tensor) -> Tensor:
    """Divide element `(i, j)` by `values[j] - values[i]`, and make the diagonal zero."""
    on_diagonal = aten.eye(values.shape[-1], dtype=dtypes.bool, device=values.device)
    gaps = aten.where(on_diagonal, 1, values.unsqueeze(-2) - values.unsqueeze(-1))
    return aten.where(on_diagonal, 0, numerators / gaps)


def check_phase_invariant(turn: Tensor) -> None:
    """Refuse a gradient that would turn complex vectors' phases, which LAPACK chooses freely."""
    if turn.is_complex():
        turn = turn.detach()
        allowed = 1e-2 * (1 + turn.abs().sum(-2))
        require_all(
            ~(aten.imag(diagonal(turn)).abs() > allowed),
            "complex eigenvectors and singular vectors are specified only up to a phase, "
            "but the loss function depends on that phase, so it is ill-defined",
        )


def with_diagonal(matrix: Tensor | None, values: Tensor | None, like: Tensor) -> Tensor:
    """Add `values` to the diagonal of `matrix`. One of them may be missing."""
    if values is None:
        assert matrix is not None
        return matrix
    embedded = values.to(like.dtype).diag_embed()
    return embedded if matrix is None else matrix + embedded


@primitive(
    'linalg_eigh(Tensor self, str UPLO="L") -> (Tensor eigenvalues, Tensor eigenvectors)',
    variants="",
    autocast="float32",
    samples=hermitian_samples,
)
def eigh(self: Spec, UPLO: str) -> tuple[Spec, Spec]:
    """Return the rising eigenvalues and the eigenvectors of the Hermitian matrix in a triangle."""
    check_lapack(self, square=True)
    if UPLO.upper() not in ("L", "U"):
        raise RuntimeError(f"Expected UPLO argument to be 'L' or 'U', but got {UPLO!r}")
    return vectors(self, self.shape[-1], self.dtype.to_real()), matrices(self)


def _hermitian_kernel(name: str, result: Any, A: Spec, UPLO: str) -> Any:
    careful = functools.partial(converged, getattr(np.linalg, name))
    return lapack.kernel_for(f"{name}_{'lo' if UPLO.upper() == 'L' else 'up'}", A, result, careful)


eigh.kernel_factory(functools.partial(_hermitian_kernel, "eigh"))


@eigh.derivative("self")
def _eigh_gradient(grads: Sequence[Any], result0: Tensor, result1: Tensor) -> Tensor:
    of_values, of_vectors = grads
    V, mixing = result1, None
    if of_vectors is not None:
        turn = adjoint(V) @ of_vectors
        check_phase_invariant(turn)
        mixing = over_gaps((turn - adjoint(turn)) * 0.5, result0)
    return V @ with_diagonal(mixing, of_values, V) @ adjoint(V)


@primitive(
    'linalg_eigvalsh(Tensor self, str UPLO="L") -> Tensor',
    variants="",
    autocast="float32",
    samples=hermitian_samples,
)
def eigvalsh(self: Spec, UPLO: str) -> Spec:
    """Return the rising eigenvalues of the Hermitian matrix in one triangle of the input."""
    return eigh.body(self, UPLO)[0]


eigvalsh.kernel_factory(functools.partial(_hermitian_kernel, "eigvalsh"))
eigvalsh.derivative("self")(
    lambda grad, self, UPLO: _eigh_gradient((grad, None), *eigh(self, UPLO))
)


@primitive(
    "linalg_eig(Tensor self) -> (Tensor eigenvalues, Tensor eigenvectors)",
    variants="",
    autocast="float32",
    samples=square_samples,
    tags=RUNS_AT_ONCE,
)
def eig(self: Spec) -> tuple[Spec, Spec]:
    """Return the complex eigenvalues, in no particular order, and eigenvectors of unit length."""
    check_lapack(self, square=True)
    dtype = self.dtype.to_complex()
    return vectors(self, self.shape[-1], dtype), matrices(self, dtype=dtype)


for _op in (eigh, eig):
    _op.defined_up_to(lambda values, vectors: (values, vectors.abs()))


@eig.kernel_factory
def _eig_kernel(result: Any, A: Spec) -> Any:
    return iterating("eig", A, result, np.linalg.eig)


@eig.derivative("self")
def _eig_gradient(grads: Sequence[Any], self_spec: Spec, result0: Tensor, result1: Tensor) -> Any:
    of_values, of_vectors = grads
    V, mixing = result1, None
    if of_vectors is not None:
        turn = adjoint(V) @ of_vectors
        check_phase_invariant(turn)
        # The vectors keep their unit length, so a gradient along them has no effect.
        turn = turn - adjoint(V) @ (V * aten.real(diagonal(turn)).unsqueeze(-2))
        mixing = over_gaps(turn, result0.conj())
    total = solve_matrices(adjoint(V), with_diagonal(mixing, of_values, V) @ adjoint(V))[0]
    return total if self_spec.dtype.is_complex else aten.real(total)


@primitive(
    "linalg_eigvals(Tensor self) -> Tensor",
    variants="",
    autocast="float32",
    samples=square_samples,
    tags=RUNS_AT_ONCE,
)
def eigvals(self: Spec) -> Spec:
    """Return the complex eigenvalues, in no particular order."""
    return eig.body(self)[0]


@eigvals.kernel_factory
def _eigvals_kernel(result: Spec, A: Spec) -> Any:
    # The derivative pairs these with the vectors of `eig`. LAPACK may order the values of a large
    # matrix differently when it is asked for no vectors.
    kernel = _eig_kernel(eig.body(A), A)
    return lambda A: kernel(A)[0]


eigvals.derivative("self")(lambda grad, self: _eig_gradient((grad, None), self._spec, *eig(self)))
