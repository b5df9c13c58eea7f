"""Accesses in a form that does not depend on how a space is cut into loops.

A statement numbers its points 0, 1, 2, ... in the order of its main operand in memory. A `Walk`
says where each numbered point is in a buffer, so two statements touch the same element at the same
point exactly if their walks are equal.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rushlight._compiler.loops import Access, Buffer, Operand
from rushlight._core.dtypes import DType

Dims = tuple[tuple[int, int], ...]  # Extents and strides, outermost first.


class Walk(NamedTuple):
    buffer: Buffer | None
    dtype: DType
    offset: int
    dims: Dims
    lookups: tuple[tuple[int, int], ...] = ()

    @property
    def bounds(self) -> tuple[int, int]:
        """The first byte touched, and the one after the last."""
        reach = sum([(extent - 1) * stride for extent, stride in (*self.dims, *self.lookups)])
        return self.offset * self.dtype.itemsize, (self.offset + reach + 1) * self.dtype.itemsize

    def strides(self, extents: Sequence[int]) -> tuple[int, ...]:
        """Return the stride for each of a set of loops that is at least as fine as `dims`."""
        dims, strides, left, stride = list(self.dims), [], 1, 0
        for extent in reversed(extents):
            if left == 1 and dims:
                left, stride = dims.pop()
            strides.append(stride)
            left, stride = left // extent, stride * extent
        return tuple(strides[::-1])


def coalesce(dims: Iterable[tuple[int, int]]) -> Dims:
    merged: list[tuple[int, int]] = []
    for extent, stride in dims:
        if merged and merged[-1][1] == extent * stride:
            merged[-1] = (merged[-1][0] * extent, stride)
        elif extent != 1:
            merged.append((extent, stride))
    return tuple(merged)


def walk_of(access: Access, shape: Sequence[int], order: Iterable[int] | None = None) -> Walk:
    order = range(len(shape)) if order is None else order
    dims = coalesce([(shape[at], access.strides[at]) for at in order])
    return Walk(access.buffer, access.dtype, access.offset, dims, access.lookups)


def walk_over(operand: Operand) -> Walk:
    return walk_of(operand.at(operand.spec.strides), operand.shape)


def cuts_of(dims: Dims) -> set[int]:
    """Return the numbers of points after which some loop must wrap around."""
    return set(itertools.accumulate([extent for extent, _ in dims[::-1]], lambda a, b: a * b))


def extents_of(cuts: Iterable[int]) -> list[int] | None:
    """Return the loops that wrap at every cut, outermost first, if there are any."""
    pairs = list(itertools.pairwise(sorted({1, *cuts})))
    if any(outer % inner for inner, outer in pairs):
        return None
    return [outer // inner for inner, outer in pairs[::-1]]


def within_period(walk: Walk, period: int, without: int | None = None) -> tuple[int, int]:
    """Return the range of bytes touched, modulo `period`; it ends past `period` if it wraps."""
    size = walk.dtype.itemsize
    dims = [dim for at, dim in enumerate((*walk.dims, *walk.lookups)) if at != without]
    reach = sum([(extent - 1) * stride * size for extent, stride in dims if stride * size % period])
    start = walk.offset * size % period
    return start, start + reach + size


def may_overlap(first: Walk, second: Walk) -> bool:
    """Return False only if no byte is touched by both: by their bounds, or as columns of rows."""
    (a, b), (c, d) = first.bounds, second.bounds
    if b <= c or d <= a:
        return False
    for _, stride in first.dims:
        if period := stride * first.dtype.itemsize:
            (a, b), (c, d) = within_period(first, period), within_period(second, period)
            if max(b, d) <= period and (b <= c or d <= a):
                return False
    return True


def count_points(dims: Dims) -> int:
    return math.prod([extent for extent, _ in dims])
