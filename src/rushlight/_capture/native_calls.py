"""Runs a function of tensors as one native program, for one signature."""

from __future__ import annotations

import contextlib
import gc
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rushlight._capture.overlap import writes_are_private
from rushlight._capture.tracer import Tracer, storage_of
from rushlight._compiler.graph import Graph
from rushlight._compiler.program import Program
from rushlight._core import symbolic
from rushlight._core.arguments import NUMBERS, tensors_in
from rushlight._core.source import as_tuple, define
from rushlight._core.spec import Spec
from rushlight._core.storage import allocate
from rushlight._core.symbolic import NeedsValue
from rushlight._core.tensor import Tensor, new

Function = Callable[..., Any]


class CompileWarning(RuntimeWarning):
    """The compiler failed, which is a fault of rushlight's. The work runs on eager kernels."""


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Turn a failure into a warning. Also pause the cycle collector, which would find nothing to
    free among a compiler's many objects, and take a third of the time looking."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    except Exception as error:
        warnings.warn(f"compiling failed, so this runs eagerly: {error!r}", CompileWarning, 2)
    finally:
        if was_collecting:
            gc.enable()


class _Trace:
    """One run of a function on stand-ins. Arguments are `a0`, `a1`, ... in the source made here."""

    def __init__(
        self,
        function: Function,
        args: Sequence[Any],
        symbolic_floats: bool,
        tests_failures: bool = False,
    ) -> None:
        self.tracer, self.symbolic_floats = Tracer(tests_failures), symbolic_floats
        self.inputs: dict[str, Tensor] = {}
        self.floats: list[str] = []
        self.constants: dict[str, Any] = {}
        stand_ins = [self._stand_in(arg, f"a{at}") for at, arg in enumerate(args)]
        with self.tracer.active(grad_enabled=False):
            self.result = function(*stand_ins)
        names = {tensor: name for name, tensor in self.inputs.items()}
        self.outputs = [tensor for tensor in tensors_in(self.result) if tensor not in names]
        self.names = names | {tensor: f"result{at}" for at, tensor in enumerate(self.outputs)}
        self.outputs += [] if self.tracer.failed is None else [self.tracer.failed]
        self.graph = self.tracer.finish([storage_of(tensor) for tensor in self.outputs])

    def _stand_in(self, arg: Any, name: str) -> Any:
        if isinstance(arg, Tensor):
            return self.inputs.setdefault(
                name, self.tracer.add_input(arg._spec.replace(plain=True))
            )
        if type(arg) is tuple and not all(type(item) is int for item in arg):
            return tuple([self._stand_in(item, f"{name}[{at}]") for at, item in enumerate(arg)])
        if isinstance(arg, float) and self.symbolic_floats:
            self.floats.append(name)
            return self.tracer.add_float(float(arg))
        if isinstance(arg, NUMBERS):
            self.constants[name] = arg
        return arg


def _checks_can_come_late(graph: Graph) -> bool:
    """A check that fails must leave the inputs unwritten, and only those of inputs run first."""
    computed = any(ref.value.node for node in graph.nodes if node.is_check for ref in node.refs)
    return not (computed and graph.written)


def compile_call(function: Function, args: Sequence[Any], otherwise: Function, label: str) -> Any:
    """Return a native version of `function` for arguments like `args`, or None if there is none.

    The function returns new tensors or its own arguments. The caller must match the tensors' specs
    and the other arguments' types; calls that differ in numbers or aliasing go to `otherwise`.
    """
    for symbolic_floats in (True, False):
        try:
            trace = _Trace(function, args, symbolic_floats)
            nodes = trace.graph.nodes
            if (
                any(x.is_check for x in nodes)
                and not trace.graph.written
                and not any(x.is_random for x in nodes)
            ):
                # Lookups are safe with any index, so a call without effects can be checked last.
                trace = _Trace(function, args, symbolic_floats, tests_failures=True)
        except NeedsValue:
            continue
        except Exception:
            return None  # The eager call raises this again.
        if not _checks_can_come_late(trace.graph):
            return None
        with compiling():
            program = Program(trace.graph, [tensor._spec for tensor in trace.outputs])
            if not all(map(callable, program.stretches)):
                return _Source(trace, program, otherwise).define(len(args), label)
        break
    return None


class _Source:
    def __init__(self, trace: _Trace, program: Program, otherwise: Function) -> None:
        self.trace, self.program = trace, program
        self.namespace: dict[str, Any] = {
            "new": new, "Tensor": Tensor, "empty": np.empty, "allocate": allocate,
            "otherwise": otherwise, "program": program, "run": program.run_native,
            "guards_hold": symbolic.guards_hold, "writes_are_private": writes_are_private,
        }  # fmt: skip

    def _name(self, value: Any) -> str:
        name = f"constant{len(self.namespace)}"
        self.namespace[name] = value
        return name

    def define(self, count: int, label: str) -> Function:
        parameters = ", ".join(f"a{at}" for at in range(count))
        lines = []
        if conditions := self._conditions():
            lines += [
                f"if not ({' and '.join(conditions)}):",
                f"    return otherwise({parameters})",
            ]
        lines += self._run_lines()
        outputs = self.trace.outputs
        if self.trace.tracer.failed is not None:
            outputs = outputs[:-1]
            lines += [f"if out{len(outputs)}:", f"    return otherwise({parameters})"]
        for at, tensor in enumerate(outputs):
            name = f"result{at}"
            lines += [f"{name} = new(Tensor)", f"{name}._array = out{at}", f"{name}._offset = 0"]
            lines += [f"{name}._spec = {self._name(tensor._spec)}"]
            lines += [f"{name}._node = {name}._storage = {name}._version_counter = None"]
        lines.append(f"return {self._result(self.trace.result)}")
        return define("native", parameters, lines, self.namespace, f"{label} native")

    def _conditions(self) -> list[str]:
        trace = self.trace
        conditions = [
            f"{name} == {self._name(value)}"
            if value or type(value) is not float
            else f"repr({name}) == '{value}'"
            for name, value in trace.constants.items()
        ]
        if trace.tracer.guards:
            conditions.append(
                f"guards_hold({self._name(trace.tracer.guards)}, {as_tuple(trace.floats)})"
            )
        written = [name for name, x in trace.inputs.items() if x._storage in trace.tracer.written]
        if written:
            conditions.append(self._private_writes(written))
        return conditions

    def _private_writes(self, written: Sequence[str]) -> str:
        inputs = self.trace.inputs
        general = f"writes_are_private({as_tuple(written)}, {as_tuple(inputs)})"
        if len(written) * len(inputs) > 40:
            return general
        # The usual case, spelt out: distinct tensors, at most one of which has a storage object.
        quick = [f"{a} is not {b}" for a in written for b in inputs if a != b]
        quick.append(" + ".join(f"({name}._storage is not None)" for name in inputs) + " < 2")
        quick += [f"({x}._storage is None or {x}._storage.borrowed is None)" for x in written]
        return f"({' and '.join(quick)} or {general})"

    def _run_lines(self) -> list[str]:
        trace, program = self.trace, self.program
        inputs = [f"{name}._array" for name in trace.inputs]
        outputs = [f"out{at}" for at in range(len(trace.outputs))]
        if not program.is_one_call:
            return [
                f"[{', '.join(outputs)}] = program({as_tuple(inputs)}, {as_tuple(trace.floats)})"
            ]
        floats = [
            trace.floats[x.key]
            if type(x.key) is int
            else f"{self._name(x.evaluate)}({as_tuple(trace.floats)})"
            for x in program.numbers
        ]
        table = self._name(program.stretches[0])
        arguments = [table, table, *map(self._name, program.constants), *inputs, *outputs, *floats]
        lines = [
            f"{name} = {self._allocation(spec)}"
            for name, spec in zip(outputs, program.output_specs)
        ]
        return [*lines, f"run({', '.join(arguments)})"]

    def _allocation(self, spec: Spec) -> str:
        if spec.contiguous:
            return f"empty({spec.shape}, {self._name(spec.dtype.numpy)})"
        return f"allocate({self._name(spec)})"

    def _result(self, result: Any) -> str:
        if isinstance(result, Tensor):
            return self.trace.names[result]
        if not isinstance(result, (tuple, list)):
            return self._name(result)
        items = as_tuple(map(self._result, result))
        return items if type(result) is tuple else f"{self._name(type(result))}({items})"
