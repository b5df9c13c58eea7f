"""Runs a path's calls on traced tensors: to learn what a new call gives, and to build its graph."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._capture.paths import Role, Slot, Step, release_wrappers, slots_in
from rushlight._capture.tracer import Tracer, storage_of
from rushlight._compiler.graph import Evaluator, Node, Value
from rushlight._core import node as autograd
from rushlight._core.arguments import map_tensors, tensors_in
from rushlight._core.gpu import DeviceArray
from rushlight._core.history import ViewLink
from rushlight._core.operator import Tag
from rushlight._core.sizes import Sym, formula, typical
from rushlight._core.storage import downloaded
from rushlight._core.symbolic import NeedsValue, Number
from rushlight._core.tensor import Tensor

# A check is made at its own line, by computing its operand on the side if that is this cheap.
_MAX_CHECK_NODES = 32
_MAX_CHECKED_SIZES = 256


class NeedsOperand(NeedsValue):
    """A call could be deferred, if the work before it had been done."""


class Outside(autograd.Node):
    """The history of an input that only the real engine can follow."""

    __slots__ = ()
    is_lazy = True

    def reached(self, create_graph: bool) -> None:
        raise NeedsValue("the backward pass reaches hooks, or history from before this recording")


class Shadow:
    """The traced counterpart of every tensor of a recording, as of `step`."""

    def __init__(self, root: Step, pins: dict[int, Any]) -> None:
        self.step, self.pins, self.tracer = root, pins, Tracer()
        self.tensors: list[Tensor] = []
        self.slots: dict[Tensor, int] = {}
        self.examples: Sequence[Any] = ()  # The scalars of the call that is being traced.
        self.conditions_met = 0  # How many of the conditions on sizes earlier steps test.
        self.input_slots: list[int] = []
        self.input_nodes: list[Any] = []

    def advance_to(self, target: Step, pins: dict[int, Any], scalars: Sequence[Any]) -> bool:
        """Catch up with `target`. Returns False if this shadow has another branch or sizes."""
        sizes = self.tracer.sizes.examples
        if pins is not self.pins or any(scalars[at : at + 1] != [sizes[at]] for at in sizes):
            return False
        self.examples = scalars
        steps, step = [], target
        while step is not self.step:
            if step.parent is None or step.size < self.step.size:
                return False
            steps.append(step)
            step = step.parent
        for step in reversed(steps):
            if step.leaves is not None:
                with self.tracer.active():
                    release_wrappers(step.leaves, self.tensors)
            self._admit(step) if step.op is None else self._call(step)
        self.step = target
        return True

    def _add(self, tensor: Tensor) -> None:
        self.tensors.append(tensor)
        self.slots[tensor] = len(self.tensors)

    def _add_scalars(self, step: Step) -> None:
        for value in self.examples[len(self.tracer.scalars) : step.scalar_count]:
            if type(value) is int:
                self.tracer.add_size(self.examples, self.pins)
            else:
                self.tracer.add_float(value)

    def _admit(self, step: Step) -> None:
        self._add_scalars(step)
        for spec in step.new_specs:
            tensor = self.tracer.add_input(spec)
            if step.role is Role.LEAF:
                tensor._set_requires_grad(True)
            elif step.role is Role.OPAQUE:
                tensor._node = Outside((), tensor._spec)
            self._add(tensor)
            self.input_slots.append(len(self.tensors))
            self.input_nodes.append(tensor._node)

    def _call(self, step: Step) -> Any:
        self._add_scalars(step)
        with self.tracer.active(grad_enabled=step.grad_enabled, transforms=step.context):
            result = step.run(self.tensors, self.tracer.scalars)
        for tensor in tensors_in(result):
            if tensor not in self.slots:
                self._add(tensor)
        self.conditions_met = len(self.tracer.sizes.conditions)
        return result

    def learn(self, step: Step) -> None:
        """Run a new step, which follows `self.step`, and fill in what replaying it takes."""
        assert step.op is not None
        if Tag.inplace_view in step.op.tags:
            raise NeedsValue("it changes a tensor's geometry")
        tracer = self.tracer
        size, nodes, guards, writes = (
            len(self.tensors),
            len(tracer.graph.nodes),
            len(tracer.guards),
            tracer.write_count,
        )
        # With new pins, the whole path was traced again, and may rely on other conditions.
        met = self.conditions_met if step.parent and step.pins is step.parent.pins else 0
        operands = [self.tensors[slot - 1] for slot in slots_in(step.args)]
        before = [(tensor._spec, tensor._storage) for tensor in operands]
        result = self._call(step)
        if before != [(tensor._spec, tensor._storage) for tensor in operands]:
            raise NeedsValue("it changes a tensor's geometry")
        made = self.tensors[size:]
        step.size, step.new_specs = len(self.tensors), tuple([_handle_spec(x) for x in made])
        step.result = map_tensors(lambda tensor: Slot(self.slots[tensor]), _concrete(result))
        new_checks = [node for node in tracer.graph.nodes[nodes:] if node.is_check]
        step.checks = [check for node in new_checks if (check := self._check(node, nodes))]
        step.is_conditional = bool(step.checks)
        step.writes, step.writes_now = bool(tracer.written), tracer.write_count > writes
        shared = {storage for _, storage in before}
        step.shares = step.writes_now or any(x._storage in shared for x in tensors_in(result))
        self._note_requires_grad(step, operands, size)
        step.guards = tracer.guards[guards:]
        if conditions := list(tracer.sizes.conditions)[
            met:
        ]:  # First, since they keep divisors from 0.
            step.guards.insert(0, (formula(" and ".join(conditions)), True))
        self.conditions_met = len(tracer.sizes.conditions)
        new_slots = list(range(size + 1, step.size + 1))
        if type(result) in (tuple, list) and slots_in(step.result) == [*step.result] == new_slots:
            step.packs_new = type(step.result)
        if isinstance(result, Tensor) and not (step.is_conditional or step.guards or step.takes):
            is_plain = made and not step.writes_now and not step.new_specs[0].varies
            step.only_result = step.new_specs[0] if is_plain else None
            step.returns_self = bool(operands) and result is operands[0]
        self.step = step

    def _note_requires_grad(self, step: Step, operands: Sequence[Tensor], size: int) -> None:
        def bit(slot: int) -> int:
            return self.tensors[slot - 1].requires_grad << slot

        for storage in self.tracer.written if step.writes_now else ():
            assert storage.input is not None
            if (
                self.tensors[self.input_slots[storage.input] - 1]._node
                is not self.input_nodes[storage.input]
            ):
                raise NeedsValue("it gives a tensor from outside a new history")
        # Asking a view may bring its node up to date, with calls that must be traced.
        is_idle = all(type(x._node) is not ViewLink for x in (*operands, *self.tensors[size:]))
        with contextlib.nullcontext() if is_idle else self.tracer.active():
            if any(
                bit(slot) != step.requires_grad & 1 << slot
                for slot in map(self.slots.__getitem__, operands)
            ):
                size = step.requires_grad = 0  # A write has given views a history too.
            step.requires_grad |= sum(map(bit, range(size + 1, step.size + 1)))

    def _check(self, check: Node, first_own: int) -> Callable[..., None] | None:
        """Return what makes a check on the real inputs, or make it now if it needs none."""
        nodes, sources = _ancestry(check)
        if nodes is None:
            earlier = first_own > 0
            raise (NeedsOperand if earlier else NeedsValue)(
                "it checks values that are not yet known"
            )
        nodes = list(map(copy.copy, nodes))  # Compiling rewires the graph's own.
        graph = self.tracer.graph
        sizes = list(self.tracer.sizes.examples) if any(node.varies for node in nodes) else []
        evaluators: dict[tuple[int, ...], Evaluator] = {}
        constants = {value: graph.constants[value] for value in sources if value in graph.constants}
        inputs = [
            (x, self.input_slots[graph.inputs.index(x)] - 1) for x in sources if x not in constants
        ]

        def run(tensors: Sequence[Any], scalars: Sequence[Any]) -> None:
            key = tuple([scalars[at] for at in sizes])
            if (evaluate := evaluators.get(key)) is None:
                if len(evaluators) >= _MAX_CHECKED_SIZES:
                    evaluators.clear()
                evaluate = evaluators[key] = Evaluator(nodes, scalars)
            evaluate(constants | {value: _on_host(tensors[at]) for value, at in inputs})

        if inputs or sizes:
            return run
        run((), ())
        return None


def _on_host(tensor: Tensor) -> Any:
    array = tensor._array
    return downloaded(array, tensor._spec) if type(array) is DeviceArray else array


def _handle_spec(tensor: Tensor) -> Any:
    if tensor._array is None:
        storage_of(tensor)
    elif tensor._spec.plain:
        raise NeedsValue("it returns a tensor from outside")
    return tensor._spec


def _concrete(result: Any) -> Any:
    if any(
        type(x) in (Number, Sym)
        for x in (result if isinstance(result, (tuple, list)) else (result,))
    ):
        raise NeedsValue("it returns a number that changes between calls")
    return result


def _ancestry(check: Node) -> tuple[list[Node] | None, list[Value]]:
    """Return the nodes that lead to `check`, in order, and the inputs and constants they read."""
    limit = 16 * max(256, *[typical(ref.spec.numel) for ref in check.refs])
    nodes: dict[Node, None] = {}
    sources: dict[Value, None] = {}

    def visit(node: Node, depth: int) -> bool:
        if (
            node.is_random
            or Number in map(type, node.args)
            or len(nodes) + depth > _MAX_CHECK_NODES
        ):
            return False
        if node.updated is not None and not (
            node.updated.spec.dense and typical(node.updated.spec.numel) <= limit
        ):
            return False
        for ref in node.refs:
            source = ref.value.node
            if typical(ref.spec.numel) > limit:
                return False
            if source is None:
                sources[ref.value] = None
            elif source not in nodes and not visit(source, depth + 1):
                return False
        nodes[node] = None
        return True

    return (list(nodes) if visit(check, 0) else None), list(sources)
