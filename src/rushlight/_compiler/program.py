"""Runs a graph as a native program."""

from __future__ import annotations

import copy
import operator
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._compiler import passes, program_cache
from rushlight._compiler.cpu import runtime
from rushlight._compiler.formulas import Row
from rushlight._compiler.graph import Graph, Ref, array_at
from rushlight._compiler.memory import ALIGNMENT
from rushlight._compiler.pipeline import (
    Compilation,
    Executable,
    Location,
    NativeStretch,
    PythonCall,
)
from rushlight._core.kernels import quiet
from rushlight._core.spec import Spec, at_sizes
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


def _value_of(number: int, values: np.ndarray) -> int:
    return int(values[number]) if type(number) is Row else number


class Program:
    """A compiled graph. Call it with its input arrays and scalars; it returns new output arrays.

    Each output is returned in the layout of its entry in `output_specs`, which has the same bytes.
    If the graph's sizes vary, `at` gives the program to call.
    """

    compiler = Compilation
    writes_in_place = True  # Whether an array kernel's operands are the program's own memory.

    def __init__(self, graph: Graph, output_specs: Sequence[Spec]) -> None:
        if graph.sizes:
            graph.sizes.frozen = True
        self.graph = graph = passes.simplify(graph)
        self.output_specs = output_specs
        self._shown: list[Compilation] = []  # Shared with the programs that `at` gives.
        self.executable = executable = self._executable()
        self.workspace_bytes, self.is_one_call = executable.workspace_bytes, executable.is_one_call
        self.constants: list[Any] = [*executable.tables, *graph.constants.values()]
        given = [value.spec for value in (*graph.constants, *graph.inputs)]
        self.slot_specs = [*[None] * (2 + len(executable.tables)), *given, *output_specs]
        listed = list(graph.numbers().values())
        self.numbers = [listed[at] for at in executable.numbers]
        self._prepare()
        if graph.sizes is None:
            self.stretches = [self._stretch(x, (), np.empty(0)) for x in executable.stretches]

    def _prepare(self) -> None:
        self.run_native = runtime.driver()

    def at(self, scalars: Sequence[Any]) -> Program | None:
        """Return the program for a call's sizes, or None if it was not made for such ones."""
        assert self.executable.formulas is not None
        if (values := self.executable.formulas.evaluate(scalars)) is None:
            return None
        sized = copy.copy(self)
        specs = {spec: at_sizes(spec, scalars) for spec in set(self.output_specs)}
        sized.output_specs = list(map(specs.__getitem__, self.output_specs))
        sized.workspace_bytes = _value_of(self.workspace_bytes, values)
        sized.stretches = [self._stretch(x, scalars, values) for x in self.executable.stretches]
        return sized

    @property
    def is_all_python(self) -> bool:
        return all(isinstance(stretch, PythonCall) for stretch in self.executable.stretches)

    @property
    def compilation(self) -> Compilation:
        """The kernels and their schedule. A program from the cache needs them only to be shown."""
        if not self._shown:
            self._shown.append(self.compiler(self.graph))
        return self._shown[0]

    def _executable(self) -> Executable:
        if len(self.graph.nodes) < _MIN_CACHED_NODES:
            return Compilation(self.graph).executable()
        executable = program_cache.read(key := program_cache.key_of(self.graph))
        if executable is None:
            program_cache.write(key, executable := Compilation(self.graph).executable())
        return executable

    def _stretch(
        self, stretch: NativeStretch | PythonCall, scalars: Sequence[Any], values: np.ndarray
    ) -> Any:
        if isinstance(stretch, PythonCall):
            return self._python_call(stretch, scalars, values)
        words, varying_at = stretch.words, stretch.varying_at
        if len(varying_at):
            words = words.copy()
            words[varying_at] = values[words[varying_at]]
        return self._native(stretch, words)

    def _native(self, stretch: Any, words: np.ndarray) -> Any:
        return words

    def _reader(self, spec: Spec, slot: int, offset: int, sizes: Any) -> Callable[..., Any]:
        """Return the function that finds an array kernel's operand among a call's arrays."""
        if at_sizes(self.slot_specs[slot], sizes) is spec:
            return operator.itemgetter(slot)
        return lambda arrays: array_at(arrays[slot], spec, offset)

    def _writer(self, spec: Spec, slot: int, offset: int, sizes: Any) -> Callable[..., Any]:
        find = self._reader(spec, slot, offset, sizes)
        return lambda arrays, result: np.copyto(find(arrays), result, "unsafe")

    def _python_call(
        self, call: PythonCall, sizes: Sequence[Any], values: np.ndarray
    ) -> Callable[[Sequence[Any], Sequence[float]], None]:
        node, reads = self.graph.nodes[call.node].at(sizes), iter(call.reads)

        def placed(make: Callable[..., Any], spec: Spec, location: Location) -> Any:
            return make(at_sizes(spec, sizes), location[0], _value_of(location[1], values), sizes)

        def finder(arg: Any) -> Callable[[Any, Any], Any]:
            if type(arg) is Ref:
                locate = placed(self._reader, arg.spec, next(reads))
                return lambda arrays, scalars: locate(arrays)
            if type(arg) is tuple:
                finders = list(map(finder, arg))
                return lambda arrays, scalars: tuple([find(arrays, scalars) for find in finders])
            return lambda arrays, scalars: arg.evaluate(scalars) if type(arg) is Number else arg

        def varies(arg: Any) -> bool:
            return any(map(varies, arg)) if type(arg) is tuple else type(arg) in (Ref, Number)

        changing = [(at, finder(arg)) for at, arg in enumerate(node.args) if varies(arg)]
        kernel = node.kernel()
        specs = [x and x.spec for x in (node.results if node.updated is None else node.args[:1])]
        writers = [at and placed(self._writer, spec, at) for spec, at in zip(specs, call.writes)]
        is_done = node.is_check or (node.updated is not None and self.writes_in_place)

        def run(arrays: Sequence[np.ndarray], scalars: Sequence[float]) -> None:
            args = list(node.args)
            for at, find in changing:
                args[at] = find(arrays, scalars)
            results = quiet().run(kernel, *args)
            if is_done:
                return
            if node.updated is not None or type(node.specs) is Spec:
                results = [results] if node.updated is None else args
            for write, result in zip(writers, results):
                if write:
                    write(arrays, result)

        return run

    def __call__(
        self, inputs: Sequence[np.ndarray], scalars: Sequence[float] = ()
    ) -> list[np.ndarray]:
        outputs = list(map(allocate, self.output_specs))
        numbers = [number.evaluate(scalars) for number in self.numbers]
        # Taken, not borrowed: a signal handler or a kernel in Python may run another program.
        block, _workspace.block = _workspace.block, None
        if block is None or len(block) < self.workspace_bytes:
            block = _new_workspace(self.workspace_bytes)
        arrays = (block, *self.constants, *inputs, *outputs)
        for stretch in self.stretches:
            if type(stretch) is np.ndarray:
                self.run_native(stretch, *arrays, *numbers)
            else:
                stretch((None, *arrays), scalars)
        _workspace.block = block
        return outputs


def make_program(graph: Graph, output_specs: Sequence[Spec]) -> Program:
    """A graph that has any value on the GPU runs there as a whole."""
    if not graph.uses_gpu:
        return Program(graph, output_specs)
    from rushlight._compiler.cuda.program import GpuProgram

    return GpuProgram(graph, output_specs)
