"""The graph that `symbolic_trace` and `export` make."""

from rushlight._graphs.graph import Graph, Node

__all__ = ["Graph", "Node"]
