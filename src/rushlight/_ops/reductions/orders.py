"""Finding the order of the elements in rows of arrays. NaN is above every number."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from rushlight._core import dtypes

# Below this many elements, NumPy's stable sort is done before keys could be packed.
_WORTH_PACKING = 1024
# A row this many times longer than what is wanted of it is first cut down by a partition.
_WORTH_SELECTING = 64
# PyTorch's own sort is stable up to this length, and a longer row than the next keeps the stable
# order here, which is several times quicker to find.
_ALWAYS_STABLE, _LONGEST_UNSTABLE = 16, (1 << 15) - 1


@functools.cache
def _ordered_as(dtype: np.dtype) -> np.dtype:
    return dtypes.for_arithmetic(dtypes.from_numpy(dtype)).numpy


def comparable(array: np.ndarray) -> np.ndarray:
    """Return `array` in a dtype that NumPy orders natively."""
    return array.astype(_ordered_as(array.dtype), copy=False)


def _as_integers(rows: np.ndarray) -> np.ndarray:
    """Return integers that are ordered as `rows` is, with one value for all NaNs and both zeros."""
    if rows.dtype.kind != "f":
        return rows
    bits = np.where(rows != rows, np.nan, rows + 0).view(f"i{rows.itemsize}")
    return bits ^ ((bits >> (8 * rows.itemsize - 1)) & np.iinfo(bits.dtype).max)


def first_in_order(rows: np.ndarray, count: int, descending: bool = False) -> np.ndarray:
    """Return the positions of each row's first `count` elements in stable sorted order."""
    rows, size = comparable(rows), rows.shape[-1]
    if rows.size < _WORTH_PACKING or size > 1 << 31:
        if not descending:
            return rows.argsort(-1, "stable")[..., :count]
        return size - 1 - rows[..., ::-1].argsort(-1, "stable")[..., : -count - 1 : -1]
    if size >= max(count + 1, 16) * _WORTH_SELECTING:
        return _first_of_few(rows, count, descending)
    return _first_of_packed(rows, count, descending)


def _first_of_few(rows: np.ndarray, count: int, descending: bool) -> np.ndarray:
    """Select one more than is wanted, which shows whether a tie crosses the boundary."""
    if descending:
        chosen = np.sort(rows.argpartition(-count - 1)[..., -count - 1 :])
    else:
        chosen = np.sort(rows.argpartition(count)[..., : count + 1])
    order = first_in_order(take(rows, chosen), count + 1, descending)
    chosen = take(chosen, order)
    if _are_tied(take(rows, chosen[..., -2:])).any():
        return _first_of_packed(rows, count, descending)
    return chosen[..., :count]


def take(rows: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`np.take_along_axis` in the last dimension, which is slow to start."""
    if rows.ndim == 1:
        return rows[indices]
    if not (rows.flags.c_contiguous and rows.size):
        return np.take_along_axis(rows, indices, -1)
    row_starts = _kept_row_starts if rows.size < _WORTH_PACKING else _row_starts
    return rows.take(indices + row_starts(rows.shape))


def _row_starts(shape: tuple[int, ...]) -> np.ndarray:
    return np.arange(0, math.prod(shape), shape[-1]).reshape(*shape[:-1], 1)


_kept_row_starts = functools.lru_cache(64)(_row_starts)


def _are_tied(ordered: np.ndarray) -> np.ndarray:
    """Return whether each element equals the next. Two NaNs do not."""
    return ordered[..., 1:] == ordered[..., :-1]


def _first_of_packed(rows: np.ndarray, count: int, descending: bool) -> np.ndarray:
    size = rows.shape[-1]
    keys = ~_as_integers(rows) if descending else _as_integers(rows)
    if keys.itemsize == 8 or keys.dtype == np.uint32:
        if keys.min() < -(1 << 31) or keys.max() >= 1 << 31:
            return _first_of_wide_keys(keys, count)
    # With its position in the low half every key is distinct, and the vectorised sorts will do.
    packed = keys.astype(np.int64, order="C")
    packed <<= 32
    packed |= np.arange(size)
    if 0 < count < size // 2:
        packed.partition(count - 1)
        packed = packed[..., :count]
    packed.sort()
    return packed[..., :count] & 0xFFFFFFFF


def _first_of_wide_keys(keys: np.ndarray, count: int) -> np.ndarray:
    """Try the vectorised sort, which is not stable, and keep its answer if nothing was tied."""
    order = keys.argsort()[..., : count + 1]
    ranked = np.take_along_axis(keys, order, -1)
    if (ranked[..., 1:] == ranked[..., :-1]).any():
        order = keys.argsort(kind="stable")
    return order[..., :count]


def unstable_order(
    rows: np.ndarray, first: int, count: int, descending: bool, algorithm: str
) -> np.ndarray:
    """Return the positions of ranks `first` to `count`, with ties as `algorithm` leaves them.

    PyTorch does not specify that order, yet a seeded program's numbers depend on it. Only rows
    that have ties pay for it.
    """
    order, start = (
        first_in_order(rows, min(count + 1, rows.shape[-1]), descending),
        max(first - 1, 0),
    )
    if np.count_nonzero(is_tied := _are_tied(take(rows, order[..., start:]))):
        affected = is_tied.any(-1)
        pairs, chosen = is_tied[affected], order[affected]
        has_equal = np.zeros(chosen.shape, bool)
        has_equal[:, start:-1] = pairs
        has_equal[:, start + 1 :] |= pairs
        has_equal = has_equal[:, :count]
        origins = _run_natively(algorithm, rows[affected], descending, has_equal)
        np.copyto(chosen[:, :count], origins[:, :count], where=has_equal)
        order[affected] = chosen
    return order[..., first:count]


def _run_natively(algorithm: str, rows: Any, descending: bool, wanted: np.ndarray) -> np.ndarray:
    """Return where each element came from, which is right at least where it is `wanted`."""
    from rushlight._compiler.cpu.sorts import native  # Spares short scripts the import.

    keys = _as_integers(comparable(rows)).astype(np.int64, order="C")
    if rows.dtype == np.uint64:
        keys ^= np.iinfo(np.int64).min
    keys, origins, count = ~keys if descending else keys, np.empty_like(keys), wanted.shape[1]
    marks = np.zeros((len(rows), count + 1), np.int64)
    wanted.cumsum(1, out=marks[:, 1:])
    native(algorithm)(keys.ctypes.data, origins.ctypes.data, marks.ctypes.data, *keys.shape, count)
    return origins


def sorting_order(rows: np.ndarray, descending: bool = False, stable: bool = False) -> np.ndarray:
    """Return the positions that sort each row."""
    size = rows.shape[-1]
    if stable or not _ALWAYS_STABLE < size <= _LONGEST_UNSTABLE:
        return first_in_order(rows, size, descending)
    return unstable_order(rows, 0, size, descending, "quicksort")


def top_order(rows: np.ndarray, count: int, descending: bool) -> np.ndarray:
    """Return the positions of each row's first `count` elements."""
    is_few = count * _WORTH_SELECTING <= rows.shape[-1]
    if count == 1 and is_few:  # A heap of one keeps the first of equals.
        return comparable(rows).argmax(-1, keepdims=True) if descending else first_in_order(rows, 1)
    return unstable_order(
        rows, 0, count, descending, "partial_heapsort" if is_few else "select_and_sort"
    )
