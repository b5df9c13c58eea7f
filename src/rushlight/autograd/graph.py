"""Tools that reach into the autograd graph: its edges, its hooks and the tensors it saves."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from rushlight._core import engine, history
from rushlight._core.arguments import map_tensors
from rushlight._core.custom import stand_in_for
from rushlight._core.node import Node, Output, RemovableHandle, holds_tensors
from rushlight._core.state import local
from rushlight._core.tensor import Tensor

__all__ = [
    "GradientEdge", "Node", "allow_mutation_on_saved_tensors", "disable_saved_tensors_hooks",
    "get_gradient_edge", "increment_version", "register_multi_grad_hook", "save_on_cpu",
    "saved_tensors_hooks",
]  # fmt: skip


class GradientEdge(NamedTuple):
    """A place in the graph where a gradient arrives. It can stand for a tensor in `grad`."""

    node: Node
    output_nr: int
    ownership_token: Any = None

    def _as_tensor(self) -> Tensor:
        edge = self.ownership_token or self.node
        if type(edge.spec) is tuple:
            edge = Output((edge,), edge.spec[self.output_nr], (self.output_nr,))
        return stand_in_for(edge)


def get_gradient_edge(tensor: Tensor) -> GradientEdge:
    """Return the place where `tensor`'s gradient arrives, without keeping its memory alive."""
    edge = tensor._hooked_node("get a gradient edge")
    return GradientEdge(*edge.public(), edge)


def increment_version(tensor: Tensor | Sequence[Tensor]) -> None:
    """Tell autograd that something it cannot see has written to a tensor, or to several."""
    for each in (tensor,) if isinstance(tensor, Tensor) else tensor:
        each._settle("increment_version()")
        history.count_write(each)


class _PackedTensor:
    """What a pack hook made of a tensor, and the place in the graph that the tensor had."""

    __slots__ = ("edge", "output", "packed")

    def __init__(self, tensor: Tensor, pack: Callable[[Tensor], Any]) -> None:
        self.edge, self.output = history.edge_of(tensor), tensor.__dict__.get("_output")
        self.packed = pack(tensor)

    def restore(self, unpack: Callable[[Any], Tensor]) -> Tensor:
        tensor = unpack(self.packed)
        if not isinstance(tensor, Tensor):
            raise TypeError(f"the unpack_hook must return a Tensor, not {type(tensor).__name__}")
        tensor._settle("an unpack hook")
        alias = history.alias_of(tensor)
        alias._node, alias._output = self.edge, self.output  # type: ignore[attr-defined]
        return alias


class _PackedValues:
    """What a node holds in the place of its saved values."""

    def __init__(self, values: tuple[Any, ...], hooks: saved_tensors_hooks) -> None:
        self.unpack_hook = hooks.unpack_hook
        self.values = map_tensors(lambda tensor: _PackedTensor(tensor, hooks.pack_hook), values)

    def unpack(self) -> tuple[Any, ...]:
        with local.using(grad_enabled=False):
            return self._restored(self.values)

    def _restored(self, value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(self._restored, value))
        return value.restore(self.unpack_hook) if type(value) is _PackedTensor else value


class _Hooks(threading.local):
    def __init__(self) -> None:
        self.stack: list[saved_tensors_hooks] = []
        self.refusal: str | None = None


_hooks = _Hooks()


def _pack_saved(node: Node) -> None:
    if type(node.saved) is tuple and holds_tensors(node.saved):
        with local.using(grad_enabled=False):
            node.saved = _PackedValues(node.saved, _hooks.stack[-1])


def _update_observers() -> None:
    others = [observer for observer in local.node_observers if observer is not _pack_saved]
    local.change(node_observers=(*others, *[_pack_saved] * bool(_hooks.stack)))


class saved_tensors_hooks:
    """Under this, each tensor saved for backward is replaced by what `pack_hook` makes of it.

    `unpack_hook` turns that back into a tensor when needed. Only the innermost pair applies.
    """

    def __init__(
        self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]
    ) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __enter__(self) -> None:
        if _hooks.refusal is not None:
            raise RuntimeError(_hooks.refusal)
        _hooks.stack.append(self)
        _update_observers()

    def __exit__(self, *exception: object) -> None:
        _hooks.stack.pop()
        _update_observers()


class save_on_cpu(saved_tensors_hooks):
    """Keeps saved tensors in main memory until the backward pass."""

    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        super().__init__(lambda x: (x.detach().to("cpu"), x.device), lambda x: x[0].to(x[1]))


def allow_mutation_on_saved_tensors() -> saved_tensors_hooks:
    """Return a context in which copies are saved, so that the originals may be overwritten."""
    return saved_tensors_hooks(lambda tensor: tensor.clone(), lambda tensor: tensor)


@contextlib.contextmanager
def disable_saved_tensors_hooks(error_message: str) -> Iterator[None]:
    """Under this, having saved-tensor hooks on is an error with the given message."""
    if _hooks.stack:
        raise RuntimeError(error_message)
    before, _hooks.refusal = _hooks.refusal, error_message
    try:
        yield
    finally:
        _hooks.refusal = before


class _MultiHandle(RemovableHandle):
    def __init__(self, handles: Sequence[RemovableHandle]) -> None:
        self.handles = handles

    def remove(self) -> None:
        for handle in self.handles:
            handle.remove()


def register_multi_grad_hook(
    tensors: Sequence[Tensor], fn: Callable[[Any], None], *, mode: str = "all"
) -> RemovableHandle:
    """Call `fn` once in each backward pass that gives some of `tensors` a gradient.

    In mode "all" it gets a gradient or None for each tensor, and in mode "any" the first one.
    """
    if mode not in ("all", "any"):
        raise ValueError(f"Expects mode to be one of ('all', 'any') but got {mode}")
    count, key = len(tensors), object()
    watched = {at: tensor for at, tensor in enumerate(tensors) if tensor.requires_grad}
    # The hooks live on the nodes, so they must not keep those alive.
    edges = {at: id(tensor._edge("a hook")) for at, tensor in watched.items()}

    def arrived(at: int, grad: Tensor) -> None:
        current = engine.running.current
        assert current is not None
        if key not in current.state:
            reached = {id(node) for node in current.waiting if current.will_run(node)}
            current.state[key] = {}, sum(edge in reached for edge in edges.values())
        grads, expected = current.state[key]
        grads[at] = grad
        if len(grads) == (1 if mode == "any" else expected):
            fn(grad if mode == "any" else list(map(grads.get, range(count))))

    return _MultiHandle(
        [x.register_hook(lambda grad, at=at: arrived(at, grad)) for at, x in watched.items()]  # type: ignore[misc]
    )
