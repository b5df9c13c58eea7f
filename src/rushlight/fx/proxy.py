"""The values that stand for a function's arguments while it is traced symbolically."""

from __future__ import annotations

import dis
import operator
import sys
from collections.abc import Callable
from typing import Any

import rushlight
from rushlight._core import overrides
from rushlight._core.tensor import Tensor
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node, leaves_of, map_aggregate

# The names in `operator` that also have a reflected form.
BINARY_OPERATORS = [
    "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and_", "or_", "xor",
    "lshift", "rshift",
]  # fmt: skip
_OTHERS = ["eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "invert", "abs", "getitem", "setitem"]


class TraceError(ValueError):
    """Python needs the value of something that is only a proxy."""


class TracerBase:
    """Adds a node to `graph` for each thing that is done to a proxy."""

    graph: Graph

    def create_node(
        self,
        kind: str,
        target: Any,
        args: Any,
        kwargs: Any,
        name: Any = None,
        type_expr: Any = None,
    ) -> Node:
        """Add a node whose arguments are already nodes."""
        return self.graph.create_node(kind, target, args, kwargs, name, type_expr)

    def create_proxy(
        self, kind: str, target: Any, args: Any, kwargs: Any, name: Any = None,
        type_expr: Any = None, proxy_factory_fn: Any = None,
    ) -> Proxy:  # fmt: skip
        """Add a node, and return the proxy for its value."""
        args, kwargs = tuple(map(self.create_arg, args)), self.create_arg(kwargs)
        node = self.create_node(kind, target, args, kwargs, name, type_expr)
        return (proxy_factory_fn or self.proxy)(node)

    def proxy(self, node: Node) -> Proxy:
        """Return the proxy for a node's value."""
        return Proxy(node, self)

    def create_arg(self, a: Any) -> Any:
        """Return a value with nodes in the place of proxies."""
        return map_aggregate(a, self._node_of)

    def _node_of(self, value: Any) -> Any:
        return value.node if isinstance(value, Proxy) else value


class GraphAppendingTracer(TracerBase):
    """Builds a graph from proxies alone, with no module to trace."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        overrides.hook_hand_written()


class Proxy:
    """A value that is not known yet: what is done to it becomes nodes of a graph."""

    def __init__(self, node: Node, tracer: Any = None) -> None:
        self.node, self.tracer = node, tracer or GraphAppendingTracer(node.graph)

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"Proxy({self.node.name})"

    def __getattr__(self, name: str) -> Attribute:
        if name.startswith("_"):
            raise AttributeError(name)
        return Attribute(self, name)

    def __bool__(self) -> bool:
        raise TraceError("symbolically traced variables cannot be used as inputs to control flow")

    def __iter__(self) -> Any:
        # Only an assignment to several names tells how many items there are.
        frame = sys._getframe(1)
        for step in dis.get_instructions(frame.f_code):
            if step.offset == frame.f_lasti and step.opname == "UNPACK_SEQUENCE":
                return (self[at] for at in range(step.argval))  # type: ignore[index]
        raise TraceError("Proxy object cannot be iterated: index it, or use torch.fx.wrap")

    def __len__(self) -> int:
        raise RuntimeError("'len' is not supported in symbolic tracing: use torch.fx.wrap('len')")

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        tracer = next(leaf.tracer for leaf in leaves_of((args, kwargs)) if isinstance(leaf, Proxy))
        # Passes expect these two in the one form that PyTorch shows them.
        if func is rushlight.einsum and len(args) == 2 and isinstance(args[1], (list, tuple)):
            args = args[0], *args[1]
        elif func is rushlight.tensordot and len(args) == 3:
            args, kwargs = args[:2], {"dims": args[2], **(kwargs or {})}
        if vars(Tensor).get(name := getattr(func, "__name__", "")) is func:
            return tracer.create_proxy("call_method", name, args, kwargs or {})
        return tracer.create_proxy("call_function", func, args, kwargs or {})


class Attribute(Proxy):
    """An attribute of a proxy. It becomes a node only if it is used other than by calling it."""

    def __init__(self, root: Proxy, attr: str) -> None:
        self.root, self.attr, self.tracer = root, attr, root.tracer

    def __getattr__(self, name: str) -> Any:
        if name != "node":
            return super().__getattr__(name)
        self.node = self.tracer.create_proxy(
            "call_function", getattr, (self.root, self.attr), {}
        ).node
        return self.node

    def __call__(self, *args: Any, **kwargs: Any) -> Proxy:
        return self.tracer.create_proxy("call_method", self.attr, (self.root, *args), kwargs)


def _recorded(function: Callable[..., Any], order: int) -> Callable[..., Proxy]:
    return lambda *args: args[0].tracer.create_proxy("call_function", function, args[::order], {})


for _name in (*BINARY_OPERATORS, *_OTHERS):
    setattr(Proxy, f"__{_name.strip('_')}__", _recorded(getattr(operator, _name), 1))
for _name in BINARY_OPERATORS:
    setattr(Proxy, f"__r{_name.strip('_')}__", _recorded(getattr(operator, _name), -1))
for _name in set(BINARY_OPERATORS) - {"matmul"}:
    setattr(
        Proxy, f"__i{_name.strip('_')}__", _recorded(getattr(operator, f"i{_name.strip('_')}"), 1)
    )
