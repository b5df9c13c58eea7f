"""Runs a function of tensors as one native program, for one signature."""

from __future__ import annotations

import contextlib
import functools
import gc
import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rushlight._capture.draws import hoist_draws
from rushlight._capture.interrupts import Uninterrupted
from rushlight._capture.overlap import writes_are_private
from rushlight._capture.tracer import Tracer, storage_of
from rushlight._compiler.graph import Graph
from rushlight._compiler.program import Program, make_program
from rushlight._core import blocks, symbolic
from rushlight._core.arguments import NUMBERS, tensors_in
from rushlight._core.sizes import VARYING, Equation
from rushlight._core.source import as_tuple, define
from rushlight._core.spec import Spec, at_sizes
from rushlight._core.storage import allocate
from rushlight._core.symbolic import NeedsValue
from rushlight._core.tensor import Tensor, new

Function = Callable[..., Any]
_MAX_RANGES = 8  # Of sizes, each with a program.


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


class _Varying(NamedTuple):
    """How a call's sizes vary. `templates` has the nesting of its arguments, and a symbolic spec or
    size in place of each that varies."""

    sizes: Sequence[int]
    templates: Sequence[Any]
    pins: dict[int, Any]


class _Trace:
    """One run of a function on stand-ins. Arguments are `a0`, `a1`, ... in the source made here."""

    def __init__(
        self,
        function: Function,
        args: Sequence[Any],
        varying: _Varying | None,
        symbolic_floats: bool,
        tests_failures: bool = False,
    ) -> None:
        self.tracer, self.symbolic_floats = Tracer(tests_failures), symbolic_floats
        self.inputs: dict[str, Tensor] = {}
        self.scalars: list[str] = []
        self.examples: list[float] = []  # Of the floats among them.
        self.constants: dict[str, Any] = {}
        templates: Any = itertools.repeat(None)
        if varying is not None:
            for at in range(len(varying.sizes)):
                self.scalars.append(f"sizes[{at}]")
                self.tracer.add_size(varying.sizes, varying.pins)
            templates = varying.templates
            function = functools.partial(function, tuple(self.tracer.scalars))
        stand_ins = [
            self._stand_in(x, f"a{at}", y) for at, (x, y) in enumerate(zip(args, templates))
        ]
        with Uninterrupted(), self.tracer.active(grad_enabled=False):
            self.result = function(*stand_ins)
            if self.tracer.failed is not None:
                self.tracer.failed = self.tracer.failed.cpu()
        names = {tensor: name for name, tensor in self.inputs.items()}
        self.outputs = [tensor for tensor in tensors_in(self.result) if tensor not in names]
        self.names = names | {tensor: f"result{at}" for at, tensor in enumerate(self.outputs)}
        self.outputs += [] if self.tracer.failed is None else [self.tracer.failed]
        self.graph = self.tracer.finish([storage_of(tensor) for tensor in self.outputs])
        self.draws = [] if self.graph.sizes else hoist_draws(self.graph)

    def _stand_in(self, arg: Any, name: str, template: Any) -> Any:
        if isinstance(arg, Tensor):
            spec = arg._spec.replace(plain=True) if template is None else template
            return self.inputs.setdefault(name, self.tracer.add_input(spec))
        if type(arg) is tuple and not all(type(item) is int for item in arg):
            pairs = enumerate(zip(arg, template or itertools.repeat(None)))
            return tuple([self._stand_in(x, f"{name}[{at}]", y) for at, (x, y) in pairs])
        if template is not None:
            return at_sizes(template, self.tracer.scalars)
        if isinstance(arg, float) and self.symbolic_floats:
            self.scalars.append(name)
            self.examples.append(arg)
            return self.tracer.add_float(float(arg))
        if isinstance(arg, NUMBERS):
            self.constants[name] = arg
        return arg


def _checks_can_come_late(graph: Graph) -> bool:
    """A check that fails must leave the inputs unwritten, and only those of inputs run first."""
    computed = any(ref.value.node for node in graph.nodes if node.is_check for ref in node.refs)
    return not (computed and graph.written)


def _compile(
    function: Function, args: Sequence[Any], varying: _Varying | None = None
) -> tuple[_Trace, Program] | None:
    for symbolic_floats in (True, False):
        try:
            trace = _Trace(function, args, varying, symbolic_floats)
            nodes = trace.graph.nodes
            if any(x.is_check for x in nodes) and not trace.graph.written:
                # Lookups are safe with any index, so a call without effects can be checked last.
                trace = _Trace(function, args, varying, symbolic_floats, tests_failures=True)
        except NeedsValue:
            continue
        except Exception:
            return None  # The eager call raises this again.
        if not _checks_can_come_late(trace.graph):
            return None
        with compiling():
            program = make_program(trace.graph, [tensor._spec for tensor in trace.outputs])
            return None if program.is_all_python and not trace.graph.uses_gpu else (trace, program)
        break
    return None


def compile_call(function: Function, args: Sequence[Any], otherwise: Function, label: str) -> Any:
    """Return a native version of `function` for arguments like `args`, or None if there is none.

    The function returns new tensors or its own arguments. The caller must match the tensors' specs
    and the other arguments' types; calls that differ in numbers or aliasing go to `otherwise`.
    """
    compiled = _compile(function, args)
    return compiled and _Source(*compiled, otherwise).define(len(args), label)


def _reports_sizes(graph: Graph) -> bool:
    """Return whether the message of a check would have a formula in place of a size."""
    texts = [x for node in graph.nodes if node.is_check for x in node.args if type(x) is str]
    return any("v[" in text for text in texts)


class SizedCall:
    """Like `compile_call`, for a `function(sizes, *args)` whose arguments follow `templates`."""

    def __init__(self, function: Function, templates: Sequence[Any], label: str) -> None:
        self.function, self.templates, self.label = function, templates, label
        self.ranges: list[tuple[Program, Function]] = []
        self.attempts = 0

    def at(self, sizes: tuple[int, ...], args: Sequence[Any], otherwise: Function) -> Any:
        """Return a native function of the arguments alone, or None if there is none."""
        known = [size or VARYING.start for size in sizes]  # 0 stands for one that is not used.
        for program, native in self.ranges:
            if sized := program.at(known):
                return functools.partial(native, sized, sizes, otherwise)
        if self.attempts >= _MAX_RANGES:
            return None
        self.attempts += 1
        varying = _Varying(known, self.templates, {})
        while True:
            try:
                compiled = _compile(self.function, args, varying)
                break
            except Equation as equation:
                varying = varying._replace(pins=equation.added_to(varying.pins, known))
        if compiled is None or _reports_sizes(compiled[0].graph):
            self.attempts = _MAX_RANGES
            return None
        self.ranges.append((compiled[1], _Source(*compiled, None).define(len(args), self.label)))
        return self.at(sizes, args, otherwise)


class _Source:
    def __init__(self, trace: _Trace, program: Program, otherwise: Function | None) -> None:
        self.trace, self.program = trace, program
        self.namespace: dict[str, Any] = {
            "new": new, "Tensor": Tensor, "empty": np.empty, "allocate": allocate,
            "otherwise": otherwise, "program": program,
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
            spec = (
                f"program.output_specs[{at}]" if tensor._spec.varies else self._name(tensor._spec)
            )
            lines += [f"{name}._spec = {spec}"]
            lines += [f"{name}._node = {name}._storage = {name}._version_counter = None"]
        lines.append(f"return {self._result(self.trace.result)}")
        if self.trace.graph.sizes:
            parameters = f"program, sizes, otherwise, {parameters}"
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
            scalars = as_tuple(trace.scalars)
            hold = f"guards_hold({self._name(trace.tracer.guards)}, {scalars})"
            as_traced = f"{scalars} == {self._name(tuple(trace.examples))}"
            conditions.append(hold if trace.graph.sizes else f"({as_traced} or {hold})")
        written = [name for name, x in trace.inputs.items() if x._storage in trace.tracer.written]
        if written:
            conditions.append(self._private_writes(written))
        return conditions

    def _private_writes(self, written: Sequence[str]) -> str:
        inputs = self.trace.inputs
        general = f"writes_are_private({as_tuple(written)}, {as_tuple(inputs)})"
        if len(written) * len(inputs) > 40:
            return general
        # The usual case, spelt out: each is alone on its storage, which nothing outside has.
        quick = []
        for name in written:
            others, own = [x for x in inputs if x != name], f"{name}._storage"
            alone = [f"not ({own}.exposed or {own}.borrowed)"]
            alone += [f"{own} is not {other}._storage" for other in others]
            quick += [f"{name} is not {other}" for other in others]
            quick.append(f"({own} is None or {' and '.join(alone)})")
        return f"({' and '.join(quick)} or {general})"

    def _run_lines(self) -> list[str]:
        trace, program = self.trace, self.program
        inputs = [f"{name}._array" for name in trace.inputs]
        inputs += [f"{self._name(draw)}()" for draw in trace.draws]
        outputs = [f"out{at}" for at in range(len(trace.outputs))]
        if not program.is_one_call:
            return [
                f"[{', '.join(outputs)}] = program({as_tuple(inputs)}, {as_tuple(trace.scalars)})"
            ]
        floats = [
            trace.scalars[x.key]
            if type(x.key) is int
            else f"{self._name(x.evaluate)}({as_tuple(trace.scalars)})"
            for x in program.numbers
        ]
        table, self.namespace["run"] = self._name(program.stretches[0]), program.run_native
        arguments = [table, table, *map(self._name, program.constants), *inputs, *outputs, *floats]
        lines = [
            f"{name} = {self._allocation(spec)}"
            for name, spec in zip(outputs, program.output_specs)
        ]
        return [*lines, f"run({', '.join(arguments)})"]

    def _allocation(self, spec: Spec) -> str:
        if spec.contiguous and spec.nbytes <= blocks.LARGE:
            return f"empty({spec.shape}, {self._name(spec.dtype.numpy)})"
        return f"allocate({self._name(spec)})"

    def _result(self, result: Any) -> str:
        if isinstance(result, Tensor):
            return self.trace.names[result]
        if not isinstance(result, (tuple, list)):
            return self._name(result)
        items = as_tuple(map(self._result, result))
        return items if type(result) is tuple else f"{self._name(type(result))}({items})"
