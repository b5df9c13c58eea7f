"""A graph's node, with the interface of `torch.fx`, and walking over its arguments."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rushlight._core.operator import Operator, Tag
from rushlight._core.packets import OpOverload

if TYPE_CHECKING:
    from rushlight._graphs.graph import Graph


def map_aggregate(value: Any, function: Callable[[Any], Any]) -> Any:
    """Apply `function` to each leaf of nested tuples, lists, dictionaries and slices."""
    if isinstance(value, tuple):
        items = [map_aggregate(item, function) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    if isinstance(value, list):
        return [map_aggregate(item, function) for item in value]
    if isinstance(value, dict):
        return {key: map_aggregate(item, function) for key, item in value.items()}
    if type(value) is slice:
        return slice(*map_aggregate((value.start, value.stop, value.step), function))
    return function(value)


def leaves_of(value: Any) -> list[Any]:
    leaves: list[Any] = []
    map_aggregate(value, leaves.append)
    return leaves


def map_arg(value: Any, function: Callable[[Node], Any]) -> Any:
    """Apply `function` to each node in nested containers."""
    return map_aggregate(value, lambda item: function(item) if type(item) is Node else item)


def nodes_in(value: Any) -> list[Node]:
    return [leaf for leaf in leaves_of(value) if type(leaf) is Node]


def name_of(target: Any) -> str:
    """Return the name under which a program would refer to a node's target."""
    if isinstance(target, str):
        return target
    if isinstance(target, OpOverload):
        return f"torch.ops.{target}"
    name = getattr(target, "__name__", type(target).__name__)
    module = getattr(target, "__module__", None) or "builtins"
    if getattr(operator, name, None) is target:
        return f"operator.{name}"
    return name if module == "builtins" else f"{module.replace('rushlight', 'torch', 1)}.{name}"


class Node:
    """One step of a graph and the value that it gives. Control flow has graphs in `blocks`."""

    def __init__(self, graph: Graph, name: str, op: str, target: Any, type: Any = None) -> None:
        self.graph, self.name, self.op, self.target, self.type = graph, name, op, target, type
        self.users: dict[Node, None] = {}
        self.meta: dict[str, Any] = {}
        self.blocks: list[Graph] = []
        self.all_input_nodes: list[Node] = []
        self._args: tuple[Any, ...] = ()
        self._kwargs: dict[str, Any] = {}
        self.prev = self.next = self
        self._erased = False

    def _set(self, args: Any, kwargs: Any) -> None:
        for source in self.all_input_nodes:
            source.users.pop(self, None)
        self._args, self._kwargs = tuple(args), dict(kwargs)
        self.all_input_nodes = list(dict.fromkeys(nodes_in((self._args, self._kwargs))))
        for source in self.all_input_nodes:
            source.users[self] = None

    args = property(lambda self: self._args, lambda self, args: self._set(args, self._kwargs))
    kwargs = property(lambda self: self._kwargs, lambda self, kwargs: self._set(self._args, kwargs))

    @property
    def operator(self) -> Operator | None:
        """The registry's operator, if the node calls one."""
        return self.target.operator if type(self.target) is OpOverload else None

    def update_arg(self, idx: int, arg: Any) -> None:
        """Replace one positional argument."""
        self.args = (*self.args[:idx], arg, *self.args[idx + 1 :])

    def update_kwarg(self, key: str, arg: Any) -> None:
        """Replace one keyword argument."""
        self.kwargs = self.kwargs | {key: arg}

    def replace_input_with(self, old_input: Node, new_input: Any) -> None:
        """Use `new_input` wherever this node uses `old_input`."""
        both = self.args, self.kwargs
        self._set(*map_arg(both, lambda node: new_input if node is old_input else node))

    def replace_all_uses_with(
        self, replace_with: Any, delete_user_cb: Any = None, *, propagate_meta: bool = False
    ) -> list[Node]:
        """Have this node's users, or those that the callback picks, use another value."""
        if propagate_meta:
            replace_with.meta.update(self.meta)
        users = list(filter(delete_user_cb, self.users))
        for user in users:
            user.replace_input_with(self, replace_with)
        return users

    def prepend(self, x: Node) -> None:
        """Move `x` to just before this node."""
        if x is not self:
            x._unlink()
            x.graph, x.prev, x.next = self.graph, self.prev, self
            self.prev.next = self.prev = x

    def append(self, x: Node) -> None:
        """Move `x` to just after this node."""
        self.next.prepend(x)

    def _unlink(self) -> None:
        self.prev.next, self.next.prev = self.next, self.prev

    def is_impure(self) -> bool:
        """Whether the node must stay although nothing uses its value."""
        if (op := self.operator) is not None:
            is_random = Tag.nondeterministic_seeded in op.tags
            hides_writes = op.must_be_expanded or op.conservative
            return bool(op.written) or is_random or hides_writes or not op.schema.returns
        name = self.target if self.op == "call_method" else getattr(self.target, "__name__", "")
        in_place = name.endswith("_") and not name.endswith("__")
        has_effects = getattr(self.target, "has_effects", False) or self.target is operator.setitem
        inner = (
            node for block in self.blocks for node in block.nodes if node.op == "call_function"
        )
        return (
            self.op in ("placeholder", "output")
            or in_place
            or has_effects
            or any(node.is_impure() for node in inner)
        )

    def format_node(self) -> str:
        """Return the node as one line of a graph's text."""
        if self.op == "output":
            return f"return {self.args[0]!r}"
        text = f"%{self.name} : [num_users={len(self.users)}] = {self.op}"
        text += f"[target={name_of(self.target)}]"
        if self.op in ("placeholder", "get_attr"):
            return text
        return f"{text}(args = {self.args!r}, kwargs = {self.kwargs!r})"

    def __repr__(self) -> str:
        return self.name
