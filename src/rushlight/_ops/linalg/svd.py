"""The singular value decomposition, and what rests on it: the rank and the pseudoinverse."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.linalg.common import (
    RUNS_AT_ONCE,
    adjoint,
    check_lapack,
    diagonal,
    iterating,
    matrices,
    rectangular_samples,
    vectors,
)
from rushlight._ops.linalg.eigen import (
    check_phase_invariant,
    eigh,
    eigvalsh,
    over_gaps,
    with_diagonal,
)

Tolerance = Tensor | float | None


@primitive(
    "linalg_svd(Tensor A, bool full_matrices=True, *, str? driver=None)"
    " -> (Tensor U, Tensor S, Tensor Vh)",
    variants="",
    autocast="float32",
    samples=lambda make: [(*sample, False) for sample in rectangular_samples(make)],
    tags=RUNS_AT_ONCE,
)
def svd(A: Spec, full_matrices: bool, driver: str | None) -> tuple[Spec, Spec, Spec]:
    """Return `U`, the falling singular values and `Vh`, with `A = U @ diag(S) @ Vh`."""
    check_lapack(A)
    if driver is not None:
        raise RuntimeError(f"`driver=` is only supported on CUDA inputs, got {driver!r}")
    rows, columns = A.shape[-2:]
    rank = min(rows, columns)
    U = matrices(A, (rows, rows if full_matrices else rank))
    Vh = matrices(A, (columns if full_matrices else rank, columns))
    return U, vectors(A, rank, A.dtype.to_real()), Vh


@svd.kernel_factory
def _svd_kernel(result: Any, A: Spec, full_matrices: bool, driver: None) -> Any:
    name = "svd_f" if full_matrices else "svd_s"
    return iterating(name, A, result, lambda A, full, driver: np.linalg.svd(A, full))


@svd.derivative("A")
def _svd_gradient(
    grads: Sequence[Any], result0: Tensor, result1: Tensor, result2: Tensor
) -> Tensor:
    of_U, of_S, of_Vh = grads
    rank = result1.shape[-1]
    # The vectors that only complete a basis are arbitrary, and have no derivative.
    U, S, Vh = result0[..., :rank], result1, result2[..., :rank, :]
    row, column = S.unsqueeze(-2), S.unsqueeze(-1)
    if of_U is None and of_Vh is None:
        return U * of_S.unsqueeze(-2) @ Vh
    of_U = aten.zeros_like(U) if of_U is None else of_U[..., :rank]
    of_Vh = aten.zeros_like(Vh) if of_Vh is None else of_Vh[..., :rank, :]
    within_U, within_V = adjoint(U) @ of_U, of_Vh @ adjoint(Vh)
    turn_U, turn_V = within_U - adjoint(within_U), adjoint(within_V) - within_V
    check_phase_invariant(turn_U + turn_V)
    middle = with_diagonal(over_gaps(turn_U * row + column * turn_V, S * S), of_S, U)
    if U.is_complex():  # Each pair of vectors shares the change of its phase.
        middle = with_diagonal(middle, diagonal(turn_U - turn_V) / (4 * S), U)
    if U.shape[-2] > rank and grads[0] is not None:
        return (U @ middle + (of_U - U @ within_U) / row) @ Vh
    if Vh.shape[-1] > rank and grads[2] is not None:
        return U @ (middle @ Vh + (of_Vh - within_V @ Vh) / column)
    return U @ middle @ Vh


@primitive(
    "linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor",
    variants="",
    autocast="float32",
    samples=rectangular_samples,
    tags=RUNS_AT_ONCE,
)
def svdvals(A: Spec, driver: str | None) -> Spec:
    """Return the singular values, largest first."""
    return svd.body(A, False, driver)[1]


@svdvals.kernel_factory
def _svdvals_kernel(result: Spec, A: Spec, driver: None) -> Any:
    return iterating("svd", A, result, lambda A, driver: np.linalg.svdvals(A))


svdvals.derivative("A")(lambda grad, A: _svd_gradient((None, grad, None), *svd(A, False)))


@composite(
    "svd(Tensor self, bool some=True, bool compute_uv=True) -> (Tensor U, Tensor S, Tensor V)",
    autocast="float32",
    samples=rectangular_samples,
)
def old_svd(self: Tensor, some: bool, compute_uv: bool) -> Any:
    """Return `U`, `S` and `V` with `input = U @ diag(S) @ V.mH`; unless `compute_uv`, zeros."""
    if compute_uv:
        U, S, Vh = svd(self, not some)
        return U, S, adjoint(Vh)
    S = svdvals(self)
    U, V = (self.new_zeros((*self.shape[:-2], size, size)) for size in self.shape[-2:])
    return U, S, V


for _op in (svd, old_svd):
    _op.defined_up_to(lambda U, S, V: (U.abs(), S, V.abs()))


@fused(
    "_significant(Tensor S, int size, Tensor? atol, Tensor? rtol) -> Tensor",
    variants="",
    numbers="atol rtol",
    samples=lambda make: [(make(2, 3, low=0, high=1), 4, None, 0.5)],
)
def significant(S: Tensor, size: int, atol: Tolerance, rtol: Tolerance) -> Tensor:
    """Return which values exceed both tolerances, for matrices whose longer side is `size`."""
    S = S.abs()

    def as_tensor(tolerance: Any) -> Tensor:
        if not isinstance(tolerance, Tensor):
            return S.new_full((1,), tolerance, dtype=dtypes.float64)
        if tolerance.is_complex():
            raise RuntimeError(f"a tolerance of complex type is not supported: {tolerance.dtype}")
        return tolerance.unsqueeze(-1)

    absolute = as_tensor(0.0 if atol is None else atol)
    rounding = float(np.finfo(S.dtype.numpy).eps) * size
    relative = aten.where(absolute > 0, 0, as_tensor(rounding)) if rtol is None else as_tensor(rtol)
    largest = S.amax(-1, True) if S.shape[-1] else S
    return (absolute < S) & (relative * largest < S)


def _declare_tolerances(name: str, positional: Sequence[str], body: Callable[..., Any]) -> None:
    """Declare the overloads that take `atol` and `rtol`, and those that take one by position."""

    def by_position(self: Tensor, tolerance: Tolerance, hermitian: bool) -> Tensor:
        atol, rtol = (tolerance, 0.0) if positional[1].endswith(" tol") else (0.0, tolerance)
        return body(self, atol, rtol, hermitian)

    def declare(head: str, function: Any, given: Callable[[Any], Any], numbers: str = "") -> None:
        composite(
            f"{name}{head}, bool hermitian=False) -> Tensor",
            variants="",
            autocast="float32",
            numbers=numbers,
            samples=lambda make: [(*sample, given(make)) for sample in rectangular_samples(make)],
        )(function)

    def small(make: Any) -> Tensor:
        return make(dtype=dtypes.float64, low=0.001, high=0.01)

    by_position.__doc__ = body.__doc__
    floats = ".atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None"
    tensors = ".atol_rtol_tensor(Tensor self, *, Tensor? atol=None, Tensor? rtol=None"
    declare(floats, body, lambda make: {})
    declare(tensors, body, lambda make: {"rtol": small(make)}, "atol rtol")
    declare(positional[0], by_position, lambda make: 0.01)
    declare(positional[1], by_position, small)


def matrix_rank(self: Tensor, atol: Tolerance, rtol: Tolerance, hermitian: bool) -> Tensor:
    """Count the singular values above `atol` and above `rtol` times the largest."""
    self = self.detach()
    S = eigvalsh(self) if hermitian else svdvals(self)
    return significant(S, max(self.shape[-2:]), atol, rtol).sum(-1)


def pinv(self: Tensor, atol: Tolerance, rtol: Tolerance, hermitian: bool) -> Tensor:
    """Return the pseudoinverse. Singular values within the tolerances count as zero."""
    return pseudoinverse(self, atol, rtol, hermitian)


_declare_tolerances(
    "linalg_matrix_rank",
    ["(Tensor self, float tol", ".tol_tensor(Tensor self, Tensor tol"],
    matrix_rank,
)
_declare_tolerances(
    "linalg_pinv", ["(Tensor self, float rcond", ".rcond_tensor(Tensor self, Tensor rcond"], pinv
)


@fused(
    "_pseudoinverse(Tensor A, Tensor? atol=None, Tensor? rtol=None, bool hermitian=False)"
    " -> Tensor",
    variants="",
    numbers="atol rtol",
    constant="atol rtol",
    samples=rectangular_samples,
)
def pseudoinverse(A: Tensor, atol: Tolerance, rtol: Tolerance, hermitian: bool) -> Tensor:
    """Return the pseudoinverse, whose derivative holds even where singular values repeat."""
    check_lapack(A, square=hermitian)
    if not A.numel():
        return A.transpose(-1, -2)
    if hermitian:
        S, U = eigh(A)
        Vh = adjoint(U)
    else:
        U, S, Vh = svd(A, False)
    return inverted(U, S, Vh, significant(S, max(A.shape[-2:]), atol, rtol))


@fused(
    "_invert_factors(Tensor U, Tensor S, Tensor Vh, Tensor kept) -> Tensor",
    variants="",
    samples=lambda make: [(make(3, 2), make(2, low=1, high=2), make(2, 4), make(2) > 0)],
)
def inverted(U: Tensor, S: Tensor, Vh: Tensor, kept: Tensor) -> Tensor:
    """Return the pseudoinverse of `U @ diag(S) @ Vh`, without the values that are not kept."""
    return adjoint(Vh) * aten.where(kept, S.reciprocal(), 0).unsqueeze(-2) @ adjoint(U)


@pseudoinverse.derivative("A")
def pseudoinverse_gradient(grad: Tensor, A: Tensor, result: Tensor) -> Tensor:
    if A.shape[-2] < A.shape[-1]:  # Keep the square intermediates small.
        return adjoint(pseudoinverse_gradient(adjoint(grad), adjoint(A), adjoint(result)))
    P, Ph = result, adjoint(result)
    along, across = grad @ Ph, adjoint(grad) @ (P @ Ph)
    rows = Ph @ adjoint(along)
    return across - A @ (P @ across) + rows - rows @ (P @ A) - Ph @ along


@composite(
    "pinverse(Tensor self, float rcond=1e-15) -> Tensor",
    autocast="float32",
    samples=rectangular_samples,
)
def pinverse(self: Tensor, rcond: float) -> Tensor:
    """Return the pseudoinverse, without singular values below `rcond` times the largest."""
    return pseudoinverse(self, 0.0, rcond)
