"""The values that export can know: those of tensors that depend on no input or state."""

from __future__ import annotations

import operator
from typing import Any

from rushlight._core.operator import Tag
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node
from rushlight._graphs.source import by_position, function_of
from rushlight._graphs.traced import Traced


def constant_value(tracer: Any, tensor: Traced) -> Tensor | None:
    """Compute a tensor that depends on no input or state, if it is one."""
    needed, pending = set(), [tensor._source]
    while pending:
        if (node := pending.pop()) not in needed:
            needed.add(node)
            pending += node.all_input_nodes
    for node in needed:
        op = node.operator
        if node.op == "placeholder" and node not in tracer.constants:
            return None
        if op and Tag.nondeterministic_seeded in op.tags or _may_be_written(node, needed):
            return None
    graph = Graph()
    with local.plain():
        values: dict[Node, Any] = {
            node: x.detach().clone() for node, x in tracer.constants.items() if node in needed
        }
    for node in tracer.root.nodes:
        if node in needed and node not in values:
            values[node] = graph.node_copy(node, values.__getitem__)
    if tensor._source not in values:
        return None
    graph.output(values[tensor._source])
    with local.plain(grad_enabled=False):
        return function_of(graph)(None)


def _may_be_written(node: Node, apart_from: set[Node]) -> bool:
    """Whether a node outside `apart_from` writes to this value, directly or through a view."""
    for user in node.users:
        op = user.operator
        if user in apart_from or not (op or user.target is operator.getitem):
            continue
        if op and op.written:
            args = by_position(op, user.args, user.kwargs)
            if any(args[at] is node for at in op.written):
                return True
        elif (not op or op.schema.has_alias_annotations or op.must_be_expanded) and _may_be_written(
            user, apart_from
        ):
            return True
    return False
