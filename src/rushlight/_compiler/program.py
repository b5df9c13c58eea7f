"""Runs a graph as a native program."""

from __future__ import annotations

import functools
import operator
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._compiler import passes, program_cache
from rushlight._compiler.cpu import runtime
from rushlight._compiler.graph import Graph, Ref, array_at
from rushlight._compiler.memory import ALIGNMENT
from rushlight._compiler.pipeline import Compilation, Executable, Location, PythonCall
from rushlight._core.kernels import quiet
from rushlight._core.spec import Spec
from rushlight._core.storage import allocate
from rushlight._core.symbolic import Number

# Smaller graphs compile in about the time that finding them on disk takes.
_MIN_CACHED_NODES = 24


class _Workspace(threading.local):
    """One block for each thread, which all its programs use for their temporaries."""

    block: np.ndarray | None = None


_workspace = _Workspace()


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
        stretches, tables, numbers, self.workspace_bytes, self.is_one_call = self._executable()
        self.constants = [*tables, *graph.constants.values()]
        given = [value.spec for value in (*graph.constants, *graph.inputs)]
        self.slot_specs = [*[None] * (2 + len(tables)), *given, *output_specs]
        listed = list(graph.numbers().values())
        self.numbers = [listed[at] for at in numbers]
        self.stretches: list[Any] = [
            self._python_call(x) if isinstance(x, PythonCall) else x.words for x in stretches
        ]
        self.run_native = runtime.driver()

    @functools.cached_property
    def compilation(self) -> Compilation:
        """The kernels and their schedule. A program from the cache needs them only to be shown."""
        return Compilation(self.graph)

    def _executable(self) -> Executable:
        if len(self.graph.nodes) < _MIN_CACHED_NODES:
            return Compilation(self.graph).executable()
        executable = program_cache.read(key := program_cache.key_of(self.graph))
        if executable is None:
            program_cache.write(key, executable := Compilation(self.graph).executable())
        return executable

    def _locate(self, spec: Spec, location: Location) -> Callable[[Sequence[Any]], np.ndarray]:
        slot, offset = location
        if self.slot_specs[slot] is spec:
            return operator.itemgetter(slot)
        return lambda arrays: array_at(arrays[slot], spec, offset)

    def _python_call(self, call: PythonCall) -> Callable[[Sequence[Any], Sequence[float]], None]:
        node, reads = self.graph.nodes[call.node], iter(call.reads)

        def finder(arg: Any) -> Callable[[Any, Any], Any]:
            if type(arg) is Ref:
                locate = self._locate(arg.spec, next(reads))
                return lambda arrays, floats: locate(arrays)
            if type(arg) is tuple:
                finders = list(map(finder, arg))
                return lambda arrays, floats: tuple([find(arrays, floats) for find in finders])
            return lambda arrays, floats: arg.evaluate(floats) if type(arg) is Number else arg

        def varies(arg: Any) -> bool:
            return any(map(varies, arg)) if type(arg) is tuple else type(arg) in (Ref, Number)

        changing = [(at, finder(arg)) for at, arg in enumerate(node.args) if varies(arg)]
        kernel = node.kernel()
        written = zip(node.results, call.writes) if node.updated is None else ()
        targets = [location and self._locate(value.spec, location) for value, location in written]

        def run(arrays: Sequence[np.ndarray], floats: Sequence[float]) -> None:
            args = list(node.args)
            for at, find in changing:
                args[at] = find(arrays, floats)
            results = quiet().run(kernel, *args)
            if type(node.specs) is Spec:
                results = [results]
            for locate, result in zip(targets, results) if targets else ():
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
