"""The bytes behind tensors, and whether anything outside rushlight can reach them."""

from __future__ import annotations

import pickle
import sys
from typing import Any

import numpy as np

from rushlight._core import blocks, gpu
from rushlight._core.devices import CPU, CUDA, Device
from rushlight._core.spec import Spec


class Version:
    """The count of writes that aliases share, and the tick of the last one."""

    __slots__ = ("count", "written_at")

    def __init__(self) -> None:
        self.count = self.written_at = 0


class _Borrowed:
    """Memory of an outside array. Our views refer to this, so they leave its count alone."""

    __array_interface__: dict[str, Any]

    def __init__(self, array: np.ndarray) -> None:
        self.array, self.leases = array, 0

    def bytes(self, nbytes: int) -> np.ndarray:
        array = self.array
        if array.flags.c_contiguous and array.dtype.isbuiltin == 1:  # This way is much quicker.
            self.leases += 1
            return np.ndarray(nbytes, np.uint8, pickle.PickleBuffer(array))  # type: ignore[arg-type]
        data = array.__array_interface__["data"]
        self.__array_interface__ = {"data": data, "shape": (nbytes,), "typestr": "|u1"}
        return np.asarray(self)

    def is_held_outside(self) -> bool:
        holder, name = self, "array"
        while isinstance(getattr(holder, name), np.ndarray):
            # One reference is the holder's, and one is the argument of this call.
            if sys.getrefcount(getattr(holder, name)) > 2 + self.leases * (holder is self):
                return True
            holder, name = getattr(holder, name), "base"
        return getattr(holder, name) is not None or not self.array.flags.writeable


class Storage:
    """A block of memory that a family of views shares. It has no buffer on the meta device."""

    __slots__ = ("__weakref__", "borrowed", "buffer", "device", "exposed", "lease", "nbytes")

    def __init__(self, buffer: Any, nbytes: int, device: Device = CPU) -> None:
        self.buffer, self.nbytes, self.device = buffer, nbytes, device
        self.exposed = False  # Whether it may be shared; `is_shared` gives the exact answer.
        self.borrowed: _Borrowed | None = None
        self.lease: pickle.PickleBuffer | None = None

    @classmethod
    def borrowing(cls, array: np.ndarray, nbytes: int) -> Storage:
        """Return a storage on the `nbytes` that start at `array`'s first element."""
        borrowed = _Borrowed(array)
        storage = cls(borrowed.bytes(nbytes) if nbytes else np.empty(0, np.uint8), nbytes)
        storage.borrowed, storage.exposed = borrowed, True
        return storage

    def bytes(self) -> np.ndarray:
        """Return the memory as bytes; for a GPU's, a copy."""
        if self.device is CUDA:
            return gpu.download(self.buffer.part(0, self.nbytes))
        return self.buffer.reshape(-1).view(np.uint8)

    def array(self, spec: Spec, offset: int, source: Any = None) -> np.ndarray:
        """Return the array that `spec` describes, `offset` bytes in."""
        if self.device is CUDA:
            return self.buffer.part(offset, spec.nbytes)
        if not spec.numel:
            return np.empty(spec.shape, spec.dtype.numpy)
        source = self.buffer if source is None else source
        return np.ndarray(spec.shape, spec.dtype.numpy, source, offset, spec.byte_strides)

    def lend(self, spec: Spec, offset: int) -> np.ndarray:
        """Return an array for outside use. The storage is shared for as long as that lives."""
        if self.lease is None:
            self.lease = pickle.PickleBuffer(self.bytes())  # type: ignore[arg-type]
        self.exposed = True
        return self.array(spec, offset, self.lease)

    def is_shared(self) -> bool:
        """Return whether NumPy code could read or write this memory without our knowing."""
        if self.exposed:
            lent = self.lease is not None and sys.getrefcount(self.lease) > 2
            self.exposed = lent or (self.borrowed is not None and self.borrowed.is_held_outside())
        return self.exposed


def storage_on(array: Any) -> Storage:
    """Return a storage for a new contiguous array, on whichever device that is."""
    return Storage(array, array.nbytes, CUDA if type(array) is gpu.DeviceArray else CPU)


def uploaded(array: np.ndarray, spec: Spec) -> gpu.DeviceArray:
    """Return a copy on the GPU with the same strides."""
    return gpu.upload(gpu.empty(spec.nbytes), array)


def downloaded(array: gpu.DeviceArray, spec: Spec) -> np.ndarray:
    """Return a copy in main memory with the same strides."""
    if not spec.numel:
        return np.empty(spec.shape, spec.dtype.numpy)
    memory = gpu.download(array.part(0, spec.nbytes))
    return np.ndarray(spec.shape, spec.dtype.numpy, memory, 0, spec.byte_strides)


def allocate(spec: Spec) -> np.ndarray:
    """Return an uninitialised array in main memory, with the layout of a dense `spec`."""
    if spec.numel * spec.dtype.itemsize > blocks.LARGE:
        return blocks.take(spec.shape, spec.dtype.numpy, spec.byte_strides, spec.nbytes)
    if spec.contiguous:
        return np.empty(spec.shape, spec.dtype.numpy)
    return np.ndarray(spec.shape, spec.dtype.numpy, None, 0, spec.byte_strides)
