"""LLVM IR for what a loop kernel does at one point, or at a vector of them. Targets add loops."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rushlight._compiler.llvm import scalars
from rushlight._compiler.llvm.ir import Function, Reg
from rushlight._compiler.loop_code import Given, Instruction, LoopCode, Place, Store
from rushlight._compiler.lower import MAX_GROWTH
from rushlight._core import dtypes
from rushlight._core.dtypes import DType

# A lane that adds up more single-precision terms than this does so in double precision.
_LONGEST_SUM = 512
# Up to this stride, one wide load and a shuffle beat a load for each lane.
MAX_SHUFFLED_STRIDE = 4
# The processor's own prefetching stops at the end of each page.
_PREFETCH_BYTES = 768


def _loops_used(code: LoopCode) -> list[frozenset[int]]:
    """Return, for each instruction, the loops that its value varies with."""
    used: list[frozenset[int]] = []
    for op, _, args, data in code.instructions:
        strides = data[1] if op in ("load", "position") else ()
        own = frozenset(at for at, stride in enumerate(strides) if stride)
        used.append(own.union(*[used[arg] for arg in args]))
    return used


class Points:
    """`index` has the position along each loop so far, and `values` the instructions done."""

    vector: int  # The loop that vectors run along.
    lanes = wide = 1  # Of one register, and of the widest vector, which has that many totals.

    def __init__(
        self,
        code: LoopCode,
        function: Function,
        pointers: list[Reg],
        sizes: list[Reg],
        rows: Reg,
        first_row: Reg,
        resumes: Reg,
    ) -> None:
        self.code, self.used, self.function = code, _loops_used(code), function
        self.pointers, self.sizes, self.first_row, self.resumes = (
            pointers,
            sizes,
            first_row,
            resumes,
        )
        self.lengths = [rows, *map(self._number, code.lengths)]
        self.reductions = [
            x for x in code.stores if x.combine and not x.indices and any(code.reduced)
        ]

    def _number(self, value: int) -> Any:
        return self.sizes[value - Given.FIRST] if type(value) is Given else value

    def evaluate(self, index: dict[int, Reg], values: dict[int, Reg], width: int) -> dict[int, Reg]:
        """Return `values` with every instruction that needs only the loops of `index`."""
        values = dict(values)
        for at, instruction in enumerate(self.code.instructions):
            if at not in values and self.used[at] <= index.keys():
                lanes = width if self.vector in self.used[at] else 0
                values[at] = self._instruction(instruction, values, index, lanes)
        return values

    def finish_point(
        self, values: dict[int, Reg], index: dict[int, Reg], width: int, totals: Sequence[Reg]
    ) -> Sequence[Reg]:
        for store in self.code.stores:
            if store not in self.reductions:
                self.store(store, values[store.value], values, index, width)
        following = []
        for store, total in zip(self.reductions, totals):
            assert store.combine is not None
            dtype = self.total_dtype(store)
            value = scalars.cast(
                values[store.value], self.code.instructions[store.value].dtype, dtype
            )
            value = value.splat(width)
            if width < total.width:
                lanes = [min(lane, width) for lane in range(total.width)]
                value = value.shuffle(lanes, scalars.identity(store.combine, dtype))
            following.append(scalars.OPERATIONS[dtype.kind][store.combine](dtype, total, value))
            if self.code.scans:
                self.store_total(store, following[-1], values, index, width)
        return following

    def total_dtype(self, store: Store) -> DType:
        code, dtype = self.code, self.code.instructions[store.value].dtype
        terms = math.prod([n for n, reduced in zip(code.extents, code.reduced) if reduced])
        varies = any(type(n) is Given for n, r in zip(code.lengths, code.reduced[1:]) if r)
        terms *= MAX_GROWTH if varies else 1
        terms //= self.wide if code.reduced[self.vector] else 1
        long_sum = store.combine == "add" and dtype is dtypes.float32 and terms > _LONGEST_SUM
        return dtypes.float64 if long_sum else dtype

    def store_total(
        self, store: Store, total: Reg, values: dict[int, Reg], index: dict[int, Reg], width: int
    ) -> None:
        value = scalars.cast(total, self.total_dtype(store), store.dtype)
        self.store(store, value, values, index, width)

    def start_total(self, store: Store, width: int) -> Reg:
        assert store.combine is not None
        dtype = self.total_dtype(store)
        return self.function.constant(
            scalars.identity(store.combine, dtype), scalars.element_of(dtype), width
        )

    def _instruction(
        self, instruction: Instruction, values: dict[int, Reg], index: dict[int, Reg], width: int
    ) -> Reg:
        op, dtype, args, data = instruction
        if op == "const" and type(data) is Given:
            return self._number(data)
        if op == "const":
            return scalars.constant(self.function, data, dtype)
        if op == "position":
            return self._position(data[0], data[1], index, width)
        if op == "load" and width > 1 and (back := self._backwards(data, args)) is not None:
            loaded = self._load_backwards(data, dtype, [values[x] for x in args], back, index)
            return scalars.from_memory(loaded, dtype)
        if op == "load":
            return scalars.from_memory(
                self._load(data, dtype, [values[x] for x in args], index, width), dtype
            )
        operands = [values[arg].splat(width) for arg in args]
        source = self.code.instructions[args[-1]].dtype
        if op == "cast":
            return scalars.cast(operands[0], source, dtype)
        return scalars.OPERATIONS[source.kind][op](source, *operands)

    def _backwards(self, place: Place, args: Sequence[int]) -> int | None:
        """Return which lookup walks back from the end, an element a lane, if only that moves."""
        moving = [at for at, arg in enumerate(args) if self.vector in self.used[arg]]
        if len(moving) != 1 or place.strides[self.vector]:
            return None
        instructions, (size, stride) = self.code.instructions, place.lookups[moving[0]]
        difference = instructions[args[moving[0]]]
        if difference.op != "sub" or stride != 1 or size < self.wide or type(size) is Given:
            return None
        end, position = (instructions[arg] for arg in difference.args)
        counts = position.op == "position" and position.data[1][self.vector] == 1
        return moving[0] if counts and (end.op, end.data) == ("const", "-1") else None

    def _load_backwards(
        self, place: Place, dtype: DType, lookups: list[Reg], back: int, index: dict[int, Reg]
    ) -> Reg:
        """Load the vector that ends at the first lane's element, and reverse it."""
        width, sizes = lookups[back].width, list(place.lookups)
        lookups[back] = lookups[back].lane(0)
        sizes[back] = (sizes[back][0] - width + 1, 1)  # So that the clamp covers every lane.
        first, _ = self.addresses(place._replace(lookups=tuple(sizes)), dtype, lookups, index)
        return first.load(scalars.STORED[dtype], width).shuffle(range(width)[::-1])

    def _distance(self, strides: Sequence[int], index: dict[int, Reg]) -> Reg:
        terms = [at * self._number(strides[loop]) for loop, at in index.items() if strides[loop]]
        return sum(terms[1:], terms[0]) if terms else self.function.index(0)

    def _position(
        self, offset: int, strides: Sequence[int], index: dict[int, Reg], width: int
    ) -> Reg:
        first = self._distance(strides, index) + self.first_row * self._number(strides[0])
        first += self._number(offset)
        if not width:
            return first
        step = self.function.index(self._number(strides[self.vector])).splat(width)
        return first.splat(width) + self.function.constants(range(width), "i64") * step

    def addresses(
        self, place: Place, dtype: DType, lookups: Sequence[Reg], index: dict[int, Reg]
    ) -> tuple[Reg, Reg | None]:
        """Return the first lane's address, and each lane's further offset if lookups vary."""
        distance, apart = self._distance(place.strides, index), None
        for value, dim in zip(lookups, place.lookups):
            size, stride = (self.function.index(self._number(x)).splat(value.width) for x in dim)
            value = (value < 0).select(value + size, value)
            value = value.compare("ult", size).select(value, 0) * stride
            if value.width:
                apart = value if apart is None else apart + value
            else:
                distance += value
        return self.pointers[place.pointer].at(distance, scalars.STORED[dtype]), apart

    def _lane_addresses(
        self, first: Reg, apart: Reg | None, element: str, stride: int, width: int
    ) -> list[Reg]:
        places = [first.at(lane * self._number(stride), element) for lane in range(width)]
        return (
            places
            if apart is None
            else [x.at(apart.lane(n), element) for n, x in enumerate(places)]
        )

    def _load(
        self, place: Place, dtype: DType, lookups: Sequence[Reg], index: dict[int, Reg], width: int
    ) -> Reg:
        element, stride = scalars.STORED[dtype], place.strides[self.vector]
        first, apart = self.addresses(place, dtype, lookups, index)
        if place.streams and stride == 1 and width >= self.lanes:
            for line in range(0, width * dtype.itemsize, 64):
                first.at(_PREFETCH_BYTES + line).prefetch()
        if apart is None and (stride == 1 or width <= 1):
            return first.load(element, width)
        if apart is None and stride <= MAX_SHUFFLED_STRIDE and width % 2 == 0:
            # Two loads that overlap a little, so that nothing past the last lane is touched.
            size = width * stride // 2
            low, high = (
                first.load(element, size),
                first.at(size - stride + 1, element).load(element, size),
            )
            picks = [lane * stride + (stride - 1) * (2 * lane >= width) for lane in range(width)]
            return low.shuffle(picks, high)
        places = self._lane_addresses(first, apart, element, stride, width)
        return self.function.vector([place.load(element) for place in places])

    def store(
        self, store: Store, value: Reg, values: dict[int, Reg], index: dict[int, Reg], width: int
    ) -> None:
        element, stride = scalars.STORED[store.dtype], store.place.strides[self.vector]
        first, apart = self.addresses(
            store.place, store.dtype, [values[x] for x in store.indices], index
        )
        value = value.splat(width)
        if store.next_value is not None:
            parts = self._interleaved(
                first, value, values[store.next_value].splat(width), element, stride
            )
        elif apart is None and (stride == 1 or width <= 1):
            parts = [(first, value)]
        else:
            places = self._lane_addresses(first, apart, element, stride, width)
            parts = [(place, value.lane(lane)) for lane, place in enumerate(places)]
        is_also_read = any(x.op == "load" and x.data == store.place for x in self.code.instructions)
        for place, part in parts:
            if store.combine and (store.indices or self.code.reduced[0]):
                old = scalars.from_memory(place.load(element, part.width), store.dtype)
                if not store.indices:  # A partial result, which starts with the task.
                    old = (self.resumes > 0).select(
                        old, scalars.identity(store.combine, store.dtype)
                    )
                part = scalars.OPERATIONS[store.dtype.kind][store.combine](store.dtype, old, part)
            # LLVM would turn "keep or replace" into a masked store, which is very slow on AMD.
            place.store(scalars.to_memory(part, store.dtype), volatile=is_also_read)

    def _interleaved(
        self, first: Reg, even: Reg, odd: Reg, element: str, stride: int
    ) -> list[tuple[Reg, Reg]]:
        even, odd = even.splat(1), odd.splat(1)
        pairs = [(lane, lane + even.width) for lane in range(even.width)]
        if stride == 2:
            return [(first, even.shuffle([lane for pair in pairs for lane in pair], odd))]
        return [
            (first.at(at * self._number(stride), element), even.shuffle(pair, odd))
            for at, pair in enumerate(pairs)
        ]
