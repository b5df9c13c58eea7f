"""`script`, and the functions and modules that it and `trace` return."""

from __future__ import annotations

import copy
import functools
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import rushlight
from rushlight._core.tensor import Tensor
from rushlight._graphs.graph import Graph
from rushlight._graphs.source import Native, listing
from rushlight._graphs.tracer import active_tracer
from rushlight.jit import _ir, _markers, _passes, _prims
from rushlight.jit._calls import library_layer, method_of
from rushlight.jit._functions import Compiler
from rushlight.jit._source import FrontendError, Source
from rushlight.jit._types import ANY, TENSOR, Type, admit, optional, type_of
from rushlight.jit._values import ModuleValue, is_data
from rushlight.nn import Module
from rushlight.nn.modules._members import KINDS


class Argument(NamedTuple):
    name: str
    type: Type


class Schema(NamedTuple):
    name: str
    arguments: list[Argument]
    returns: list[Argument]

    def __str__(self) -> str:
        listed = ", ".join(f"{argument.type} {argument.name}" for argument in self.arguments)
        return f"{self.name}({listed}) -> {self.returns[0].type}"


class Program:
    """A graph with a signature. A placeholder's argument, if it has one, is its default."""

    def __init__(self, name: str, graph: Graph, doc: str | None = None) -> None:
        self.name, self.graph, self.doc = name, graph, doc
        inputs = graph.placeholders
        self.result = type_of(graph.output_node().args[0])
        self.kinds = [type_of(node) for node in inputs]
        self.schema = Schema(
            name, [Argument(n.target, type_of(n)) for n in inputs], [Argument("", self.result)]
        )
        kind, missing = inspect.Parameter.POSITIONAL_OR_KEYWORD, (inspect.Parameter.empty,)
        parameters = [
            inspect.Parameter(n.target, kind, default=(n.args or missing)[0]) for n in inputs
        ]
        self.signature = inspect.Signature(parameters, __validate_parameters__=False)

    @functools.cached_property
    def run(self) -> Native:
        return Native(_passes.optimised(self.graph))

    def __deepcopy__(self, memo: dict[int, Any]) -> Program:
        return self

    def _bind(self, args: Any, kwargs: dict[str, Any]) -> list[Any]:
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as error:
            raise RuntimeError(f"{self.name}() {error}. Declaration: {self.schema}") from None
        bound.apply_defaults()
        return list(bound.arguments.values())

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        values = self._bind(args, kwargs) if kwargs or len(args) != len(self.kinds) else list(args)
        for at, kind in enumerate(self.kinds):
            if kind is not ANY and not (kind is TENSOR and isinstance(values[at], Tensor)):
                try:
                    values[at] = admit(kind, values[at])
                except TypeError:
                    raise RuntimeError(
                        f"{self.name}() Expected a value of type '{kind}' for argument "
                        f"'{self.schema.arguments[at].name}' but instead found type "
                        f"'{type(values[at]).__name__}'"
                    ) from None
        if _markers.status.tracing and (tracer := active_tracer()) is not None:
            return tracer.call_program(self, values)
        return self.run(None, *values)


def compile_function(function: Any, module: Module | None = None, outer: Any = None) -> Program:
    """Compile a function, or a method of `module`. A parameter without a type is a tensor."""
    try:
        return _compiled(function, Source(function, outer), module)
    except RecursionError:
        raise FrontendError(f"{function.__name__} is nested too deeply to compile") from None
    except (ValueError, SyntaxError) as error:
        raise FrontendError(f"script cannot compile {function.__name__}: {error}") from error


def _compiled(function: Any, source: Source, module: Module | None) -> Program:
    compiler = Compiler(source, graph := Graph())
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise source.error(
                source.tree, "a compiled function cannot take a variable number of arguments"
            )
        default = () if parameter.default is parameter.empty else (parameter.default,)
        kind = compiler.declared.get(name) or (
            type_of(*default) if default not in ((), (None,)) else TENSOR
        )
        if module is not None and not compiler.variables:
            compiler.variables[name] = ModuleValue(module, graph.placeholder(name, ANY))
        else:
            compiler.declared[name] = kind = optional(kind) if default == (None,) else kind
            compiler.variables[name] = graph.placeholder(name, kind, *default)
    if not is_data(result := compiler.function()):
        raise source.error(
            source.tree.body[-1], "a compiled function cannot return this Python value"
        )
    graph.output(result)
    return Program(function.__name__, graph, function.__doc__)


class _Inspectable:
    program: Program

    @property
    def graph(self) -> _ir.Graph:
        """The graph, in which every call of the user's own code is inlined."""
        return _ir.Graph(self.program.graph)

    inlined_graph = graph

    @property
    def code(self) -> str:
        """The graph as Python, for reading."""
        return listing(self.program.graph, self.program.name, ())

    def graph_for(self, *args: Any, **kwargs: Any) -> _ir.Graph:
        """Return the graph as it runs, after optimisation."""
        return _ir.Graph(_passes.optimised(self.program.graph))

    def save(self, f: Any, _extra_files: Any = None) -> None:
        """Write this to a path or a file, as `torch.jit.save` does."""
        rushlight.jit.save(self, f, _extra_files)


class ScriptFunction(_Inspectable):
    """A compiled function, or a compiled method together with its module."""

    def __init__(self, program: Program, *receiver: Module) -> None:
        self.program, self._receiver, self.schema = program, receiver, program.schema
        self.name = self.__name__ = self.__qualname__ = program.name
        self.__doc__ = program.doc

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.program(*self._receiver, *args, **kwargs)


class _Forward:
    """Gives a module's compiled `forward`, which `Module`'s own would otherwise hide."""

    def __get__(self, module: Any, owner: type) -> Any:
        return self if module is None else module._method("forward")


class ScriptModule(_Inspectable, Module):
    """A module whose methods are graphs. It shares its tensors with the one it was made from."""

    forward = _Forward()  # type: ignore[assignment]
    _layer: Any = None  # The library's class that this one extends, if it does.
    _original: Any = None  # What further methods are compiled from.
    _methods: dict[str, Program]
    original_name = "ScriptModule"

    def __init__(self) -> None:
        Module.__init__(self)
        self._methods = {}

    @property
    def program(self) -> Program:  # type: ignore[override]
        return self._method("forward").program

    def _method(self, name: str) -> Any:
        if name not in self._methods:
            function = method_of(self._original, name)
            if not isinstance(function, types.FunctionType) or function is Module.forward:
                raise AttributeError(f"'{self.original_name}' has no compiled method '{name}'")
            if _markers.mark_of(function) in ("ignore", "unused"):
                return types.MethodType(function, self)
            self._methods[name] = (
                _inherited(function)
                if self._layer and name == "forward"
                else compile_function(function, self._original)
            )
        return ScriptFunction(self._methods[name], self)

    def __getattr__(self, name: str) -> Any:
        try:
            return Module.__getattr__(self, name)
        except AttributeError:
            if "_methods" not in vars(self) or name.startswith("__"):
                raise
        return self._method(name)

    def _get_name(self) -> str:
        return f"RecursiveScriptModule[{self.original_name}]"

    def __deepcopy__(self, memo: dict[int, Any]) -> ScriptModule:
        copied = memo[id(self)] = object.__new__(type(self))
        memo[id(self._original)] = self._original
        copied.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        return copied


def _inherited(forward: Any) -> Program:
    """Return the program that calls a library layer's own `forward`."""
    graph, inputs = Graph(), []
    for name, parameter in inspect.signature(forward).parameters.items():
        inputs.append(
            graph.placeholder(
                name, ANY, *[parameter.default] * (parameter.default is not parameter.empty)
            )
        )
    graph.output(graph.call_function(_prims.call_module, (inputs[0], "inherited", *inputs[1:])))
    return Program("forward", graph, forward.__doc__)


@functools.cache
def scripted_class(cls: type, layer: type) -> type:
    """Return the class of a library layer that was itself given to `script` or `trace`."""
    return type("RecursiveScriptModule", (ScriptModule, cls), {"_layer": layer})


def twin(module: Module, memo: dict[int, Any], is_root: bool = False) -> Any:
    """Return a tree of new modules with the same tensors. The library's layers keep their class."""
    if isinstance(module, ScriptModule) or id(module) in memo:
        return memo.get(id(module), module)
    for name, value in list(vars(module).items()):
        if type(value) is _markers.Attribute:
            setattr(module, name, value.value)
    layer = library_layer(module)
    own: Any = type(module)
    cls = ScriptModule if layer is None else scripted_class(own, layer) if is_root else own
    copied: Any = object.__new__(cls)
    memo[id(module)] = copied
    state = {
        name: dict(x) if name in KINDS else copy.copy(x) if isinstance(x, (list, dict, set)) else x
        for name, x in module.__getstate__().items()
    }
    state["_modules"] = {
        name: child if child is None else twin(child, memo)
        for name, child in module._modules.items()
    }
    if isinstance(copied, ScriptModule):
        state |= {"_methods": {}, "_original": module, "original_name": type(module).__name__}
    copied.__setstate__(state)
    return copied


def compile_methods(module: ScriptModule) -> None:
    """Compile `forward`, and the methods that are marked for export."""
    cls = type(module._original)
    for name in dir(cls):
        is_forward = name == "forward" and cls.forward is not Module.forward
        if is_forward or _markers.mark_of(inspect.getattr_static(cls, name, None)) == "export":
            module._method(name)


def script(
    obj: Any,
    optimize: Any = None,
    _frames_up: int = 0,
    _rcb: Any = None,
    example_inputs: Any = None,
) -> Any:
    """Compile a function or a module from its source. Its Python does not run again.

    A class is returned as it is: Python can use it, and compiled code cannot.
    """
    if isinstance(obj, (ScriptModule, ScriptFunction, type)):
        return obj
    if isinstance(obj, Module):
        compile_methods(scripted := twin(obj, {}, is_root=True))
        return scripted
    if not isinstance(obj, types.FunctionType):
        raise TypeError(f"script takes a function or a module, not a {type(obj).__name__}")
    return ScriptFunction(compile_function(obj, outer=sys._getframe(1 + _frames_up).f_locals))


def script_if_tracing(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Have `trace` script this function, so that its control flow is kept."""
    scripted = functools.cache(lambda: script(fn))

    @functools.wraps(fn)
    def call(*args: Any, **kwargs: Any) -> Any:
        return (scripted() if _markers.is_tracing() else fn)(*args, **kwargs)

    return call


def freeze(
    mod: ScriptModule, preserved_attrs: Any = None, optimize_numerics: bool = True
) -> ScriptModule:
    """Return a copy for inference, whose weights are its own and need no gradient."""
    if not isinstance(mod, ScriptModule):
        raise RuntimeError(
            "Freezing expects a ScriptModule: use torch.jit.script or torch.jit.trace"
        )
    if mod.training:
        raise RuntimeError("Freezing is only implemented for modules in eval mode")
    return copy.deepcopy(mod).requires_grad_(False)


def optimize_for_inference(mod: ScriptModule, other_methods: Any = None) -> ScriptModule:
    """Return the module frozen. Fusion happens when it runs."""
    return freeze(mod.eval())
