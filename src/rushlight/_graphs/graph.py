"""Graphs of single-assignment nodes, with the interface of `torch.fx`."""

from __future__ import annotations

import contextlib
import keyword
import re
from collections.abc import Callable, Iterator
from typing import Any

from rushlight._core.packets import OpOverload
from rushlight._graphs.node import Node, map_arg, name_of


def is_name(text: str) -> bool:
    """Whether text can stand in Python source as a name, and then means itself."""
    is_reserved = keyword.iskeyword(text) or text == "__debug__"
    return text.isascii() and text.isidentifier() and not is_reserved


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
