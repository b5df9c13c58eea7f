"""A graph's nodes, and walking over their arguments."""

from typing import Any

from rushlight._graphs.node import Node, map_aggregate, map_arg

Argument = Target = Any

__all__ = ["Argument", "Node", "Target", "map_aggregate", "map_arg"]
