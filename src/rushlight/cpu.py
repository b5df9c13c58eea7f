"""The CPU, with the functions that code for any device calls."""

from __future__ import annotations

import functools
from typing import Any

import rushlight
from rushlight._compat.modules import submodule
from rushlight._core.state import settle_all

__path__: list[str] = []


def is_available() -> bool:
    """Return True."""
    return True


is_initialized = is_available


def device_count() -> int:
    """Return 1: all cores together are one device."""
    return 1


def current_device() -> str:
    """Return the name of the one device."""
    return "cpu"


def set_device(device: Any) -> None:
    """Do nothing: there is one device to choose from."""


def synchronize(device: Any = None) -> None:
    """Finish the work that `compile` has deferred."""
    settle_all("synchronize()")


def _autocast(enabled: bool = True, dtype: Any = None, cache_enabled: bool = True) -> Any:
    return rushlight.autocast("cpu", dtype, enabled, cache_enabled)


submodule(
    f"{__name__}.amp", autocast=_autocast, GradScaler=functools.partial(rushlight.GradScaler, "cpu")
)
