"""LLVM IR for a nest of loops, with one of them in explicit vectors.

Plain loops go outside and reduced ones inside, and the vector loop is the innermost of its kind.
It runs on vectors several registers wide, which LLVM splits: that is the unrolling. What is left
over runs on narrower ones.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rushlight._compiler.cpu.driver import KERNEL_PARAMETERS
from rushlight._compiler.llvm import scalars
from rushlight._compiler.llvm.host import Host
from rushlight._compiler.llvm.ir import Function, Reg
from rushlight._compiler.llvm.points import MAX_SHUFFLED_STRIDE, Points
from rushlight._compiler.loop_code import LoopCode, Place, Store


def emit(code: LoopCode, host: Host) -> str:
    return _Emitter(code, host).function.text()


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


class _Emitter(Points):
    def __init__(self, code: LoopCode, host: Host) -> None:
        function = Function(KERNEL_PARAMETERS)
        table, given, first_row, rows, resumes = function.parameters
        sizes = [given.at(at, "i64").load("i64") for at in range(code.size_count)]
        pointers = [table.at(at, "ptr").load("ptr") for at in range(code.pointer_count)]
        super().__init__(code, function, pointers, sizes, rows, first_row, resumes)
        varying = [
            x.dtype for x, used in zip(code.instructions, self.used) if used and x.op != "position"
        ]
        widths = [x.itemsize for x in varying if x.is_floating_point] or [
            x.itemsize for x in varying
        ]
        self.lanes = host.vector_bytes // max(4, min(widths, default=4))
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
                x.strides[loop] <= MAX_SHUFFLED_STRIDE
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
            if x.strides[vector] > MAX_SHUFFLED_STRIDE and 1 in x.strides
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
        values = self.evaluate(index, values, width)
        if depth == len(self.order):
            return self.finish_point(values, index, width, totals)
        if depth != self.first_reduced:
            return self._loop(depth, index, values, width, totals)
        lanes = self._widths()[0][2] if self.code.reduced[self.vector] else width
        totals = [self.start_total(store, lanes) for store in self.reductions]
        totals = self._loop(depth, index, values, width, totals)
        for store, total in zip(self.reductions, () if self.code.scans else totals):
            if self.code.reduced[self.vector]:
                total = self._across_lanes(store, total)
            self.store_total(store, total, values, index, width)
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
                    self.addresses(place, dtype, [], index),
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

    def _across_lanes(self, store: Store, total: Reg) -> Reg:
        assert store.combine is not None
        dtype = self.total_dtype(store)
        while total.width > 1:
            half = 1 << (total.width - 1).bit_length() - 1
            upper = [min(lane, total.width) for lane in range(half, 2 * half)]
            halves = (
                total.shuffle(range(half)),
                total.shuffle(upper, scalars.identity(store.combine, dtype)),
            )
            total = scalars.OPERATIONS[dtype.kind][store.combine](dtype, *halves)
        return total.lane(0)
