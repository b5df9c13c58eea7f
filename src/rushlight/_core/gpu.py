"""This process's one GPU, through CuPy: its memory, and copies to and from it.

All work goes to CuPy's current stream, and the memory pool reuses a block only in that order.
"""

from __future__ import annotations

import functools
import importlib.util
import sys
import threading
import weakref
from typing import Any

import numpy as np

from rushlight._core.extras import require
from rushlight._core.references import ONLY_IN_A_LOCAL


class OutOfMemoryError(RuntimeError):
    """The GPU's memory is full."""


class DeviceArray:
    """What a CUDA tensor holds in place of an array. `block` keeps the memory alive."""

    __slots__ = ("address", "block", "nbytes")

    def __init__(self, block: Any, address: int, nbytes: int) -> None:
        self.block, self.address, self.nbytes = block, address, nbytes

    def part(self, offset: int, nbytes: int) -> DeviceArray:
        return DeviceArray(self.block, self.address + offset, nbytes)

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("can't convert a cuda tensor to numpy. Use Tensor.cpu() to copy it first.")


class _State:
    index: int | None = None  # Fixed by the first use.
    peak_bytes = peak_reserved_bytes = 0
    has_pinned = False
    # What `torch.backends` and `use_deterministic_algorithms` have been told.
    allows_tf32 = is_deterministic = False


state = _State()
_thread = threading.local()
_kept: weakref.WeakKeyDictionary[Any, dict[Any, list[Any]]] = weakref.WeakKeyDictionary()
_MAX_KEPT = 2  # A caller often holds one call's results while it makes the next.


@functools.cache
def cuda() -> Any:
    return require("cupy.cuda")


@functools.cache
def device_count() -> int:
    if importlib.util.find_spec("cupy") is None:
        return 0
    try:
        return cuda().runtime.getDeviceCount()
    except cuda().runtime.CUDARuntimeError:  # No driver, or no device.
        return 0


def select(index: int | None = None) -> int:
    """Return the index of the process's GPU. The first call chooses it, by default as 0."""
    if state.index is None:
        if not device_count():
            raise RuntimeError(
                "device 'cuda' is not available: it needs a GPU, an NVIDIA driver, and rushlight's "
                "cuda extra (pip install '.[cuda]' in its source folder)"
            )
        if (index or 0) >= device_count():
            raise RuntimeError(f"invalid device ordinal {index}: there are {device_count()} GPUs")
        state.index = index or 0
    if index not in (None, state.index):
        raise RuntimeError(
            f"this process uses cuda:{state.index}, and cannot use cuda:{index} too. Start one "
            f"process for each GPU, and call torch.cuda.set_device first."
        )
    return state.index


def stream() -> Any:
    """Return this thread's current stream."""
    if not _thread.__dict__:
        cuda().runtime.setDevice(select())
        _thread.is_ready = True
    return cuda().get_current_stream()


@functools.cache
def pool() -> Any:
    return cuda().MemoryPool()


def empty(nbytes: int) -> DeviceArray:
    stream()
    try:
        block = pool().malloc(nbytes)
    except cuda().memory.OutOfMemoryError:
        if _kept:
            _kept.clear()
            return empty(nbytes)
        free, total = cuda().runtime.memGetInfo()
        raise OutOfMemoryError(
            f"CUDA out of memory. Tried to allocate {nbytes:,} bytes, with {free:,} free of "
            f"{total:,}. Tensors of this process hold {pool().used_bytes():,}."
        ) from None
    if (used := pool().used_bytes()) > state.peak_bytes:
        state.peak_bytes = used
        state.peak_reserved_bytes = max(state.peak_reserved_bytes, pool().total_bytes())
    return DeviceArray(block, block.ptr, nbytes)


def empty_as_before(owner: Any, purpose: int, nbytes: int) -> DeviceArray:
    """Like `empty`, but prefer a block that `owner` had for `purpose`, if nothing else holds it.

    A CUDA graph is good only for the addresses that it was captured with.
    """
    blocks = _kept.setdefault(owner, {}).setdefault((stream().ptr, purpose), [])
    for block in blocks:
        if sys.getrefcount(block) == ONLY_IN_A_LOCAL + 1:  # And in the list.
            return DeviceArray(block, block.ptr, nbytes)
    array = empty(nbytes)
    if len(blocks) < _MAX_KEPT:
        blocks.append(array.block)
    return array


def release_unused() -> None:
    _kept.clear()
    pool().free_all_blocks()


def pinned(nbytes: int) -> np.ndarray:
    """Return page-locked bytes in main memory."""
    stream()
    state.has_pinned = True
    return np.frombuffer(cuda().alloc_pinned_memory(max(nbytes, 1)), np.uint8, nbytes)


def is_pinned(array: np.ndarray) -> bool:
    if not state.has_pinned:
        return False
    runtime = cuda().runtime
    return runtime.pointerGetAttributes(array.ctypes.data).type == runtime.memoryTypeHost


# In these two, the bytes start at the first element of the array, whatever its strides.


def upload(target: DeviceArray, source: np.ndarray) -> DeviceArray:
    """Fill `target`. The source may be changed as soon as this returns."""
    runtime, queue = cuda().runtime, stream()
    if target.nbytes:
        kind = runtime.memcpyHostToDevice
        runtime.memcpyAsync(target.address, source.ctypes.data, target.nbytes, kind, queue.ptr)
        if is_pinned(source):  # Any other memory has been staged by now.
            queue.synchronize()
    return target


def download(source: DeviceArray, target: np.ndarray | None = None) -> np.ndarray:
    """Wait for `source` to be computed, and return its bytes."""
    runtime, queue = cuda().runtime, stream()
    target = np.empty(source.nbytes, np.uint8) if target is None else target
    if source.nbytes:
        kind = runtime.memcpyDeviceToHost
        runtime.memcpyAsync(target.ctypes.data, source.address, source.nbytes, kind, queue.ptr)
        queue.synchronize()
    return target
