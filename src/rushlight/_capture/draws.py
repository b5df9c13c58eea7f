"""Takes random draws out of a graph, so that what is left runs as one native call."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from rushlight._compiler.graph import Graph, Node, map_args
from rushlight._core.spec import Spec


def _needs_nothing(node: Node) -> bool:
    varying: list[Any] = []
    map_args(varying.append, node.args)
    return not varying and type(node.specs) is Spec


def hoist_draws(graph: Graph) -> list[Callable[[], Any]]:
    """Make the graph's draws its last inputs, and return the calls that give those, in order."""
    draws = [node for node in graph.nodes if node.is_random]
    changed = {*graph.outputs, *(node.updated for node in graph.nodes)}
    if not all(_needs_nothing(node) and node.results[0] not in changed for node in draws):
        return []
    graph.nodes = [node for node in graph.nodes if not node.is_random]
    for node in draws:
        graph.inputs.append(node.results[0])
        node.results[0].node = None
    return [functools.partial(node.kernel(), *node.args) for node in draws]
