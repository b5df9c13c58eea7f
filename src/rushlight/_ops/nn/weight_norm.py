"""Splitting a weight into its length and its direction."""

from __future__ import annotations

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite


@composite(
    "_weight_norm(Tensor v, Tensor g, int dim=0) -> Tensor",
    samples=lambda make: [(make(3, 4), make(3, 1))],
)
def weight_norm(v: Tensor, g: Tensor, dim: int) -> Tensor:
    """Return `v` with each slice along `dim` scaled to the length `g`."""
    return v * (g / aten.norm_except_dim(v, 2, dim))
