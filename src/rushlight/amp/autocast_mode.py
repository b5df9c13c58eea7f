"""Autocast, and the decorators that make a custom autograd function follow it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from rushlight._api.autocast import (
    autocast,
    get_autocast_dtype,
    is_autocast_available,
    is_autocast_enabled,
)
from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.tensor import Tensor
from rushlight.utils._pytree import tree_map_only

__all__ = ["autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]


def _cast(value: Any, device_type: str, dtype: DType) -> Any:
    def cast(tensor: Tensor) -> Tensor:
        is_eligible = tensor.is_floating_point() and tensor.dtype is not dtypes.float64
        return tensor.to(dtype) if is_eligible and tensor.device.type == device_type else tensor

    return tree_map_only(Tensor, cast, value)


def custom_fwd(
    fwd: Callable[..., Any] | None = None, *, device_type: str, cast_inputs: DType | None = None
) -> Any:
    """Decorate a `forward`. With `cast_inputs`, autocast casts its inputs to that and is off."""
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    @functools.wraps(fwd)
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        enabled = is_autocast_enabled(device_type)
        ctx._dtype = get_autocast_dtype(device_type)
        ctx._fwd_used_autocast = enabled and cast_inputs is None
        if cast_inputs is None or not enabled:
            return fwd(ctx, *args, **kwargs)
        with autocast(device_type, enabled=False):
            args, kwargs = _cast((args, kwargs), device_type, cast_inputs)
            return fwd(ctx, *args, **kwargs)

    return forward


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str) -> Any:
    """Decorate a `backward`, so that it runs with the autocast settings of its `forward`."""
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        with autocast(device_type, ctx._dtype, ctx._fwd_used_autocast):
            return bwd(ctx, *args, **kwargs)

    return backward
