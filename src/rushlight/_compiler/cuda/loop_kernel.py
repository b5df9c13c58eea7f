"""LLVM IR for a nest of loops on a GPU.

A thread takes one point of the loops that are independent, and runs the others. If the innermost
loop is a long reduction, a warp takes the point, and its lanes share that loop. A reduction that
is split has one more independent loop, over its tasks.

A kernel's parameters are its number of threads, the length of loop 0, a task's share of that, its
pointers and its sizes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from rushlight._compiler.llvm import scalars
from rushlight._compiler.llvm.ir import BITS, Function, Reg
from rushlight._compiler.llvm.points import Points
from rushlight._compiler.loop_code import LoopCode, Store
from rushlight._core import dtypes

WARP, BLOCK = 32, 256
_KERNEL = "ptx_kernel void"
_MIN_WARP_LENGTH = 24
_ATOMIC = (dtypes.float32, dtypes.float64, dtypes.int32, dtypes.int64)


class GpuCode(NamedTuple):
    loops: LoopCode
    serial: tuple[bool, ...]  # Of each loop: whether one thread, or one warp, runs all of it.
    lanes: int  # The threads that share a point.


def plan(code: LoopCode, is_deterministic: bool) -> GpuCode:
    serial = code.reduced
    if scatter := next((store for store in code.stores if store.indices), None):
        # Points whose stores may collide take turns, unless an atomic add keeps them apart.
        is_free = scatter.combine is None or (scatter.combine == "add" and scatter.dtype in _ATOMIC)
        in_turn = is_deterministic or not is_free
        return GpuCode(code, tuple([in_turn and not step for step in scatter.place.strides]), 1)
    is_long = serial[-1] and code.extents[-1] >= _MIN_WARP_LENGTH and not code.scans
    return GpuCode(code, serial, WARP if is_long else 1)


def emit(code: GpuCode) -> str:
    # A GPU's loads must be aligned, and would be split into bytes if they might not be.
    return _Emitter(code).function.text().replace(", align 1\n", "\n")


class _Emitter(Points):
    def __init__(self, gpu_code: GpuCode) -> None:
        code, self.serial, self.shared = gpu_code
        count = code.pointer_count
        function = Function(["i64"] * 3 + ["ptr"] * count + ["i64"] * code.size_count, _KERNEL)
        threads, rows, self.share, *rest = function.parameters
        zero = function.index(0)
        super().__init__(code, function, rest[:count], rest[count:], rows, zero, zero)
        self.vector, self.wide = len(self.serial) - 1, self.shared
        thread = self._register("ctaid") * BLOCK + self._register("tid")
        with function.if_(thread < threads):
            self.lane, self.start, self.stop = thread & (self.shared - 1), zero, rows
            self._point(self._position_of(thread.binary("udiv", self.shared)))

    def _register(self, name: str) -> Reg:
        return self.function.call(f"llvm.nvvm.read.ptx.sreg.{name}.x", [], "i32").convert(
            "zext", "i64"
        )

    def _position_of(self, number: Reg) -> dict[int, Reg]:
        """Neighbouring threads get neighbouring points of the innermost loop."""
        index = {}
        for loop in reversed([at for at, serial in enumerate(self.serial) if not serial]):
            index[loop] = number.binary("urem", self.lengths[loop]) if loop else number
            number = number.binary("udiv", self.lengths[loop])
        if self.code.reduced[0] and not self.code.scans:
            self._enter_task(number, math.prod([self.lengths[loop] for loop in index]))
        return index

    def _enter_task(self, task: Reg, results: Any) -> None:
        self.start = task * self.share
        end = self.start + self.share
        self.stop = (end < self.stop).select(end, self.stop)
        for store in self.reductions:
            at = store.place.pointer
            self.pointers[at] = self.pointers[at].at(task * results, scalars.STORED[store.dtype])

    def _point(self, index: dict[int, Reg]) -> None:
        values = self.evaluate(index, {}, 0)
        loops = [at for at, serial in enumerate(self.serial) if serial]
        totals = [self.start_total(store, 0) for store in self.reductions]
        totals = list(self._nest(loops, index, values, totals))
        if self.code.scans or not totals:
            return
        totals = [self._across_warp(*pair) for pair in zip(self.reductions, totals)]
        with self.function.if_(self.lane.equals(0)):
            for store, total in zip(self.reductions, totals):
                self.store_total(store, total, values, index, 0)

    def _nest(
        self, loops: list[int], index: dict[int, Reg], values: dict[int, Reg], totals: Sequence[Reg]
    ) -> Sequence[Reg]:
        if not loops:
            return self.finish_point(values, index, 0, totals)
        loop, *inner = loops
        start, stop = (0, self.lengths[loop]) if loop else (self.start, self.stop)

        def body(at: Reg, *totals: Reg) -> Sequence[Reg]:
            within = index | {loop: at}
            return self._nest(inner, within, self.evaluate(within, values, 0), totals)

        if inner or self.shared == 1:
            return self.function.loop(start, stop, 1, body, totals)
        return self.function.loop(self.lane + start, stop, self.shared, body, totals)

    def _across_warp(self, store: Store, total: Reg) -> Reg:
        assert store.combine is not None
        dtype = self.total_dtype(store)
        for distance in reversed([1 << power for power in range(self.shared.bit_length() - 1)]):
            other = _from_higher_lane(total, distance)
            total = scalars.OPERATIONS[dtype.kind][store.combine](dtype, total, other)
        return total

    def store(
        self, store: Store, value: Reg, values: dict[int, Reg], index: dict[int, Reg], width: int
    ) -> None:
        if store.next_value is not None:  # The two are not aligned as a vector would have to be.
            place, _ = self.addresses(store.place, store.dtype, [], index)
            for at, part in enumerate((value, values[store.next_value])):
                element = scalars.STORED[store.dtype]
                place.at(at, element).store(scalars.to_memory(part, store.dtype))
            return None
        collides = any(not x and not y for x, y in zip(store.place.strides, self.serial))
        if not (store.indices and store.combine and collides):
            return super().store(store, value, values, index, width)
        indices = [values[at] for at in store.indices]
        place, _ = self.addresses(store.place, store.dtype, indices, index)
        op = "fadd" if value.is_float else "add"
        self.function.value(f'atomicrmw {op} {place}, {value} syncscope("device") monotonic', "")


def _from_higher_lane(value: Reg, distance: int) -> Reg:
    function, bits = value.function, BITS[value.element]
    whole = value.convert("bitcast", f"i{bits}")
    if bits == 64:
        low, high = (
            _from_higher_lane(half.convert("trunc", "i32"), distance).convert("zext", "i64")
            for half in (whole, whole >> 32)
        )
        return (low | high << 32).convert("bitcast", value.element)
    all_lanes, distance_, last_lane = (
        function.constant(x, "i32") for x in (-1, distance, WARP - 1)
    )
    word = whole if bits == 32 else whole.convert("zext", "i32")
    word = function.call(
        "llvm.nvvm.shfl.sync.down.i32", [all_lanes, word, distance_, last_lane], "i32"
    )
    return word.convert("bitcast" if bits == 32 else "trunc", value.element)
