"""What every loss shares: how its elements are reduced to a result, and how it is declared."""

from __future__ import annotations

from typing import Any

from rushlight._core.tensor import Tensor
from rushlight._ops.declare import Declare, fused

NONE, MEAN, SUM = 0, 1, 2


def reduced(losses: Tensor, reduction: int) -> Tensor:
    """Return the losses, their mean or their sum."""
    if reduction not in (NONE, MEAN, SUM):
        raise RuntimeError(f"reduction must be 0 (none), 1 (mean) or 2 (sum), got {reduction}")
    return losses.mean() if reduction == MEAN else losses.sum() if reduction == SUM else losses


def per_element(grad: Tensor, count: int, reduction: int) -> Tensor:
    """Return the gradient of each of `count` losses, from that of their reduction."""
    return grad / count if reduction == MEAN else grad


def loss(schema: str, variants: str = "", **options: Any) -> Declare:
    """Declare a loss: one call, and in full precision under autocast."""
    return fused(schema, variants=variants, autocast="float32", **options)
