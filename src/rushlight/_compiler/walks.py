"""Accesses in a form that does not depend on how a space is cut into loops.

A statement numbers its points 0, 1, 2, ... in the order of its main operand in memory. A `Walk`
says where each numbered point is in a buffer, so two statements touch the same element at the same
point exactly if their walks are equal.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from rushlight._compiler.loops import Access, Buffer, Operand
from rushlight._core.dtypes import DType
from rushlight._core.sizes import Sym, at_most, example, typical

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
        size = self.dtype.itemsize
        return self.offset * size, (self.offset + _span(self.dims + self.lookups)) * size

    def strides(self, extents: Sequence[int]) -> tuple[int, ...]:
        """Return the stride for each of a set of loops that is at least as fine as `dims`."""
        return _strides(self.dims, tuple(extents))


@functools.lru_cache(4096)
def _strides(dims: Dims, extents: tuple[int, ...]) -> tuple[int, ...]:
    remaining, strides, left, stride = list(dims), [], 1, 0
    for extent in reversed(extents):
        if left == 1 and remaining:
            left, stride = remaining.pop()
        strides.append(stride)
        left, stride = left // extent, stride * extent
    return tuple(strides[::-1])


@functools.lru_cache(4096)
def _span(dims: Dims) -> int:
    return 1 + sum([(extent - 1) * stride for extent, stride in dims])


def coalesce(dims: Iterable[tuple[int, int]]) -> Dims:
    merged: list[tuple[int, int]] = []
    for extent, stride in dims:
        if merged and merged[-1][1] == extent * stride:
            merged[-1] = (merged[-1][0] * extent, stride)
        elif extent != 1:
            merged.append((extent, stride))
    return tuple(merged)


def walk_of(access: Access, shape: tuple[int, ...], order: Sequence[int] | None = None) -> Walk:
    buffer, dtype, offset, strides, lookups = access
    return Walk(buffer, dtype, offset, _dims(shape, strides, order), lookups)


@functools.lru_cache(4096)
def _dims(shape: tuple[int, ...], strides: tuple[int, ...], order: Sequence[int] | None) -> Dims:
    return coalesce([(shape[at], strides[at]) for at in order or range(len(shape))])


def walk_over(operand: Operand) -> Walk:
    return walk_of(operand.at(operand.spec.strides), operand.shape)


@functools.lru_cache(4096)
def cuts_of(dims: Dims) -> frozenset[int]:
    """Return the numbers of points after which some loop must wrap around."""
    return frozenset(itertools.accumulate([extent for extent, _ in dims[::-1]], lambda a, b: a * b))


@functools.lru_cache(4096)
def extents_of(cuts: frozenset[int]) -> list[int] | None:
    """Return the loops that wrap at every cut, outermost first, if there are any."""
    pairs = list(itertools.pairwise(sorted({1, *cuts}, key=lambda x: (example(x), typical(x)))))
    if any(outer % inner for inner, outer in pairs):
        return None
    return [outer // inner for inner, outer in pairs[::-1]]


def within_period(walk: Walk, period: int) -> tuple[int, int]:
    """Return the range of bytes touched, modulo `period`; it ends past `period` if it wraps."""
    size = walk.dtype.itemsize
    start = walk.offset * size % period
    return start, start + _span_within(walk.dims + walk.lookups, size, period)


@functools.lru_cache(4096)
def _span_within(dims: Dims, size: int, period: int) -> int:
    return size * _span(tuple([dim for dim in dims if dim[1] * size % period]))


class Footprints:
    """The walks over one buffer, kept so that those near a given one are found quickly."""

    def __init__(self) -> None:
        # By the bit length of their span, and then by their start in units of that size.
        self.cells: dict[int, dict[int, list[tuple[int, int, Walk, Any]]]] = {}
        self.varying: list[tuple[int, int, Walk, Any]] = []  # These could be near anything.

    def add(self, walk: Walk, value: Any) -> None:
        start, end = walk.bounds
        if type(start) is Sym or type(end) is Sym:
            return self.varying.append((start, end, walk, value))
        scale = (end - start).bit_length()
        self.cells.setdefault(scale, {}).setdefault(start >> scale, []).append(
            (start, end, walk, value)
        )

    def _cells_near(self, start: int, end: int) -> Iterator[list[tuple[int, int, Walk, Any]]]:
        yield self.varying
        varies = type(start) is Sym or type(end) is Sym
        for scale, cells in self.cells.items():
            near = () if varies else range((start >> scale) - 1, (end >> scale) + 1)
            everywhere = varies or len(near) > len(cells)
            yield from cells.values() if everywhere else filter(None, map(cells.get, near))

    def overlapping(self, walk: Walk, remove_equal: bool = False) -> list[Any]:
        """Return the values of the walks that may touch a byte that `walk` does."""
        start, end = walk.bounds
        found = []
        for cell in self._cells_near(start, end):
            hits = [
                value
                for first, last, other, value in cell
                if not (at_most(end, first) or at_most(last, start))
                and (other == walk or _share_columns(other, walk))
            ]
            found += hits
            if remove_equal and hits:
                cell[:] = [x for x in cell if x[2] != walk]
        return found


def _share_columns(first: Walk, second: Walk) -> bool:
    """Return False if two walks whose bounds overlap keep to different columns of the same rows."""
    for _, stride in first.dims:
        if period := stride * first.dtype.itemsize:
            (a, b), (c, d) = within_period(first, period), within_period(second, period)
            if at_most(b, period) and at_most(d, period) and (at_most(b, c) or at_most(d, a)):
                return False
    return True
