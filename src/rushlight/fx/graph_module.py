"""A module whose `forward` is a graph."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight._graphs.graph import Graph
from rushlight._graphs.source import attribute, function_of, listing
from rushlight.nn import Module, Parameter


def is_library(definition: Any) -> bool:
    """Whether a class or a function is rushlight's own, under either of the package's names."""
    return (definition.__module__ or "").partition(".")[0] in ("rushlight", "torch")


def install(root: Module, path: str, value: Any, kind: str = "buffer") -> None:
    """Put a value at a dotted path, making modules on the way. A path may come from a file.

    A tensor that is no parameter becomes a "buffer", a "transient" buffer or a "constant".
    """
    *parents, name = path.split(".")
    for parent in parents:
        if parent not in root._modules:
            root.add_module(parent, Module())
        root = root._modules[parent]
    if isinstance(value, Parameter):
        root.register_parameter(name, value)
    elif isinstance(value, Module):
        root.add_module(name, value)
    elif isinstance(value, Tensor) and kind != "constant":
        root.register_buffer(name, value, persistent=kind == "buffer")
    elif hasattr(type(root), name) or name in vars(Module()):
        raise KeyError(f"attribute '{name}' already exists")
    else:
        setattr(root, name, value)


def _copy_attr(from_module: Module, to_module: Module, target: str) -> None:
    install(to_module, target, attribute(from_module, target))


_USER_PRESERVED_ATTRIBUTES_KEY = "_user_preserved_attributes"


class _CodeOnlyModule(Module):
    """Holds a graph module's attributes while a library copies it."""

    def __init__(self, body: dict[str, Any]) -> None:
        super().__init__()
        self.__dict__ = body


class GraphModule(Module):
    """Runs `graph`, with what that names taken from `root`, a module or a dictionary."""

    _class_name = "GraphModule"

    def __init__(self, root: Any, graph: Graph, class_name: str = "GraphModule") -> None:
        super().__init__()
        self._class_name = class_name
        self.meta: dict[str, Any] = {}
        self.training = getattr(root, "training", True)
        named = [n.target for n in graph.nodes if n.op in ("get_attr", "call_module")]
        for path in sorted(dict.fromkeys(named), key=lambda path: path.count(".")):
            install(self, path, root[path] if isinstance(root, dict) else attribute(root, path))
        self.graph = graph

    @property
    def graph(self) -> Graph:
        """The graph. Call `recompile` after changing it."""
        return self._graph

    @graph.setter
    def graph(self, graph: Graph) -> None:
        self._graph, graph.owning_module = graph, self
        self.recompile()

    @property
    def code(self) -> str:
        """The graph as Python, for reading."""
        return listing(self.graph)

    def recompile(self) -> None:
        """Make later calls run the graph as it is now."""
        self._function: Callable[..., Any] | None = None

    def _make_function(self) -> Callable[..., Any]:
        self._inputs = self.graph.placeholders
        return function_of(self.graph)

    def _run(self, *inputs: Any) -> Any:
        if self._function is None:
            self._function = self._make_function()
        return self._function(self, *inputs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        if self._function is None:
            self._function = self._make_function()
        given = list(args)
        for node in self._inputs[len(args) :]:
            if node.target not in kwargs and not node.args:
                raise TypeError(f"forward() is missing the argument {node.target!r}")
            given.append(kwargs.pop(node.target, *node.args))
        if kwargs or len(given) > len(self._inputs):
            raise TypeError(f"forward() takes {self._inputs}, got {len(args)} and {list(kwargs)}")
        return self._run(*given)

    def add_submodule(self, target: str, m: Module) -> bool:
        """Add a module at a dotted path."""
        install(self, target, m)
        return True

    def delete_submodule(self, target: str) -> bool:
        """Remove the module at a dotted path, and return whether there was one."""
        parent, _, name = target.rpartition(".")
        found = target in dict(self.named_modules(remove_duplicate=False))
        if found:
            delattr(self.get_submodule(parent), name)
        return found

    def delete_all_unused_submodules(self) -> None:
        """Remove the modules that the graph neither calls nor reads from."""
        used = [f"{n.target}." for n in self.graph.nodes if n.op in ("get_attr", "call_module")]
        for path in [f"{name}." for name, _ in self.named_modules() if name]:
            if not any(each.startswith(path) or path.startswith(each) for each in used):
                self.delete_submodule(path[:-1])

    def print_readable(self, print_output: bool = True, **options: Any) -> str:
        """Return the graph as Python, and print that."""
        if print_output:
            print(self.code)
        return self.code

    def _get_name(self) -> str:
        return self._class_name

    def __str__(self) -> str:
        return f"{self!r}\n\n{self.code}"

    def __deepcopy__(self, memo: dict[int, Any]) -> GraphModule:
        copied = memo[id(self)] = object.__new__(type(self))
        state = self.__getstate__() | {"_function": None, "_inputs": None}
        copied.__setstate__(copy.deepcopy(state, memo))
        copied.graph.owning_module = copied
        return copied
