"""Graphs of single-assignment nodes, with the interface of `torch.fx`."""

from __future__ import annotations

import contextlib
import keyword
import operator
import re
from collections.abc import Callable, Iterator
from typing import Any

from rushlight._core.operator import Operator, Tag
from rushlight._core.packets import OpOverload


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


def is_name(text: str) -> bool:
    """Whether text can stand in Python source as a name, and then means itself."""
    is_reserved = keyword.iskeyword(text) or text == "__debug__"
    return text.isascii() and text.isidentifier() and not is_reserved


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


class _Nodes:
    """A graph's nodes in order. The graph may be changed during iteration."""

    def __init__(self, root: Node) -> None:
        self.root = root

    def _walk(self, direction: str) -> Iterator[Node]:
        node = self.root
        while (node := getattr(node, direction)) is not self.root:
            if not node._erased:
                yield node

    def __iter__(self) -> Iterator[Node]:
        return self._walk("next")

    def __reversed__(self) -> Iterator[Node]:
        return self._walk("prev")

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Graph:
    """A sequence of nodes. A block shares its parent's names, and may use its parent's values."""

    def __init__(
        self, owning_module: Any = None, tracer_cls: Any = None, *, parent: Graph | None = None
    ) -> None:
        self._tracer_cls = tracer_cls
        self.owning_module, self.parent = owning_module, parent
        self.depth: int = 0 if parent is None else parent.depth + 1
        self._root = Node(self, "", "root", "")
        self._insert: Callable[[Node], None] = self._root.prepend
        self._names: dict[str, int] = {} if parent is None else parent._names

    @property
    def nodes(self) -> _Nodes:
        return _Nodes(self._root)

    @property
    def placeholders(self) -> list[Node]:
        return self.find_nodes(op="placeholder")

    def output_node(self) -> Node:
        """Return the node that gives the graph's result."""
        return next(node for node in reversed(self.nodes) if node.op == "output")

    def find_nodes(self, *, op: str, target: Any = None, sort: bool = True) -> list[Node]:
        """Return the nodes of one kind, and of one target if that is given."""
        return [node for node in self.nodes if node.op == op and target in (None, node.target)]

    def walk(self) -> Iterator[Node]:
        """Yield every node, each before those of its blocks."""
        for node in self.nodes:
            yield node
            for block in node.blocks:
                yield from block.walk()

    def unique_name(self, wanted: str) -> str:
        name = base = re.sub(r"\W|^(?=\d|$)", "_", wanted, flags=re.ASCII)
        while name in self._names or not is_name(name):
            self._names[base] = self._names.get(base, 0) + 1
            name = f"{base}_{self._names[base]}"
        self._names[name] = 0
        return name

    def create_node(
        self,
        op: str,
        target: Any,
        args: Any = None,
        kwargs: Any = None,
        name: str | None = None,
        type_expr: Any = None,
    ) -> Node:
        """Add a node at the point of insertion, which by default is the end."""
        if name is None:
            name = target if isinstance(target, str) else getattr(target, "__name__", "call")
            name = target._opname if type(target) is OpOverload else name.removeprefix("__")
            name = name.removesuffix("__")
        node = Node(self, self.unique_name(name), op, target, type_expr)
        node._set(args or (), kwargs or {})
        self._insert(node)
        return node

    def placeholder(self, name: str, type_expr: Any = None, *default: Any) -> Node:
        """Add an input."""
        return self.create_node("placeholder", name, default, None, None, type_expr)

    def get_attr(self, qualified_name: str, type_expr: Any = None) -> Node:
        """Add a read of one of the owning module's attributes."""
        return self.create_node("get_attr", qualified_name, None, None, None, type_expr)

    def call_function(
        self, the_function: Any, args: Any = None, kwargs: Any = None, type_expr: Any = None
    ) -> Node:
        """Add a call of a function or an operator."""
        return self.create_node("call_function", the_function, args, kwargs, None, type_expr)

    def call_method(self, method_name: str, args: Any = None, kwargs: Any = None) -> Node:
        """Add a call of a method of the first argument."""
        return self.create_node("call_method", method_name, args, kwargs)

    def call_module(self, module_name: str, args: Any = None, kwargs: Any = None) -> Node:
        """Add a call of one of the owning module's submodules."""
        return self.create_node("call_module", module_name, args, kwargs)

    def output(self, result: Any, type_expr: Any = None) -> Node:
        """Add the node that gives the graph's result."""
        return self.create_node("output", "output", (result,), None, None, type_expr)

    def erase_node(self, to_erase: Node) -> None:
        """Remove a node that nothing uses."""
        if to_erase.users:
            raise RuntimeError(f"cannot erase {to_erase}: it is used by {list(to_erase.users)}")
        for node in (to_erase, *(x for block in to_erase.blocks for x in block.walk())):
            node._set((), {})
        to_erase._unlink()
        to_erase._erased = True

    def _inserting(self, insert: Callable[[Node], None]) -> contextlib.ExitStack:
        restore = contextlib.ExitStack()
        restore.callback(setattr, self, "_insert", self._insert)
        self._insert = insert
        return restore

    def inserting_before(self, n: Node | None = None) -> contextlib.ExitStack:
        """Put new nodes before `n`, or at the start, until the `with` block ends."""
        return self._inserting(self._root.append if n is None else n.prepend)

    def inserting_after(self, n: Node | None = None) -> contextlib.ExitStack:
        """Put new nodes just after `n`, or at the end, until the `with` block ends."""
        return self._inserting(self._root.prepend if n is None else n.append)

    def node_copy(self, node: Node, arg_transform: Callable[[Node], Any] = lambda x: x) -> Node:
        """Add a copy of another graph's node, with its inputs passed through `arg_transform`."""
        args, kwargs = map_arg((node.args, node.kwargs), arg_transform)
        copied = self.create_node(node.op, node.target, args, kwargs, node.name, node.type)
        copied.meta = dict(node.meta)
        return copied

    def graph_copy(self, g: Graph, val_map: dict[Node, Any]) -> Any:
        """Add the nodes of `g` that are not in `val_map` yet, and return what it outputs."""
        for node in g.nodes:
            if node.op == "output":
                return map_arg(node.args[0], val_map.__getitem__)
            if node not in val_map:
                val_map[node] = copied = self.node_copy(node, val_map.__getitem__)
                copied.blocks = [block.copy(val_map, self) for block in node.blocks]
        return None

    def copy(self, val_map: dict[Node, Any] | None = None, parent: Graph | None = None) -> Graph:
        copied = Graph(self.owning_module, parent=parent)
        result = copied.graph_copy(self, {} if val_map is None else val_map)
        for node in self.find_nodes(op="output"):
            copied.output(result, node.type)
        return copied

    def __deepcopy__(self, memo: dict[int, Any]) -> Graph:
        return self.copy()

    def eliminate_dead_code(self, is_impure_node: Callable[[Node], bool] = Node.is_impure) -> bool:
        """Remove the pure nodes that nothing uses, and return whether there were any."""
        changed = False
        for node in reversed(self.nodes):
            for block in node.blocks:
                changed |= block.eliminate_dead_code(is_impure_node)
            if not node.users and not is_impure_node(node):
                self.erase_node(node)
                changed = True
        return changed

    def lint(self, visible: set[Node] | None = None) -> None:
        """Raise unless each value is defined before it is used."""
        visible = set() if visible is None else visible
        for node in self.nodes:
            for source in node.all_input_nodes:
                if source not in visible:
                    raise RuntimeError(f"{node} uses {source} before it has been defined")
            for block in node.blocks:
                block.lint(visible)
            visible.add(node)
        visible.difference_update(self.nodes)

    def print_tabular(self) -> None:
        """Print a row for each node."""
        rows = [("opcode", "name", "target", "args", "kwargs")]
        rows += [(n.op, n.name, name_of(n.target), str(n.args), str(n.kwargs)) for n in self.nodes]
        widths = [max(map(len, column)) for column in zip(*rows)]
        for row in rows:
            print("  ".join(map(str.ljust, row, widths)).rstrip())

    def __str__(self) -> str:
        return "\n    ".join(["graph():", *(node.format_node() for node in self.nodes)])
