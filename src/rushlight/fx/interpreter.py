"""Running a graph one node at a time, for subclasses that watch or change each step."""

from __future__ import annotations

from typing import Any

from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node, map_arg
from rushlight._graphs.source import attribute
from rushlight.fx.graph_module import GraphModule
from rushlight.fx.proxy import GraphAppendingTracer


class Interpreter:
    """`run` calls `run_node` for each node, which calls the method named like the node's `op`."""

    def __init__(self, module: Any, garbage_collect_values: bool = True, graph: Any = None) -> None:
        self.module, self.graph = module, module.graph if graph is None else graph
        self.garbage_collect_values = garbage_collect_values
        self.env: dict[Node, Any] = {}

    def run(self, *args: Any, initial_env: dict[Node, Any] | None = None) -> Any:
        """Return the graph's result. Nodes that are in `initial_env` are not run."""
        self.env, self.args_iter = dict(initial_env or {}), iter(args)
        last_users = {x: node for node in self.graph.nodes for x in node.all_input_nodes}
        for node in self.graph.nodes:
            if node not in self.env:
                self.env[node] = self.run_node(node)
            if node.op == "output":
                return self.env[node]
            for source in node.all_input_nodes if self.garbage_collect_values else ():
                if last_users[source] is node:
                    del self.env[source]
        return None

    def run_node(self, n: Node) -> Any:
        """Return a node's value."""
        return getattr(self, n.op)(n.target, *self.fetch_args_kwargs_from_env(n))

    def fetch_args_kwargs_from_env(self, n: Node) -> Any:
        """Return the values of a node's arguments and keyword arguments."""
        return map_arg((n.args, n.kwargs), self.env.__getitem__)

    def fetch_attr(self, target: str) -> Any:
        """Return what the module has at a dotted path."""
        return attribute(self.module, target)

    def placeholder(self, target: Any, args: Any, kwargs: Any) -> Any:
        for value in (next(self.args_iter, self), *args):
            if value is not self:
                return value
        raise RuntimeError(f"Expected a positional argument for the parameter {target}")

    def get_attr(self, target: Any, args: Any, kwargs: Any) -> Any:
        return self.fetch_attr(target)

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        return target(*args, **kwargs)

    def call_method(self, target: Any, args: Any, kwargs: Any) -> Any:
        return getattr(args[0], target)(*args[1:], **kwargs)

    def call_module(self, target: Any, args: Any, kwargs: Any) -> Any:
        return self.fetch_attr(target)(*args, **kwargs)

    def output(self, target: Any, args: Any, kwargs: Any) -> Any:
        return args[0]


class Transformer(Interpreter):
    """Runs a graph on proxies, so that what a subclass changes becomes a new module."""

    def __init__(self, module: GraphModule) -> None:
        super().__init__(module)
        self.new_graph = Graph()
        self.tracer = GraphAppendingTracer(self.new_graph)

    def placeholder(self, target: Any, args: Any, kwargs: Any) -> Any:
        return self.tracer.create_proxy("placeholder", target, args, kwargs)

    def get_attr(self, target: Any, args: Any, kwargs: Any) -> Any:
        return self.tracer.create_proxy("get_attr", target, args, kwargs)

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        return self.tracer.create_proxy("call_function", target, args, kwargs)

    def call_module(self, target: Any, args: Any, kwargs: Any) -> Any:
        return self.tracer.create_proxy("call_module", target, args, kwargs)

    def transform(self) -> GraphModule:
        """Return the changed module."""
        self.new_graph.output(self.tracer.create_arg(self.run()))
        return GraphModule(self.module, self.new_graph)
