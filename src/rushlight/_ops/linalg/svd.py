"""The singular value decomposition, and what rests on it: rank, pseudoinverse, least squares."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, broadcast_shapes
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.linalg.common import (
    RUNS_AT_ONCE,
    adjoint,
    check_lapack,
    converged,
    diagonal,
    is_vector_system,
    matrices,
    rectangular_samples,
    regular,
    require_finite,
    vectors,
)
from rushlight._ops.linalg.eigen import (
    check_phase_invariant,
    eigh,
    eigvalsh,
    over_gaps,
    with_diagonal,
)
from rushlight._ops.products.vectors import check_same_dtype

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


@svd.kernel
def _svd_kernel(A: np.ndarray, full_matrices: bool, driver: None) -> Any:
    require_finite(A)
    return converged(np.linalg.svd, A, full_matrices)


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


@svdvals.kernel
def _svdvals_kernel(A: np.ndarray, driver: None) -> np.ndarray:
    require_finite(A)
    return converged(np.linalg.svdvals, A)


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


def _significant(S: Tensor, A: Tensor, atol: Tolerance, rtol: Tolerance) -> Tensor:
    """Return which of `A`'s singular values exceed both tolerances."""

    def as_tensor(tolerance: Any) -> Tensor:
        if not isinstance(tolerance, Tensor):
            return S.new_full((1,), tolerance, dtype=dtypes.float64)
        if tolerance.is_complex():
            raise RuntimeError(f"a tolerance of complex type is not supported: {tolerance.dtype}")
        return tolerance.unsqueeze(-1)

    absolute = as_tensor(0.0 if atol is None else atol)
    rounding = float(np.finfo(S.dtype.numpy).eps) * max(A.shape[-2:])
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
    S = eigvalsh(self).abs() if hermitian else svdvals(self)
    return _significant(S, self, atol, rtol).sum(-1)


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
    inverted = aten.where(_significant(S.abs(), A, atol, rtol), S.reciprocal(), 0)
    return adjoint(Vh) * inverted.unsqueeze(-2) @ adjoint(U)


@pseudoinverse.derivative("A")
def _pseudoinverse_gradient(grad: Tensor, A: Tensor, result: Tensor) -> Tensor:
    if A.shape[-2] < A.shape[-1]:  # Keep the square intermediates small.
        return adjoint(_pseudoinverse_gradient(adjoint(grad), adjoint(A), adjoint(result)))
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


def _tall_systems(make: Any) -> list[Any]:
    return [(regular(make, 2, 4, 3), make(2, 4, 2)), (regular(make, 2, 3), make(2, 1))]


@fused(
    "_least_squares(Tensor A, Tensor B, float? rcond=None) -> (Tensor, Tensor, Tensor)",
    variants="",
    samples=_tall_systems,
)
def least_squares(A: Tensor, B: Tensor, rcond: float | None) -> tuple[Tensor, Tensor, Tensor]:
    """Return the shortest `X` that brings `A @ X` nearest to `B`, the rank and singular values."""
    U, S, Vh = svd(A, False)
    kept = _significant(S, A, None, rcond)
    # Forming the pseudoinverse first would lose digits in the residual.
    coordinates = aten.where(kept.unsqueeze(-1), adjoint(U) @ B / S.unsqueeze(-1), 0)
    return adjoint(Vh) @ coordinates, kept.sum(-1), S


@least_squares.derivative("A", "B")
def _least_squares_gradients(
    grad: Tensor, A: Tensor, B: Tensor, rcond: float | None, needs: Sequence[bool]
) -> Any:
    inverse = pseudoinverse(A, None, rcond)
    of_A = _pseudoinverse_gradient(grad @ adjoint(B), A, inverse) if needs[0] else None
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

    Every `driver` computes it from the SVD, and fills only the results that LAPACK's would.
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
    if rcond is not None and rcond < 0:
        rcond = float(np.finfo(self.dtype.numpy).eps)
    solution, rank, S = least_squares(self, B, 0.0 if driver == "gels" else rcond)
    batch = broadcast_shapes(self.shape[:-2], B.shape[:-2])
    residuals, by_svd = S.new_empty(0), driver in ("gelsd", "gelss")
    if rows > columns and (driver == "gels" or (by_svd and bool((rank == columns).all()))):
        error = self @ solution - B
        residuals = aten.real(error * error.conj()).sum(-2)
    return (
        solution.squeeze(-1) if is_vector else solution,
        residuals,
        rank.new_empty(0) if driver == "gels" else rank.expand(batch).contiguous(),
        S.expand(*batch, -1).contiguous() if by_svd else S.new_empty(0),
    )
