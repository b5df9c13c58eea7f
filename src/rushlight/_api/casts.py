"""`Tensor.to` and its shorthands."""

from __future__ import annotations

import functools
from typing import Any

from rushlight._core import devices, dtypes, gpu
from rushlight._core.arguments import converter
from rushlight._core.devices import Device, MemoryFormat
from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.schema import Argument, Type
from rushlight._core.spec import Spec
from rushlight._core.storage import Storage
from rushlight._core.tensor import Tensor, method, wrap

as_dtype = converter(Argument("dtype", Type("ScalarType", optional=True)))


@functools.lru_cache(64)
def _backend(device: Any) -> Device:
    return devices.backend_of(Device(device))


def _has_format(spec: Spec, memory_format: Any) -> bool:
    """Dimensions of size 1 can make a tensor fit both formats; then its strides decide."""
    if memory_format is devices.contiguous_format or not spec.contiguous:
        return spec.is_contiguous_in(memory_format)
    return spec.strides == spec.like(None, memory_format).strides


@method
def to(
    self: Tensor,
    *args: Any,
    device: Any = None,
    dtype: Any = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: MemoryFormat | None = None,
    tensor: Tensor | None = None,
) -> Tensor:
    """Return this tensor with the given dtype, device and memory format; itself if it has them."""
    spec, flags = self._spec, []
    for arg in args if tensor is None else (tensor, *args):
        if type(arg) is DType or isinstance(arg, type):
            dtype = arg
        elif isinstance(arg, Tensor):
            device, dtype = arg.device, arg.dtype
        elif isinstance(arg, bool):
            flags.append(arg)
        elif arg is not None:
            device = arg
    copy = copy or flags[1:] == [True]
    if isinstance(dtype, type):
        dtype = as_dtype(dtype)
    if device is not None and _backend(device) is spec.device:
        device = None
    same_format = memory_format in (None, devices.preserve_format) or _has_format(
        spec, memory_format
    )
    if dtype in (None, spec.dtype) and device is None and same_format and not copy:
        return self
    return aten._to_copy(self, dtype=dtype, device=device, memory_format=memory_format)


def _install_cast(name: str, dtype: DType) -> None:
    def cast(self: Tensor, memory_format: MemoryFormat | None = None) -> Tensor:
        if memory_format is not None:
            return self.to(dtype, memory_format=memory_format)
        return self if self._spec.dtype is dtype else aten._to_copy(self, dtype=dtype)

    cast.__name__, cast.__doc__ = name, f"Return this tensor as `{dtype}`."
    method(cast)


_SHORTHANDS = {"bool": dtypes.bool, "byte": dtypes.uint8, "char": dtypes.int8}
for _name, _dtype in (dtypes.ALIASES | _SHORTHANDS | {"bfloat16": dtypes.bfloat16}).items():
    _install_cast(_name, _dtype)


@method
def cpu(self: Tensor, memory_format: MemoryFormat | None = None) -> Tensor:
    """Return this tensor in main memory."""
    return self.to(device=devices.CPU, memory_format=memory_format)


@method
def cuda(self: Tensor, device: Any = None, non_blocking: bool = False, **options: Any) -> Tensor:
    """Return this tensor on a CUDA device."""
    return self.to(device="cuda" if device is None else device, **options)


@method
def pin_memory(self: Tensor, device: Any = None) -> Tensor:
    """Return a copy in page-locked memory, which only an accelerator can provide."""
    if not self.is_cpu or not devices.is_available("cuda"):
        raise RuntimeError(f"cannot pin memory without an accelerator, or that of {self.device}")
    if self.is_pinned():
        return self
    spec = self._spec.like()
    storage = Storage(gpu.pinned(spec.nbytes), spec.nbytes)
    return wrap(storage.array(spec, 0), spec, storage).copy_(self)
