"""`trace`: the graph of one run. Sizes stay symbolic, so it also serves other shapes."""

from __future__ import annotations

import inspect
import operator
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import rushlight
from rushlight._core import pytree
from rushlight._core.operator import Operator
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._graphs import control
from rushlight._graphs.node import Node, map_aggregate
from rushlight._graphs.samples import Samples
from rushlight._graphs.sizes import Symbolic
from rushlight._graphs.traced import Traced
from rushlight._graphs.tracer import Tracer, sample_of
from rushlight.export._capture import restored
from rushlight.jit import _markers, _prims
from rushlight.jit._script import Program, ScriptFunction, ScriptModule, twin
from rushlight.jit._types import ANY, TENSOR, type_of
from rushlight.nn import Module


class TracerWarning(Warning):
    """A trace may not do for other inputs what the function would."""


def _warn(what: str, even_in_library: bool = True) -> None:
    frame, level = sys._getframe(1), 2
    while frame.f_globals.get("__name__", "").startswith(("rushlight._graphs", __name__)):
        frame, level = frame.f_back, level + 1  # type: ignore[assignment]
    # The library branches on sizes only to check its arguments.
    if even_in_library or not frame.f_globals.get("__name__", "rushlight").startswith("rushlight"):
        message = (
            f"Converting a tensor to {what} might cause the trace to be incorrect: it will be a "
            "constant"
        )
        warnings.warn(message, TracerWarning, stacklevel=level)


class ValueTracer(Tracer):
    name = "jit.trace"
    has_values = True

    def __init__(self, module: Module | None) -> None:
        super().__init__(Samples())
        self.paths: dict[int, str] = {}
        self.members: dict[str, Node] = {}
        if module is not None:
            self.members[""] = self.graph.placeholder("self", ANY)
            for path, child in module.named_modules():
                tensors = {name: x for name, x in vars(child).items() if isinstance(x, Tensor)}
                named = {f"{path}.{name}".lstrip("."): x for name, x in tensors.items()}
                named[path] = child
                self.paths = {id(x): name for name, x in named.items()} | self.paths

    def member(self, path: str) -> Node:
        if path not in self.members:
            parent, _, name = path.rpartition(".")
            self.members[path] = self.graph.create_node(
                "call_function", _prims.get_attr, (self.member(parent), name), None, name
            )
        return self.members[path]

    def stand_in(self, node: Node, value: Any) -> Any:
        """Return what stands for a real value, which may be a container, that `node` gives."""
        node.type = type_of(value)
        if isinstance(value, Tensor):
            with local.plain():
                traced = Traced.of(self, node, [value.detach()])
            traced._needs_grad = value.requires_grad
            return traced
        if not isinstance(value, (tuple, list, dict)):
            return None if value is None else self.wrap(node, [value])
        keys = list(value) if isinstance(value, dict) else range(len(value))
        items = [
            self.stand_in(self.graph.call_function(operator.getitem, (node, key)), value[key])
            for key in keys
        ]
        container = pytree.node_of(value)
        return (
            tuple(items)
            if container is None
            else container.unflatten_fn(items, container.flatten_fn(value)[1])
        )

    def capture(self, tensor: Tensor) -> Traced:
        if id(tensor) in self.paths:
            return self.stand_in(self.member(self.paths[id(tensor)]), tensor)
        return self.stand_in(self.graph.call_function(_prims.construct, (tensor,)), tensor)

    def run(self, op: Operator, args: Sequence[Any]) -> list[Any]:
        with local.plain(grad_enabled=False):
            return [op.code.boxed(*sample_of(args, 0))]

    def note(self, node: Node, value: Any) -> None:
        node.type = TENSOR if isinstance(value, Tensor) else ANY

    def _untraced(self, function: Callable[..., Any], args: Any) -> Any:
        _markers.status.tracing = False
        try:
            with local.plain(grad_enabled=False):
                return function(*sample_of(args, 0))
        finally:
            _markers.status.tracing = True

    def apply_function(self, cls: Any, args: tuple[Any, ...]) -> Any:
        return self.stand_in(self.emit(cls.apply, args), self._untraced(cls.apply, args))

    def call_program(self, program: Program, args: list[Any]) -> Any:
        """Keep compiled code whole, with its control flow."""
        if args and isinstance(args[0], Module) and id(args[0]) not in self.paths:
            return program.run(None, *args)
        given = [self.member(self.paths[id(x)]) if isinstance(x, Module) else x for x in args]
        node = self.emit(control.CLOSURE, given)
        node.blocks = [program.graph.copy(parent=self.graph)]
        return self.stand_in(node, self._untraced(program, args))

    def size(self, tensor: Traced, dim: int, what: str = "size") -> Any:
        value = getattr(tensor._samples[0], what)(dim)
        return self.measure(tensor, dim, what, [value]) if self.is_active else value

    def values_of(self, tensor: Traced, what: str) -> Tensor:
        if self.is_active:
            _warn(what)
        return tensor._samples[0]

    def item(self, tensor: Traced) -> Any:
        return self.values_of(tensor, "a Python value").item()

    def decide(self, test: Any) -> bool:
        if isinstance(test, Symbolic) and self.is_active:
            _warn("a Python boolean", even_in_library=False)
        return sample_of(test, 0)

    def specialise(self, number: Symbolic) -> Any:
        if self.is_active:
            _warn("a Python number")
        return number.values[0]

    def describe(self, number: Symbolic) -> str:
        return repr(number.values[0])


def _names_of_arguments(function: Any, count: int) -> list[str]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # A built-in need not have a signature.
        parameters = []
    names = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    return names[:count] + [f"argument_{at}" for at in range(len(names), count)]


def _program(
    function: Any, module: Module | None, name: str, args: Any, kwargs: dict[str, Any]
) -> Program:
    tracer = ValueTracer(module)
    names = _names_of_arguments(function if module is None else getattr(module, name), len(args))
    examples = dict(zip(names, args)) | kwargs
    if not all(isinstance(leaf, Tensor) for leaf in pytree.tree_flatten(examples)[0]):
        raise RuntimeError(
            "Only Tensors and (possibly nested) Lists, Dicts, and Tuples of Tensors can be traced"
        )
    nodes = [tracer.graph.placeholder(each) for each in examples]
    inputs = dict(zip(examples, map(tracer.stand_in, nodes, examples.values())))
    before, _markers.status.tracing = _markers.status.tracing, True
    try:
        with tracer.active(), restored(module or Module()):
            result = function(
                *[inputs[each] for each in names], **{key: inputs[key] for key in kwargs}
            )
            tracer.graph.output(map_aggregate(result, tracer.node_of))
    finally:
        _markers.status.tracing = before
    return Program(name, tracer.graph, getattr(function, "__doc__", None))


def _check(function: Any, traced: Any, examples: Any, tolerance: float) -> None:
    for args, kwargs in examples:
        with local.using(grad_enabled=False):
            results = [
                each(*pytree.tree_map(Tensor.clone, args), **pytree.tree_map(Tensor.clone, kwargs))
                for each in (traced, function)
            ]
        try:
            leaves = [pytree.tree_flatten(map_aggregate(x, lambda leaf: leaf))[0] for x in results]
            rushlight.testing.assert_close(*leaves, rtol=tolerance, atol=1e-5, equal_nan=True)
        except AssertionError as error:
            warnings.warn(
                f"The traced function does not match the Python function: {error}",
                TracerWarning,
                stacklevel=3,
            )


def _arguments(example: Any) -> tuple[Any, ...]:
    return (example,) if isinstance(example, (Tensor, dict)) else tuple(example)


def trace(
    func: Any,
    example_inputs: Any = None,
    optimize: Any = None,
    check_trace: bool = True,
    check_inputs: Any = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    *,
    example_kwarg_inputs: dict[str, Any] | None = None,
) -> Any:
    """Run a function or a module on examples, and compile the operator calls that it made."""
    if isinstance(func, (ScriptModule, ScriptFunction)):
        return func
    if example_inputs is None and example_kwarg_inputs is None:
        raise RuntimeError("trace needs example_inputs or example_kwarg_inputs")
    example = (
        _arguments(() if example_inputs is None else example_inputs),
        example_kwarg_inputs or {},
    )
    owner = getattr(func, "__self__", None)
    if isinstance(owner, Module) and getattr(func, "__name__", "") == "forward":
        func = owner
    if isinstance(func, Module):
        traced: Any = twin(func, {}, is_root=True)
        traced._methods["forward"] = _program(func, func, "forward", *example)
        for hooks in (traced._forward_hooks, traced._forward_pre_hooks):
            hooks.clear()  # What they did is in the graph.
    else:
        traced = ScriptFunction(
            _program(func, None, getattr(func, "__name__", "forward"), *example)
        )
    if check_trace:
        others: list[Any] = [
            ((), x) if example[1] else (_arguments(x), {}) for x in check_inputs or ()
        ]
        _check(func, traced, others or [example], check_tolerance)
    return traced


def trace_module(
    mod: Module,
    inputs: dict[str, Any],
    optimize: Any = None,
    check_trace: bool = True,
    check_inputs: Any = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
) -> ScriptModule:
    """Trace several methods of a module, each on the example that `inputs` has under its name."""
    traced = twin(mod, {}, is_root=True)
    for name, example in inputs.items():
        traced._methods[name] = _program(getattr(mod, name), mod, name, _arguments(example), {})
        if check_trace:
            examples: list[Any] = [
                (_arguments(each[name]), {}) for each in check_inputs or [inputs] if name in each
            ]
            _check(getattr(mod, name), traced._method(name), examples, check_tolerance)
    return traced
