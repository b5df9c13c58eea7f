"""Picking elements of rows by their order. NaN is above every number.

PyTorch does not specify how its unstable sorts leave equal elements, yet a seeded program's numbers
depend on it. The native routines follow it, so NumPy's stable order serves only without such ties.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.kernels import conform
from rushlight._core.spec import Spec
from rushlight._ops.reductions.rows import Routine, row_kernel

# Every sort is stable in rows this short.
ALWAYS_STABLE = 16
# The routines count positions in 32 bits.
_LONGEST_ROW = (1 << 31) - 1
# From rows in order, to the ranks to pick from each.
Ranks = Callable[[np.ndarray], np.ndarray]


@functools.cache
def _ordered_as(dtype: np.dtype) -> np.dtype:
    return dtypes.for_arithmetic(dtypes.from_numpy(dtype)).numpy


def comparable(array: np.ndarray) -> np.ndarray:
    """Return `array` in a dtype that NumPy orders natively."""
    return array.astype(_ordered_as(array.dtype), copy=False)


def _stable_order(rows: np.ndarray, descending: bool) -> np.ndarray:
    if not descending:
        return rows.argsort(-1, "stable")
    return rows.shape[-1] - 1 - rows[..., ::-1].argsort(-1, "stable")[..., ::-1]


def _has_ties(ordered: np.ndarray) -> bool:
    before, after = ordered[..., :-1], ordered[..., 1:]
    return bool(np.count_nonzero((before == after) | ((before != before) & (after != after))))


def picking_kernel(
    result: Any,
    self: Spec,
    dim: int,
    name: str,
    ranks: slice | Ranks,
    count: int = 0,
    descending: bool = False,
) -> Callable[..., Any]:
    """Return the kernel that gives the values and positions of `ranks` along `dim`.

    `name` is the routine of `row_orders.py` that does the same, given `count`.
    """
    size = self.shape[dim] if self.ndim else 1
    if size == 1 and result[0].numel:
        shape = result[0].shape
        return lambda x, *_: conform([x.reshape(shape), np.zeros(shape, np.int64)], result, (x,))
    is_stable = name in ("stable_sort", "median") or size > _LONGEST_ROW
    is_stable |= name in ("sort", "mode") and size <= ALWAYS_STABLE

    def on_numpy(rows: np.ndarray) -> Any:
        order = _stable_order(comparable(rows), descending)
        ordered = np.take_along_axis(rows, order, -1)
        if not is_stable and _has_ties(ordered[..., : (count or size) + 1]):
            return None
        if isinstance(ranks, slice):
            return [np.array(x[..., ranks]) for x in (ordered, order)]
        return [np.take_along_axis(x, ranks(ordered), -1) for x in (ordered, order)]

    # Two arrays of keys and two of origins, each padded by a short range.
    scratch = 2 * (size + ALWAYS_STABLE) * (max(self.dtype.itemsize, 4) + 4)
    cycles = 3 if name == "first_few" else 30
    routine = Routine("row_orders", name, (count, descending), scratch, cycles)
    return row_kernel(result, self, dim, routine if size <= _LONGEST_ROW else None, on_numpy)


def sorting_kernel(result: Any, self: Spec, dim: int, descending: bool, stable: bool) -> Any:
    """Return the kernel that sorts along `dim`."""
    is_short = not self.ndim or self.shape[dim] <= ALWAYS_STABLE
    if self.ndim == 1 and self.dtype.kind is dtypes.Kind.INTEGER and not descending:
        stable = stable or self.numel >= 1 << 15  # As in PyTorch.
    name = "stable_sort" if stable and not is_short else "sort"
    return picking_kernel(result, self, dim, name, slice(None), descending=descending)
