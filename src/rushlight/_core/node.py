"""The nodes of the autograd graph.

Every node receives one gradient, so an edge is just a node. An operator with several results has
an `Output` node for each, which hands its gradient on as a `Gradients` dictionary.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from rushlight._core.spec import Spec
from rushlight._core.state import tick

if TYPE_CHECKING:
    from rushlight._core.tensor import Tensor


class RemovableHandle:
    """Removes a hook from the dictionaries that hold it."""

    def __init__(self, hooks: dict[int, Any], *, extra_dict: Any = None) -> None:
        self.id = tick()
        while self.id in hooks:  # Hooks that were unpickled keep another process's numbers.
            self.id = tick()
        extras = extra_dict if isinstance(extra_dict, list) else [extra_dict]
        self._holders = [hooks, *(extra for extra in extras if extra is not None)]

    def remove(self) -> None:
        for holder in self._holders:
            holder.pop(self.id, None)

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def add_hook(hooks: dict[int, Any], hook: Callable[..., Any]) -> RemovableHandle:
    handle = RemovableHandle(hooks)
    hooks[handle.id] = hook
    return handle


class Hooks:
    """Everything optional about a node, so that the engine needs one test for all of it."""

    def __init__(self) -> None:
        self.on_gradient: dict[int, Callable[..., Any]] = {}  # Of `Tensor.register_hook`.
        self.before: dict[int, Callable[..., Any]] = {}
        self.after: dict[int, Callable[..., Any]] = {}
        self.after_accumulate: dict[int, Callable[..., Any]] = {}
        self.retained_by: weakref.ref[Tensor] | None = None
        self.metadata: dict[Any, Any] = {}


class Node:
    """One step of a backward pass."""

    __slots__ = ("__weakref__", "edges", "hooks", "saved", "sequence", "spec")
    # Whether `reached` must be called before the engine looks at the edges.
    is_lazy = False
    refuses_writes = False  # Whether writing to the result in place is an error.
    saves_tensors = True  # False for classes that never have anything to release.

    def __init__(self, edges: tuple[Node | None, ...], spec: Any, saved: Any = ()) -> None:
        self.edges = edges
        self.spec = spec  # Of the result; a tuple of them if there are `Output` nodes.
        self.saved = saved  # None once released.
        self.sequence = tick()
        self.hooks: Hooks | None = None

    def apply(self, grad: Any, needs: Sequence[Any]) -> Sequence[Any]:
        """Return a gradient or None for each edge. Only those where `needs` is true are used."""
        raise NotImplementedError

    def __call__(self, *grads: Any) -> Any:
        """Return the gradients of the node's inputs, given one for each of its results."""
        given = Gradients({at: grad for at, grad in enumerate(grads) if grad is not None})
        results = self.apply(given if type(self.spec) is tuple else grads[0], self.edges)
        return results[0] if len(results) == 1 else tuple(results)

    def reached(self, create_graph: bool) -> None:
        """Prepare for a backward pass that includes this node."""

    def release(self) -> None:
        """Drop saved tensors. A node that has none can run again."""
        if self.saved and (type(self.saved) is not tuple or holds_tensors(self.saved)):
            self.saved = None

    def unpack(self) -> tuple[Any, ...]:
        """Return the saved values, having checked that none was freed or overwritten."""
        if self.saved is None:
            raise RuntimeError(
                f"Trying to backward through the graph a second time: the tensors that "
                f"{self.name()} saved were freed by the first. Pass retain_graph=True to that one."
            )
        if type(self.saved) is not tuple:
            return self.saved.unpack()  # Saved-tensor hooks have taken them away.
        self._check_unwritten(self.saved)
        return self.saved

    def check_saved(self) -> None:
        """Raise if a saved tensor was overwritten. What hooks have packed is theirs to keep."""
        if type(self.saved) is tuple:
            self._check_unwritten(self.saved)

    def _check_unwritten(self, values: Sequence[Any]) -> None:
        for value in values:
            if type(value) is tuple:
                self._check_unwritten(value)
            elif (version := getattr(value, "_version_counter", None)) and (
                version.written_at > self.sequence
            ):
                raise RuntimeError(
                    f"one of the variables needed for gradient computation has been modified by "
                    f"an inplace operation: the {value._spec} tensor that {self.name()} saved is "
                    f"now at version {version.count}. Clone it before writing to it."
                )

    def ensure_hooks(self) -> Hooks:
        if self.hooks is None:
            self.hooks = Hooks()
        return self.hooks

    def name(self) -> str:
        return type(self).__name__

    @property
    def metadata(self) -> dict[Any, Any]:
        return self.ensure_hooks().metadata

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        return tuple((None, 0) if edge is None else edge.public() for edge in self.edges)

    def public(self) -> tuple[Node, int]:
        """Return the `grad_fn` and output number that users see for this edge."""
        return self, 0

    def register_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        return add_hook(self.ensure_hooks().after, hook)

    def register_prehook(self, hook: Callable[..., Any]) -> RemovableHandle:
        return add_hook(self.ensure_hooks().before, hook)

    def _sequence_nr(self) -> int:
        return self.sequence

    def __repr__(self) -> str:
        return f"<{type(self).__name__} object at {id(self):#x}>"


def holds_tensors(values: Sequence[Any]) -> bool:
    for value in values:
        if hasattr(value, "_spec") or (type(value) is tuple and holds_tensors(value)):
            return True
    return False


class Gradients(dict[int, Any]):
    """The gradients of some of a node's results, by position."""

    def __add__(self, other: Gradients) -> Gradients:
        for index, grad in other.items():
            self[index] = self[index] + grad if index in self else grad
        return self

    def as_tuple(self, count: int) -> tuple[Any, ...]:
        return tuple(map(self.get, range(count)))


class Output(Node):
    """The history of one result of an operator that has several. It saves its position."""

    __slots__ = ()
    saves_tensors = False

    def apply(self, grad: Any, needs: Sequence[Any]) -> Sequence[Any]:
        return (Gradients({self.saved[0]: grad}),)

    def public(self) -> tuple[Node, int]:
        return self.edges[0], self.saved[0]  # type: ignore[return-value]


class AccumulateGrad(Node):
    """Stands for a leaf that requires grad. It does not keep the leaf alive."""

    __slots__ = ("leaf",)

    def __init__(self, leaf: Tensor) -> None:
        super().__init__((), leaf._spec)
        self.leaf = weakref.ref(leaf)
        self.sequence = 1 << 62  # Runs as soon as its gradient is complete.

    def name(self) -> str:
        return "torch::autograd::AccumulateGrad"

    @property
    def variable(self) -> Tensor | None:
        return self.leaf()


def attach_outputs(node: Node, results: Sequence[Any]) -> None:
    """Make `node` the history of each of `results` that can have a gradient."""
    node.spec = tuple([getattr(result, "_spec", None) for result in results])
    for index, (result, spec) in enumerate(zip(results, node.spec)):
        if type(spec) is Spec and spec.dtype.is_inexact:
            result._node = Output((node,), spec, (index,))
