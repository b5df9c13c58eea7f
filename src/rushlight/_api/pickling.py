"""How tensors are pickled: as calls to the functions that PyTorch's checkpoints name.

The arguments of those functions come from files, so each checks what it is given.
"""

from __future__ import annotations

import operator
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from rushlight._api.sparse import sparse_coo_tensor
from rushlight._api.sparse_compressed import sparse_compressed_tensor
from rushlight._api.storages import LEGACY_STORAGES, TypedStorage
from rushlight._core import devices
from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor, method, wrap

F = TypeVar("F", bound=Callable[..., Any])
Shape = Sequence[int]
_AUTOGRAD_FIELDS = ("_grad", "_idle_node")


def _known_as(module: str) -> Callable[[F], F]:
    """Make pickles name a function by the module that exports it."""

    def relabel(function: F) -> F:
        function.__module__ = f"rushlight.{module}"
        return function

    return relabel


def _view_of(
    storage: Any, dtype: DType, offset: int, size: Shape, stride: Shape, flags: Any
) -> Tensor:
    memory, flags = storage.untyped()._storage, flags or {}
    offset, *numbers = map(operator.index, (offset, *size, *stride))
    if len(size) != len(stride) or min(offset, 0, *numbers) < 0 or not isinstance(dtype, DType):
        raise RuntimeError(f"invalid tensor: size {size}, stride {stride}, offset {offset}")
    spec = Spec(size, dtype, memory.device, stride, bool(flags.get("conj")), bool(flags.get("neg")))
    offset *= dtype.itemsize
    if spec.numel and offset + spec.nbytes > memory.nbytes:
        raise RuntimeError(
            f"a {spec} tensor at byte {offset} is out of bounds for its storage of "
            f"{memory.nbytes} bytes"
        )
    return wrap(None if memory.buffer is None else memory.array(spec, offset), spec, memory, offset)


def _trainable(tensor: Tensor, requires_grad: bool) -> Tensor:
    return tensor.requires_grad_() if requires_grad else tensor


@_known_as("_utils")
def _rebuild_tensor(storage: TypedStorage, offset: int, size: Shape, stride: Shape) -> Tensor:
    return _view_of(storage, storage.dtype, offset, size, stride, None)


@_known_as("_utils")
def _rebuild_tensor_v2(
    storage: TypedStorage,
    offset: int,
    size: Shape,
    stride: Shape,
    requires_grad: bool,
    hooks: Any,
    flags: Any = None,
) -> Tensor:
    return _trainable(_view_of(storage, storage.dtype, offset, size, stride, flags), requires_grad)


@_known_as("_utils")
def _rebuild_tensor_v3(
    storage: Any,
    offset: int,
    size: Shape,
    stride: Shape,
    requires_grad: bool,
    hooks: Any,
    dtype: DType,
    flags: Any = None,
) -> Tensor:
    return _trainable(_view_of(storage, dtype, offset, size, stride, flags), requires_grad)


@_known_as("_utils")
def _rebuild_meta_tensor_no_storage(
    dtype: DType, size: Shape, stride: Shape, requires_grad: bool
) -> Tensor:
    return _trainable(aten.empty_strided(size, stride, dtype=dtype, device="meta"), requires_grad)


@_known_as("_utils")
def _rebuild_sparse_tensor(layout: devices.Layout, parts: tuple[Any, ...]) -> Tensor:
    if layout is not devices.sparse_coo:
        return sparse_compressed_tensor(*parts, layout=layout)
    indices, values, size, coalesced = (*parts, None)[:4]
    return sparse_coo_tensor(indices, values, size, is_coalesced=coalesced)


@_known_as("_tensor")
def _rebuild_from_type_v2(rebuild: Any, cls: type[Tensor], args: Any, state: Any) -> Tensor:
    if not getattr(rebuild, "__name__", "").startswith("_rebuild_") or not issubclass(cls, Tensor):
        raise RuntimeError(f"cannot rebuild a tensor of type {cls} with {rebuild}")
    tensor = rebuild(*args)
    return restore_attributes(
        tensor if type(tensor) is cls else tensor._alias(cls).requires_grad_(tensor.requires_grad),
        state,
    )


@_known_as("_utils")
def _rebuild_wrapper_subclass(
    cls: type[Tensor],
    dtype: DType,
    size: Shape,
    stride: Shape,
    offset: int,
    layout: Any,
    device: Any,
    requires_grad: bool,
) -> Tensor:
    options = {"dtype": dtype, "device": device, "requires_grad": requires_grad}
    return Tensor._make_wrapper_subclass(cls, size, stride, offset, **options)  # type: ignore[attr-defined]


def restore_attributes(tensor: Tensor, state: Any) -> Tensor:
    """Give a tensor the attributes that its user had set, leaving its own fields alone."""
    if hasattr(type(tensor), "__setstate__"):
        tensor.__setstate__(state)
        return tensor
    for part in state if isinstance(state, tuple) else (state,):
        for name, value in (part or {}).items():
            if name in Tensor.__slots__ or name in ("__class__", *_AUTOGRAD_FIELDS):
                raise RuntimeError(f"a pickled tensor cannot set the field {name!r}")
            setattr(tensor, name, value)
    return tensor


@method
def __getstate__(self: Tensor) -> Any:
    state: Any = object.__getstate__(self)
    slots = {name: value for name, value in state[1].items() if name not in Tensor.__slots__}
    own = {name: value for name, value in vars(self).items() if name not in _AUTOGRAD_FIELDS}
    return (own or None, slots) if slots else own or None


def _reduce_values(self: Tensor) -> tuple[Any, tuple[Any, ...]]:
    spec, requires_grad = self._spec, self.requires_grad
    if spec.device is devices.META:
        return _rebuild_meta_tensor_no_storage, (
            spec.dtype,
            spec.shape,
            spec.strides,
            requires_grad,
        )
    geometry = (spec.shape, spec.strides, self.storage_offset())
    if self._array is None:
        args = (type(self), spec.dtype, *geometry, self.layout, spec.device, requires_grad)
        return _rebuild_wrapper_subclass, args
    common: tuple[Any, ...] = (geometry[2], *geometry[:2], requires_grad, OrderedDict())
    flags = {name: True for name in ("conj", "neg") if getattr(spec, name)}
    last = (flags,) if flags else ()
    if spec.dtype in LEGACY_STORAGES:
        return _rebuild_tensor_v2, (self.storage(), *common, *last)
    return _rebuild_tensor_v3, (self.untyped_storage(), *common, spec.dtype, *last)


@method
def __reduce_ex__(self: Tensor, protocol: Any) -> tuple[Any, ...]:
    self._settle("pickling")
    rebuild, args = _reduce_values(self)
    if type(self) is Tensor and not vars(self):
        return rebuild, args
    state = self.__getstate__()
    if type(self) is Tensor and not state:
        return rebuild, args
    return _rebuild_from_type_v2, (rebuild, type(self), args, state)
