"""Distances between all pairs of rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.linalg.common import check_matrices
from rushlight._ops.products.vectors import check_same_dtype
from rushlight._ops.reductions.norms import vector_norm

# From this many rows on, the speed of a matrix product outweighs the digits that it cancels.
_PRODUCT_FROM = 26


def _check_points(points: Tensor, p: float) -> None:
    check_matrices(points, "of points")
    if not points.is_floating_point():
        raise RuntimeError(f"only supports floating-point dtypes, got {points.dtype}")
    if p < 0:
        raise RuntimeError(f"only supports non-negative p values, got {p}")


def _point_sets(make: Any) -> list[Any]:
    return [(make(2, 3, 4), make(5, 4))]


@fused("_euclidean_dist(Tensor x1, Tensor x2) -> Tensor", samples=_point_sets)
def euclidean(x1: Tensor, x2: Tensor) -> Tensor:
    """Return the Euclidean distances between rows, from their dot products."""
    squares = (x1 * x1).sum(-1).unsqueeze(-1) + (x2 * x2).sum(-1).unsqueeze(-2)
    return (squares - (x1 * 2) @ x2.transpose(-1, -2)).clamp_min(0).sqrt()


@euclidean.derivative("x1", "x2")
def _euclidean_gradients(
    grad: Tensor, x1: Tensor, x2: Tensor, result: Tensor, needs: Sequence[bool]
) -> Any:
    coincide = result == 0
    pull = aten.where(coincide, 0, grad / aten.where(coincide, 1, result))
    return tuple(
        own * weights.sum(-1, True) - weights @ other if needed else None
        for needed, own, other, weights in zip(needs, (x1, x2), (x2, x1), (pull, pull.mT))
    )


@composite(
    "cdist(Tensor x1, Tensor x2, float p=2., int? compute_mode=None) -> Tensor",
    variants="",
    autocast="float32",
    samples=lambda make: [(*_point_sets(make)[0], p, 1) for p in (1.0, 2.0, 3.0)],
)
def cdist(x1: Tensor, x2: Tensor, p: float, compute_mode: int | None) -> Tensor:
    """Return the distance of order `p` from each row of `x1` to each row of `x2`.

    A Euclidean one uses a matrix product always if `compute_mode` is 1, and never if it is 2.
    """
    _check_points(x1, p)
    _check_points(x2, p)
    check_same_dtype(x1, x2)
    if x1.shape[-1] != x2.shape[-1]:
        raise RuntimeError(
            f"X1 and X2 must have the same number of columns, got {x1.shape[-1]} and {x2.shape[-1]}"
        )
    if compute_mode not in (None, 0, 1, 2):
        raise RuntimeError(f"possible modes: 0, 1, 2, but got {compute_mode}")
    is_large = max(x1.shape[-2], x2.shape[-2]) >= _PRODUCT_FROM
    if p == 2 and (compute_mode == 1 if compute_mode else is_large):
        return euclidean(x1, x2)
    return direct(x1, x2, p)


@fused(
    "_pairwise_norms(Tensor x1, Tensor x2, float p=2.) -> Tensor", variants="", samples=_point_sets
)
def direct(x1: Tensor, x2: Tensor, p: float) -> Tensor:
    """Return the norm of the difference of each pair of rows."""
    differences = x1.unsqueeze(-2) - x2.unsqueeze(-3)
    return vector_norm(differences, p, -1) if x1.shape[-1] else differences.sum(-1)
