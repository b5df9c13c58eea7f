"""Compiles a graph, and runs the result."""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._compiler import passes
from rushlight._compiler.copies import remove_copies
from rushlight._compiler.cpu import runtime, target
from rushlight._compiler.cpu.driver import FLOATS_SLOT, WORKSPACE_SLOT
from rushlight._compiler.cpu.table import Table
from rushlight._compiler.fusion import fuse
from rushlight._compiler.graph import Graph, array_at
from rushlight._compiler.inline import inline_cheap
from rushlight._compiler.items import Call, buffers_read
from rushlight._compiler.kernels import make_kernels
from rushlight._compiler.loops import Operand, TableBuffer
from rushlight._compiler.lower import Lowering
from rushlight._compiler.memory import ALIGNMENT, Memory
from rushlight._compiler.products import prepare_products
from rushlight._compiler.schedule import schedule
from rushlight._core.kernels import quiet
from rushlight._core.spec import Spec
from rushlight._core.storage import allocate
from rushlight._core.symbolic import Number, resolve


class _Workspace(threading.local):
    """One block for each thread, which all its programs use for their temporaries."""

    block: np.ndarray | None = None


_workspace = _Workspace()
_MAX_STACK_BYTES = 32 << 10


def _new_workspace(nbytes: int) -> np.ndarray:
    block = np.empty(nbytes + ALIGNMENT, np.uint8)
    return block[-block.ctypes.data % ALIGNMENT :]


class Program:
    """A compiled graph. Call it with its input arrays and floats; it returns new output arrays.

    Each output is returned in the layout of its entry in `output_specs`, which has the same bytes.
    """

    def __init__(self, graph: Graph, output_specs: Sequence[Spec]) -> None:
        self.graph = graph = passes.simplify(graph)
        self.output_specs = output_specs
        lowering = Lowering(graph, target.supports)
        read = dict.fromkeys(buffer for item in lowering.items for buffer in buffers_read(item))
        tables = [buffer for buffer in read if isinstance(buffer, TableBuffer)]
        self.constants = [*(table.array for table in tables), *graph.constants.values()]
        given = [*graph.constants, *graph.inputs]
        buffers = [*tables, *(lowering.buffers[value] for value in (*given, *graph.outputs))]
        assert len(set(buffers)) == len(buffers), "two of a program's arguments share a buffer"
        # The positions of the driver's arguments, and the layout of each.
        self.slots = {lowering.floats: FLOATS_SLOT} | {x: at for at, x in enumerate(buffers, 2)}
        self.slot_specs = [*[None] * (2 + len(tables)), *(x.spec for x in given), *output_specs]
        items = remove_copies(inline_cheap(lowering.items, lowering.floats, self.slots), self.slots)
        kernels = make_kernels(
            fuse(prepare_products(items, target.tile, runtime.CORES)), self.slots
        )
        self.phases = schedule(kernels, runtime.CORES)
        self.memory = Memory(self.phases, self.slots)
        self.workspace_bytes = self.memory.arena_bytes + runtime.CORES * self.memory.scratch_bytes
        self.numbers = [number for _, number in lowering.numbers.values()]
        self.parts = self._parts()
        # Whether the program is a single call to the driver, which needs no workspace from us.
        self.is_one_call = [type(part) for part in self.parts] == [Table]
        self.is_one_call &= self.workspace_bytes <= _MAX_STACK_BYTES
        stack_bytes = self.workspace_bytes * self.is_one_call
        self.stretches: list[Any] = [
            part.finish(len(self.numbers), stack_bytes)
            if isinstance(part, Table)
            else self._python_call(part)
            for part in self.parts
        ]
        self.run_native = runtime.driver()

    def _parts(self) -> list[Any]:
        """Return the native tables and the calls to array kernels, in order."""
        parts: list[Any] = []
        for phase in self.phases:
            parts += [kernel.call for kernel in phase.calls]
            if phase.chains and not (parts and isinstance(parts[-1], Table)):
                parts.append(Table(self.slots, self.memory))
            if phase.chains:
                parts[-1].add_phase(phase.chains)
        return parts

    def _locate(self, operand: Operand) -> Callable[[Sequence[np.ndarray]], np.ndarray]:
        spec, slot = operand.spec, self.slots.get(operand.buffer, WORKSPACE_SLOT)
        offset = self.memory.arena.get(operand.buffer, 0) + operand.offset * spec.dtype.itemsize
        if self.slot_specs[slot] is spec:
            return operator.itemgetter(slot)
        return lambda arrays: array_at(arrays[slot], spec, offset)

    def _python_call(self, call: Call) -> Callable[[Sequence[np.ndarray], Sequence[float]], None]:
        def finder(arg: Any) -> Callable[[Any, Any], Any]:
            if type(arg) is Operand:
                locate = self._locate(arg)
                return lambda arrays, floats: locate(arrays)
            if type(arg) is tuple:
                finders = list(map(finder, arg))
                return lambda arrays, floats: tuple([find(arrays, floats) for find in finders])
            return lambda arrays, floats: resolve(arg, floats)

        def varies(arg: Any) -> bool:
            return any(map(varies, arg)) if type(arg) is tuple else type(arg) in (Operand, Number)

        node = call.node
        changing = [(at, finder(arg)) for at, arg in enumerate(call.args) if varies(arg)]
        kernel = node.kernel()
        targets = [operand and self._locate(operand) for operand in call.writes]

        def run(arrays: Sequence[np.ndarray], floats: Sequence[float]) -> None:
            args = list(call.args)
            for at, find in changing:
                args[at] = find(arrays, floats)
            results = quiet().run(kernel, *args)
            if node.updated is None and targets:
                for locate, result in zip(
                    targets, [results] if type(node.specs) is Spec else results
                ):
                    if locate:
                        locate(arrays)[...] = result

        return run

    def __call__(
        self, inputs: Sequence[np.ndarray], floats: Sequence[float] = ()
    ) -> list[np.ndarray]:
        outputs = list(map(allocate, self.output_specs))
        numbers = [number.evaluate(floats) for number in self.numbers]
        # Taken, not borrowed: a signal handler or a kernel in Python may run another program.
        block, _workspace.block = _workspace.block, None
        if block is None or len(block) < self.workspace_bytes:
            block = _new_workspace(self.workspace_bytes)
        arrays = (block, *self.constants, *inputs, *outputs)
        for stretch in self.stretches:
            if type(stretch) is np.ndarray:
                self.run_native(stretch, *arrays, *numbers)
            else:
                stretch((None, *arrays), floats)
        _workspace.block = block
        return outputs
