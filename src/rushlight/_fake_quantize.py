"""Rounding to the levels of a quantized dtype, for training that is aware of quantization.

The gradient is not the derivative: it passes straight through wherever a value is not clamped.
"""

from __future__ import annotations

from typing import Any

from rushlight._api.construction import as_tensor
from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor

_OUTSIDE = "`zero_point` must be between `quant_min` and `quant_max`"


def _rounded(input: Tensor, scale: Tensor, zero_point: Any, low: int, high: int) -> Tensor:
    if not input.is_floating_point():
        raise NotImplementedError(f"fake quantization needs floating point, got {input.dtype}")
    if low > high:
        raise RuntimeError(f"`quant_min` should be at most `quant_max`, got {low} and {high}")
    scale, values = scale.detach().float(), input.detach()
    # By the reciprocal, as quantized kernels do it: a quotient would round some ties otherwise.
    steps = values.to(dtypes.for_arithmetic(input.dtype)) * scale.reciprocal()
    if isinstance(zero_point, Tensor) and zero_point.is_floating_point():
        levels = (steps + zero_point).round()
    else:
        levels = steps.round() + zero_point
    clamped = aten.where(levels >= low, levels.clamp(max=high), low)  # A NaN becomes `low`.
    result = ((clamped - zero_point) * scale).to(input.dtype)
    return result + aten.where(clamped == levels, input - values, 0)


def fake_quantize_per_tensor_affine(
    input: Tensor, scale: Any, zero_point: Any, quant_min: int, quant_max: int
) -> Tensor:
    """Round to multiples of `scale`, clamped as if level `zero_point` stood for zero."""
    if isinstance(zero_point, Tensor):
        zero_point = zero_point.reshape(()).long()
    elif not quant_min <= zero_point <= quant_max:
        raise RuntimeError(f"{_OUTSIDE}, got {zero_point} for {quant_min} and {quant_max}")
    scale = as_tensor(scale, dtypes.float32, input.device).reshape(())
    return _rounded(input, scale, zero_point, quant_min, quant_max)


def fake_quantize_per_channel_affine(
    input: Tensor, scale: Tensor, zero_point: Tensor, axis: int, quant_min: int, quant_max: int
) -> Tensor:
    """`fake_quantize_per_tensor_affine` with a scale and a zero point for each index of `axis`."""
    if not 0 <= axis < input.ndim:
        raise RuntimeError(f"`axis` must be from 0 to {input.ndim - 1}, got {axis}")
    if not scale.shape == zero_point.shape == (input.shape[axis],):
        raise RuntimeError(
            f"scale and zero_point must be vectors of size {input.shape[axis]}, "
            f"got {list(scale.shape)} and {list(zero_point.shape)}"
        )
    if scale.dtype not in (dtypes.float32, dtypes.bfloat16):
        raise RuntimeError(f"scale must be float32 or bfloat16, got {scale.dtype}")
    if zero_point.dtype is dtypes.int32:
        aten._check_indices(zero_point, quant_min, quant_max + 1, _OUTSIDE + ", got {}", False)
    elif zero_point.dtype not in (dtypes.float32, dtypes.float16):
        raise RuntimeError(f"zero_point must be int32, float32 or float16, got {zero_point.dtype}")
    shape = (-1,) + (1,) * (input.ndim - axis - 1)
    return _rounded(input, scale.view(shape), zero_point.detach().view(shape), quant_min, quant_max)
