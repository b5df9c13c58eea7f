"""Graphs of calls that can be inspected, changed and run."""

from rushlight._core.submodules import lazy_submodules
from rushlight.fx import graph, node
from rushlight.fx._symbolic_trace import Tracer, symbolic_trace, wrap
from rushlight.fx.graph import Graph
from rushlight.fx.graph_module import GraphModule
from rushlight.fx.interpreter import Interpreter, Transformer
from rushlight.fx.node import Node, map_arg
from rushlight.fx.proxy import Proxy

__all__ = [
    "Graph", "GraphModule", "Interpreter", "Node", "Proxy", "Tracer", "Transformer",
    "map_arg", "symbolic_trace",
    "wrap",
]  # fmt: skip
__getattr__ = lazy_submodules(__name__)
