"""The default device, the default generator's state, and preferences that libraries consult."""

from __future__ import annotations

import threading
from typing import Any

from rushlight._core import devices, gpu, registry
from rushlight._core.devices import CPU, Device
from rushlight._core.generator import default_generator
from rushlight._core.state import local
from rushlight._core.tensor import Tensor

__all__ = [
    "SymBool", "SymFloat", "SymInt", "are_deterministic_algorithms_enabled", "get_default_device",
    "get_deterministic_debug_mode", "get_float32_matmul_precision", "get_rng_state",
    "initial_seed", "is_deterministic_algorithms_warn_only_enabled", "seed", "set_default_device",
    "set_deterministic_debug_mode", "set_float32_matmul_precision", "set_flush_denormal",
    "set_rng_state", "use_deterministic_algorithms",
]  # fmt: skip

_DEBUG_MODES = ("default", "warn", "error")
_PRECISIONS = ("highest", "high", "medium")
_preferences: dict[str, Any] = {"deterministic": False, "warn_only": False, "matmul": "highest"}
_default_device = threading.local()


def set_default_device(device: Any) -> None:
    """Set where this thread's factories put tensors, outside any `with torch.device(...)`."""
    backend = CPU if device is None else devices.backend_of(Device(device))
    blocks = local.devices[getattr(_default_device, "is_set", False) :]
    # The CPU is left off the stack, since any entry takes operators off their fast path.
    _default_device.is_set = backend is not CPU
    local.change(devices=(backend,) * _default_device.is_set + blocks)


def get_default_device() -> Device:
    """Return where factories put tensors."""
    return devices.backend_of(None)


def seed() -> int:
    """Seed the default generator unpredictably, and return the seed."""
    return default_generator.seed()


def initial_seed() -> int:
    """Return the default generator's seed."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """Return the default generator's state, as bytes that PyTorch can also read."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Restore a state that `get_rng_state` returned."""
    default_generator.set_state(new_state)


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Demand reproducible results. On the CPU they always are; a GPU then scatters in order."""
    if not isinstance(mode, bool):
        raise RuntimeError(f"use_deterministic_algorithms expects a bool, got {mode!r}")
    _preferences.update(deterministic=mode, warn_only=warn_only)
    changes, gpu.state.is_deterministic = mode != gpu.state.is_deterministic, mode
    if changes and gpu.state.index is not None:
        registry.invalidate()


def are_deterministic_algorithms_enabled() -> bool:
    """Return what `use_deterministic_algorithms` was last given."""
    return _preferences["deterministic"]


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """Return what `use_deterministic_algorithms` was last given as `warn_only`."""
    return _preferences["warn_only"]


def set_deterministic_debug_mode(debug_mode: int | str) -> None:
    """`use_deterministic_algorithms` by name or number: "default", "warn" or "error"."""
    if debug_mode not in (*_DEBUG_MODES, 0, 1, 2):
        raise RuntimeError(f"invalid value of debug_mode {debug_mode!r}: use one of {_DEBUG_MODES}")
    level = _DEBUG_MODES.index(debug_mode) if isinstance(debug_mode, str) else debug_mode
    use_deterministic_algorithms(level > 0, warn_only=level == 1)


def get_deterministic_debug_mode() -> int:
    """Return 0, 1 or 2 for "default", "warn" or "error"."""
    return (2 - _preferences["warn_only"]) * _preferences["deterministic"]


def set_float32_matmul_precision(precision: str) -> None:
    """Set the least precision that products may have. Below "highest", a GPU uses TF32."""
    if precision not in _PRECISIONS:
        raise RuntimeError(f"precision must be one of {_PRECISIONS}, got {precision!r}")
    _preferences["matmul"], gpu.state.allows_tf32 = precision, precision != "highest"


def get_float32_matmul_precision() -> str:
    """Return what `set_float32_matmul_precision` was last given."""
    return _preferences["matmul"]


def set_flush_denormal(mode: bool) -> bool:
    """Return False, which says that flushing denormals to zero is not supported."""
    return False


class SymInt:
    """The type of a symbolic size, for annotations and `isinstance`. Sizes here are plain."""


class SymFloat:
    """The type of a symbolic float, for annotations and `isinstance`."""


class SymBool:
    """The type of a symbolic truth value, for annotations and `isinstance`."""
