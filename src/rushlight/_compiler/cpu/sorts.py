"""The classic comparison sorts and selections, as native functions over rows of integer keys.

NumPy's are faster. These exist for the order in which they leave equal keys, which is PyTorch's on
Linux, so the choice of every pivot and the sense of every comparison matter.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._compiler.cpu import jit
from rushlight._compiler.cpu.ir import Function, Reg

# Quicksort leaves ranges this short to an insertion sort, which is stable.
SHORT_RANGE = 16
_MAX_DEPTH = 128
Item = tuple[Reg, Reg]


def _larger(a: Reg, b: Any) -> Reg:
    return (a > b).select(a, b)


class _Row:
    """Emits code that rearranges one row's keys, and their origins with them."""

    def __init__(self, keys: Reg, origins: Reg, marks: Reg) -> None:
        self.function, self.keys, self.origins, self.marks = keys.function, keys, origins, marks

    def key(self, at: Reg) -> Reg:
        return self.keys.at(at, "i64").load("i64")

    def item(self, at: Reg) -> Item:
        return self.key(at), self.origins.at(at, "i64").load("i64")

    def put(self, at: Reg, item: Item) -> None:
        self.keys.at(at, "i64").store(item[0])
        self.origins.at(at, "i64").store(item[1])

    def pull(self, hole: Reg, source: Reg) -> list[Reg]:
        """Fill a hole from `source`, which is the next hole."""
        self.put(hole, self.item(source))
        return [source]

    def swap(self, first: Reg, second: Reg) -> None:
        item = self.item(first)
        self.pull(first, second)
        self.put(second, item)

    def order(self, first: Reg, second: Reg) -> None:
        with self.function.if_(self.key(first) > self.key(second)):
            self.swap(first, second)

    def while_(self, holds: Any, step: Any, *values: Reg) -> list[Reg]:
        """Return `values` after `values = step(*values)`, for as long as `holds(*values)`."""

        def once(*current: Reg) -> tuple[Reg, Sequence[Reg]]:
            following = step(*current)
            return holds(*following), following

        function = self.function
        return function.when(holds(*values), values, lambda: function.repeat(values, once))

    def insertion_sort(self, low: Reg, high: Reg) -> None:
        def insert(at: Reg) -> None:
            item = self.item(at)
            (hole,) = self.while_(
                lambda hole: (hole > low) & (self.key(_larger(hole - 1, low)) > item[0]),
                lambda hole: self.pull(hole, hole - 1),
                at,
            )
            self.put(hole, item)

        self.function.loop(low + 1, high, 1, insert)

    # Heaps, whose root is at `base`.

    def sift(self, base: Reg, size: Reg, top: Reg, item: Item) -> None:
        """Place `item` below `top`: sink the hole to a leaf, and let the item rise from there."""

        def sink(hole: Reg) -> list[Reg]:
            left = 2 * hole + 1
            right = (left + 1 < size).select(left + 1, left)
            child = (self.key(base + right) < self.key(base + left)).select(left, right)
            self.pull(base + hole, base + child)
            return [child]

        def rise(hole: Reg) -> list[Reg]:
            self.pull(base + hole, base + (parent := (hole - 1) / 2))
            return [parent]

        (hole,) = self.while_(lambda hole: 2 * hole + 1 < size, sink, top)
        (hole,) = self.while_(
            lambda hole: (hole > top) & (self.key(base + (hole - 1) / 2) < item[0]), rise, hole
        )
        self.put(base + hole, item)

    def exchange_root(self, base: Reg, size: Reg, at: Reg) -> None:
        item = self.item(at)
        self.pull(at, base)
        self.sift(base, size, self.function.index(0), item)

    def heap_of_least(self, base: Reg, size: Reg, high: Reg) -> None:
        """Gather the `size` least items of `base:high` into a heap."""

        def settle(step: Reg) -> None:
            top = size / 2 - 1 - step
            self.sift(base, size, top, self.item(base + top))

        def offer(at: Reg) -> None:
            with self.function.if_(self.key(at) < self.key(base)):
                self.exchange_root(base, size, at)

        self.function.loop(0, size / 2, 1, settle)
        self.function.loop(base + size, high, 1, offer)

    def heapsort(self, base: Reg, size: Reg, high: Reg) -> None:
        """Put the `size` least items of `base:high` first, in order."""
        self.heap_of_least(base, size, high)
        self.function.loop(
            1, size, 1, lambda done: self.exchange_root(base, size - done, base + size - done)
        )

    # Partitions. The callers' medians keep the scans inside the range.

    def partition(self, pivot: Reg, before: Reg, after: Reg, must_cross: bool) -> list[Reg]:
        """Hoare's partition of what lies between two positions. Return where its scans stopped."""

        def exchange(left: Reg, right: Reg) -> tuple[Reg, Sequence[Reg]]:
            (left,) = self.while_(lambda at: self.key(at) < pivot, lambda at: [at + 1], left + 1)
            (right,) = self.while_(lambda at: self.key(at) > pivot, lambda at: [at - 1], right - 1)
            going = left <= right if must_cross else left < right
            with self.function.if_(going):
                self.swap(left, right)
            return going, [left, right]

        return self.function.repeat([before, after], exchange)

    def split(self, low: Reg, high: Reg) -> Reg:
        """Partition a range around the median of three of its items, and return the cut."""
        second, middle, last = low + 1, (low + high) >> 1, high - 1
        a, b, c = self.key(second), self.key(middle), self.key(last)
        rising = (b < c).select(middle, (a < c).select(last, second))
        falling = (a < c).select(second, (b < c).select(last, middle))
        self.swap(low, (a < b).select(rising, falling))
        return self.partition(self.key(low), low, high, must_cross=False)[0]

    def patience(self, size: Reg) -> Reg:
        """Return how many partitions deep to go before turning to a heap, which has no bad case."""
        zeros = self.function.call("llvm.ctlz.i64", [size, self.function.constant(0, "i1")], "i64")
        return 2 * (63 - zeros)

    def is_marked(self, low: Reg, high: Reg) -> Reg:
        return self.marks.at(low, "i64").load("i64") < self.marks.at(high, "i64").load("i64")

    # The algorithms. Each brings the `count` least of `size` items to the front.

    def quicksort(self, size: Reg, count: Reg) -> None:
        """Sort the first `count` items, apart from ranges in which no position is marked."""
        function = self.function
        stack = function.entry_stack("i64", 3 * _MAX_DEPTH)

        def push(height: Reg, *values: Reg) -> Reg:
            for at, value in enumerate(values):
                stack.at(3 * height + at, "i64").store(value)
            return height + 1

        def descend(height: Reg, low: Reg, high: Reg, patience: Reg) -> list[Reg]:
            cut = self.split(low, high)
            return [push(height, cut, high, patience - 1), low, cut, patience - 1]

        def can_split(_: Reg, low: Reg, high: Reg, patience: Reg) -> Reg:
            return (high - low > SHORT_RANGE) & (patience > 0) & self.is_marked(low, high)

        def finish_one(height: Reg) -> tuple[Reg, Sequence[Reg]]:
            popped = [stack.at(3 * (height - 1) + at, "i64").load("i64") for at in range(3)]
            height, low, high, _ = self.while_(can_split, descend, height - 1, *popped)
            with function.if_(self.is_marked(low, high)):
                with function.if_(high - low > SHORT_RANGE):
                    self.heapsort(low, high - low, high)
                self.insertion_sort(low, high)
            return height > 0, [height]

        zero = function.index(0)
        function.repeat([push(zero, zero, count, self.patience(count))], finish_one)

    def select_and_sort(self, size: Reg, count: Reg) -> None:
        """Select the last of the first `count` items, and sort those before it."""

        def narrow(low: Reg, high: Reg, patience: Reg) -> list[Reg]:
            cut = self.split(low, high)
            return [(cut < count).select(cut, low), (cut < count).select(high, cut), patience - 1]

        low, high, _ = self.while_(
            lambda low, high, patience: (high - low > 3) & (patience > 0),
            narrow,
            *(self.function.index(0), size, self.patience(size)),
        )
        with self.function.if_(high - low > 3):
            self.heap_of_least(low, count - low, high)
            self.swap(low, count - 1)
        with self.function.if_(high - low <= 3):
            self.insertion_sort(low, high)
        self.quicksort(size, count - 1)

    def partial_heapsort(self, size: Reg, count: Reg) -> None:
        self.heapsort(self.function.index(0), count, size)

    def quickselect(self, size: Reg, count: Reg) -> None:
        """Select the `count`th item, with the outer two of three samples as sentinels."""

        def narrow(low: Reg, last: Reg) -> list[Reg]:
            self.swap((low + last) >> 1, low + 1)
            for pair in ((low + 1, last), (low, last), (low + 1, low)):
                self.order(*pair)
            left, right = self.partition(self.key(low), low + 1, last, must_cross=True)
            self.swap(low, right)
            return [(right < count).select(left, low), (right < count - 1).select(last, right - 1)]

        start = self.function.index(0), size - 1
        low, last = self.while_(lambda low, last: last - low > 1, narrow, *start)
        with self.function.if_(last > low):
            self.order(low, last)


@functools.cache
def native(algorithm: str) -> Callable[..., None]:
    """Return `run(keys, origins, marks, rows, size, count)`, which takes int64 arrays' addresses.

    `keys` and `origins` have `size` columns. `marks` has `count + 1`: how many positions before
    each one must end up holding the right item. `count` is from 1 to `size`.
    """
    function = Function(["ptr"] * 3 + ["i64"] * 3)
    keys, origins, marks, rows, size, count = function.parameters

    def run_row(at: Reg) -> None:
        start = at * size
        row = _Row(
            keys.at(start, "i64"), origins.at(start, "i64"), marks.at(at * (count + 1), "i64")
        )
        function.loop(0, size, 1, lambda column: row.origins.at(column, "i64").store(column))
        getattr(row, algorithm)(size, count)

    function.loop(0, rows, 1, run_row)
    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, *[ctypes.c_int64] * 3)
    return signature(jit.function_address(function.text()))
