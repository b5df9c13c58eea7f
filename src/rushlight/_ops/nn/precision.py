"""Layers on narrow floats compute in float32, and round once at the end."""

from __future__ import annotations

from rushlight._core import dtypes
from rushlight._core.tensor import Tensor


def widened(tensor: Tensor) -> Tensor:
    """Return a floating-point tensor in the dtype that arithmetic on it is carried out in."""
    dtype = tensor._spec.dtype
    if not dtype.is_floating_point:
        raise NotImplementedError(f"not implemented for {dtype}")
    return tensor if dtype.itemsize >= 4 else tensor.to(dtypes.float32)
