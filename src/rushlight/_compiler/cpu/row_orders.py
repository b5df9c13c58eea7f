"""Routines that pick elements of a row by their order, or find its runs. NaN is above all else."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from rushlight._compiler.cpu.routines import Body, Row
from rushlight._compiler.cpu.sorts import SHORT_RANGE, Items, as_index, larger, smaller
from rushlight._compiler.llvm.ir import Reg
from rushlight._core.dtypes import DType

_LANES = 8


def _stored(dtype: DType) -> str:
    return f"i{8 * dtype.itemsize}"


def _infinity(dtype: DType) -> int:
    return np.array(np.inf, dtype.numpy).view(f"i{dtype.itemsize}").item()


def _key(bits: Reg, dtype: DType, element: str) -> Reg:
    """Return signed integers that are ordered as the elements are. Both zeros have one key, and so
    do all NaNs: the one after infinity's."""
    sign = 1 << 8 * dtype.itemsize - 1
    if dtype.is_floating_point:
        size, infinity = bits & (sign - 1), _infinity(dtype)
        bits = (size > infinity).select(infinity + 1, (bits < 0).select(-size, size))
    elif not dtype.is_signed:
        bits ^= sign
    return bits if bits.element == element else bits.convert("sext", element)


def _read(items: Items, row: Row, descending: Reg) -> None:
    function = items.function
    flip = -descending if items.element == "i64" else -descending.convert("trunc", "i32")

    def read(at: Reg, width: int = 0) -> None:
        key = _key(row.at(at).load(_stored(row.dtype), width), row.dtype, items.element)
        origin = at.convert("trunc", "i32").splat(width)
        origin = origin + function.constants(range(width), "i32") if width else origin
        items.put(at, (key ^ flip.splat(width), origin))

    whole = row.stride.equals(row.dtype.itemsize).select(row.size & -_LANES, 0)
    function.loop(0, whole, _LANES, functools.partial(read, width=_LANES))
    function.loop(whole, row.size, 1, read)


@dataclasses.dataclass
class _Job:
    items: Items
    row: Row
    count: Reg
    descending: Reg


# Each of these rearranges the items. It returns where its choices start, or None for the front.


def _stable_sort(job: _Job) -> None:
    job.items.radix_sort(job.row.size)


def _sort(job: _Job) -> None:
    job.items.quicksort(job.row.size)


def _first_few(job: _Job) -> None:
    job.items.heapsort(job.items.function.index(0), job.count, job.row.size)


def _needs_selection(job: _Job) -> Reg:
    """Sort a short row whole, which is quicker. That is undone if the order of ties would show."""
    items, size, function = job.items, job.row.size, job.items.function

    def compare(at: Reg, is_tied: Reg) -> list[Reg]:
        return [is_tied | items.key(at).equals(items.key(at + 1))]

    def sort_whole() -> list[Reg]:
        items.sort_short(function.index(0), size)
        pairs = smaller(job.count, size - 1)
        (is_tied,) = function.loop(0, pairs, 1, compare, [function.constant(0, "i1")])
        with function.if_(is_tied):
            _read(items, job.row, job.descending)
        return [is_tied]

    return function.when(size <= SHORT_RANGE, [function.constant(1, "i1")], sort_whole)[0]


def _first_many(job: _Job) -> None:
    with job.items.function.if_(_needs_selection(job)):
        job.items.introselect(job.row.size, job.count)
        job.items.quicksort(job.count - 1)


def _kth(job: _Job) -> Reg:
    with job.items.function.if_(_needs_selection(job)):
        job.items.quickselect(job.row.size, job.count)
    return job.count - 1


def _is_number(key: Reg, dtype: DType) -> Reg:
    return key <= _infinity(dtype) if dtype.is_floating_point else key.function.constant(1, "i1")


def _median(job: _Job) -> None:
    """The count only says whether to leave out NaNs."""
    items, row, skips_nan = job.items, job.row, job.count

    def count(at: Reg, total: Reg) -> list[Reg]:
        return [total + as_index(_is_number(items.key(at), row.dtype))]

    (numbers,) = items.function.loop(0, row.size, 1, count, [items.function.index(0)])
    takes_nan = (numbers < row.size) & skips_nan.equals(0)
    items.stable_select(row.size, takes_nan.select(numbers, larger(numbers - 1, 0) >> 1))


def _mode(job: _Job) -> Reg:
    """Choose the end of the first of the longest runs."""
    items, row = job.items, job.row

    def extend(at: Reg, run: Reg, longest: Reg, end: Reg) -> list[Reg]:
        key = items.key(at)
        run = (key.equals(items.key(at - 1)) & _is_number(key, row.dtype)).select(run + 1, 0)
        return [run, larger(run, longest), (run > longest).select(at, end)]

    items.quicksort(row.size)
    return items.function.loop(1, row.size, 1, extend, [items.function.index(0)] * 3)[2]


def _picking(arrange: Callable[[_Job], Reg | None]) -> Body:
    def body(scratch: Reg, row: Row, values: Row, places: Row, count: Reg, descending: Reg) -> None:
        items = Items(scratch, row.size, "i64" if row.dtype.itemsize == 8 else "i32")
        _read(items, row, descending)
        first = items.function.index(arrange(_Job(items, row, count, descending)) or 0)

        def write(at: Reg) -> None:
            origin = as_index(items.item(first + at)[1])
            values.at(at).store(row.at(origin).load(_stored(row.dtype)))
            places.at(at).store(origin)

        items.function.loop(0, values.size, 1, write)

    return body


def _runs(scratch: Reg, row: Row, firsts: Row, runs: Row, ends: Row, count: Row) -> None:
    """Find the runs of equal elements in a row that is not empty.

    A result that is not wanted has a stride of 0, so that no store needs a branch.
    """
    function, stored = scratch.function, _stored(row.dtype)

    def extend(at: Reg, found: Reg, last_key: Reg) -> list[Reg]:
        key = _key(bits := row.at(at).load(stored), row.dtype, stored)
        firsts.at(found).store(bits)  # It stays only if a run starts here.
        found += as_index(key.differs(last_key) | ~_is_number(key, row.dtype))
        runs.at(at).store(found - 1)
        ends.at(found - 1).store(at + 1)
        return [found, key]

    unlike_first = ~_key(row.start.load(stored), row.dtype, stored)
    count.start.store(function.loop(0, row.size, 1, extend, [function.index(0), unlike_first])[0])


ROUTINES = {"runs": _runs} | {
    arrange.__name__[1:]: _picking(arrange)
    for arrange in (_stable_sort, _sort, _first_few, _first_many, _kth, _median, _mode)
}
