"""The constructors that predate `torch.tensor`: `Tensor(...)`, `LongTensor(...)` and `new`."""

from __future__ import annotations

import builtins
from typing import Any

import numpy as np

from rushlight._api.construction import as_tensor
from rushlight._api.modes import set_default_dtype
from rushlight._api.storages import LEGACY_NAMES, LEGACY_STORAGES, is_storage
from rushlight._core import devices, dtypes
from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.spec import Size
from rushlight._core.tensor import Tensor, method

__all__ = ["Storage", "set_default_tensor_type", "typename"]

Storage = LEGACY_STORAGES[dtypes.float32]


def _construct(args: tuple[Any, ...], dtype: DType, device: Any, size: Any = None) -> Tensor:
    """Return an uninitialised tensor for sizes, or a tensor for data, a tensor or a storage."""
    if len(args) != 1 or isinstance(args[0], (int, np.integer, Size)):
        if size is None:
            size = args[0] if len(args) == 1 and isinstance(args[0], Size) else args or (0,)
        return aten.empty(size, dtype=dtype, device=device)
    (data,) = args
    if isinstance(data, Tensor):
        if data.dtype is not dtype:
            raise TypeError(f"expected a tensor of {dtype}, got {data.dtype}")
        return aten.alias(data)
    if is_storage(data):
        return aten.empty(0, dtype=dtype, device=data.device).set_(data)
    if isinstance(data, str) or not hasattr(data, "__len__"):
        raise TypeError(f"new(): data must be a sequence (got {builtins.type(data).__name__})")
    return as_tensor(data, dtype, device)


def _new_instance(
    cls: builtins.type[Tensor], *args: Any, device: Any = None, size: Any = None
) -> Tensor:
    given = args[0].dtype if len(args) == 1 and isinstance(args[0], Tensor) else None
    result = _construct(args, given or dtypes.defaults.floating, device or devices.CPU, size)
    return result if cls is Tensor else result.as_subclass(cls)


Tensor.__new__ = staticmethod(_new_instance)  # type: ignore[method-assign, assignment]


@method
def new(self: Tensor, *args: Any, device: Any = None, size: Any = None) -> Tensor:
    """Return a tensor of this one's dtype and device, from sizes or from data."""
    return _construct(args, self.dtype, device or self.device, size)


class TensorType(builtins.type):
    """The class of `FloatTensor` and its kin. Every tensor of their dtype is an instance."""

    dtype: DType
    layout = devices.strided
    is_cuda = is_sparse = False
    place = devices.CPU

    def __call__(cls, *args: Any, device: Any = None, size: Any = None) -> Tensor:
        return _construct(args, cls.dtype, device or cls.place, size)

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, Tensor) and (instance.dtype, instance.device) == (
            cls.dtype,
            cls.place,
        )


_BY_NAME = {f"torch.{name}Tensor": dtype for dtype, name in LEGACY_NAMES.items()}
for _name, _dtype in _BY_NAME.items():
    _name = _name.removeprefix("torch.")
    globals()[_name] = TensorType(_name, (), {"dtype": _dtype, "__module__": "rushlight"})
    __all__.append(_name)


def _dtype_named(kind: Any) -> DType:
    if kind is Tensor or kind == "torch.Tensor":
        return dtypes.defaults.floating
    if isinstance(kind, str):
        if kind not in _BY_NAME:
            raise ValueError(f"invalid type: {kind!r}")
        return _BY_NAME[kind]
    if not isinstance(kind, (DType, TensorType)):
        raise TypeError(f"dtype must be a type, str, or dtype object, not {kind!r}")
    return kind if isinstance(kind, DType) else kind.dtype


@method
def type(self: Tensor, dtype: Any = None, non_blocking: bool = False, **options: Any) -> Any:
    """Return the name of this tensor's legacy type, or cast it to a dtype or such a type."""
    if dtype is not None:
        is_cuda = getattr(dtype, "is_cuda", False) or str(dtype).startswith("torch.cuda.")
        dtype = dtype.replace(".cuda.", ".") if isinstance(dtype, str) else dtype
        is_legacy = self.is_cuda and not isinstance(dtype, DType)  # Such a type names its device.
        return self.to(
            "cuda" if is_cuda else "cpu" if is_legacy else None, _dtype_named(dtype), **options
        )
    device = "" if self.is_cpu else f"{self.device.type}."
    return f"torch.{device}{LEGACY_NAMES.get(self.dtype, self.dtype.name.capitalize())}Tensor"


def set_default_tensor_type(t: Any) -> None:
    """Set the default dtype to that of a legacy type, such as `DoubleTensor`."""
    set_default_dtype(_dtype_named(t))


def typename(obj: Any) -> str:
    """Return a tensor's legacy type, or the full name of a class, function or object's class."""
    if isinstance(obj, Tensor):
        return obj.type()
    named = obj if hasattr(obj, "__qualname__") else builtins.type(obj)
    module = named.__module__.replace("rushlight", "torch", 1)
    return named.__qualname__ if module == "builtins" else f"{module}.{named.__qualname__}"
