"""LLVM IR for matrix products: a tile of the result in registers, inside loops blocked for cache.

The sizes and strides are arguments, so a handful of variants serve every product. For each tile, a
few rows of the left operand stay in the first-level cache while panels of the right stream past.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from rushlight._compiler.cpu.driver import KERNEL_PARAMETERS
from rushlight._compiler.kernels import ProductKernel
from rushlight._compiler.llvm.host import Host
from rushlight._compiler.llvm.ir import Function, Reg
from rushlight._compiler.llvm.scalars import STORED
from rushlight._compiler.loops import PAIRS
from rushlight._core.dtypes import DType
from rushlight._core.sizes import Sym, typical

_MAX_DEPTH = 384  # Of a block of k.
_STREAMED_ROWS = 8  # Of a streamed right operand: the rows that are read side by side.
_BLOCK_BYTES = 192 << 10  # Of the right operand, to stay in the second-level cache.
_MAX_ROWS = 8  # Of a tile. Each has an address in a register.
_IN_FLIGHT = 10  # The independent sums that keep a core's multipliers busy.


class ProductCode(NamedTuple):
    dtype: DType
    rows: int  # Of a tile.
    has_whole_panels: bool
    last_columns: int | None  # Of the narrower panel at the end, if any; None if that varies.
    outer: str  # What the kernel's rows are: "m", "k" or "batch".
    inner_batches: int
    packs_left: bool
    streams: str | None
    has_pairs: bool


def tile(dtype: DType, host: Host) -> tuple[int, int]:
    """Return the lanes of a vector, and the columns of a tile."""
    lanes = host.vector_bytes // dtype.itemsize
    return lanes, lanes * host.registers // 8


def _tile_rows(m: int, n: int, dtype: DType, host: Host) -> int:
    """More rows keep more multiplications in flight, and fewer may divide the matrix better."""
    lanes, columns = tile(dtype, host)
    vectors = math.ceil((columns if type(n) is Sym else min(n, columns)) / lanes)
    most = _MAX_ROWS if vectors <= columns // lanes // 2 else 6
    if type(m) is Sym:
        return most

    def cost(rows: int) -> float:
        return math.ceil(m / rows) * (max(rows * vectors, _IN_FLIGHT) + 1.5 * vectors)

    return min(range(4, most + 1), key=cost)


def describe(kernel: ProductKernel, host: Host) -> tuple[ProductCode, list[int]]:
    """Return the variant that runs `kernel`, and its `sizes` argument."""
    product, (_, columns) = kernel.product, tile(kernel.dtype, host)
    m, n, k = product.shape[-3:]
    m = kernel.chunk_rows if kernel.outer == "m" else m
    depth = kernel.chunk_rows if kernel.outer == "k" else k
    usual_depth = math.ceil(typical(depth) / math.ceil(typical(depth) / _MAX_DEPTH))
    depth = _MAX_DEPTH if type(depth) is Sym else usual_depth
    block = max(1, _BLOCK_BYTES // (usual_depth * columns * kernel.dtype.itemsize)) * columns
    if product.streams == "right":  # A few of its rows at a time, each from end to end.
        depth, block = _STREAMED_ROWS, n + -n % columns
    row_step, _, depth_step = product.left.strides[-3:]
    rows = _tile_rows(m, n, kernel.dtype, host)
    is_far = typical(depth_step) * kernel.dtype.itemsize >= 256
    packs_left = row_step == 1 and is_far and typical(n) > 2 * columns
    panels = (True, None) if type(n) is Sym else (n >= columns, n % columns)
    inner = kernel.batch[1:]
    code = ProductCode(
        kernel.dtype,
        rows,
        *panels,
        kernel.outer,
        len(inner),
        packs_left,
        product.streams,
        product.left.dtype is PAIRS,
    )
    panel = (
        product.panel_stride // product.right.strides[-1] * columns
        if product.panel_stride
        else columns
    )
    sizes = [m, n, k, depth, block, product.target.strides[-3], row_step, depth_step]
    sizes += [product.right.strides[-1], panel]
    return code, sizes + [x for extent, steps in kernel.batch for x in (extent, *steps)]


def emit(code: ProductCode, host: Host) -> str:
    return _Emitter(code, host).function.text()


def _least(a: Reg, b: Reg) -> Reg:
    return (a < b).select(a, b)


class _Emitter:
    def __init__(self, code: ProductCode, host: Host) -> None:
        self.code, self.host, self.element = code, host, STORED[code.dtype]
        self.lanes, self.columns = tile(code.dtype, host)
        self.function = Function(KERNEL_PARAMETERS)
        table, self.sizes, _, self.count, self.resumes = self.function.parameters
        self.m, self.n, self.k, self.depth, self.block = map(self._size, range(5))
        self.target_row, self.left_row, self.left_depth = map(self._size, range(5, 8))
        self.right_depth, self.right_panel = map(self._size, range(8, 10))
        if code.outer != "batch":
            setattr(self, code.outer, self.count)
        self.packed = (
            self.function.entry_stack(self.element, _MAX_ROWS * _MAX_DEPTH)
            if code.packs_left
            else None
        )
        self._batches(0, [table.at(at, "ptr").load("ptr") for at in range(3)])

    def _size(self, at: int) -> Reg:
        return self.sizes.at(at, "i64").load("i64")

    def _batches(self, level: int, operands: Sequence[Reg]) -> None:
        if level == self.code.inner_batches + (self.code.outer == "batch"):
            return self._blocks(*operands)
        extent, *steps = map(self._size, range(10 + 4 * level, 14 + 4 * level))

        def body(at: Reg) -> None:
            self._batches(
                level + 1, [x.at(at * step, self.element) for x, step in zip(operands, steps)]
            )

        self.function.loop(0, extent if level else self.count, 1, body, nonempty=True)

    def _blocks(self, target: Reg, left: Reg, right: Reg) -> None:
        loop, element = self.function.loop, self.element

        def columns(start: Reg) -> None:
            stop = _least(start + self.block, self.n)

            def strip(first: Reg, row: Reg) -> None:
                depth = _least(self.depth, self.k - first)
                resumes = (first + self.resumes if self.code.outer == "k" else first) > 0
                left_block = left.at(first * self.left_depth, element)
                right_block = right.at(first * self.right_depth, element)
                if self.code.streams == "left":
                    rows = self.code.rows
                    self.ahead = left.at((row + rows) * self.left_row + first * rows, element)
                self._strip(target, left_block, right_block, row, start, stop, depth, resumes)

            depths = functools.partial(loop, 0, self.k, self.depth, nonempty=True)
            rows = functools.partial(loop, 0, self.m, self.code.rows, nonempty=True)
            if self.code.streams == "left":
                rows(lambda row: depths(lambda first: strip(first, row)))
            else:
                depths(lambda first: rows(lambda row: strip(first, row)))

        loop(0, self.n, self.block, columns, nonempty=True)

    def _strip(
        self,
        target: Reg,
        left: Reg,
        right: Reg,
        row: Reg,
        start: Reg,
        stop: Reg,
        depth: Reg,
        resumes: Reg,
    ) -> None:
        """Compute one tile's rows of the columns from `start` to `stop`."""
        code, element = self.code, self.element
        # Past the last row, a tile computes that row again, and stores the same values.
        rows = [_least(row + at, self.m - 1) for at in range(code.rows)]
        lefts, step = [left.at(x * self.left_row, element) for x in rows], self.left_depth
        if self.packed is not None:
            self._pack(lefts, row + code.rows <= self.m, depth)
            lefts, step = (
                [self.packed.at(at, element) for at in range(code.rows)],
                self.function.index(_MAX_ROWS),
            )
        targets = [target.at(x * self.target_row, element) for x in rows]

        def panel(column: Reg, widths: Sequence[int | Reg]) -> None:
            source = right.at(column.binary("udiv", self.columns) * self.right_panel, element)
            self._tile(
                [x.at(column, element) for x in targets],
                lefts,
                step,
                source,
                widths,
                depth,
                resumes,
            )

        whole, lanes = stop & -self.columns, self.lanes
        if code.has_whole_panels:
            self.function.loop(
                start,
                whole,
                self.columns,
                lambda column: panel(column, [lanes] * (self.columns // lanes)),
            )
        if code.last_columns is None:
            for before in range(0, self.columns, lanes):
                rest = stop - whole - before
                with self.function.if_((rest > 0) & (rest <= lanes)):
                    panel(whole, [*[lanes] * (before // lanes), rest])
        elif last := code.last_columns:
            with self.function.if_(whole < stop):
                panel(whole, [min(lanes, last - before) for before in range(0, last, lanes)])

    def _pack(self, lefts: Sequence[Reg], is_whole: Reg, depth: Reg) -> None:
        """Gather the rows of a transposed left operand, which lie a cache line apart for each k."""
        element, packed = self.element, self.packed
        assert packed is not None

        def together(at: Reg) -> None:
            packed.at(at * _MAX_ROWS, element).store(
                lefts[0].at(at * self.left_depth, element).load(element, len(lefts))
            )

        def singly(at: Reg) -> None:
            values = [left.at(at * self.left_depth, element).load(element) for left in lefts]
            packed.at(at * _MAX_ROWS, element).store(self.function.vector(values))

        for condition, body in ((is_whole, together), (~is_whole, singly)):
            with self.function.if_(condition):
                self.function.loop(0, depth, 1, body, nonempty=True)

    def _tile(
        self,
        targets: Sequence[Reg],
        lefts: Sequence[Reg],
        step: Reg,
        right: Reg,
        widths: Sequence[int | Reg],
        depth: Reg,
        resumes: Reg,
    ) -> None:
        function, element, lanes = self.function, self.element, self.lanes
        widths = [function.first_lanes(n, lanes) if isinstance(n, Reg) else n for n in widths]
        places = [(x.at(at * lanes, element), n) for x in targets for at, n in enumerate(widths)]
        zeros = [function.constant(0, element, lanes)] * len(places)

        def multiply(at: Reg, *totals: Reg) -> list[Reg]:
            row = right.at(at * self.right_depth, element)
            columns = [self._load(row.at(v * lanes, element), n) for v, n in enumerate(widths)]
            if self.code.streams == "left":  # The next strip, as if its rows adjoined.
                self.ahead.at(at * self.code.rows, element).prefetch()
            elif self.code.streams == "right":
                for v in range(0, len(widths), max(1, 64 // (lanes * self.code.dtype.itemsize))):
                    row.at(self.right_depth * _STREAMED_ROWS + v * lanes, element).prefetch()
            distance = at * step
            following: list[Reg] = []
            for left in lefts:
                factor = left.at(distance, element).load(element).splat(lanes)
                following += [
                    self._multiply_add(factor, column, totals[len(following) + v])
                    for v, column in enumerate(columns)
                ]
            return following

        if self.code.outer == "k" and not self.code.streams:  # Fetch the partial sums meanwhile.
            for place, _ in places[:: max(1, 64 // (lanes * self.code.dtype.itemsize))]:
                place.prefetch()
        totals = function.loop(0, depth, 1, multiply, zeros, nonempty=True)
        totals = function.when(
            resumes,
            totals,
            lambda: [total + self._load(*place) for total, place in zip(totals, places)],
        )
        for total, (place, n) in zip(totals, places):
            if isinstance(n, Reg):
                place.store_masked(total, n)
            else:
                place.store(total if n == lanes else total.shuffle(range(n)))

    def _multiply_add(self, a: Reg, b: Reg, total: Reg) -> Reg:
        if not self.code.has_pairs:
            return a.fma(b, total)
        function = self.function
        if self.host.multiplies_bfloat16:
            halves = [function.value(f"bitcast {x} to <32 x bfloat>", "bfloat", 32) for x in (a, b)]
            return function.call("llvm.x86.avx512bf16.dpbf16ps.512", [total, *halves], "float", 16)
        a, b = (x.convert("bitcast", "i32") for x in (a, b))
        for x, y in ((a << 16, b << 16), (a & -0x10000, b & -0x10000)):
            total = x.convert("bitcast", "float").fma(y.convert("bitcast", "float"), total)
        return total

    def _load(self, place: Reg, count: int | Reg) -> Reg:
        """Load `count` elements, or those of a mask, into a whole vector, and zeros after them."""
        if isinstance(count, Reg):
            return place.load_masked(self.element, count)
        if count == self.lanes:
            return place.load(self.element, count)
        if count & (count - 1) == 0:
            return place.load(self.element, count).shuffle(
                [min(x, count) for x in range(self.lanes)], 0
            )
        return place.load_masked(self.element, self.function.first_lanes(count, self.lanes))
