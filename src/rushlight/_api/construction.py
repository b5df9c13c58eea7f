"""Tensors from Python data, arrays and buffers."""

from __future__ import annotations

import functools
import itertools
import numbers
from typing import Any

import numpy as np

from rushlight._api.casts import as_dtype
from rushlight._api.values import from_dlpack, from_numpy
from rushlight._core import devices, dtypes
from rushlight._core.devices import CPU, Device
from rushlight._core.dtypes import DType
from rushlight._core.kernels import quiet
from rushlight._core.overloads import aten
from rushlight._core.spec import MAX_DIMS, Spec
from rushlight._core.state import local, special
from rushlight._core.tensor import Tensor, method, wrap
from rushlight._ops.creation.factories import check_options

__all__ = ["as_tensor", "asarray", "frombuffer", "tensor"]

_NUMBERS = {bool: False, int: 0, float: 0.0, complex: 0j}
_NUMBER_TYPES = frozenset(_NUMBERS)


def _is_sequence(item: Any) -> bool:
    if isinstance(item, (Tensor, dict, numbers.Number, np.generic)):
        return False
    if isinstance(item, (str, bytes)):
        raise ValueError(f"too many dimensions {type(item).__name__!r}: text is not numbers")
    return (
        getattr(item, "ndim", 1) != 0 and hasattr(item, "__len__") and hasattr(item, "__getitem__")
    )


def _flatten(data: Any) -> tuple[list[int], list[Any], set[type]]:
    """Return the shape of nested sequences, their leaves, and the leaves' types.

    It goes a level at a time, so that the loops over the items all run inside builtins.
    """
    shape, level = ([len(data)], data) if type(data) is list else ([], [data])
    while True:
        kinds = set(map(type, level))
        if kinds <= _NUMBER_TYPES:
            return shape, level, kinds
        if not kinds <= {list, tuple}:
            if _are_like_arrays(level, kinds):
                return shape, level, kinds
            nested = set(map(_is_sequence, level))
            if nested == {False}:
                return shape, level, kinds
            if len(nested) > 1:
                raise TypeError(f"numbers and sequences are mixed at dim {len(shape) - 1}")
        lengths = set(map(len, level))
        if len(lengths) > 1:
            other = max(lengths - {len(level[0])})
            raise ValueError(
                f"expected sequence of length {len(level[0])} at dim {len(shape)} (got {other})"
            )
        if len(shape) == MAX_DIMS:
            raise ValueError(f"too many dimensions {type(level[0]).__name__!r}")
        shape.append(lengths.pop())
        level = list(itertools.chain.from_iterable(level))


def _are_like_arrays(items: list[Any], kinds: set[type]) -> bool:
    """Return whether the items are arrays of one shape, which NumPy can join by itself."""
    arrays = all(issubclass(kind, np.ndarray) for kind in kinds)
    return arrays and len({item.shape for item in items}) == 1


def _dtype_of(leaf: Any) -> DType:
    if isinstance(leaf, Tensor):
        return leaf.dtype
    if isinstance(leaf, (np.ndarray, np.generic)):
        return dtypes.from_numpy(leaf.dtype)
    if not isinstance(leaf, tuple(_NUMBERS)):
        raise RuntimeError(f"Could not infer dtype of {type(leaf).__name__}")
    return dtypes.of_number(leaf)


def _common_dtype(leaves: Any) -> DType:
    found = sorted(set(map(_dtype_of, leaves)), key=lambda dtype: dtype.name)
    return functools.reduce(dtypes.promote_types, found) if found else dtypes.defaults.floating


def _as_number(leaf: Any) -> Any:
    if isinstance(leaf, Tensor) and leaf.numel() != 1:
        raise ValueError("only one element tensors can be converted to Python scalars")
    if isinstance(leaf, (Tensor, np.ndarray, np.generic)):
        return leaf.item()
    if not isinstance(leaf, tuple(_NUMBERS)) and not hasattr(leaf, "__float__"):
        raise TypeError(f"must be a number, not {type(leaf).__name__}")
    return leaf


def _pack(leaves: list[Any], dtype: DType) -> np.ndarray:
    if dtype.is_inexact and dtype.numpy.isbuiltin != 1:
        return np.array(leaves, complex if dtype.is_complex else float).astype(dtype.numpy)
    try:
        if dtype is dtypes.uint8 and -256 < min(leaves, default=0) < 0 and max(leaves) < 256:
            return np.array(leaves, np.int16).astype(np.uint8)  # Small negative numbers wrap.
        return np.array(leaves, dtype.numpy)
    except (OverflowError, ValueError) as error:
        kind = ValueError if dtype is dtypes.int64 and "float" not in str(error) else RuntimeError
        raise kind(f"value cannot be converted to type {dtype} without overflow: {error}") from None


@functools.lru_cache(256)
def _spec(shape: tuple[int, ...], dtype: DType, on_cpu: bool) -> Spec:
    """Keeps recent specs alive: making one again costs more than converting a short list."""
    return Spec(shape, dtype, CPU if on_cpu else devices.META)


def _from_python(data: Any, dtype: DType | None, device: Device) -> Tensor:
    if isinstance(data, (str, bytes)):
        raise TypeError(f"invalid data type {type(data).__name__!r}")
    shape, leaves, kinds = _flatten(data)
    if kinds <= _NUMBER_TYPES:
        # The last of the types in `_NUMBERS` decides.
        examples = [example for kind, example in _NUMBERS.items() if kind in kinds] or [0.0]
        dtype = dtype or dtypes.of_number(examples[-1])
        array = _pack(leaves, dtype).reshape(shape)
    elif _are_like_arrays(leaves, kinds):
        dtype = dtype or _common_dtype(leaves)
        array = np.array(leaves, dtype.numpy, order="C").reshape((*shape, *leaves[0].shape))
    elif special and all(isinstance(leaf, Tensor) and leaf.numel() == 1 for leaf in leaves):
        # Operators let a recording or a transform go on, where reading the values would not.
        joined = aten.stack([leaf.detach().reshape(()) for leaf in leaves])
        return joined.view(shape).to(device, dtype)
    else:
        dtype = dtype or _common_dtype(leaves)
        array = _pack(list(map(_as_number, leaves)), dtype).reshape(shape)
    has_values = device is not devices.META
    result = wrap(array if has_values else None, _spec(array.shape, dtype, has_values))
    if device is devices.CUDA:
        return result.to(device)
    return result.clone() if special and local.transforms else result


def tensor(
    data: Any,
    *,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return a new tensor with a copy of `data`: a number, nested sequences, or an array."""
    if isinstance(data, Tensor):
        result = data.detach().to(device=device, dtype=dtype, copy=True)
    else:
        backend = check_options(None, None if device is None else Device(device), pin_memory)
        data = np.asarray(data) if isinstance(data, np.ndarray) else data
        if type(data) is np.ndarray and not data.flags.c_contiguous and min(data.strides) > 0:
            result = from_numpy(data).to(backend, dtype, copy=True)  # Keeps the order in memory.
        else:
            result = quiet().run(_from_python, data, dtype and as_dtype(dtype), backend)
    return result.requires_grad_() if requires_grad else result


def as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Tensor:
    """Return `data` as a tensor, sharing its memory and history where that is possible."""
    if isinstance(data, Tensor):
        return data.to(device=device, dtype=dtype)
    if isinstance(data, np.ndarray):
        if dtype is device is None and not special:
            return from_numpy(data)
        return from_numpy(data).to(devices.backend_of(None) if device is None else device, dtype)
    return tensor(data, dtype=dtype, device=device)


def frombuffer(
    buffer: Any, *, dtype: DType, count: int = -1, offset: int = 0, requires_grad: bool = False
) -> Tensor:
    """Return a vector that shares the memory of an object with the buffer protocol."""
    if not memoryview(buffer).nbytes or not count:
        raise ValueError("both the buffer's length and count must not be 0")
    array = np.frombuffer(buffer, dtype.numpy, count, offset)
    return from_numpy(array).requires_grad_(requires_grad)


def _shared(obj: Any, dtype: DType | None) -> Tensor | None:
    """Return a tensor on the memory of `obj`, if it has any to share."""
    if isinstance(obj, Tensor):
        return obj
    if isinstance(obj, np.ndarray):
        return from_numpy(obj)
    if hasattr(obj, "__dlpack__") or type(obj).__name__ == "PyCapsule":
        return from_dlpack(obj)
    if hasattr(obj, "untyped"):
        empty = aten.empty(0, dtype=dtype or getattr(obj, "dtype", dtypes.uint8), device=obj.device)
        return empty.set_(obj)
    if isinstance(obj, np.generic):
        return None
    try:
        memoryview(obj)
    except TypeError:
        return None
    return frombuffer(obj, dtype=dtype or dtypes.defaults.floating)


def asarray(
    obj: Any,
    *,
    dtype: DType | None = None,
    device: Any = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """Return anything array-like as a tensor. `copy` demands or forbids new memory."""
    shared = _shared(obj, dtype)
    if shared is None:
        result = tensor(obj, dtype=dtype, device=device)
    else:
        result = shared.to(device=device, dtype=dtype, copy=bool(copy))
    if copy is False and result is not shared:
        raise ValueError(f"can't alias this {type(obj).__name__} as a {result._spec} tensor")
    if requires_grad is None or requires_grad == result.requires_grad:
        return result
    return result.requires_grad_() if requires_grad else result.detach()


@method
def new_tensor(
    self: Tensor, data: Any, *, dtype: Any = None, device: Any = None, **options: Any
) -> Tensor:
    """Return a copy of `data` with this tensor's dtype and device."""
    return tensor(data, dtype=dtype or self.dtype, device=device or self.device, **options)
