"""Moving values between tensors, Python and NumPy."""

from __future__ import annotations

import builtins
from typing import Any

import numpy as np

from rushlight._core import devices, dtypes
from rushlight._core.devices import CPU
from rushlight._core.dtypes import DType
from rushlight._core.kernels import apply_flags, quiet
from rushlight._core.spec import Spec
from rushlight._core.state import local, open_recordings, settle
from rushlight._core.storage import Storage
from rushlight._core.symbolic import NeedsValue
from rushlight._core.tensor import Tensor, method, wrap

__all__ = ["from_numpy", "tensor"]


def values_of(tensor: Tensor, reason: str) -> np.ndarray:
    """Return a tensor's current values, for reading now. This is where `compile` flushes."""
    if open_recordings:
        settle(tensor, reason)
    array, spec = tensor._array, tensor._spec
    if array is None:
        if local.tracer is not None:
            raise NeedsValue(reason)
        raise RuntimeError(f"{reason} cannot be called on meta tensors, which have no data")
    return apply_flags(array, spec) if spec.conj or spec.neg else array


@method
def item(self: Tensor) -> Any:
    """Return the only element as a Python number."""
    if self._spec.numel != 1:
        raise RuntimeError(f"a Tensor with {self.numel()} elements cannot be converted to Scalar")
    return values_of(self, "item()").item()


@method
def tolist(self: Tensor) -> Any:
    """Return the elements as nested lists of Python numbers."""
    return values_of(self, "tolist()").tolist()


@method
def __bool__(self: Tensor) -> bool:
    if self._spec.numel != 1:
        amount = "more than one value" if self._spec.numel else "no values"
        raise RuntimeError(f"Boolean value of Tensor with {amount} is ambiguous")
    return builtins.bool(values_of(self, "a branch on a tensor").item())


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
        self = self.detach().resolve_conj().resolve_neg()
    spec = self._spec
    if self.requires_grad and local.grad_enabled:
        raise RuntimeError(
            "Can't call numpy() on Tensor that requires grad. Use tensor.detach().numpy() instead."
        )
    if spec.conj or spec.neg:
        raise RuntimeError("Can't call numpy() on a lazy conjugate or negation; use force=True.")
    if (
        spec.device is not CPU
        or spec.dtype.numpy.kind not in "biufc"
        or spec.dtype.numpy.isbuiltin != 1
    ):
        raise TypeError(f"can't convert a {spec.device} tensor of {spec.dtype} to numpy")
    values_of(self, "numpy()")
    return self._shared_storage().lend(spec, self._offset)


@method
def __array__(self: Tensor, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
    return np.array(self.numpy(), dtype, copy=copy)


@method
def data_ptr(self: Tensor) -> int:
    """Return the address of the first element."""
    if self.is_meta or not self.numel():
        return 0
    values_of(self, "data_ptr()")
    return self._array.ctypes.data


def from_numpy(ndarray: np.ndarray) -> Tensor:
    """Return a tensor that shares an array's memory."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"expected np.ndarray (got {type(ndarray).__name__})")
    if not ndarray.dtype.isnative:
        raise ValueError("given numpy array has byte order different from the native byte order")
    dtype = dtypes.from_numpy(ndarray.dtype)
    if any(n > 1 and (s < 0 or s % dtype.itemsize) for n, s in zip(ndarray.shape, ndarray.strides)):
        raise ValueError(
            f"strides {ndarray.strides} of the given numpy array are negative or not a multiple "
            f"of its item size; make a copy with array.copy()"
        )
    spec = Spec(ndarray.shape, dtype, CPU, [abs(s) // dtype.itemsize for s in ndarray.strides])
    storage = Storage.borrowing(ndarray, spec.nbytes)
    return wrap(storage.array(spec, 0), spec, storage)


def _from_python(data: Any, dtype: DType | None) -> np.ndarray:
    array = np.array(data, order="C")
    if (
        dtype is None
        and not isinstance(data, (np.ndarray, np.generic))
        and array.dtype.kind in "fc"
    ):
        dtype = dtypes.of_number(1j if array.dtype.kind == "c" else 1.0)
    return array if dtype is None else array.astype(dtype.numpy, copy=False)


def tensor(
    data: Any,
    *,
    dtype: DType | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return a new tensor with a copy of `data`."""
    if isinstance(data, Tensor):
        result = data.detach().to(device=device, dtype=dtype, copy=True)
    else:
        array = quiet().run(_from_python, data, dtype)
        backend = devices.backend_of(device and devices.Device(device))
        spec = Spec(array.shape, dtypes.from_numpy(array.dtype), backend)
        result = wrap(array if backend is CPU else None, spec)
    return result.requires_grad_() if requires_grad else result
