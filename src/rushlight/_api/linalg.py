"""The top-level linear algebra that is not an operator: older signatures and low-rank methods."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor, method

__all__ = ["cdist", "lobpcg", "lu", "pca_lowrank", "svd_lowrank"]

_COMPUTE_MODES = {
    "use_mm_for_euclid_dist_if_necessary": None,
    "use_mm_for_euclid_dist": 1,
    "donot_use_mm_for_euclid_dist": 2,
}


def cdist(
    x1: Tensor,
    x2: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
) -> Tensor:
    """Return the distance of order `p` from each row of `x1` to each row of `x2`."""
    if compute_mode not in _COMPUTE_MODES:
        raise ValueError(f"cdist(): {compute_mode!r} is not a valid value for compute_mode")
    return aten.cdist(x1, x2, p, _COMPUTE_MODES[compute_mode])


@method
def lu(
    A: Tensor, pivot: bool = True, get_infos: bool = False, out: Sequence[Tensor] | None = None
) -> Any:
    """Return the packed LU factors and the pivots, and if `get_infos`, LAPACK's codes."""
    if out is not None and not get_infos:
        out = (*out, out[1].new_empty(0))
    return tuple(aten.linalg_lu_factor_ex(A, pivot=pivot, out=out))[: 3 if get_infos else 2]


def svd_lowrank(
    A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Approximate the `q` leading singular triples `U, S, V` of `A - M`, from a random subspace.

    Each of the `niter` rounds of power iteration makes that subspace more accurate.
    """
    A = A if M is None else A - M
    is_wide = A.shape[-2] < A.shape[-1]
    tall = A.mH if is_wide else A
    probes = aten.randn(tall.shape[-1], 6 if q is None else q, dtype=A.dtype, device=A.device)
    basis = aten.linalg_qr(tall @ probes).Q
    for _ in range(2 if niter is None else niter):
        basis = aten.linalg_qr(tall @ aten.linalg_qr(tall.mH @ basis).Q).Q
    U, S, Vh = aten.linalg_svd(basis.mH @ tall, False)
    return (Vh.mH, S, basis @ U) if is_wide else (basis @ U, S, Vh.mH)


def lobpcg(
    A: Tensor,
    k: int | None = None,
    B: Tensor | None = None,
    X: Tensor | None = None,
    n: int | None = None,
    iK: Tensor | None = None,
    niter: int | None = None,
    tol: float | None = None,
    largest: bool | None = None,
    method: str | None = None,
    tracker: Any = None,
    **tuning: Any,
) -> tuple[Tensor, Tensor]:
    """Return the `k` largest, or smallest, eigenvalues of `A @ x = value * B @ x`, and vectors.

    The problem is solved directly, as a dense one, which gives what the iteration converges to.
    The arguments that steer an iteration therefore have no effect, and a `tracker` is refused.
    """
    if tracker is not None:
        raise NotImplementedError("lobpcg(): there are no iterations for a tracker to follow")
    if unknown := tuning.keys() - {"ortho_iparams", "ortho_fparams", "ortho_bparams"}:
        raise TypeError(f"lobpcg() got unexpected keyword arguments {sorted(unknown)}")
    k = (1 if X is None else X.shape[-1]) if k is None else k
    if not 0 < k <= A.shape[-1]:
        raise ValueError(f"lobpcg(): k must be between 1 and {A.shape[-1]}, got {k}")
    A, solve = A.to_dense(), aten.linalg_solve_triangular
    if B is not None:
        factor = aten.linalg_cholesky(B.to_dense())
        A = solve(factor, solve(factor, A, upper=False).mH, upper=False)
    values, vectors = aten.linalg_eigh(A)
    if largest is None or largest:
        values, vectors = values.flip(-1), vectors.flip(-1)
    vectors = vectors[..., :k]
    return values[..., :k], vectors if B is None else solve(factor.mH, vectors, upper=True)


def pca_lowrank(
    A: Tensor, q: int | None = None, center: bool = True, niter: int = 2
) -> tuple[Tensor, Tensor, Tensor]:
    """Approximate `q` principal components of the rows of `A`; `V` holds their directions."""
    most = min(A.shape[-2:])
    q = min(6, most) if q is None else q
    if not 0 <= q <= most:
        raise ValueError(f"pca_lowrank(): q must be non-negative and at most {most}, got {q}")
    if niter < 0:
        raise ValueError(f"pca_lowrank(): niter must be non-negative, got {niter}")
    return svd_lowrank(A, q, niter, A.mean(-2, True) if center else None)
