"""Which GPU this process uses, and what it is."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from rushlight._api.legacy_types import LEGACY_NAMES, TensorType
from rushlight._core import gpu
from rushlight._core.devices import CUDA, Device, backend_of
from rushlight._core.gpu import device_count
from rushlight._core.state import settle_all

__all__ = [
    "current_device", "device", "device_count", "get_device_capability", "get_device_name",
    "get_device_properties", "init", "is_available", "is_bf16_supported", "is_initialized",
    "is_tf32_supported", "set_device", "synchronize",
]  # fmt: skip

for _dtype, _name in LEGACY_NAMES.items():
    _members = {"dtype": _dtype, "place": CUDA, "is_cuda": True, "__module__": "rushlight.cuda"}
    globals()[f"{_name}Tensor"] = TensorType(f"{_name}Tensor", (), _members)
    __all__.append(f"{_name}Tensor")


def selected(device: Any = None) -> int:
    """Return the index of this process's GPU, which `device` must name if it is given."""
    named = Device("cuda" if device is None else device)
    if named.type != "cuda":
        raise ValueError(f"Expected a cuda device, but got: {named}")
    return backend_of(named).index  # type: ignore[return-value]


def is_available() -> bool:
    """Return whether there is a GPU."""
    return device_count() > 0


def init() -> None:
    """Start using the GPU now."""
    selected()


def is_initialized() -> bool:
    """Return whether the GPU has been used."""
    return gpu.state.index is not None


def current_device() -> int:
    """Return the index of this process's GPU."""
    return gpu.state.index or 0


def set_device(device: Any) -> None:
    """Choose this process's GPU. That can be done only before another has been used."""
    if not (isinstance(device, int) and device < 0):
        selected(device)


@contextlib.contextmanager
def device(device: Any) -> Iterator[None]:
    """A block that uses `device`, which must be this process's GPU."""
    if device is not None:
        set_device(device)
    yield


def synchronize(device: Any = None) -> None:
    """Wait for all work on the GPU."""
    selected(device)
    settle_all("synchronize()")
    gpu.stream()
    gpu.cuda().runtime.deviceSynchronize()


def get_device_properties(device: Any = None) -> Any:
    """Return any GPU's `name`, `major`, `minor`, `total_memory` and `multi_processor_count`."""
    index = None if device is None else Device(device).index
    found = gpu.cuda().runtime.getDeviceProperties(current_device() if index is None else index)
    return SimpleNamespace(
        name=found["name"].decode(),
        major=found["major"],
        minor=found["minor"],
        total_memory=found["totalGlobalMem"],
        multi_processor_count=found["multiProcessorCount"],
    )


def get_device_name(device: Any = None) -> str:
    """Return a GPU's name."""
    return get_device_properties(device).name


def get_device_capability(device: Any = None) -> tuple[int, int]:
    """Return a GPU's compute capability."""
    properties = get_device_properties(device)
    return properties.major, properties.minor


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Return whether the GPU multiplies bfloat16 matrices, as it does TF32 ones."""
    return get_device_capability() >= (8, 0)


is_tf32_supported = is_bf16_supported
