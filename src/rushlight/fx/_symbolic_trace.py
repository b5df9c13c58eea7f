"""Symbolic tracing: run Python on proxies and keep the calls that it makes."""

from __future__ import annotations

import builtins
import contextlib
import functools
import inspect
import math
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from rushlight._core import overrides
from rushlight._core.tensor import Tensor
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import leaves_of
from rushlight.fx.graph_module import GraphModule, is_library
from rushlight.fx.proxy import Proxy, TracerBase
from rushlight.nn import Module, Sequential

F = TypeVar("F")


class _Status(threading.local):
    tracing = False


_status = _Status()
_wrapped: list[tuple[dict[str, Any], str]] = []


def is_fx_tracing() -> bool:
    """Whether a symbolic trace is in progress on this thread."""
    return _status.tracing


is_fx_symbolic_tracing = is_fx_tracing


def wrap(fn_or_name: F) -> F:
    """Make a function of the calling module a single node of symbolic traces."""
    name: Any = getattr(fn_or_name, "__name__", fn_or_name)
    _wrapped.append((sys._getframe(1).f_globals, name))
    return fn_or_name


def _as_leaf(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        for leaf in leaves_of((args, kwargs)):
            if isinstance(leaf, Proxy):
                return leaf.tracer.create_proxy("call_function", function, args, kwargs)
        return function(*args, **kwargs)

    return call


def _override(stack: contextlib.ExitStack, scope: dict[str, Any], name: str, value: Any) -> None:
    if name in scope:
        stack.callback(scope.__setitem__, name, scope[name])
    else:
        stack.callback(scope.pop, name)
    scope[name] = value


class Tracer(TracerBase):
    """Makes a graph from a module or a function. Subclasses choose which modules stay whole."""

    def __init__(self, autowrap_modules: Any = (math,), autowrap_functions: Any = ()) -> None:
        self.autowrap_modules, self.autowrap_functions = autowrap_modules, autowrap_functions

    def is_leaf_module(self, m: Module, module_qualified_name: str) -> bool:
        """Whether a module is one `call_module` node, as the library's layers are."""
        return is_library(type(m)) and not isinstance(m, Sequential)

    def path_of_module(self, mod: Module) -> str:
        """Return a submodule's qualified name."""
        return self._paths[id(mod)]

    def _node_of(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            if id(value) not in self._paths:
                self._paths[id(value)] = name = f"_tensor_constant{len(self._paths)}"
                vars(self.root)[name] = value
            return self.graph.get_attr(self._paths[id(value)])
        return super()._node_of(value)

    def call_module(self, m: Module, forward: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Record a call of a module, or trace into it."""
        if self.is_leaf_module(m, path := self.path_of_module(m)):
            return self.create_proxy("call_module", path, args, kwargs)
        return forward(*args, **kwargs)

    def _patch(self, stack: contextlib.ExitStack) -> None:
        """Make modules, parameters and wrapped functions report to this tracer."""
        for path, module in self.root.named_modules():
            self._paths[id(module)] = path
            tensors = {name: x for name, x in vars(module).items() if isinstance(x, Tensor)}
            changes: dict[str, Any] = {}
            for name, tensor in tensors.items():
                self._paths.setdefault(id(tensor), target := f"{path}.{name}".lstrip("."))
                if name in module._parameters:
                    changes[name] = _Parameter(self, target)
            if path:
                call = functools.partial(self.call_module, module, module._call_impl)
                changes["_compiled_call_impl"] = lambda *args, call=call, **kwargs: call(
                    args, kwargs
                )
            for name, value in changes.items():
                _override(stack, vars(module), name, value)
        names = [
            (vars(m), name)
            for m in self.autowrap_modules
            for name, x in vars(m).items()
            if callable(x) and name[0] != "_"
        ]
        names += [(each.__globals__, each.__name__) for each in self.autowrap_functions]
        for scope, name in (*names, *_wrapped):
            if function := scope.get(name) or getattr(builtins, name, None):
                _override(stack, scope, name, _as_leaf(function))

    def trace(self, root: Any, concrete_args: dict[str, Any] | None = None) -> Graph:
        """Return the graph of a module's `forward` or of a function. `concrete_args` stay fixed."""
        self.root = root if isinstance(root, Module) else Module()
        self.graph = Graph(tracer_cls=type(self))
        self._paths: dict[int, str] = {}
        function = root.forward if isinstance(root, Module) else root
        inputs = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                default = () if parameter.default is parameter.empty else (parameter.default,)
                inputs[name] = self.create_proxy("placeholder", name, default, {})
        overrides.hook_hand_written()
        with contextlib.ExitStack() as stack:
            stack.callback(setattr, _status, "tracing", _status.tracing)
            _status.tracing = True
            self._patch(stack)
            self.graph.output(self.create_arg(function(**(inputs | (concrete_args or {})))))
        return self.graph


class _Parameter(Proxy):
    """A parameter, which becomes a node when it is first used."""

    def __init__(self, tracer: Tracer, path: str) -> None:
        self.tracer, self._path = tracer, path

    def __getattr__(self, name: str) -> Any:
        if name != "node":
            return super().__getattr__(name)
        self.node = self.tracer.create_node("get_attr", self._path, (), {})
        return self.node


def symbolic_trace(root: Any, concrete_args: dict[str, Any] | None = None) -> GraphModule:
    """Return a module whose graph has the calls that a module or a function makes."""
    tracer = Tracer()
    graph = tracer.trace(root, concrete_args)
    return GraphModule(tracer.root, graph, getattr(root, "__name__", type(root).__name__))
