"""The assertions that models state about sizes and values, and a device's module."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from rushlight._core.devices import Device
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor

__all__ = [
    "_check", "_check_index", "_check_is_size", "_check_tensor_all", "_check_tensor_all_with",
    "_check_type", "_check_value", "_check_with", "get_device_module", "sym_constrain_range",
    "sym_constrain_range_for_size",
]  # fmt: skip

Message = Callable[[], Any] | None


def _check_with(error_type: type[Exception], cond: Any, message: Message = None) -> None:
    """Raise `error_type` unless `cond` holds. `message` is called only then."""
    if hasattr(cond, "tracer"):  # Symbolic: the exported program checks it as it runs.
        aten._assert_scalar(cond, "torch._check failed")
    elif not cond:
        raise error_type(str(message()) if message else "Expected cond to be True, but got False")


def _check_tensor_all_with(
    error_type: type[Exception], cond: Tensor, message: Message = None
) -> None:
    """Raise `error_type` unless every element of `cond` is true."""
    _check_with(error_type, cond.all(), message)


def _check_is_size(i: Any, message: Message = None, *, max: Any = None) -> None:
    """Raise unless `i` could be the size of a dimension, of at most `max`."""
    _check(i >= 0, message)
    _check(max is None or i <= max, message)


def sym_constrain_range(size: Any, *, min: int | None = None, max: int | None = None) -> None:
    """Raise unless an integer, which may be symbolic, is within the bounds."""
    for holds in (min is None or size >= min, max is None or size <= max):
        _check(holds, lambda: f"Invalid value range for {size} between [{min}, {max}]")


def sym_constrain_range_for_size(
    size: Any, *, min: int | None = None, max: int | None = None
) -> None:
    """`sym_constrain_range`, with a lower bound of 0 unless another is given."""
    if max is not None and max <= 2:
        raise RuntimeError(f"the max of a size must be greater than 2, got {max}")
    sym_constrain_range(size, min=min or 0, max=max)


_check = functools.partial(_check_with, RuntimeError)
_check_index = functools.partial(_check_with, IndexError)
_check_type = functools.partial(_check_with, TypeError)
_check_value = functools.partial(_check_with, ValueError)
_check_tensor_all = functools.partial(_check_tensor_all_with, RuntimeError)


def get_device_module(device: Any = None) -> ModuleType:
    """Return the module for a kind of device, such as `torch.cuda`; by default `torch.cpu`."""
    kind = "cpu" if device is None else Device(device).type
    try:
        return importlib.import_module(f"rushlight.{kind}")
    except ModuleNotFoundError:
        raise RuntimeError(f"Device '{kind}' does not have a corresponding module") from None
