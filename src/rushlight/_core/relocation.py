"""Moving a storage to other memory, and the tensors on it along with it."""

from __future__ import annotations

import gc
import mmap
import os
import sys
import tempfile
import weakref

import numpy as np

from rushlight._core import gpu
from rushlight._core.devices import CPU, CUDA, Device
from rushlight._core.state import settle_all
from rushlight._core.storage import Storage
from rushlight._core.tensor import Tensor


def new_storage(nbytes: int, device: Device = CPU) -> Storage:
    """Return a storage whose bytes are not initialised."""
    if device is CUDA:
        return Storage(gpu.empty(nbytes), nbytes, device)
    return Storage(np.empty(nbytes, np.uint8) if device is CPU else None, nbytes, device)


def _tensors_on(storage: Storage, owner: Tensor | None) -> list[Tensor]:
    """Find a storage's tensors. Nothing lists them, since views must be cheap to make."""
    if not storage.nbytes:
        return []  # They are all empty, and so have arrays of their own.
    # Each view's array refers to the buffer. If the only references are the storage's, the
    # owner's and the argument of this call, there is no need to search the heap.
    if owner is not None and owner.is_cpu and owner._array is storage.buffer:
        if not isinstance(owner._array.base, np.ndarray) and sys.getrefcount(storage.buffer) <= 3:
            return [owner]
    return [x for x in gc.get_referrers(storage) if isinstance(x, Tensor) and x._storage is storage]


def _move(storage: Storage, target: Storage, owner: Tensor | None) -> None:
    settle_all("moving a storage")
    if storage.buffer is not None:
        tensors = _tensors_on(storage, owner)
        if any(x._spec.numel and x._offset + x._spec.nbytes > target.nbytes for x in tensors):
            raise RuntimeError(f"cannot shrink a storage to {target.nbytes} bytes under a tensor")
        kept = min(storage.nbytes, target.nbytes)
        if target.device is CUDA:
            gpu.upload(target.buffer.part(0, kept), storage.bytes())
        else:
            target.buffer[:kept] = storage.bytes()[:kept]
        for tensor in tensors:
            tensor._array = target.array(tensor._spec, tensor._offset)
    for field in ("buffer", "nbytes", "borrowed", "exposed", "lease"):
        setattr(storage, field, getattr(target, field))


def is_resizable(storage: Storage) -> bool:
    """Return whether a storage may move: nothing outside refers to its memory."""
    return storage.borrowed is None and not storage.is_shared()


def resize(storage: Storage, nbytes: int, owner: Tensor | None = None) -> None:
    """Change a storage's size, keeping the bytes that fit. `owner` is a tensor that is on it."""
    if not is_resizable(storage):
        raise RuntimeError("Trying to resize storage that is not resizable: its memory is shared")
    _move(storage, new_storage(nbytes, storage.device), owner)


def is_in_shared_memory(storage: Storage) -> bool:
    """Return whether writes to a storage reach other processes."""
    array = storage.borrowed and storage.borrowed.array
    return isinstance(getattr(array, "base", None), mmap.mmap)


def in_mapping(mapping: mmap.mmap, nbytes: int) -> Storage:
    """Return a storage on a mapping that other processes can write to."""
    return Storage.borrowing(np.ndarray(nbytes, np.uint8, mapping), nbytes)


class SharedBlock(mmap.mmap):
    """A mapping of a nameless file. It owns the descriptor, by which another process can map it."""

    descriptor: int

    def __new__(cls, descriptor: int, nbytes: int) -> SharedBlock:
        self = super().__new__(cls, descriptor, nbytes or 1)  # type: ignore[call-arg]
        self.descriptor = descriptor
        weakref.finalize(self, os.close, descriptor)
        return self


def _new_block(nbytes: int) -> SharedBlock:
    with (
        open(os.memfd_create("rushlight"), "r+b")
        if hasattr(os, "memfd_create")  # Even on Linux, conda-forge's builds of Python lack it.
        else tempfile.TemporaryFile() as file
    ):
        file.truncate(nbytes or 1)
        return SharedBlock(os.dup(file.fileno()), nbytes)


def share(storage: Storage, owner: Tensor | None = None) -> None:
    """Move a storage to memory that processes forked later have in common with this one."""
    if storage.device is CPU and not is_in_shared_memory(storage):
        _move(storage, in_mapping(_new_block(storage.nbytes), storage.nbytes), owner)
