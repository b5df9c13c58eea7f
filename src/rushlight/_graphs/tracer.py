"""Records the operator calls that Python makes, composites whole, as a graph."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rushlight._core import plans, registry
from rushlight._core.arguments import tensors_in
from rushlight._core.operator import Operator
from rushlight._core.overrides import as_call
from rushlight._core.state import local, settle_all
from rushlight._core.tensor import Tensor
from rushlight._graphs import sizes
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node, map_aggregate
from rushlight._graphs.samples import Samples
from rushlight._graphs.sizes import Symbolic, SymInt
from rushlight._graphs.traced import Traced

_READERS = ("sym_size", "sym_stride", "sym_numel", "item", "_local_scalar_dense")


def active_tracer() -> Any:
    """Return the tracer that sees this thread's calls first, if one does."""
    top = local.transforms[-1] if local.transforms else None
    return top if isinstance(top, Tracer) else None


def sample_of(value: Any, at: int) -> Any:
    """Return arguments or results as they are in one sample."""
    return map_aggregate(
        value, lambda x: x._samples[at] if type(x) is Traced else sizes.sample_of(x, at)
    )


class Tracer:
    """The bottom layer of `local.transforms`. Subclasses say what Python may learn from values."""

    name = "tracing"
    level, recordable = 0, False
    has_values: bool

    def __init__(self, samples: Samples) -> None:
        self.samples, self.graph = samples, Graph()
        self.is_active, self.grad_enabled = False, local.grad_enabled
        # For each tensor from outside, by identity: itself, to keep that unique, and its stand-in.
        self.outside: dict[int, tuple[Tensor, Traced]] = {}
        self.identities: dict[Any, int] = {}  # Of symbolic numbers, by how they are computed.

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        settle_all(self.name)
        self.is_active = True
        try:
            with local.using(transforms=(self,), session=None):
                yield
        finally:
            self.is_active = False

    # What subclasses decide.

    def capture(self, tensor: Tensor) -> Traced:
        """Return the stand-in for a tensor that is not an input and was not computed here."""
        raise NotImplementedError

    def run(self, op: Operator, args: Sequence[Any]) -> list[Any]:
        """Return an operator's result in each sample."""
        raise NotImplementedError

    def size(self, tensor: Traced, dim: int, what: str = "size") -> Any:
        raise NotImplementedError

    def rank(self, tensor: Traced) -> int:
        return tensor._spec.ndim

    # Nodes.

    def follow(self, value: Any) -> Any:
        """Return what stands for a value in the trace."""
        if not isinstance(value, Tensor) or (type(value) is Traced and value._tracer is self):
            return value
        if id(value) not in self.outside:
            self.outside[id(value)] = value, self.capture(value)
        return self.outside[id(value)][1]

    def node_of(self, value: Any) -> Any:
        value = self.follow(value)
        if type(value) is Traced:
            value = value._source
        elif isinstance(value, Symbolic):
            value = value.node
        return self.visible(value) if type(value) is Node else value

    def emit(self, target: Any, args: Sequence[Any], kwargs: Any = None) -> Node:
        return self.graph.call_function(target, *map_aggregate((args, kwargs), self.node_of))

    def measure(self, tensor: Traced, dim: int, what: str, values: Sequence[int]) -> SymInt:
        """Return a size or stride as a number that the graph reads from the tensor."""
        reader, source = registry.find(f"sym_{what}.int").public, tensor._source
        number = SymInt(self, values, lambda: self.emit(reader, (source, dim)))
        number.is_size = True
        return number

    def visible(self, node: Node) -> Node:
        """Return the node through which the graph that is being built sees `node`."""
        return node

    def wrap(self, node: Node, results: list[Any]) -> Any:
        """Return stand-ins for what `node` gave in each sample."""
        first = results[0]
        if isinstance(first, (tuple, list)):
            value: Any = [
                None
                if item is None
                else self.wrap(
                    self.graph.call_function(operator.getitem, (node, at)),
                    self.samples.each(lambda sample, at=at: _item(results, sample, at)),  # type: ignore[misc]
                )
                for at, item in enumerate(first)
            ]
        elif isinstance(first, Tensor):
            value = Traced.of(self, node, results)
        elif isinstance(first, (int, float)):
            value = sizes.symbolic(self, results, lambda: node, from_data=True)
        else:
            value = first
        self.note(node, value)
        return value

    def note(self, node: Node, value: Any) -> None:
        """Keep what is known of a node's value."""

    # Calls.

    def process(self, op: Operator, args: tuple[Any, ...]) -> Any:
        if op.name in _READERS and type(args[0]) is Traced:
            return args[0].item() if op.name == "_local_scalar_dense" else op.body(*args)
        followed = map_aggregate(args, self.follow)
        if self.grad_enabled and not local.grad_enabled and op.name != "detach":
            followed = map_aggregate(followed, self._detached)
        result = self.call(op, followed)
        return args[0] if op.writes_self else result

    def _detached(self, value: Any) -> Any:
        """A graph has no grad mode. Detaching the operands of a call has the same effect."""
        if type(value) is not Traced or not value.dtype.is_inexact or "_constant" in vars(value):
            return value
        return self.call(registry.find("detach"), (value,))

    def call(self, op: Operator, args: Sequence[Any]) -> Any:
        return self.record(op, args)

    def record(self, op: Operator, args: Sequence[Any]) -> Any:
        results = self.run(op, args)
        node = self.graph.call_function(
            op.public, *as_call(op, map_aggregate(args, self.node_of), "operator")
        )
        if op.writes_self:
            args[0]._become(node, results)
            self.note(node, args[0])
            return args[0]
        value = self.wrap(node, results)
        needs_grad = local.grad_enabled and op.name != "detach"
        needs_grad = needs_grad and any(tensor._needs_grad for tensor in tensors_in(args))
        for tensor in tensors_in(value):
            tensor._needs_grad = needs_grad and tensor.dtype.is_inexact
            if not local.grad_enabled and not op.schema.has_alias_annotations:
                tensor._constant = True
        return plans.package(op, value, None)

    def record_function(self, function: Callable[..., Any], args: Sequence[Any]) -> Any:
        """Record a call of a Python function as one node."""
        args = map_aggregate(args, self.follow)
        with local.plain(grad_enabled=False):
            results = self.samples.each(lambda at: function(*sample_of(args, at)))
        value = self.wrap(self.emit(function, args), results)
        return tuple(value) if isinstance(results[0], tuple) else value


def _item(results: list[Any], sample: int, at: int) -> Any:
    if len(results[sample]) != len(results[0]):
        raise RuntimeError("the number of an operator's results depends on it")
    return results[sample][at]
