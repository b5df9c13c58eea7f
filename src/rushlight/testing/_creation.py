"""`make_tensor`: random inputs for tests."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.devices import MemoryFormat
from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor


def _interval(dtype: DType, low: float | None, high: float | None) -> tuple[float, float]:
    """Return the half-open range to draw from, within what `dtype` can hold."""
    least: float
    most: float
    if dtype is dtypes.bool:
        least, most, default = 0, 2, (0, 2)
    elif dtype.is_inexact:
        most = float(dtypes.finfo(dtype.to_real()).max)
        least, default = -most, (-9, 9)
    else:
        limits = np.iinfo(dtype.numpy)
        least, most, default = int(limits.min), min(int(limits.max) + 1, 2**63 - 1), (-9, 10)
    low, high = default[0] if low is None else low, default[1] if high is None else high
    if not low <= high or (low == high and not dtype.is_inexact):
        raise ValueError(f"`low` must be less than `high`, but got {low} >= {high}")
    if high < least or low >= most:
        raise ValueError(f"the interval [{low}, {high}) holds no value of {dtype}")
    low, high = max(low, least), min(high, most)
    return (low, high) if dtype.is_inexact else (math.ceil(low), math.ceil(high))


def _uniform(shape: Any, dtype: DType, device: Any, low: float, high: float) -> Tensor:
    if dtype.itemsize == 1:
        return _uniform(shape, dtypes.float32, device, low, high).to(dtype)
    result = aten.empty(shape, dtype=dtype, device=device)
    parts = aten.view_as_real(result) if dtype.is_complex else result
    if high - low >= float(dtypes.finfo(parts.dtype).max):
        parts.uniform_(low / 2, high / 2).mul_(2)
    else:
        parts.uniform_(low, high)
    return result


def make_tensor(
    *shape: Any,
    dtype: DType,
    device: Any,
    low: float | None = None,
    high: float | None = None,
    requires_grad: bool = False,
    noncontiguous: bool = False,
    exclude_zero: bool = False,
    memory_format: MemoryFormat | None = None,
) -> Tensor:
    """Return a tensor of values drawn uniformly from `[low, high)`, by default about -9 to 9."""
    if len(shape) == 1 and isinstance(shape[0], (tuple, list)):
        shape = tuple(shape[0])
    if noncontiguous and memory_format is not None:
        raise ValueError("`noncontiguous` and `memory_format` are mutually exclusive")
    if requires_grad and not dtype.is_inexact:
        raise ValueError(f"`requires_grad=True` is not supported for {dtype}")
    low, high = _interval(dtype, low, high)
    spaced = noncontiguous and math.prod(shape) > 1
    shape = (*shape[:-1], 2 * shape[-1]) if spaced else shape
    if dtype.is_inexact:
        result = _uniform(shape, dtype, device, low, high)
    else:
        result = aten.randint(low, high, shape, dtype=dtype, device=device)
    if exclude_zero:
        least = float(dtypes.finfo(dtype.to_real()).tiny) if dtype.is_inexact else 1
        result.masked_fill_(result == 0, least)
    if spaced:
        result = result[..., 1::2].detach()
    elif memory_format is not None:
        result = result.clone(memory_format=memory_format)
    return result.requires_grad_(requires_grad)
