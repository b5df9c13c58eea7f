"""LLVM IR for a nest of loops, with one of them in explicit vectors.

Plain loops go outside and reduced ones inside, and the vector loop is the innermost of its kind.
It runs on vectors several registers wide, which LLVM splits: that is the unrolling. What is left
over runs on narrower ones.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rushlight._compiler.cpu import scalars
from rushlight._compiler.cpu.driver import KERNEL_PARAMETERS
from rushlight._compiler.cpu.host import Host
from rushlight._compiler.cpu.ir import Function, Reg
from rushlight._compiler.kernels import Given, Instruction, LoopCode, Place, Store
from rushlight._compiler.lower import MAX_GROWTH
from rushlight._core import dtypes
from rushlight._core.dtypes import DType

# A lane that adds up more single-precision terms than this does so in double precision.
_LONGEST_SUM = 512
# Up to this stride, one wide load and a shuffle beat a load for each lane.
_MAX_SHUFFLED_STRIDE = 4
# The processor's own prefetching stops at the end of each page.
_PREFETCH_BYTES = 768


def emit(code: LoopCode, host: Host) -> str:
    return _Emitter(code, host).function.text()


def _places(code: LoopCode) -> list[Place]:
    return [*(x.data for x in code.instructions if x.op == "load"), *(x.place for x in code.stores)]


def _loops_used(code: LoopCode) -> list[frozenset[int]]:
    """Return, for each instruction, the loops that its value varies with."""
    used: list[frozenset[int]] = []
    for op, _, args, data in code.instructions:
        strides = data[1] if op in ("load", "position") else ()
        own = frozenset(at for at, stride in enumerate(strides) if stride)
        used.append(own.union(*[used[arg] for arg in args]))
    return used


def _transposed(rows: Sequence[Reg]) -> Sequence[Reg]:
    """Transpose a square of vectors, by exchanging ever larger blocks across the diagonal."""
    rows, size = list(rows), len(rows)
    for block in (1 << power for power in range(size.bit_length() - 1)):
        low = [lane + (size - block) * bool(lane & block) for lane in range(size)]
        for at in (at for at in range(size) if not at & block):
            first, second = rows[at], rows[at + block]
            rows[at] = first.shuffle(low, second)
            rows[at + block] = first.shuffle([lane + block for lane in low], second)
    return rows


class _Emitter:
    def __init__(self, code: LoopCode, host: Host) -> None:
        self.code, self.used = code, _loops_used(code)
        self.function = Function(KERNEL_PARAMETERS)
        table, sizes, self.first_row, rows, self.resumes = self.function.parameters
        self.sizes = [sizes.at(at, "i64").load("i64") for at in range(code.size_count)]
        self.lengths = [rows, *map(self._number, code.lengths)]
        count = 1 + max(place.pointer for place in _places(code))
        self.pointers = [table.at(at, "ptr").load("ptr") for at in range(count)]
        self.reductions = [
            x for x in code.stores if x.combine and not x.indices and any(code.reduced)
        ]
        varying = [
            x.dtype for x, used in zip(code.instructions, self.used) if used and x.op != "position"
        ]
        sizes = [x.itemsize for x in varying if x.is_floating_point] or [
            x.itemsize for x in varying
        ]
        self.lanes = host.vector_bytes // max(4, min(sizes, default=4))
        loops = range(len(code.extents))
        self.vector = min(reversed(loops), key=self._cost_per_point)
        self.wide = self.lanes * self._unrolling(host)
        if code.scans and code.reduced[self.vector]:
            self.wide = self.lanes = 1
        self.order = sorted(loops, key=lambda at: (code.reduced[at], at == self.vector))
        self.first_reduced = len(self.order) - sum(code.reduced)
        self.across = self._transposing_loop(self.vector)
        if self.across is None:
            self._nest(0, {}, {}, 0, [])
        else:
            self._tiled_or_plain(self.across)

    def _number(self, value: int) -> Any:
        return self.sizes[value - Given.FIRST] if type(value) is Given else value

    def _scattering(self, loop: int) -> float:
        """Estimate the cycles for each point that go on lanes that are apart in memory."""

        def apart(place: Place, indices: Sequence[int]) -> bool:
            return place.strides[loop] > 1 or any(loop in self.used[index] for index in indices)

        loads = [(x.data, x.args) for x in self.code.instructions if x.op == "load"]
        across = self._transposing_loop(loop)
        cycles = [
            0.3
            if not args
            and (
                x.strides[loop] <= _MAX_SHUFFLED_STRIDE
                or (across is not None and x.strides[across] == 1)
            )
            else 1.2
            for x, args in loads
            if apart(x, args)
        ]
        for store in self.code.stores:
            if apart(store.place, store.indices):
                cycles.append(
                    0.3 if store.next_value is not None and store.place.strides[loop] == 2 else 1.5
                )
        return sum(cycles)

    def _transposing_loop(self, vector: int) -> int | None:
        """Return a loop along which the operands that are scattered along `vector` are contiguous.

        They can then be read in square tiles and transposed in registers. The last tile overlaps
        the one before, so the kernel must not read what it writes.
        """
        code = self.code
        loads = [x.data for x in code.instructions if x.op == "load" and not x.args]
        written = {store.place.pointer for store in code.stores}
        if any(store.combine or store.indices for store in code.stores):
            return None
        if code.extents[vector] < self.lanes or any(place.pointer in written for place in loads):
            return None
        found = [
            x.strides.index(1)
            for x in loads
            if x.strides[vector] > _MAX_SHUFFLED_STRIDE and 1 in x.strides
        ]
        return found[0] if found and code.extents[found[0]] >= self.lanes else None

    def _cost_per_point(self, loop: int) -> float:
        code, extent = self.code, self.code.extents[loop]
        if any(x.indices and not x.place.strides[loop] for x in code.stores):
            if loop != len(code.extents) - 1:
                return math.inf  # Colliding stores would change their order.
        if code.scans and code.reduced[loop]:
            return 4  # It runs one lane at a time.
        busy = extent / math.ceil(extent / self.lanes)
        work = len(code.instructions) + 8 * sum(x.op in scalars.SLOW for x in code.instructions)
        cost = (work + len(code.stores)) / 2 / busy + self._scattering(loop)
        if code.reduced[loop]:
            length = math.prod([n for n, reduced in zip(code.extents, code.reduced) if reduced])
            cost += 6 * len(self.reductions) / length
        return cost

    def _unrolling(self, host: Host) -> int:
        instructions = [
            x for x, used in zip(self.code.instructions, self.used) if self.vector in used
        ]
        if self._scattering(self.vector) or len(instructions) > 2 * host.registers:
            return 1
        if any(x.dtype.itemsize * self.lanes > host.vector_bytes for x in instructions):
            return 1 if len(instructions) > 4 else 2
        return 4 if len(instructions) + 2 * len(self.reductions) <= 8 else 2

    def _widths(self) -> list[tuple[Any, Any, int]]:
        """Return the start, stop and width of each pass along the vector loop."""
        extent, length = self.code.extents[self.vector], self.lengths[self.vector]
        passes: list[tuple[Any, Any, int]] = []
        start: Any = 0
        if isinstance(length, Reg):
            # An inner loop has a remainder in every row, so that must be quick too.
            half = self.lanes // 2 if self.vector else 1
            for width in dict.fromkeys([self.wide, self.lanes, half or 1, 1]):
                if width == 1 or width <= extent:
                    passes.append((start, length & -width, width))
                    start = passes[-1][1]
            return passes
        for width in (self.wide, self.lanes, extent % self.lanes):
            if width and (count := (extent - start) // width):
                passes.append((start, start + count * width, width))
                start += count * width
        return passes

    def _nest(
        self,
        depth: int,
        index: dict[int, Reg],
        values: dict[int, Reg],
        width: int,
        totals: Sequence[Reg],
    ) -> Sequence[Reg]:
        """Emit the loops from `depth` inwards. Each instruction goes as far out as it can."""
        values = dict(values)
        for at, instruction in enumerate(self.code.instructions):
            if at not in values and self.used[at] <= index.keys():
                lanes = width if self.vector in self.used[at] else 0
                values[at] = self._instruction(instruction, values, index, lanes)
        if depth == len(self.order):
            return self._finish_point(values, index, width, totals)
        if depth != self.first_reduced:
            return self._loop(depth, index, values, width, totals)
        lanes = self._widths()[0][2] if self.code.reduced[self.vector] else width
        totals = [self._start_total(store, lanes) for store in self.reductions]
        totals = self._loop(depth, index, values, width, totals)
        for store, total in zip(self.reductions, () if self.code.scans else totals):
            dtype = self._total_dtype(store)
            if self.code.reduced[self.vector]:
                total = self._across_lanes(store, total)
            self._store(store, scalars.cast(total, dtype, store.dtype), values, index, width)
        return ()

    def _loop(
        self,
        depth: int,
        index: dict[int, Reg],
        values: dict[int, Reg],
        width: int,
        totals: Sequence[Reg],
    ) -> Sequence[Reg]:
        loop = self.order[depth]
        passes = [(0, self.lengths[loop], 1)] if loop != self.vector else self._widths()
        for start, stop, step in passes:
            lanes = step if loop == self.vector else width

            def body(at: Reg, *totals: Reg, lanes: int = lanes) -> Sequence[Reg]:
                return self._nest(depth + 1, index | {loop: at}, values, lanes, totals)

            totals = self.function.loop(start, stop, step, body, totals, loop != self.vector)
        return totals

    def _tiled_or_plain(self, across: int) -> None:
        lengths = [self.lengths[loop] for loop in (across, self.vector)]
        tests = [length >= self.lanes for length in lengths if isinstance(length, Reg)]
        if not tests:
            return self._tiles(across, {})
        with self.function.if_(fits := tests[0] & tests[-1]):
            self._tiles(across, {})
        with self.function.if_(~fits):
            self._nest(0, {}, {}, 0, [])

    def _tiles(self, across: int, index: dict[int, Reg]) -> None:
        order = sorted(self.order, key=lambda at: (at == self.vector, at == across))
        if len(index) == len(order):
            return self._tile(across, index)
        loop = order[len(index)]
        extent = self.lengths[loop]
        step = self.lanes if loop in (across, self.vector) else 1

        def body(at: Reg) -> None:
            last = self.function.index(extent - step)
            overlaps = step > 1 and (isinstance(extent, Reg) or extent % step)
            self._tiles(across, index | {loop: (at < last).select(at, last) if overlaps else at})

        self.function.loop(0, extent, step, body, nonempty=True)

    def _tile(self, across: int, index: dict[int, Reg]) -> None:
        lanes, tiles = self.lanes, {}
        for at, (op, dtype, args, place) in enumerate(self.code.instructions):
            if (
                op == "load"
                and not args
                and place.strides[across] == 1 < place.strides[self.vector]
            ):
                element, (first, _) = (
                    scalars.STORED[dtype],
                    self._addresses(place, dtype, [], index),
                )
                rows = [
                    first.at(n * self._number(place.strides[self.vector]), element).load(
                        element, lanes
                    )
                    for n in range(lanes)
                ]
                tiles[at] = _transposed(rows), dtype
        if len(self.code.instructions) <= 2:  # A plain copy is unrolled, to stay in registers.
            for n in range(lanes):
                values = {
                    at: scalars.from_memory(rows[n], dtype) for at, (rows, dtype) in tiles.items()
                }
                self._nest(len(self.order), index | {across: index[across] + n}, values, lanes, [])
            return
        spaces = {
            at: self.function.entry_stack(rows[0].type, lanes) for at, (rows, _) in tiles.items()
        }
        for at, (tile, _) in tiles.items():
            for n, row in enumerate(tile):
                spaces[at].at(n, row.type).store(row)

        def body(n: Reg) -> None:
            values = {
                at: scalars.from_memory(
                    spaces[at].at(n, rows[0].type).load(rows[0].element, lanes), dtype
                )
                for at, (rows, dtype) in tiles.items()
            }
            self._nest(len(self.order), index | {across: index[across] + n}, values, lanes, [])

        self.function.loop(0, lanes, 1, body)

    def _finish_point(
        self, values: dict[int, Reg], index: dict[int, Reg], width: int, totals: Sequence[Reg]
    ) -> Sequence[Reg]:
        for store in self.code.stores:
            if store not in self.reductions:
                self._store(store, values[store.value], values, index, width)
        following = []
        for store, total in zip(self.reductions, totals):
            assert store.combine is not None
            dtype = self._total_dtype(store)
            value = scalars.cast(
                values[store.value], self.code.instructions[store.value].dtype, dtype
            )
            value = value.splat(width)
            if width < total.width:
                lanes = [min(lane, width) for lane in range(total.width)]
                value = value.shuffle(lanes, scalars.identity(store.combine, dtype))
            following.append(scalars.OPERATIONS[dtype.kind][store.combine](dtype, total, value))
            if self.code.scans:
                self._store(
                    store, scalars.cast(following[-1], dtype, store.dtype), values, index, width
                )
        return following

    def _total_dtype(self, store: Store) -> DType:
        code, dtype = self.code, self.code.instructions[store.value].dtype
        terms = math.prod([n for n, reduced in zip(code.extents, code.reduced) if reduced])
        varies = any(type(n) is Given for n, r in zip(code.lengths, code.reduced[1:]) if r)
        terms *= MAX_GROWTH if varies else 1
        terms //= self.wide if code.reduced[self.vector] else 1
        long_sum = store.combine == "add" and dtype is dtypes.float32 and terms > _LONGEST_SUM
        return dtypes.float64 if long_sum else dtype

    def _start_total(self, store: Store, width: int) -> Reg:
        assert store.combine is not None
        dtype = self._total_dtype(store)
        return self.function.constant(
            scalars.identity(store.combine, dtype), scalars.element_of(dtype), width
        )

    def _across_lanes(self, store: Store, total: Reg) -> Reg:
        assert store.combine is not None
        dtype = self._total_dtype(store)
        while total.width > 1:
            half = 1 << (total.width - 1).bit_length() - 1
            upper = [min(lane, total.width) for lane in range(half, 2 * half)]
            halves = (
                total.shuffle(range(half)),
                total.shuffle(upper, scalars.identity(store.combine, dtype)),
            )
            total = scalars.OPERATIONS[dtype.kind][store.combine](dtype, *halves)
        return total.lane(0)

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
        if difference.op != "sub" or stride != 1 or size < self.wide:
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
        first, _ = self._addresses(place._replace(lookups=tuple(sizes)), dtype, lookups, index)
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

    def _addresses(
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
        first, apart = self._addresses(place, dtype, lookups, index)
        if place.streams and stride == 1 and width >= self.lanes:
            for line in range(0, width * dtype.itemsize, 64):
                first.at(_PREFETCH_BYTES + line).prefetch()
        if apart is None and (stride == 1 or width <= 1):
            return first.load(element, width)
        if apart is None and stride <= _MAX_SHUFFLED_STRIDE and width % 2 == 0:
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

    def _store(
        self, store: Store, value: Reg, values: dict[int, Reg], index: dict[int, Reg], width: int
    ) -> None:
        element, stride = scalars.STORED[store.dtype], store.place.strides[self.vector]
        first, apart = self._addresses(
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
        for place, part in parts:
            if store.combine and (store.indices or self.code.reduced[0]):
                old = scalars.from_memory(place.load(element, part.width), store.dtype)
                if not store.indices:  # A partial result, which starts with the task.
                    old = (self.resumes > 0).select(
                        old, scalars.identity(store.combine, store.dtype)
                    )
                part = scalars.OPERATIONS[store.dtype.kind][store.combine](store.dtype, old, part)
            place.store(scalars.to_memory(part, store.dtype))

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
