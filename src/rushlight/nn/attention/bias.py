"""Causal masks for queries and keys of different lengths, as boolean tensors."""

from __future__ import annotations

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor

__all__ = ["causal_lower_right", "causal_upper_left"]


def causal_upper_left(queries: int, keys: int) -> Tensor:
    """Return the causal mask in which the first query sees the first key alone."""
    return aten.arange(keys) <= aten.arange(queries).unsqueeze(1)


def causal_lower_right(queries: int, keys: int) -> Tensor:
    """Return the causal mask in which the last query sees every key."""
    return aten.arange(keys) <= aten.arange(keys - queries, keys).unsqueeze(1)
