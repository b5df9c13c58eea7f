"""Autograd history for tensors that outlive a native flush.

The traced autograd graph is cut into *regions*, each entered at one node only: that of a tensor
that is still alive, or one that several regions lead to. So a region can stand as a single node,
with a compiled backward pass, and hooks and `autograd.grad` still find every tensor that exists.
Whoever needs more (`grad_fn`, a second derivative) gets the region's own nodes in its place.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Collection, Sequence
from typing import Any

from rushlight._capture.native_calls import SizedCall, compile_call
from rushlight._capture.variants import with_shape
from rushlight._core import engine
from rushlight._core.history import edge_of
from rushlight._core.node import Node
from rushlight._core.spec import Spec, at_sizes
from rushlight._core.state import special
from rushlight._core.symbolic import Number
from rushlight._core.tensor import Tensor, new, wrap

_MAX_BACKWARDS = 64


class Region:
    """Traced nodes, the first of which is the entry. They are only ever copied, never run."""

    def __init__(self, head: Node) -> None:
        self.nodes = [head]
        self.exits: dict[Node, int] = {}
        self.saved: dict[int, Any] = {}  # Traced tensors and symbolic floats, by `id`.
        self.backwards: dict[Any, Callable[..., Any]] = {}
        self.sized_backwards: dict[Any, SizedCall] = {}

    def close(self) -> None:
        inside = set(self.nodes)
        for node in self.nodes:
            for edge in node.edges:
                if edge is not None and edge not in inside:
                    self.exits.setdefault(edge, len(self.exits))
            _map_saved(
                node.saved,
                lambda value: self.saved.setdefault(id(value), value),
                lambda inner: inner,
            )
        self.has_plain_gradients = all(
            type(node.spec) is Spec for node in (self.nodes[0], *self.exits)
        )

    def instantiate(
        self, saved: Sequence[Any], exits: Sequence[Node | None], sequence: int, sizes: Any
    ) -> Node:
        """Return the entry of a copy that has the given saved values, and leads to `exits`."""
        copies: dict[Any, Any] = dict(zip(self.exits, exits))
        copies |= {node: new(type(node)) for node in self.nodes}
        values = dict(zip(self.saved, saved))

        def real(traced: Any) -> Any:
            value = values[id(traced)]
            if value is None:
                return traced  # It was freed, and so will its node be.
            if isinstance(value, Tensor):
                value = value._alias()
                value._node = copies.get(edge_of(traced))
            return value

        def fill(node: Node, copy: Node) -> Node:
            copy.edges = tuple(map(copies.get, node.edges))
            copy.spec, copy.hooks = at_sizes(node.spec, sizes), None
            # Just before the region's own tick, in the traced order. If the recording itself
            # overwrote a saved tensor, then before any write.
            copy.sequence = -1 if _is_stale(node) else sequence - 1 / (2 + node.sequence - oldest)  # type: ignore[assignment]
            copy.saved = _map_saved(node.saved, real, lambda inner: fill(inner, new(type(inner))))
            copy.saved = at_sizes(copy.saved, sizes) if sizes else copy.saved
            if is_freed:
                copy.release()
            return copy

        is_freed = any(value is None for value in saved)
        oldest = min(node.sequence for node in self.nodes)
        for node in self.nodes:
            fill(node, copies[node])
        return copies[self.nodes[0]]

    def _walk(self, wanted: Sequence[bool], sizes: Any, grad: Tensor, saved: Any) -> Sequence[Any]:
        sinks = [Node((), at_sizes(edge.spec, sizes)) for edge in self.exits]
        head = self.instantiate(saved, sinks, 1 << 40, sizes)
        found = engine.run([head], [grad], False, False, {x for x, w in zip(sinks, wanted) if w})
        own = {x: engine.as_own_gradient(wrap(None, x.spec), found[x]) for x in sinks if x in found}
        return tuple(map(own.get, sinks))

    def _compile(self, wanted: tuple[bool, ...], sizes: Any, grad: Tensor, saved: Any) -> Any:
        walk = functools.partial(self._walk, wanted, sizes)
        if not sizes:
            return compile_call(walk, (grad, saved), walk, "backward") or walk
        like = with_shape(grad._spec, self.nodes[0].spec.shape)
        if (like, wanted) not in self.sized_backwards:
            specs = tuple([getattr(x, "_spec", None) for x in self.saved.values()])
            function = functools.partial(self._walk, wanted)
            self.sized_backwards[like, wanted] = SizedCall(function, (like, specs), "backward")
        return self.sized_backwards[like, wanted].at(sizes, (grad, saved), walk) or walk

    def backward(self, grad: Tensor, needs: Sequence[Any], saved: Any, sizes: Any) -> Sequence[Any]:
        wanted = tuple(map(bool, needs))
        if threading.get_ident() in special or not grad._spec.plain:
            return self._walk(wanted, sizes, grad, saved)
        key = (grad._spec, wanted, sizes)
        if (run := self.backwards.get(key)) is None:
            if len(self.backwards) >= _MAX_BACKWARDS:
                self.backwards.clear()
            run = self.backwards[key] = self._compile(wanted, sizes, grad, saved)
        return run(grad, saved)


def _map_saved(saved: Any, on_value: Callable[[Any], Any], on_node: Callable[[Node], Any]) -> Any:
    if isinstance(saved, Tensor) or type(saved) is Number:
        return on_value(saved)
    if isinstance(saved, Node):  # A write through a view keeps the node of that write.
        _map_saved(saved.saved, on_value, on_node)
        return on_node(saved)
    return (
        tuple([_map_saved(x, on_value, on_node) for x in saved]) if type(saved) is tuple else saved
    )


def _is_stale(node: Node) -> bool:
    try:
        node.unpack()
    except RuntimeError:
        return node.saved is not None
    return False


class RegionNode(Node):
    __slots__ = ("is_freed", "region", "sizes")
    is_lazy = True

    def __init__(
        self, region: Region, edges: tuple[Node | None, ...], saved: tuple[Any, ...], sizes: Any
    ) -> None:
        super().__init__(edges, at_sizes(region.nodes[0].spec, sizes), saved)
        self.sizes = sizes
        self.region: Region | None = region
        self.is_freed = False

    def expand(self) -> None:
        """Become a mere link to the nodes that eager mode would have made."""
        if self.region is not None:
            head = self.region.instantiate(self.saved, self.edges, self.sequence, self.sizes)
            self.edges, self.saved, self.region = (head,), (), None

    def reached(self, create_graph: bool) -> None:
        if self.region is not None and (
            create_graph or self.is_freed or not self.region.has_plain_gradients
        ):
            self.expand()

    def release(self) -> None:
        """Floats stay, since nodes that saved no tensor can run again."""
        if self.region is not None:
            self.saved = tuple([None if isinstance(x, Tensor) else x for x in self.saved])
            self.is_freed = True

    def public(self) -> tuple[Node, int]:
        self.expand()
        return self.edges[0].public()  # type: ignore[union-attr]

    def name(self) -> str:
        return (self.edges[0] if self.region is None else self.region.nodes[0]).name()  # type: ignore[union-attr]

    def apply(self, grad: Any, needs: Sequence[Any]) -> Sequence[Any]:
        if self.region is None:
            return (grad,)
        return self.region.backward(grad, needs, self.unpack(), self.sizes)


def partition(heads: Collection[Node], ends: Collection[Node]) -> list[Region]:
    """Return the regions between `heads` and `ends`. Each comes after those that it leads to."""
    nodes, stack = dict.fromkeys(heads), list(heads)
    while stack:
        for edge in stack.pop().edges:
            if edge is not None and edge not in nodes:
                nodes[edge] = None
                stack.append(edge)
    regions: list[Region] = []
    entered_from: dict[Node | None, set[Region]] = {}
    for node in sorted((x for x in nodes if x.edges and x not in ends), key=lambda x: -x.sequence):
        sources = entered_from.get(node, ())
        if node in heads or len(sources) != 1:
            regions.append(region := Region(node))
        else:
            (region,) = sources
            region.nodes.append(node)
        for edge in node.edges:
            entered_from.setdefault(edge, set()).add(region)
    for region in regions:
        region.close()
    return regions[::-1]
