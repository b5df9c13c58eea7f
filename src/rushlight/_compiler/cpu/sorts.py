"""Sorts and selections, as native code on a row of integer keys and the positions they came from.

The unstable ones leave equal keys in the order that PyTorch does on Linux, so the choice of every
pivot and the sense of every comparison matter.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._compiler.llvm.ir import BITS, Reg

# Ranges this short are sorted in one vector, stably. Every array is followed by as much padding.
SHORT_RANGE = 16
_MAX_DEPTH = 128
_MAX_DIGIT_BITS = 11
Item = tuple[Reg, Reg]


def larger(a: Reg, b: Any) -> Reg:
    return (a > b).select(a, b)


def smaller(a: Reg, b: Any) -> Reg:
    return (a < b).select(a, b)


def _bit_length(value: Reg) -> Reg:
    zeros = value.intrinsic("ctlz", value.function.constant(0, "i1"))
    return BITS[value.element] - zeros


def as_index(value: Reg) -> Reg:
    """Widen an unsigned integer or a truth value."""
    return value if value.element == "i64" else value.convert("zext", "i64")


def _as_bits(lanes: Reg) -> Reg:
    return as_index(lanes.function.value(f"bitcast {lanes} to i{SHORT_RANGE}", f"i{SHORT_RANGE}"))


def _origin(position: Reg) -> Reg:
    return position.convert("trunc", "i32")


class Items:
    """Emits code that rearranges keys of type `element`, and their 32-bit origins with them.

    The scratch space must hold two padded arrays of each.
    """

    def __init__(self, scratch: Reg, size: Reg, element: str) -> None:
        self.function, self.element, room = scratch.function, element, size + SHORT_RANGE
        self.keys, self.spare_keys = scratch, scratch.at(room, element)
        self.origins = self.spare_keys.at(room, element)
        self.spare_origins = self.origins.at(room, "i32")

    def key(self, at: Reg, width: int = 0) -> Reg:
        return self.keys.at(at, self.element).load(self.element, width)

    def item(self, at: Reg, width: int = 0) -> Item:
        return self.key(at, width), self.origins.at(at, "i32").load("i32", width)

    def put(self, at: Reg, item: Item) -> None:
        self.keys.at(at, self.element).store(item[0])
        self.origins.at(at, "i32").store(item[1])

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

    def sort_short(self, low: Reg, high: Reg) -> None:
        """Send each item of a short range to its rank, which takes no branch to find."""
        function, held = self.function, self.item(low, SHORT_RANGE)
        copies = [function.entry_stack(part.element, SHORT_RANGE) for part in held]
        for copy, part in zip(copies, held):
            copy.store(part)
        inside = (function.index(1) << (high - low)) - 1

        def place(at: Reg, earlier: Reg) -> list[Reg]:
            key, origin = (x.at(at, y.element).load(y.element) for x, y in zip(copies, held))
            below, above = (_as_bits(test(key.splat(SHORT_RANGE))) for test in tests)
            ahead = (below & inside) | (~above & earlier)
            self.put(low + ahead.intrinsic("ctpop"), (key, origin))
            return [2 * earlier + 1]

        tests = held[0].__lt__, held[0].__gt__
        function.loop(0, high - low, 1, place, [function.index(0)])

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

        def offer_block(start: Reg) -> None:
            lesser = self.key(start, SHORT_RANGE) < self.key(base).splat(SHORT_RANGE)
            with self.function.if_(_as_bits(lesser) > 0):
                self.function.loop(start, smaller(start + SHORT_RANGE, high), 1, offer)

        self.function.loop(0, size / 2, 1, settle)
        self.function.loop(base + size, high, SHORT_RANGE, offer_block)

    def heapsort(self, base: Reg, size: Reg, high: Reg) -> None:
        """Put the `size` least items of `base:high` first, in order."""
        self.heap_of_least(base, size, high)
        self.function.loop(
            1, size, 1, lambda done: self.exchange_root(base, size - done, base + size - done)
        )

    # Partitions. The callers' medians keep the scans inside the range.

    def _exchange_in_bulk(self, pivot: Reg, before: Reg, after: Reg) -> list[Reg]:
        """Make the exchanges of Hoare's scans, short of where they meet, and return the last.

        Listing beforehand where each scan would stop avoids a mispredicted branch for each stop.
        """
        lefts, rights, zero = self.spare_keys, self.spare_origins, self.function.index(0)

        def note(at: Reg, left_count: Reg, right_count: Reg) -> list[Reg]:
            key = self.key(at)
            lefts.at(left_count, "i32").store(_origin(at))
            rights.at(right_count + 1, "i32").store(_origin(at))
            return [left_count + as_index(key >= pivot), right_count + as_index(key <= pivot)]

        left_count, right_count = self.function.loop(before + 1, after, 1, note, [zero, zero])
        lefts.at(left_count, "i32").store(_origin(after))
        rights.store(_origin(before))

        def pair(done: Reg) -> list[Reg]:
            places = lefts.at(done, "i32"), rights.at(right_count - done, "i32")
            return [as_index(place.load("i32")) for place in places]

        def exchange(done: Reg, left: Reg, right: Reg, *_: Reg) -> list[Reg]:
            self.swap(left, right)
            return [done + 1, *pair(done + 1), left, right]

        start = zero, *pair(zero), before, after
        return self.while_(lambda _, left, right, *last: left < right, exchange, *start)[3:]

    def partition(self, pivot: Reg, before: Reg, after: Reg, must_cross: bool) -> list[Reg]:
        """Hoare's partition of what lies between two positions. Return where its scans stopped."""

        def exchange(left: Reg, right: Reg) -> tuple[Reg, Sequence[Reg]]:
            (left,) = self.while_(lambda at: self.key(at) < pivot, lambda at: [at + 1], left + 1)
            (right,) = self.while_(lambda at: self.key(at) > pivot, lambda at: [at - 1], right - 1)
            going = left <= right if must_cross else left < right
            with self.function.if_(going):
                self.swap(left, right)
            return going, [left, right]

        return self.function.repeat(self._exchange_in_bulk(pivot, before, after), exchange)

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
        return 2 * (_bit_length(size) - 1)

    # The algorithms, on the first `size` items.

    def quicksort(self, size: Reg) -> None:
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
            return (high - low > SHORT_RANGE) & (patience > 0)

        def finish_one(height: Reg) -> tuple[Reg, Sequence[Reg]]:
            popped = [stack.at(3 * (height - 1) + at, "i64").load("i64") for at in range(3)]
            height, low, high, _ = self.while_(can_split, descend, height - 1, *popped)
            with function.if_(high - low > SHORT_RANGE):
                self.heapsort(low, high - low, high)
            with function.if_(high - low <= SHORT_RANGE):
                self.sort_short(low, high)
            return height > 0, [height]

        zero = function.index(0)
        function.repeat([push(zero, zero, size, self.patience(size))], finish_one)

    def introselect(self, size: Reg, count: Reg) -> None:
        """Put the `count`th item in its place, with none larger before it."""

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
            self.sort_short(low, high)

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

    def stable_select(self, size: Reg, rank: Reg) -> None:
        """Put first the origin of the item that a stable sort would give this rank, from 0."""
        function, zero = self.function, self.function.index(0)

        def gather_equals(at: Reg, below: Reg, equal: Reg, wanted: Reg) -> list[Reg]:
            key, origin = self.item(at)
            self.put(equal, (origin if self.element == "i32" else as_index(origin), origin))
            return [below + as_index(key < wanted), equal + as_index(key.equals(wanted)), wanted]

        def narrow(size: Reg, rank: Reg) -> tuple[Reg, Sequence[Reg]]:
            """Keep the items that equal the chosen one, with their origins as their new keys."""
            self.introselect(size, rank + 1)
            below, equal, _ = function.loop(0, size, 1, gather_equals, [zero, zero, self.key(rank)])
            return equal > 1, [equal, rank - below]

        with function.if_(size > SHORT_RANGE):
            function.repeat([size, rank], narrow)
        with function.if_(size <= SHORT_RANGE):
            self.sort_short(zero, size)
            self.pull(zero, rank)

    def radix_sort(self, size: Reg) -> None:
        """Sort stably, by as many digits as the range of the keys has."""
        function = self.function
        counts = function.entry_stack("i32", 1 << _MAX_DIGIT_BITS)

        def widen(at: Reg, low: Reg, high: Reg) -> list[Reg]:
            return [smaller(self.key(at), low), larger(self.key(at), high)]

        low, high = function.loop(1, size, 1, widen, [self.key(function.index(0))] * 2)
        bits = _bit_length(as_index(high - low))
        widest = smaller(_bit_length(size), _MAX_DIGIT_BITS)
        passes = larger((bits + widest - 1) / widest, 1)
        width = larger((bits + passes - 1) / passes, 1)
        digits = function.index(1) << width

        def sort_by_digit(shift: Reg, *arrays: Reg) -> list[Reg]:
            self.keys, self.origins, keys, origins = arrays

            def count_up(key: Reg) -> Reg:
                counter = counts.at((as_index(key - low) >> shift) & (digits - 1), "i32")
                counter.store((count := counter.load("i32")) + 1)
                return as_index(count)

            def tally(at: Reg) -> None:
                count_up(self.key(at))

            def accumulate(digit: Reg, total: Reg) -> list[Reg]:
                count = counts.at(digit, "i32").load("i32")
                counts.at(digit, "i32").store(total)
                return [total + count]

            def move(at: Reg) -> None:
                key, origin = self.item(at)
                keys.at(place := count_up(key), self.element).store(key)
                origins.at(place, "i32").store(origin)

            none = function.constant(0, "i32")
            function.loop(0, digits, 1, lambda digit: counts.at(digit, "i32").store(none))
            function.loop(0, size, 1, tally)
            function.loop(0, digits, 1, accumulate, [none])
            function.loop(0, size, 1, move)
            return [keys, origins, *arrays[:2]]

        arrays = [self.keys, self.origins, self.spare_keys, self.spare_origins]
        arrays = function.loop(0, bits, width, sort_by_digit, arrays)
        self.keys, self.origins, self.spare_keys, self.spare_origins = arrays
