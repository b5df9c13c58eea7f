"""Large blocks of main memory. Paging in a new one takes longer than most kernels do."""

from __future__ import annotations

import contextlib
import itertools
import mmap
import pickle
import sys
import weakref
from collections.abc import Sequence

import numpy as np

# glibc reuses blocks of up to this size itself, once it has seen one freed.
LARGE = 31 << 20
np.empty(LARGE, np.uint8)
_MAX_IDLE_BYTES = 512 << 20
_LEAST_PAGED = 64 << 10  # Rounding less up to whole pages would be wasteful.

# By identity, oldest first. Blocks come back at any moment and in any thread, so each change to
# this is one atomic call.
_idle: dict[int, np.ndarray] = {}


def take(
    shape: tuple[int, ...], dtype: np.dtype, strides: tuple[int, ...], nbytes: int
) -> np.ndarray:
    """Return an uninitialised array, whose block is kept once it and its views are gone."""
    for key, block in reversed(_idle.copy().items()):
        if block.nbytes == nbytes and _idle.pop(key, None) is not None:
            break
    else:
        _shrink(_idle_bytes() - nbytes)  # So that idle blocks do not raise the peak.
        block = np.empty(nbytes, np.uint8)
    # On a buffer that is not an array, this is the base of all its views.
    array = np.ndarray(shape, dtype, pickle.PickleBuffer(block), 0, strides)  # type: ignore[arg-type]
    weakref.finalize(array, _give_back, block).atexit = False
    return array


def take_together(sizes: Sequence[int]) -> list[np.ndarray]:
    """Return arrays of bytes that share huge pages, yet give their memory back one by one."""
    if sys.platform != "linux" or sum(sizes) <= LARGE:
        return [np.empty(size, np.uint8) for size in sizes]
    lengths = [size + -size % mmap.PAGESIZE if size >= _LEAST_PAGED else 0 for size in sizes]
    region = mmap.mmap(-1, sum(lengths) + mmap.PAGESIZE, mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError):  # The kernel may have no huge pages.
        region.madvise(mmap.MADV_HUGEPAGE)

    def part(start: int, length: int, size: int) -> np.ndarray:
        array = np.ndarray(size, np.uint8, region if length else None, start if length else 0)
        if length:
            release = weakref.finalize(array, region.madvise, mmap.MADV_DONTNEED, start, length)
            release.atexit = False
        return array

    return list(map(part, itertools.accumulate(lengths, initial=0), lengths, sizes))


def _give_back(block: np.ndarray) -> None:
    if block.nbytes <= _MAX_IDLE_BYTES:
        _idle[id(block)] = block
        _shrink(_MAX_IDLE_BYTES)


def _idle_bytes() -> int:
    return sum(block.nbytes for block in _idle.copy().values())


def _shrink(limit: int) -> None:
    for key in _idle.copy():
        if _idle_bytes() > limit:
            _idle.pop(key, None)
