"""Simplifications of the tensor graph. None of them changes a bit of any result."""

from __future__ import annotations

import dataclasses
from typing import Any

from rushlight._compiler.graph import Graph, Node, Ref, Value, map_args
from rushlight._core.operator import Tag
from rushlight._core.symbolic import Number


def simplify(graph: Graph) -> Graph:
    return remove_dead(merge_duplicates(remove_dead(graph)))


def remove_dead(graph: Graph) -> Graph:
    """Drop calls whose results nothing uses. Checks and random draws always stay."""
    live, kept = {*graph.outputs, *graph.written}, []
    for node in reversed(graph.nodes):
        if node.is_check or node.is_random or not live.isdisjoint(node.results):
            kept.append(node)
            live.update([ref.value for ref in node.refs])
    return dataclasses.replace(graph, nodes=kept[::-1])


def merge_duplicates(graph: Graph) -> Graph:
    """Reuse the result of an identical call, and the source of a copy that changes nothing.

    A value that is later written in place cannot stand for another, and each output needs memory
    of its own.
    """
    updated = {node.updated for node in graph.nodes}
    outputs = set(graph.outputs)
    taken = {*graph.inputs, *graph.written, *graph.constants, *outputs}
    same: dict[Value, Value] = {}
    seen: dict[Any, Node] = {}

    def current(arg: Any) -> Any:
        return (
            arg._replace(value=same[arg.value]) if type(arg) is Ref and arg.value in same else arg
        )

    def can_replace(value: Value, by: Value) -> bool:
        if value in updated or by in updated:
            return False
        return value not in outputs or by not in taken

    kept = []
    for node in graph.nodes:
        node.args = map_args(current, node.args)
        earlier = _unchanged_source(node) or _identical_results(node, seen)
        if earlier and all(map(can_replace, node.results, earlier)):
            same.update(zip(node.results, earlier))
            taken.update(by for value, by in zip(node.results, earlier) if value in outputs)
        else:
            kept.append(node)
    return dataclasses.replace(
        graph, nodes=kept, outputs=[same.get(value, value) for value in graph.outputs]
    )


def _unchanged_source(node: Node) -> tuple[Value] | None:
    if node.op.name not in ("clone", "_to_copy"):
        return None
    source, result = node.args[0], node.specs
    if not source.is_whole or source.spec.conj or source.spec.neg:
        return None
    steps = zip(result.shape, result.strides, source.spec.strides)
    unchanged = (source.spec.dtype, source.spec.shape) == (result.dtype, result.shape) and all(
        n == 1 or a == b for n, a, b in steps
    )
    return (source.value,) if unchanged else None


def _identical_results(node: Node, seen: dict[Any, Node]) -> tuple[Value, ...] | None:
    varies = node.is_random or Tag.nondeterministic_bitwise in node.op.tags
    if varies or node.updated is not None or None in node.results:
        return None
    first = seen.setdefault(
        (node.op, node.specs if len(node.results) == 1 else None, *map(_key, node.args)), node
    )
    return None if first is node else first.results


def _key(arg: Any) -> Any:
    if type(arg) is Number:
        return Number, arg.key
    if type(arg) is tuple:
        return tuple(map(_key, arg))
    return repr(arg) if type(arg) in (bool, float, complex) else arg
