"""Moving values between tensors, Python and NumPy."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.devices import CPU, CUDA
from rushlight._core.kernels import apply_flags
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.state import local, open_recordings, settle, special
from rushlight._core.storage import Storage, downloaded
from rushlight._core.symbolic import NeedsValue
from rushlight._core.tensor import Tensor, method, wrap
from rushlight._core.wrapped import innermost

__all__ = ["from_dlpack", "from_numpy", "to_dlpack"]

_DLPACK_CPU = (1, 0)


def values_of(tensor: Tensor, reason: str) -> np.ndarray:
    """Return a tensor's current values, for reading now. This is where `compile` flushes."""
    if not tensor._spec.plain:
        tensor = innermost(tensor, reason)
    if open_recordings:
        settle(tensor, reason)
    array, spec = tensor._array, tensor._spec
    if array is None:
        if local.tracer is not None:
            raise NeedsValue(reason)
        raise RuntimeError(f"{reason} cannot be called on meta tensors, which have no data")
    if spec.device is CUDA:
        array = downloaded(array, spec)
    return apply_flags(array, spec) if spec.conj or spec.neg else array


def _scalar(self: Tensor, reason: str) -> Any:
    if (special and local.dispatch_modes) or self._intercepts:
        return aten._local_scalar_dense(self)
    return values_of(self, reason).item()


@method
def item(self: Tensor) -> Any:
    """Return the only element as a Python number."""
    if self._spec.numel != 1:
        raise RuntimeError(f"a Tensor with {self.numel()} elements cannot be converted to Scalar")
    return _scalar(self, "item()")


@method
def tolist(self: Tensor) -> Any:
    """Return the elements as nested lists of Python numbers."""
    return values_of(self, "tolist()").tolist()


@method
def __bool__(self: Tensor) -> bool:
    if self._spec.numel != 1:
        amount = "more than one value" if self._spec.numel else "no values"
        raise RuntimeError(f"Boolean value of Tensor with {amount} is ambiguous")
    return builtins.bool(_scalar(self, "a branch on a tensor"))


def _only_element(self: Tensor) -> Any:
    if self._spec.numel != 1:
        raise ValueError("only one element tensors can be converted to Python scalars")
    return self.item()


Tensor.__float__ = lambda self: float(_only_element(self))  # type: ignore[method-assign]
Tensor.__int__ = lambda self: int(_only_element(self))  # type: ignore[method-assign]
Tensor.__complex__ = lambda self: complex(_only_element(self))  # type: ignore[attr-defined]


@method
def __index__(self: Tensor) -> int:
    if self.dtype.is_inexact or self._spec.numel != 1:
        raise TypeError("only integer tensors of a single element can be converted to an index")
    return int(self.item())


@method
def numpy(self: Tensor, *, force: bool = False) -> np.ndarray:
    """Return an array that shares this tensor's memory. `force` detaches and resolves it first."""
    if force:
        self = self.detach().cpu().resolve_conj().resolve_neg()
    if self.requires_grad and local.grad_enabled:
        raise RuntimeError(
            "Can't call numpy() on Tensor that requires grad. Use tensor.detach().numpy() instead."
        )
    self = innermost(self, "numpy()")
    spec = self._spec
    if spec.conj or spec.neg:
        raise RuntimeError("Can't call numpy() on a lazy conjugate or negation; use force=True.")
    if (
        spec.device is not CPU
        or spec.dtype.numpy.kind not in "biufc"
        or spec.dtype.numpy.isbuiltin != 1
    ):
        advice = ". Use Tensor.cpu() to copy it first." * (spec.device is CUDA)
        raise TypeError(f"can't convert a {spec.device} tensor of {spec.dtype} to numpy{advice}")
    values_of(self, "numpy()")
    return self._shared_storage().lend(spec, self._offset)


@method
def __array__(self: Tensor, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
    return np.array(self.numpy(), dtype, copy=copy)


@method
def __array_wrap__(self: Tensor, array: Any, context: Any = None, scalar: bool = False) -> Tensor:
    return from_numpy(np.asarray(array, np.uint8 if array.dtype == bool else None))


@method
def data_ptr(self: Tensor) -> int:
    """Return the address of the first element."""
    self = innermost(self, "data_ptr()")
    if self.is_meta or not self.numel():
        return 0
    if self.is_cuda:
        self._settle("data_ptr()")
        return self._array.address
    values_of(self, "data_ptr()")
    return self._array.ctypes.data


Tensor.const_data_ptr = data_ptr  # type: ignore[attr-defined]


def from_numpy(ndarray: np.ndarray) -> Tensor:
    """Return a tensor that shares an array's memory."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"expected np.ndarray (got {type(ndarray).__name__})")
    spec = _spec_of_array(ndarray.shape, ndarray.strides, ndarray.dtype)
    storage = Storage.borrowing(ndarray, spec.nbytes)
    return wrap(storage.array(spec, 0), spec, storage)


@functools.lru_cache(256)
def _spec_of_array(shape: tuple[int, ...], strides: tuple[int, ...], element: np.dtype) -> Spec:
    if not element.isnative:
        raise ValueError("given numpy array has byte order different from the native byte order")
    dtype = dtypes.from_numpy(element)
    if any(n > 1 and (s < 0 or s % dtype.itemsize) for n, s in zip(shape, strides)):
        raise ValueError(
            f"strides {strides} of the given numpy array are negative or not a multiple "
            f"of its item size; make a copy with array.copy()"
        )
    return Spec(shape, dtype, CPU, [abs(s) // dtype.itemsize for s in strides])


@method
def __dlpack__(self: Tensor, **options: Any) -> Any:
    if self.requires_grad or self.is_conj() or self.is_neg():
        raise BufferError("Can't export tensors that require gradient or are lazy views")
    try:
        array = self.numpy()
    except TypeError as error:
        raise BufferError(f"cannot export through DLPack: {error}") from None
    return array.__dlpack__(**options)


@method
def __dlpack_device__(self: Tensor) -> tuple[int, int]:
    if not self.is_cpu:
        raise ValueError(f"Unknown device type {self.device} for DLPack")
    return _DLPACK_CPU


class _Capsule:
    """Offers a bare DLPack capsule through the protocol, which is all that NumPy accepts."""

    def __init__(self, capsule: Any) -> None:
        self.capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU


def to_dlpack(tensor: Tensor) -> Any:
    """Return a DLPack capsule that shares a tensor's memory. It can be consumed once."""
    return tensor.detach().__dlpack__(max_version=None)


def from_dlpack(ext_tensor: Any, *, device: Any = None, copy: bool | None = None) -> Tensor:
    """Return a tensor that shares the memory of a DLPack capsule, or of what can export one."""
    if isinstance(ext_tensor, Tensor) and not ext_tensor.requires_grad:
        return ext_tensor.detach().to(device, copy=bool(copy))
    source = ext_tensor if hasattr(ext_tensor, "__dlpack__") else _Capsule(ext_tensor)
    return from_numpy(np.from_dlpack(source)).to(device, copy=bool(copy))


def _overwrite(self: Tensor, function: Callable[..., Any], *others: Tensor) -> Tensor:
    if any(tensor.requires_grad for tensor in (self, *others)):
        raise RuntimeError("Can't apply a Python function to a tensor that requires grad")
    columns = [tensor.expand_as(self).reshape(-1).tolist() for tensor in (self, *others)]
    values = np.array(list(map(function, *columns)), self.dtype.numpy)
    return self.copy_(from_numpy(values).view(self.shape))


@method
def apply_(self: Tensor, callable: Callable[[Any], Any]) -> Tensor:
    """Replace each element by what a Python function makes of it."""
    return _overwrite(self, callable)


@method
def map_(self: Tensor, other: Tensor, callable: Callable[[Any, Any], Any]) -> Tensor:
    """Replace each element by what a Python function makes of it and that of `other`."""
    return _overwrite(self, callable, other)


@method
def map2_(self: Tensor, x: Tensor, y: Tensor, callable: Callable[..., Any]) -> Tensor:
    """Replace each element by what a Python function makes of it and those of `x` and `y`."""
    return _overwrite(self, callable, x, y)
