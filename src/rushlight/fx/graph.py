"""The graph that `symbolic_trace` and `export` make."""

from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node

__all__ = ["Graph", "Node"]
