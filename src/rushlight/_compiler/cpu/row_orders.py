"""The routines that pick elements of a row by their order. NaN is above every number."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from rushlight._compiler.cpu.ir import Reg
from rushlight._compiler.cpu.routines import Body, Row
from rushlight._compiler.cpu.sorts import Items, as_index, larger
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


# Each of these is given the items, their row and a count. It returns where its choices start, or
# None for the front.


def _stable_sort(items: Items, row: Row, count: Reg) -> None:
    items.radix_sort(row.size)


def _sort(items: Items, row: Row, count: Reg) -> None:
    items.quicksort(row.size)


def _first_few(items: Items, row: Row, count: Reg) -> None:
    items.heapsort(items.function.index(0), count, row.size)


def _first_many(items: Items, row: Row, count: Reg) -> None:
    items.introselect(row.size, count)
    items.quicksort(count - 1)


def _kth(items: Items, row: Row, count: Reg) -> Reg:
    items.quickselect(row.size, count)
    return count - 1


def _is_number(key: Reg, dtype: DType) -> Reg:
    return key <= _infinity(dtype) if dtype.is_floating_point else key.function.constant(1, "i1")


def _median(items: Items, row: Row, skips_nan: Reg) -> None:
    def count(at: Reg, total: Reg) -> list[Reg]:
        return [total + as_index(_is_number(items.key(at), row.dtype))]

    (numbers,) = items.function.loop(0, row.size, 1, count, [items.function.index(0)])
    takes_nan = (numbers < row.size) & skips_nan.equals(0)
    items.stable_select(row.size, takes_nan.select(numbers, larger(numbers - 1, 0) >> 1))


def _mode(items: Items, row: Row, count: Reg) -> Reg:
    """Choose the end of the first of the longest runs."""

    def extend(at: Reg, run: Reg, longest: Reg, end: Reg) -> list[Reg]:
        key = items.key(at)
        run = (key.equals(items.key(at - 1)) & _is_number(key, row.dtype)).select(run + 1, 0)
        return [run, larger(run, longest), (run > longest).select(at, end)]

    items.quicksort(row.size)
    return items.function.loop(1, row.size, 1, extend, [items.function.index(0)] * 3)[2]


def _picking(arrange: Callable[[Items, Row, Reg], Reg | None]) -> Body:
    def body(scratch: Reg, row: Row, values: Row, places: Row, count: Reg, descending: Reg) -> None:
        items = Items(scratch, row.size, "i64" if row.dtype.itemsize == 8 else "i32")
        _read(items, row, descending)
        first = items.function.index(arrange(items, row, count) or 0)

        def write(at: Reg) -> None:
            origin = as_index(items.item(first + at)[1])
            values.at(at).store(row.at(origin).load(_stored(row.dtype)))
            places.at(at).store(origin)

        items.function.loop(0, values.size, 1, write)

    return body


ROUTINES = {
    arrange.__name__[1:]: _picking(arrange)
    for arrange in (_stable_sort, _sort, _first_few, _first_many, _kth, _median, _mode)
}
