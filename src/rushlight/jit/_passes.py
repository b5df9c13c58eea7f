"""Analyses and rewrites of a scripted graph. Each says what it may change, and is held to that."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import rushlight
from rushlight._core import errors
from rushlight._core.arguments import tensors_in
from rushlight._core.devices import CPU, META
from rushlight._core.operator import Kind, Tag
from rushlight._core.spec import Spec
from rushlight._core.state import local
from rushlight._core.tensor import Tensor, wrap
from rushlight._graphs import control
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node, leaves_of, map_aggregate, map_arg, nodes_in
from rushlight.jit import _ir, _prims
from rushlight.jit._ir import TensorType, facts, operands
from rushlight.jit._types import TENSOR, Type, type_of

GEOMETRY = ("element", "place", "rank", "shape", "steps")


def changes(*allowed: str) -> Callable[[Any], Any]:
    """Declare which of `TensorType`'s fields a pass may change, or "nodes" for the structure."""

    def declare(run: Any) -> Any:
        @functools.wraps(run)
        def verified(graph: Any, *args: Any) -> None:
            graph = graph.source if isinstance(graph, _ir.Graph) else graph
            before = {node: facts(node) for node in graph.walk()}
            run(graph, *args)
            graph.lint()
            after = {node: facts(node) for node in graph.walk()}
            changed = {"nodes"} if list(before) != list(after) else set()
            for node in before.keys() & after.keys():
                changed |= {
                    name for name, x in vars(before[node]).items() if x != vars(after[node])[name]
                }
            if changed - set(allowed):
                raise RuntimeError(
                    f"{run.__name__} may not change {sorted(changed - set(allowed))}"
                )

        return verified

    return declare


# Alias analysis. An operator is judged by its schema, and any other call is conservative.


def has_effects(node: Node) -> bool:
    """Whether a node may write, draw random numbers, or do something that no schema describes."""
    if node.op != "call_function" or node.operator is not None:
        return node.is_impure()
    if type(node.target) is control.Control:
        inner = (each for block in node.blocks for each in block.find_nodes(op="call_function"))
        return node.target.has_effects or any(map(has_effects, inner))
    return node.target not in _prims.PURE


def escaping(graph: Graph) -> set[Node]:
    """Return the values that may be written or outlive the graph, if only through an alias."""
    found: set[Node] = set()
    for user in reversed(list(graph.walk())):
        op = user.operator
        is_opaque = has_effects(user) or (op is None and user.target is not operator.getitem)
        if is_opaque or (user in found and (op is None or op.schema.has_alias_annotations)):
            found.update(user.all_input_nodes)
    return found


# Rewrites.


@changes("nodes")
def eliminate_dead_code(graph: Graph) -> None:
    """Remove the nodes that have no effect and whose values nothing uses."""
    graph.eliminate_dead_code(has_effects)


@changes("nodes")
def eliminate_common_subexpressions(graph: Graph) -> None:
    """Merge equal calls that no effect separates and whose results nobody can tell apart."""
    escapes = escaping(graph)
    for block in (graph, *(block for node in graph.walk() for block in node.blocks)):
        seen: dict[Any, Node] = {}
        for node in block.find_nodes(op="call_function"):
            if has_effects(node):
                seen.clear()
            elif node.operator is not None and node not in escapes:
                shown = map_aggregate(
                    operands(node), lambda x: id(x) if isinstance(x, (Node, Tensor)) else (x,)
                )
                if (first := seen.setdefault((node.target, repr(shown)), node)) is not node:
                    node.replace_all_uses_with(first)
                    block.erase_node(node)


@changes("nodes")
def propagate_constants(graph: Graph) -> None:
    """Compute the numbers that depend on constants alone, and take the branches they decide."""
    for node in list(graph.walk()):
        if node._erased:
            continue
        if node.target is control.IF and type(node.args[0]) is bool:
            _take_branch(node, node.blocks[not node.args[0]])
        elif node.op == "call_function" and node.target in _prims.PURE:
            _fold(node)


def _fold(node: Node) -> None:
    if not any(isinstance(x, (Node, Tensor)) for x in leaves_of((node.args, node.kwargs))):
        with contextlib.suppress(*errors.NAMED, ArithmeticError, LookupError):
            if _prims.is_cheap(node.target, node.args):
                if type(value := node.target(*node.args, **node.kwargs)) in (bool, int, float, str):
                    node.replace_all_uses_with(value)
                    node.graph.erase_node(node)


def _take_branch(node: Node, block: Graph) -> None:
    for output in block.find_nodes(op="output"):
        for inner in block.find_nodes(op="call_function"):
            node.prepend(inner)
        for user in list(node.users):
            user.replace_all_uses_with(output.args[0][user.args[1]])
            user.graph.erase_node(user)
        node.graph.erase_node(node)


def _is_differentiable(node: Node) -> bool:
    op = node.operator
    if op is None or has_effects(node) or type_of(node) != TENSOR:
        return False
    return bool(op.formulas) or op.kind in (Kind.COMPOSITE, Kind.FUSED)


@changes("nodes")
def create_autodiff_subgraphs(graph: Graph, threshold: int = 2) -> None:
    """Group each run of adjacent differentiable calls. Nothing moves, so none crosses a write."""
    blocks = [b for node in graph.walk() if node.target is not control.GROUP for b in node.blocks]
    for block in (graph, *blocks):
        runs = [
            list(run) for fits, run in itertools.groupby(block.nodes, _is_differentiable) if fits
        ]
        for run in runs:
            if len(run) >= threshold:
                _group(block, run)


def _group(graph: Graph, run: list[Node]) -> None:
    own = set(run)
    inputs = list(dict.fromkeys(x for node in run for x in node.all_input_nodes if x not in own))
    outputs = [node for node in run if not own.issuperset(node.users)]
    inner = Graph(parent=graph)
    values = {node: inner.placeholder(node.name, node.type) for node in inputs}
    for node in run:
        values[node] = inner.node_copy(node, values.__getitem__)
    inner.output(tuple(values[node] for node in outputs))
    with graph.inserting_before(run[0]):
        group = graph.call_function(
            control.GROUP, inputs, None, Type("Tuple", (TENSOR,) * len(outputs))
        )
        group.blocks = [inner]
        for at, node in enumerate(outputs):
            result = graph.call_function(operator.getitem, (group, at), None, TENSOR)
            node.replace_all_uses_with(result, propagate_meta=True)
    for node in reversed(run):
        graph.erase_node(node)


def optimised(graph: Graph) -> Graph:
    """Return the graph that runs. Fusion and differentiation are left to the compiler."""
    graph = graph.copy()
    for run in (propagate_constants, eliminate_common_subexpressions, eliminate_dead_code):
        run(graph)
    return graph


# Analyses. Each may say less than the truth, but never something else.


class _Flow:
    """Carries some of `TensorType`'s fields forwards. A tuple's value is a tuple of them."""

    def __init__(self, fields: Sequence[str], rule: Callable[[Node, Any], Any]) -> None:
        self.fields, self.rule = fields, rule
        self.values: dict[Node, Any] = {}

    def of(self, value: Any) -> Any:
        return self.values.get(value, TensorType()) if type(value) is Node else facts(value)

    def set(self, node: Node, value: Any) -> None:
        self.values[node] = value
        if type(value) is TensorType and type_of(node) == TENSOR:
            known = {name: getattr(value, name) for name in self.fields}
            node.meta["facts"] = dataclasses.replace(facts(node), **known)

    def run(self, graph: Graph, inputs: Sequence[Any]) -> list[Any]:
        """Return what the graph outputs: nothing if it leaves early, or else one tuple."""
        for node, value in zip(graph.placeholders, inputs):
            self.set(node, value)
        for node in graph.find_nodes(op="call_function"):
            self.set(node, self._result(node))
        results = [node.args[0] for node in graph.find_nodes(op="output")]
        return [tuple(map(self.of, each)) for each in results if type(each) is tuple]

    def _result(self, node: Node) -> Any:
        if (
            node.target is operator.getitem
            and type(self.of(node.args[0])) is tuple
            and type(node.args[1]) is int
        ):
            return self.of(node.args[0])[node.args[1]]
        if node.target is control.LOOP:
            return self._loop(node)
        if node.target in (control.IF, control.GROUP):
            return _meet(
                [x for block in node.blocks for x in self.run(block, list(map(self.of, node.args)))]
            )
        return TensorType() if node.blocks else self.rule(node, self.of)

    def _loop(self, node: Node) -> Any:
        before, carried = None, tuple(map(self.of, node.args[1:]))
        exits = [x for x in node.blocks[0].walk() if x.target in (control.BREAK, control.CONTINUE)]
        while carried != before:
            ends = self.run(node.blocks[0], [TensorType(), *carried])
            ends += [tuple(map(self.of, x.args)) for x in exits if len(x.args) == len(carried)]
            before, carried = carried, _meet([carried, *ends])
        return carried


def _meet(options: list[Any]) -> Any:
    def both(first: Any, second: Any) -> TensorType:
        return first.meet(second) if type(first) is type(second) is TensorType else TensorType()

    return (
        tuple(functools.reduce(both, each) for each in zip(*options)) if options else TensorType()
    )


def _shape_rule(node: Node, of: Any) -> Any:
    """Run a call on meta tensors, which is the shape rule that every other form uses."""
    known = {source: of(source) for source in node.all_input_nodes}
    is_complete = all(
        type(x) is TensorType and None not in (x.element, x.steps, x.shape) for x in known.values()
    )
    if (
        not is_complete
        or not (node.operator or node.target is rushlight.tensor)
        or (node.operator and node.operator.conservative)
    ):
        return TensorType()
    metas = {n: wrap(None, Spec(x.shape, x.element, META, x.steps)) for n, x in known.items()}
    args, kwargs = map_arg((node.args, node.kwargs), metas.__getitem__)
    is_on_cpu = all(x.place == CPU for x in known.values()) and META not in leaves_of(kwargs)
    try:
        with local.plain(grad_enabled=False, devices=(META,)):
            result = node.target(*args, **kwargs)
    except errors.NAMED:
        return TensorType()
    found = [
        dataclasses.replace(facts(x), place=CPU if is_on_cpu else None) for x in tensors_in(result)
    ]
    return (
        found[0]
        if isinstance(result, Tensor)
        else tuple(found)
        if isinstance(result, (tuple, list)) and len(found) == len(result)
        else TensorType()
    )


@changes(*GEOMETRY)
def complete_shape_analysis(graph: Graph, inputs: Sequence[Any], with_grad: bool = False) -> None:
    """Infer dtype, device, sizes and strides from example inputs. `requires_grad` is kept."""
    reshapes = (Tag.inplace_view in node.operator.tags for node in graph.walk() if node.operator)
    rule = (lambda node, of: TensorType()) if any(reshapes) else _shape_rule
    _Flow(GEOMETRY, rule).run(
        graph, [facts(x) if rule is _shape_rule else TensorType() for x in inputs]
    )


def _gradient_rule(node: Node, of: Any) -> TensorType:
    op = node.operator
    if op is None or type_of(node) != TENSOR:
        return TensorType()
    flags = {
        at: getattr(of(x), "needs_grad", None)
        for at in op.code.tensors
        for x in [operands(node)[at]]
        if nodes_in(x) or isinstance(x, Tensor)
    }
    dtype = facts(node).element
    if set(flags.values()) <= {False} or (dtype is not None and not dtype.is_inexact):
        return TensorType(needs_grad=False)
    follows = (
        dtype is not None and op.formulas and any(flags.get(at) for at in op.code.derivative.inputs)
    )
    return TensorType(needs_grad=True if follows else None)


@changes("needs_grad")
def propagate_requires_grad(graph: Graph) -> None:
    """Infer `requires_grad` from the inputs', in grad mode, unless an effect could change it."""
    if not any(has_effects(node) for node in graph.find_nodes(op="call_function")):
        _Flow(["needs_grad"], _gradient_rule).run(graph, list(map(facts, graph.placeholders)))


# Under the names that `torch._C` has for them, after `_jit_pass_`.
BY_NAME = {
    "dce": eliminate_dead_code,
    "cse": eliminate_common_subexpressions,
    "constant_propagation": propagate_constants,
    "create_autodiff_subgraphs": create_autodiff_subgraphs,
    "complete_shape_analysis": complete_shape_analysis,
    "propagate_requires_grad": propagate_requires_grad,
    "lint": _ir.Graph.lint,
}
