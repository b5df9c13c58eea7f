"""The public storage classes: views of the bytes behind tensors."""

from __future__ import annotations

import copy
import importlib
import mmap
import os
import sys
import weakref
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from rushlight._api.construction import tensor
from rushlight._core import devices, dtypes, relocation
from rushlight._core.devices import Device
from rushlight._core.dtypes import DType
from rushlight._core.spec import Spec
from rushlight._core.state import settle_all
from rushlight._core.storage import Storage
from rushlight._core.tensor import Tensor, method, wrap
from rushlight._core.wrapped import innermost

# The word for each dtype in the names of the legacy classes, such as `FloatTensor`.
LEGACY_NAMES = {
    dtypes.float32: "Float", dtypes.float64: "Double", dtypes.float16: "Half",
    dtypes.bfloat16: "BFloat16", dtypes.uint8: "Byte", dtypes.int8: "Char", dtypes.int16: "Short",
    dtypes.int32: "Int", dtypes.int64: "Long", dtypes.bool: "Bool",
    dtypes.complex64: "ComplexFloat", dtypes.complex128: "ComplexDouble",
}  # fmt: skip
__all__ = ["TypedStorage", "UntypedStorage", "from_file", "is_storage"]

_wrappers: weakref.WeakValueDictionary[int, UntypedStorage] = weakref.WeakValueDictionary()


class _Elements:
    """What both kinds of storage do, through a vector over their memory."""

    _storage: Storage
    _element: DType
    is_sparse = False

    def _vector(self) -> Tensor:
        settle_all("using a storage")
        storage = self._storage
        spec = Spec((len(self),), self._element, storage.device)
        return wrap(None if storage.buffer is None else storage.array(spec, 0), spec, storage)

    def _like(self, storage: Storage) -> Self:
        raise NotImplementedError

    @property
    def device(self) -> Device:
        return self._storage.device

    @property
    def is_cuda(self) -> bool:
        return self.device.type == "cuda"

    @property
    def _cdata(self) -> int:
        return id(self._storage)

    def untyped(self) -> UntypedStorage:
        """Return the same memory as bytes."""
        return UntypedStorage._wrap(self._storage)

    def nbytes(self) -> int:
        """Return the size in bytes."""
        return self._storage.nbytes

    def element_size(self) -> int:
        """Return the size of one element in bytes."""
        return self._element.itemsize

    def size(self) -> int:
        """Return the number of elements."""
        return self._storage.nbytes // self._element.itemsize

    __len__ = size

    def data_ptr(self) -> int:
        """Return the address of the first byte."""
        return self._vector().data_ptr()

    def tolist(self) -> list[Any]:
        """Return the elements as Python numbers."""
        return self._vector().tolist()

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __getitem__(self, index: Any) -> Any:
        return self._vector()[index].item()

    def __setitem__(self, index: Any, value: Any) -> None:
        self._vector()[index] = value
        settle_all("writing to a storage")

    def fill_(self, value: Any) -> Self:
        """Set every element to `value`."""
        self[:] = value
        return self

    def copy_(self, source: _Elements, non_blocking: bool = False) -> Self:
        """Overwrite this storage with the bytes of another of the same size."""
        if source.nbytes() != self.nbytes():
            raise RuntimeError(f"size does not match: {self.nbytes()} and {source.nbytes()} bytes")
        self.untyped()[:] = source.untyped()._vector()
        return self

    def clone(self) -> Self:
        """Return a copy in new memory."""
        return self._like(relocation.new_storage(self.nbytes(), self.device)).copy_(self)

    __copy__ = clone

    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        # Whatever shared this memory shares the copy. The entry keeps the original's id in use.
        key = ("storage", self._cdata)
        if key not in memo:
            memo[key] = (self.clone()._storage, self._storage)
        return self._like(memo[key][0])

    def __sizeof__(self) -> int:
        return super().__sizeof__() + self.nbytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module("rushlight.storage")._reduce(self)

    def cpu(self) -> Self:
        """Return this storage in main memory."""
        return self.to(device="cpu")

    def new(self) -> Self:
        """Return an empty storage of the same kind."""
        return self._like(relocation.new_storage(0, self.device))

    def resizable(self) -> bool:
        """Return whether the size can change, which it cannot while NumPy shares the memory."""
        return relocation.is_resizable(self._storage)

    def resize_(self, size: int) -> Self:
        """Change the number of elements. Every tensor on this storage must still fit."""
        relocation.resize(self._storage, size * self._element.itemsize)
        return self

    def share_memory_(self) -> Self:
        """Move to memory that processes forked later have in common with this one."""
        relocation.share(self._storage)
        return self

    def to(self, *, device: Any, non_blocking: bool = False) -> Self:
        """Return this storage on `device`: itself if it is there, and otherwise a copy."""
        vector = self._vector()
        moved = vector.to(device)
        return self if moved is vector else self._like(moved.untyped_storage()._storage)

    def cuda(self, device: Any = None, non_blocking: bool = False) -> Self:
        """Return this storage on the GPU."""
        return self.to(device="cuda" if device is None else device)

    def is_shared(self) -> bool:
        """Return whether writes reach other processes."""
        return relocation.is_in_shared_memory(self._storage)

    def is_pinned(self, device: Any = None) -> bool:
        """Return whether this is page-locked main memory."""
        return self._vector().is_pinned()

    def __repr__(self) -> str:
        lines = [f" {value}" for value in self] if self.device.type != "meta" else ["..."]
        dtype = f"dtype={self._element}, " if isinstance(self, TypedStorage) else ""
        kind = f"torch.storage.{type(self).__name__}({dtype}device={self.device})"
        return "\n".join([*lines, f"[{kind} of size {len(self)}]"])


def _allocate(args: tuple[Any, ...], dtype: DType, device: Any) -> Storage:
    """Return the memory for a constructor's arguments: none, a size, or the elements."""
    if len(args) > 1:
        raise TypeError(f"a storage takes a size or a sequence, got {len(args)} arguments")
    backend = devices.backend_of(Device(device or "cpu"))
    if not args or isinstance(args[0], (int, np.integer)):
        return relocation.new_storage(int(sum(args)) * dtype.itemsize, backend)
    values = tensor(list(args[0]), dtype=dtype, device=backend)
    return values.untyped_storage()._storage


class UntypedStorage(_Elements):
    """A block of bytes, which the views of a tensor have in common."""

    __module__ = "rushlight.storage"
    _element = dtypes.uint8
    _is_private_mapping = False

    def __init__(self, *args: Any, device: Any = None) -> None:
        self._storage = _allocate(args, dtypes.uint8, device)
        _wrappers[id(self._storage)] = self

    @classmethod
    def _wrap(cls, storage: Storage) -> UntypedStorage:
        wrapper = _wrappers.get(id(storage))
        if wrapper is None:
            wrapper = _wrappers[id(storage)] = object.__new__(cls)
            wrapper._storage = storage
        return wrapper

    def _like(self, storage: Storage) -> Any:
        return self._wrap(storage)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return super().__getitem__(index)
        if index.step not in (None, 1):
            raise RuntimeError(f"a storage can only be sliced with a step of 1, not {index.step}")
        part = self._vector()[index]
        if self._is_private_mapping:
            # The pieces of a weights file are not marked as shared, which would slow `compile`.
            return self._wrap(Storage(self._storage.bytes()[index], len(part)))
        return self._wrap(Storage.borrowing(part.numpy(), len(part)))

    @classmethod
    def from_file(cls, filename: Any, shared: bool = False, nbytes: int = 0) -> UntypedStorage:
        """Map the first `nbytes` of a file. If `shared`, writes reach the file, which may grow."""
        if not nbytes:
            return cls()
        try:
            flags = os.O_RDWR | os.O_CREAT if shared else os.O_RDONLY
            with open(os.open(filename, flags, 0o600), "r+b" if shared else "rb") as file:
                if shared and os.fstat(file.fileno()).st_size < nbytes:
                    file.truncate(nbytes)
                access = mmap.ACCESS_WRITE if shared else mmap.ACCESS_COPY
                mapping = mmap.mmap(file.fileno(), nbytes, access=access)
        except (OSError, ValueError) as error:
            raise RuntimeError(f"unable to map {nbytes} bytes of {filename}: {error}") from None
        if shared:
            return cls._wrap(relocation.in_mapping(mapping, nbytes))
        storage = cls._wrap(Storage(np.ndarray(nbytes, np.uint8, mapping), nbytes))
        storage._is_private_mapping = True
        return storage

    @classmethod
    def from_buffer(
        cls,
        buffer: Any,
        byte_order: str = "native",
        count: int = -1,
        offset: int = 0,
        dtype: DType = dtypes.uint8,
    ) -> UntypedStorage:
        """Return a copy of `count` elements of a buffer, in this machine's byte order."""
        values = np.frombuffer(buffer, dtype.numpy, count, offset).copy()
        storage = cls._wrap(Storage(values, values.nbytes))
        if byte_order not in ("native", sys.byteorder):
            storage.byteswap(dtype)
        return storage

    def byteswap(self, dtype: DType) -> None:
        """Reverse the bytes of each element of `dtype`."""
        values = self._vector().view(-1, dtype.to_real().itemsize)
        self[:] = values.flip(1).view(-1)


class _TypedMeta(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        is_typed = type.__instancecheck__(TypedStorage, instance)
        return is_typed and vars(cls).get("dtype", instance.dtype) is instance.dtype


class TypedStorage(_Elements, metaclass=_TypedMeta):
    """A storage that is read as elements of one dtype."""

    __module__ = "rushlight.storage"
    dtype: DType

    def __init__(
        self,
        *args: Any,
        device: Any = None,
        dtype: DType | None = None,
        wrap_storage: UntypedStorage | None = None,
        _internal: bool = False,
    ) -> None:
        self.dtype = self._element = dtype or getattr(self, "dtype", dtypes.defaults.floating)
        if wrap_storage is None:
            self._storage = _allocate(args, self.dtype, device)
        else:
            self._storage = wrap_storage._storage

    @property
    def _untyped_storage(self) -> UntypedStorage:
        return self.untyped()

    def _like(self, storage: Storage) -> Any:
        return TypedStorage(wrap_storage=UntypedStorage._wrap(storage), dtype=self.dtype)

    @classmethod
    def from_buffer(cls, *args: Any, **kwargs: Any) -> TypedStorage:
        """Return a copy of the elements in a buffer. See `UntypedStorage.from_buffer`."""
        return cls(wrap_storage=UntypedStorage.from_buffer(*args, **{"dtype": cls.dtype, **kwargs}))

    @classmethod
    def from_file(cls, filename: Any, shared: bool = False, size: int = 0) -> TypedStorage:
        """Map the first `size` elements of a file."""
        return cls(
            wrap_storage=UntypedStorage.from_file(filename, shared, size * cls.dtype.itemsize)
        )


LEGACY_STORAGES = {
    dtype: _TypedMeta(
        f"{name}Storage", (TypedStorage,), {"dtype": dtype, "__module__": "rushlight"}
    )
    for dtype, name in LEGACY_NAMES.items()
}
globals().update({cls.__name__: cls for cls in LEGACY_STORAGES.values()})
__all__ += [cls.__name__ for cls in LEGACY_STORAGES.values()]


def is_storage(obj: Any) -> bool:
    """Return whether `obj` is a storage of either kind."""
    return isinstance(obj, _Elements)


def from_file(
    filename: Any, shared: bool | None = None, size: int | None = 0, *, dtype: DType | None = None
) -> Tensor:
    """Return a vector on the first `size` elements of a file, mapped into memory."""
    dtype = dtype or dtypes.defaults.floating
    storage = UntypedStorage.from_file(filename, bool(shared), (size or 0) * dtype.itemsize)
    return TypedStorage(wrap_storage=storage, dtype=dtype)._vector()


def _memory(self: Tensor, reason: str) -> Storage:
    self = innermost(self, reason)
    self._settle(reason)
    return self._shared_storage()


@method
def untyped_storage(self: Tensor) -> UntypedStorage:
    """Return the bytes that this tensor is a view of."""
    return UntypedStorage._wrap(_memory(self, "untyped_storage()"))


@method
def storage(self: Tensor) -> TypedStorage:
    """Return the elements that this tensor is a view of."""
    return TypedStorage(wrap_storage=self.untyped_storage(), dtype=self.dtype)


Tensor._typed_storage = storage  # type: ignore[attr-defined]


@method
def storage_type(self: Tensor) -> type:
    """Return the legacy storage class for this tensor's dtype."""
    return LEGACY_STORAGES[self.dtype]


@method
def is_set_to(self: Tensor, tensor: Tensor) -> bool:
    """Return whether both tensors show the same memory in the same way."""
    own, other = ((x.storage_offset(), x.shape, x.stride()) for x in (self, tensor))
    return own == other and self.untyped_storage() is tensor.untyped_storage()


@method
def share_memory_(self: Tensor) -> Tensor:
    """Move to memory that processes forked later have in common with this one."""
    relocation.share(_memory(self, "share_memory_()"), self)
    return self


@method
def is_shared(self: Tensor) -> bool:
    """Return whether writes to this tensor reach other processes."""
    return self.untyped_storage().is_shared()


@method
def __deepcopy__(self: Tensor, memo: dict[Any, Any]) -> Tensor:
    if not self.is_leaf:
        raise RuntimeError(
            "Only Tensors created explicitly by the user (graph leaves) support the deepcopy "
            "protocol; detach() this one first"
        )
    self._settle("deepcopy")
    if self.is_cpu and not isinstance(self._array, np.ndarray):
        result = self.detach().clone()  # A wrapper, which has no memory of its own.
    else:
        memory = copy.deepcopy(self.untyped_storage(), memo)._storage
        array = None if memory.buffer is None else memory.array(self._spec, self._offset)
        result = wrap(array, self._spec, memory, self._offset)._alias(type(self))
    memo[id(self)] = result.requires_grad_(self.requires_grad)
    own = {name: value for name, value in vars(self).items() if name != "_idle_node"}
    vars(result).update(copy.deepcopy(own, memo))
    return result
