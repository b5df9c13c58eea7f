"""The passes from a simplified graph to an `Executable`, in order."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from rushlight._compiler.copies import remove_copies
from rushlight._compiler.cpu import runtime, target
from rushlight._compiler.cpu.driver import FLOATS_SLOT, WORKSPACE_SLOT
from rushlight._compiler.cpu.table import Table
from rushlight._compiler.factoring import factor_sums
from rushlight._compiler.formulas import Formulas, FormulaWriter
from rushlight._compiler.fusion import fuse
from rushlight._compiler.graph import Graph
from rushlight._compiler.inline import inline_cheap
from rushlight._compiler.items import Call, Item, buffers_read
from rushlight._compiler.kernels import make_kernels
from rushlight._compiler.llvm.host import host
from rushlight._compiler.llvm.support import supports
from rushlight._compiler.loops import Operand, Product, Statement, TableBuffer
from rushlight._compiler.lower import Lowering
from rushlight._compiler.memory import Memory
from rushlight._compiler.products import prepare_products
from rushlight._compiler.schedule import Phase, schedule

_MAX_STACK_BYTES = 32 << 10
# Which of the driver's arguments an operand lies in, and how many bytes into it.
Location = tuple[int, int]


class NativeStretch(NamedTuple):
    words: np.ndarray
    kernels_at: list[int]  # The words that are the addresses of kernels.
    varying_at: np.ndarray  # The words that hold the number of a formula, in place of its value.


class PythonCall(NamedTuple):
    node: int  # Its position in the graph.
    reads: list[Location]  # For each of the node's `refs`.
    writes: list[Location | None]


class Executable(NamedTuple):
    """All that running a graph takes, besides the graph. It is plain data, which can be cached."""

    stretches: list[Any]  # Each is a `PythonCall`, or the target's form of a `NativeStretch`.
    tables: list[np.ndarray]  # Constants that lowerings worked out.
    numbers: list[int]  # The floats that kernels take, as positions in the graph's `numbers()`.
    workspace_bytes: int
    is_one_call: bool  # Whether it is a single call to the driver, which needs no workspace.
    formulas: Formulas | None  # If sizes vary. Offsets and the workspace's size may be among them.


class Compilation:
    """For the CPU. Another target replaces the first four methods."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.lowering = lowering = Lowering(graph, self._supports)
        read = dict.fromkeys(buffer for item in lowering.items for buffer in buffers_read(item))
        self.tables = [buffer for buffer in read if isinstance(buffer, TableBuffer)]
        values = (*graph.constants, *graph.inputs, *graph.outputs)
        buffers = [*self.tables, *(lowering.buffers[value] for value in values)]
        assert len(set(buffers)) == len(buffers), "two of a program's arguments share a buffer"
        # The positions of the driver's arguments.
        self.slots = {lowering.floats: FLOATS_SLOT} | {x: at for at, x in enumerate(buffers, 2)}
        items = factor_sums(inline_cheap(lowering.items, lowering.floats, self.slots))
        self.phases = self._schedule(remove_copies(items, self.slots))
        self.memory = Memory(self.phases, self.slots)
        self.parts, self.formulas = self._parts(), FormulaWriter()

    def _supports(self, item: Statement | Product) -> bool:
        return supports(item, host())

    def _schedule(self, items: list[Item]) -> list[Phase]:
        groups = fuse(prepare_products(items, target.tiles()))
        return schedule(make_kernels(groups, self.slots), runtime.CORES)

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

    def _native_stretch(self, part: Any, numbers: int, stack_bytes: int) -> Any:
        words, varying_at = self.formulas.add_all(part.finish(numbers, stack_bytes))
        return NativeStretch(words, [at for _, at in part.kernels], varying_at)

    def place(self, buffer: Any, offset: int) -> Location:
        return self.slots.get(buffer, WORKSPACE_SLOT), self.memory.arena.get(buffer, 0) + offset

    def _locate(self, operand: Operand) -> Location:
        slot, offset = self.place(operand.buffer, operand.offset * operand.dtype.itemsize)
        return slot, self.formulas.add(offset)

    def executable(self) -> Executable:
        nbytes = self.memory.arena_bytes + runtime.CORES * self.memory.scratch_bytes
        is_one_call = list(map(type, self.parts)) == [Table] and self.graph.sizes is None
        is_one_call = is_one_call and nbytes <= _MAX_STACK_BYTES
        node_at = {node: at for at, node in enumerate(self.graph.nodes)}
        number_at = {key: at for at, key in enumerate(self.graph.numbers())}
        numbers = [number_at[key] for key in self.lowering.numbers]

        def stretch(part: Any) -> NativeStretch | PythonCall:
            if not isinstance(part, Call):
                return self._native_stretch(part, len(numbers), nbytes if is_one_call else 0)
            writes = [operand and self._locate(operand) for operand in part.writes]
            return PythonCall(node_at[part.node], list(map(self._locate, part.reads)), writes)

        tables = [table.array for table in self.tables]
        stretches, workspace = list(map(stretch, self.parts)), self.formulas.add(nbytes)
        formulas = self.formulas.finish(self.graph.sizes) if self.graph.sizes else None
        return Executable(stretches, tables, numbers, workspace, is_one_call, formulas)
