"""Devices, layouts and memory formats."""

from __future__ import annotations

from typing import Any

from rushlight._core import gpu
from rushlight._core.state import local

_TYPES = ("cpu", "cuda", "meta", "mps", "xpu", "xla", "hpu", "mtia", "privateuseone")


class Device:
    """Where a tensor's memory is. Inside a `with` block, factories use it by default."""

    __slots__ = ("index", "type")
    type: str
    index: int | None

    def __init__(self, type: str | int | Device, index: int | None = None) -> None:
        if isinstance(type, (Device, int)):
            type = f"cuda:{type}" if isinstance(type, int) else str(type)
        elif not isinstance(type, str):
            raise TypeError(f"a device is a string, an index or a device, not {type!r}")
        name, colon, number = type.partition(":")
        if name not in _TYPES or (colon and (index is not None or not number.isdigit())):
            raise RuntimeError(f"invalid device string {type!r}: the types are {', '.join(_TYPES)}")
        if index is not None and index < 0:
            raise RuntimeError(f"a device index must not be negative, got {index}")
        self.type, self.index = name, int(number) if colon else index

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and (self.type, self.index) == (other.type, other.index)

    def __hash__(self) -> int:
        return hash((self.type, self.index))

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type={self.type!r}{index})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self.type,) if self.index is None else (self.type, self.index)

    def __enter__(self) -> Device:
        local.change(devices=(*local.devices, self))
        return self

    def __exit__(self, *exception: object) -> None:
        local.change(devices=local.devices[:-1])


Device.__module__, Device.__name__, Device.__qualname__ = "rushlight", "device", "device"
CPU, META, CUDA = Device("cpu"), Device("meta"), Device("cuda", 0)


def is_available(device_type: str) -> bool:
    return device_type == "cpu" or (device_type == "cuda" and gpu.device_count() > 0)


def backend_of(device: Device | None) -> Device:
    """Return the one instance that stands for `device`, or for the default device."""
    if device is None:
        device = local.devices[-1] if local.devices else CPU
    if device.type == "cpu":
        return CPU
    if device.type == "meta":
        return META
    if device.type == "cuda":
        CUDA.index = gpu.select(device.index)
        return CUDA
    raise RuntimeError(f"device '{device}' is not available: there are 'cpu', 'cuda' and 'meta'")


class _Named:
    __module__ = "rushlight"

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"torch.{self.name}"

    def __reduce__(self) -> str:
        return self.name


class Layout(_Named):
    """How a tensor's elements are arranged: strided, or one of the sparse forms."""

    __module__ = "rushlight"


class MemoryFormat(_Named):
    """The order of a dense tensor's dimensions in memory."""

    __module__ = "rushlight"


strided = Layout("strided")
sparse_coo = Layout("sparse_coo")
contiguous_format = MemoryFormat("contiguous_format")
preserve_format = MemoryFormat("preserve_format")
channels_last = MemoryFormat("channels_last")
channels_last_3d = MemoryFormat("channels_last_3d")
