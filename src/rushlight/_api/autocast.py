"""Automatic mixed precision: operators that gain from it run in a narrower float."""

from __future__ import annotations

import functools
import threading
import warnings
from collections.abc import Callable
from typing import Any

from rushlight._core import dtypes
from rushlight._core.devices import Device, is_available
from rushlight._core.dtypes import DType
from rushlight._core.state import local

__all__ = [
    "autocast", "autocast_decrement_nesting", "autocast_increment_nesting", "clear_autocast_cache",
    "get_autocast_cpu_dtype", "get_autocast_dtype", "get_autocast_gpu_dtype",
    "is_autocast_cache_enabled", "is_autocast_cpu_enabled", "is_autocast_enabled",
    "set_autocast_cache_enabled", "set_autocast_cpu_dtype", "set_autocast_cpu_enabled",
    "set_autocast_dtype", "set_autocast_enabled", "set_autocast_gpu_dtype",
]  # fmt: skip


class _Settings(threading.local):
    """Everything but whether autocast is on, which `local.autocast` says."""

    def __init__(self) -> None:
        self.dtypes: dict[str, DType] = {"cpu": dtypes.bfloat16}
        self.caches = True
        self.depth = 0


_settings = _Settings()


def is_autocast_available(device_type: str) -> bool:
    """Return whether devices of this type have autocast."""
    return Device(device_type).type != "meta"


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Return whether autocast is on in this thread."""
    return device_type in (local.autocast or ())


def set_autocast_enabled(device_type: Any, enabled: bool | None = None) -> None:
    """Turn autocast on or off. A lone truth value is for CUDA."""
    if enabled is None:
        device_type, enabled = "cuda", device_type
    targets = {kind: dtype for kind, dtype in (local.autocast or {}).items() if kind != device_type}
    if enabled:
        targets[device_type] = get_autocast_dtype(device_type)
    local.change(autocast=targets or None)


def get_autocast_dtype(device_type: str) -> DType:
    """Return the narrow dtype that autocast uses."""
    return _settings.dtypes.get(device_type, dtypes.float16)


def set_autocast_dtype(device_type: str, dtype: DType) -> None:
    """Set the narrow dtype that autocast uses."""
    if not isinstance(dtype, DType) or not dtype.is_floating_point:
        raise TypeError(f"the autocast dtype must be a floating-point dtype, got {dtype!r}")
    _settings.dtypes[device_type] = dtype
    set_autocast_enabled(device_type, is_autocast_enabled(device_type))


is_autocast_cpu_enabled = functools.partial(is_autocast_enabled, "cpu")
set_autocast_cpu_enabled = functools.partial(set_autocast_enabled, "cpu")
get_autocast_cpu_dtype = functools.partial(get_autocast_dtype, "cpu")
set_autocast_cpu_dtype = functools.partial(set_autocast_dtype, "cpu")
get_autocast_gpu_dtype = functools.partial(get_autocast_dtype, "cuda")
set_autocast_gpu_dtype = functools.partial(set_autocast_dtype, "cuda")


def is_autocast_cache_enabled() -> bool:
    """Return whether casts of weights may be reused. They never are, so they cannot be stale."""
    return _settings.caches


def set_autocast_cache_enabled(enabled: bool) -> None:
    """Set whether casts of weights may be reused."""
    _settings.caches = bool(enabled)


def clear_autocast_cache() -> None:
    """Make later casts see the current weights, which they always do."""


def autocast_increment_nesting() -> int:
    """Count the start of an autocast region, and return how many are open."""
    _settings.depth += 1
    return _settings.depth


def autocast_decrement_nesting() -> int:
    """Count the end of an autocast region, and return how many are open."""
    _settings.depth -= 1
    return _settings.depth


class autocast:
    """A context manager or decorator under which products run in `dtype`, and losses in float32.

    For a device that is not available it warns and does nothing.
    """

    def __init__(
        self,
        device_type: str,
        dtype: DType | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if not isinstance(device_type, str):
            raise ValueError(f"Expected `device_type` of type `str`, got: `{type(device_type)}`")
        if not is_autocast_available(device_type):
            raise RuntimeError(
                f"User specified an unsupported autocast device_type '{device_type}'"
            )
        self.device = Device(device_type).type
        self.fast_dtype = dtype or get_autocast_dtype(self.device)
        problem = None
        if not is_available(self.device):
            problem = f"{self.device.upper()} is not available"
        elif self.device == "cpu" and self.fast_dtype not in (dtypes.bfloat16, dtypes.float16):
            problem = f"In CPU autocast, the target dtype {dtype} is not supported"
        if enabled and problem:
            warnings.warn(f"{problem}. Disabling autocast.", stacklevel=2)
        self._enabled = enabled and not problem
        self._cache_enabled = _settings.caches if cache_enabled is None else cache_enabled
        self._outer: list[tuple[bool, DType, bool]] = []

    def _set(self, enabled: bool, dtype: DType, caches: bool) -> None:
        _settings.dtypes[self.device], _settings.caches = dtype, caches
        set_autocast_enabled(self.device, enabled)

    def __enter__(self) -> autocast:
        device = self.device
        self._outer.append(
            (is_autocast_enabled(device), get_autocast_dtype(device), _settings.caches)
        )
        self._set(bool(self._enabled), self.fast_dtype, self._cache_enabled)
        autocast_increment_nesting()
        return self

    def __exit__(self, *exception: object) -> None:
        autocast_decrement_nesting()
        self._set(*self._outer.pop())

    def __call__(self, func: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(func)
        def call(*args: Any, **kwargs: Any) -> Any:
            # A new one for each call, since threads may share the function.
            with autocast(self.device, self.fast_dtype, self._enabled, self._cache_enabled):
                return func(*args, **kwargs)

        return call
