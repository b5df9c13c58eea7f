"""The backend that builds a graph, from tensors that have a spec and a storage but no values."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._compiler.graph import Graph, Node, Ref, Value
from rushlight._core import plans, registry, symbolic
from rushlight._core.arguments import map_tensors, specs_of
from rushlight._core.devices import CPU, CUDA, META
from rushlight._core.generator import with_gpu_generator
from rushlight._core.operator import Kind, Operator
from rushlight._core.sizes import Pinned, Sizes
from rushlight._core.spec import Spec, at_sizes
from rushlight._core.state import local
from rushlight._core.storage import Storage, allocate
from rushlight._core.symbolic import Guard, NeedsValue, Number
from rushlight._core.tensor import Tensor, wrap


class TracedStorage(Storage):
    """A storage whose contents are a value of the graph. An input's covers just that input."""

    __slots__ = ("input", "value")

    def __init__(self, value: Value, input: int | None = None) -> None:
        super().__init__(None, value.spec.nbytes, value.spec.device)
        self.value, self.input = value, input


def storage_of(tensor: Tensor) -> TracedStorage:
    if type(tensor._storage) is not TracedStorage:
        raise NeedsValue("a result is a tensor from outside")
    return tensor._storage


# For operators that only check values: a decomposition that is true if the check would raise.
failure_tests: dict[Operator, Callable[..., Tensor]] = {}


def execute_traced(op: Operator, sizes: Any, *stand_ins: Any) -> Any:
    """One call of `op`, as a function for `compile_call` or `SizedCall` to trace."""
    assert local.tracer is not None
    return local.tracer.execute(op, stand_ins)


def _view_rule(op: Operator, args: Sequence[Any]) -> tuple[Any, plans.Plan]:
    view = op.body(*specs_of(args))
    return view, plans.view_plan(view)


class Tracer:
    def __init__(self, tests_failures: bool = False) -> None:
        self.tests_failures = tests_failures
        self.failed: Tensor | None = None  # If `tests_failures`: whether any check would raise.
        self.graph = Graph()
        self.guards: list[Guard] = []
        self.sizes = Sizes(self.guards)
        self.scalars: list[Any] = []
        self.written: dict[TracedStorage, None] = {}  # Of inputs, in order.
        self.write_count = 0
        self.results: dict[Any, Any] = {}

    def active(self, **modes: Any) -> contextlib.AbstractContextManager[None]:
        return local.plain(tracer=self, flushing=True, **modes)

    def add_input(self, spec: Spec) -> Tensor:
        value = Value(spec := at_sizes(spec, self.scalars))
        self.graph.inputs.append(value)
        self.graph.uses_gpu |= spec.device is CUDA
        return wrap(None, spec, TracedStorage(value, len(self.graph.inputs) - 1))

    def add_float(self, example: float) -> Number:
        self.scalars.append(symbolic.argument(len(self.scalars), example, self.guards))
        return self.scalars[-1]

    def add_size(self, examples: Sequence[Any], pins: dict[int, Any]) -> None:
        self.scalars.append(Pinned(self.sizes, examples, pins)[len(self.scalars)])

    def finish(self, outputs: Sequence[TracedStorage]) -> Graph:
        self.graph.outputs = [storage.value for storage in outputs]
        self.graph.written = [storage.value for storage in self.written]
        self.graph.sizes = self.sizes if self.sizes.examples else None
        return self.graph

    def execute(self, op: Operator, args: Sequence[Any]) -> Any:
        if op.kind is Kind.FUSED:
            return plans.decompose(op, *args)
        if op.kind is Kind.VIEW:
            return self._view(op, args)
        if self.tests_failures and op in failure_tests:
            fails = failure_tests[op](*args)
            self.failed = fails if self.failed is None else self.failed | fails
            return None
        if op.written != ((0,) if op.writes_self else ()):
            raise NeedsValue(f"{op.name} writes to its arguments")
        specs, refs = self._remembered(plans.shape_rule, op, args), list(args)
        for at in op.code.tensors:
            arg = args[at]
            refs[at] = self._ref(arg) if type(arg) is Tensor else map_tensors(self._ref, arg)
        if op.writes_self:
            return self._write(op, args[0], refs)
        node = self._add(op, refs, specs)
        results = [value and wrap(None, value.spec, TracedStorage(value)) for value in node.results]
        return results[0] if type(specs) is Spec else plans.package(op, results, None)

    def _remembered(self, rule: Callable[..., Any], op: Operator, args: Sequence[Any]) -> Any:
        """Return `rule(op, args)`. Layers and time steps repeat the same few signatures."""
        if Number in map(type, args):
            return rule(op, args)  # It may test the float, which must be noted each time.
        key = (op, op.code.plan_key(*args), *[args[at] for at in op.code.runtime_positions])
        if key not in self.results:
            self.results[key] = rule(op, args)
        return self.results[key]

    def _add(self, op: Operator, refs: Sequence[Any], specs: Any) -> Node:
        node = Node(op, refs, specs)
        devices = {value.spec.device for value in node.results if value}
        if META in devices:
            raise NeedsValue(f"{op.name} makes a meta tensor")
        if CUDA in devices:
            self.graph.uses_gpu, node.args = True, with_gpu_generator(op, node.args)
        self.graph.nodes.append(node)
        return node

    def _view(self, op: Operator, args: Sequence[Any]) -> Any:
        (view, plan), storage = self._remembered(_view_rule, op, args), args[0]._storage
        if type(storage) is TracedStorage and storage.input is not None:
            if type(view) is plans.View and view.from_storage_start:
                raise NeedsValue("a view counts from the start of an input's storage")
            if (
                type(view) is plans.View
                and view.spec.dtype.itemsize > storage.value.spec.dtype.itemsize
            ):
                raise NeedsValue("a view depends on the alignment of an input")
        return plan(*args)

    def _ref(self, tensor: Tensor) -> Ref:
        storage, spec = tensor._storage, tensor._spec
        if type(storage) is TracedStorage:
            return Ref(storage.value, spec, tensor._offset)
        if spec.device is not CPU:
            raise NeedsValue("an operand is on another device")
        # A tensor that a decomposition made from Python data.
        value = Value(spec.like())
        self.graph.constants[value] = array = allocate(value.spec)
        array[...] = tensor._array
        return Ref(value, value.spec.replace(conj=spec.conj, neg=spec.neg))

    def _write(self, op: Operator, self_: Tensor, refs: Sequence[Any]) -> Tensor:
        storage, (target, source, *_) = storage_of(self_), (*refs, None)
        self.write_count += 1
        if storage.input is not None:
            self.written[storage] = None
        elif op.name == "copy_" and target.is_whole and not (target.spec.conj or target.spec.neg):
            # Nothing of the old value is left, so the new one need not share its memory.
            node = self._add(registry.find("clone"), (source, None), target.spec)
            storage.value = node.results[0]
            return self_
        storage.value = self._add(op, refs, target.spec).results[0]
        return self_
