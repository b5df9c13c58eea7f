"""Runs a graph on the GPU. Values in main memory are copied there and back."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._compiler.cuda.pipeline import GpuCompilation
from rushlight._compiler.cuda.runtime import Runner
from rushlight._compiler.graph import Value
from rushlight._compiler.pipeline import Executable, PythonCall
from rushlight._compiler.program import Program
from rushlight._core import gpu
from rushlight._core.devices import CPU
from rushlight._core.gpu import DeviceArray
from rushlight._core.spec import Spec, at_sizes
from rushlight._core.storage import allocate, downloaded, uploaded

# A program this long keeps its memory between calls, so that it can run as the same CUDA graph.
_MIN_REPEATED_LAUNCHES = 12


class GpuProgram(Program):
    compiler, writes_in_place = GpuCompilation, False

    def _executable(self) -> Executable:
        return self.compilation.executable()

    def _prepare(self) -> None:
        self.constants = [gpu.upload(gpu.empty(x.nbytes), x) for x in self.constants]
        self.runners = {
            id(x): Runner(x) for x in self.executable.stretches if not isinstance(x, PythonCall)
        }
        launches = sum(len(runner.launches) for runner in self.runners.values())
        self.repeats = self.graph.sizes is None and launches >= _MIN_REPEATED_LAUNCHES
        written = set(map(_first_value, self.graph.written))
        self.written = [at for at, value in enumerate(self.graph.inputs) if value in written]

    def _native(self, stretch: Any, words: np.ndarray) -> Any:
        return functools.partial(self.runners[id(stretch)], words)

    def _reader(self, spec: Spec, slot: int, offset: int, sizes: Any) -> Callable[..., Any]:
        return lambda arrays: downloaded(arrays[slot].part(offset, spec.nbytes), spec)

    def _writer(self, spec: Spec, slot: int, offset: int, sizes: Any) -> Callable[..., Any]:
        return lambda arrays, result: gpu.upload(arrays[slot].part(offset, spec.nbytes), result)

    def _allocate(self, purpose: int, nbytes: int) -> DeviceArray:
        return gpu.empty_as_before(self, purpose, nbytes) if self.repeats else gpu.empty(nbytes)

    def __call__(self, inputs: Sequence[Any], scalars: Sequence[Any] = ()) -> list[Any]:
        given = [
            x if type(x) is DeviceArray else uploaded(x, at_sizes(value.spec, scalars))
            for x, value in zip(inputs, self.graph.inputs)
        ]
        numbers = np.array([number.evaluate(scalars) for number in self.numbers], np.float64)
        sizes = (numbers.nbytes, self.workspace_bytes, *[x.nbytes for x in self.output_specs])
        floats, workspace, *outputs = map(self._allocate, range(len(sizes)), sizes)
        arrays: Any = (gpu.upload(floats, numbers), workspace, *self.constants, *given, *outputs)
        addresses = np.array([*[array.address for array in arrays], 0], np.int64)
        for stretch, made_from in zip(self.stretches, self.executable.stretches):
            stretch(arrays, scalars) if isinstance(made_from, PythonCall) else stretch(addresses)
        for at in self.written:
            if given[at] is not inputs[at]:
                gpu.download(given[at], inputs[at])
        return [
            gpu.download(array, allocate(spec)) if spec.device is CPU else array
            for array, spec in zip(outputs, self.output_specs)
        ]


def _first_value(value: Value) -> Value:
    """Return what a chain of writes started from."""
    while value.node is not None and value.node.updated is not None:
        value = value.node.updated
    return value
