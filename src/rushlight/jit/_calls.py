"""Compiles calls: operators and library functions become nodes, and the user's are inlined."""

from __future__ import annotations

import ast
import inspect
import math
import warnings
from types import FunctionType
from typing import Any

import rushlight
from rushlight._core import overloads, registry
from rushlight._core.hooking import _takes_tensors
from rushlight._core.packets import OpOverload, OpOverloadPacket
from rushlight._core.tensor import Tensor
from rushlight._graphs import control
from rushlight._graphs.node import Node
from rushlight._graphs.source import scriptable
from rushlight.fx.graph_module import GraphModule, is_library
from rushlight.jit import _markers, _operators, _prims
from rushlight.jit._parts import Parts
from rushlight.jit._types import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    NONE,
    NUMBERS,
    STR,
    TENSOR,
    Type,
    common,
    list_of,
    optional,
    type_of,
)
from rushlight.jit._values import Method, ModuleValue, is_constant, is_data
from rushlight.nn import Module, Sequential

_BUILTIN_TYPES = {
    len: INT, int: INT, float: FLOAT, bool: BOOL, str: STR, print: NONE, all: BOOL, any: BOOL,
    ord: INT,
    chr: STR, range: list_of(INT), math.floor: INT, math.ceil: INT, math.trunc: INT, math.gcd: INT,
    math.factorial: INT, math.isnan: BOOL, math.isinf: BOOL, math.isfinite: BOOL,
}  # fmt: skip
_CLASSES = {"List": list, "Dict": dict, "Tuple": tuple, "str": str, "Tensor": Tensor}


def library_layer(module: Module) -> Any:
    """Return the library's class whose `forward` a module runs, if it has none of its own."""
    is_own = isinstance(module, GraphModule) or not is_library(type(module).forward)
    if "_methods" in vars(module) or is_own:
        return None
    return next(cls for cls in type(module).__mro__ if is_library(cls))


def method_of(module: Any, name: str) -> Any:
    """Return the function that a module's method is compiled from, if it has one."""
    if name == "forward" and isinstance(module, GraphModule):
        return scriptable(module.graph)
    return getattr(type(module), name, None)


def has_hooks(module: Module) -> bool:
    return any(
        hooks
        for name, hooks in vars(module).items()
        if name.endswith(("ward_hooks", "ward_pre_hooks"))
    )


class Calls(Parts):
    def inline(self, at: Any, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def module_attribute(self, at: Any, owner: ModuleValue, name: str) -> Any:
        found = getattr(type(owner.module), name, None)
        if isinstance(found, property) and not is_library(found.fget):
            return self.call(at, found.fget, [owner], {})
        return self.member(owner, name)

    def on_Call(self, tree: Any) -> Any:
        function = self._callee(tree.func)
        if function is _markers.annotate:
            return self.annotated(self.source.annotation(tree.args[0]), self.data(tree.args[1]))
        if any(keyword.arg is None for keyword in tree.keywords):
            raise self.error(tree, "`**` is not supported in script")
        args = self.sequence(tree.args)
        return self.call(
            tree, function, args, {each.arg: self.evaluate(each.value) for each in tree.keywords}
        )

    def annotated(self, kind: Type, value: Any) -> Any:
        is_container = kind.name in ("List", "Dict")
        return self.emit(kind, _prims.construct, value) if is_container else value

    def _callee(self, tree: Any) -> Any:
        if not isinstance(tree, ast.Attribute):
            return self.evaluate(tree)
        value = self.evaluate(tree.value)
        if type(value) is Node or isinstance(value, (Tensor, list, str, dict, tuple)):
            return Method(value, tree.attr)
        try:
            return (
                self.module_attribute(tree, value, tree.attr)
                if type(value) is ModuleValue
                else getattr(value, tree.attr)
            )
        except AttributeError as error:
            raise self.error(tree, str(error)) from None

    def call(self, at: Any, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        if type(function) is ModuleValue:
            return self._call_module(at, function, "__call__", args, kwargs)
        if type(function) is Method:
            call = (
                self._call_module if type(function.receiver) is ModuleValue else self._call_method
            )
            return call(at, function.receiver, function.name, args, kwargs)
        if not callable(function):
            raise self.error(at, "script can only call functions and modules that it knows now")
        if (result := self._call_special(at, function, args, kwargs)) is not NotImplemented:
            return result
        if mark := _markers.mark_of(function):
            if mark == "unused":
                return self.emit(
                    ANY,
                    _prims.raise_error,
                    "RuntimeError",
                    f"{function.__name__} is marked as unused, and was not compiled",
                )
            if mark == "ignore":
                args = [arg.node if type(arg) is ModuleValue else arg for arg in args]
                return self.graph.call_function(
                    function, args, kwargs, _operators.returned_by(function)
                )
        if isinstance(function, FunctionType) and not is_library(function):
            return self.inline(at, function, args, kwargs)
        if not is_data((args, kwargs)) and not is_constant((args, kwargs)):
            raise self.error(at, "a module cannot be an argument of this call in script")
        return self._call_library(at, function, args, kwargs)

    def _call_special(self, at: Any, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        if function in (_markers.is_scripting, _markers.is_tracing, warnings.warn):
            return function is _markers.is_scripting
        if function in (isinstance, _markers.is_instance):
            return self._is_instance(at, *args)
        if function in (hasattr, getattr) and type(args[0]) is ModuleValue and type(args[1]) is str:
            found = hasattr(args[0].module, args[1])
            if function is hasattr:
                return found
            return self.member(args[0], args[1]) if found or len(args) < 3 else args[2]
        if function in (len, enumerate, zip, reversed, list, tuple) and args:
            parts = [self.static_items(x) for x in (args if function is zip else args[:1])]
            if None not in parts and is_constant(args[len(parts) :]):
                result = function(*parts, *args[len(parts) :], **kwargs)
                return result if function in (len, list) else tuple(result)
        if isinstance(function, type) and hasattr(function, "_fields"):
            return function(*args, **kwargs)
        if hasattr(function, "program"):  # Already scripted or traced.
            program = function.program
            bound = program.signature.bind(*args, **kwargs)
            bound.apply_defaults()
            self.budget.spend(sum(1 for _ in program.graph.walk()))
            node = self.emit(program.result, control.CLOSURE, *bound.arguments.values())
            node.blocks = [program.graph.copy(parent=self.graph)]
            return node
        return NotImplemented

    def _is_instance(self, at: Any, value: Any, classes: Any) -> Any:
        classes = [
            getattr(cls, "__origin__", cls)
            for cls in (classes if type(classes) is tuple else (classes,))
        ]
        if type(value) is not Node:
            return isinstance(value.module if type(value) is ModuleValue else value, tuple(classes))
        names = tuple(cls.__name__ for cls in classes)
        if value.type.name in ("Any", "Optional", "number"):
            return self.emit(BOOL, _prims.is_instance, value, names)
        return value.type.name in names or _CLASSES.get(value.type.name) in classes

    def _call_module(
        self, at: Any, owner: ModuleValue, name: str, args: list[Any], kwargs: dict[str, Any]
    ) -> Any:
        module = owner.module
        is_call = name in ("__call__", "forward")
        if name in ("keys", "values", "items", "children", "named_children"):
            members = {
                key: self.member(owner, key) for key in module._modules or module._parameters
            }
            return tuple(
                getattr(
                    members, {"children": "values", "named_children": "items"}.get(name, name)
                )()
            )
        if name == "flatten_parameters":
            return None
        layer = library_layer(module) if is_call else None
        if layer is Sequential and not has_hooks(module) and len(args) == 1:
            for child in self.static_items(owner) or ():
                args = [self._call_module(at, child, "__call__", args, {})]
            return args[0]
        if layer or "_methods" in vars(module) or (name == "__call__" and has_hooks(module)):
            kind = _operators.returned_by(layer.forward) if layer else ANY
            kind = ANY if getattr(module, "return_indices", False) else kind
            return self.graph.call_function(
                _prims.call_module,
                (owner.node, "__call__" if is_call else name, *args),
                kwargs,
                kind,
            )
        name = "forward" if is_call else name
        if isinstance(inspect.getattr_static(type(module), name), staticmethod):
            return self.call(at, getattr(module, name), args, kwargs)
        return self.call(at, method_of(module, name), [owner, *args], kwargs)

    def _call_method(
        self, at: Any, value: Any, name: str, args: list[Any], kwargs: dict[str, Any]
    ) -> Any:
        kind = type_of(value).present
        if not is_data((value, args, kwargs)):
            raise self.error(at, "a Python value cannot be an argument of this call in script")
        if kind == TENSOR:
            is_backward = name == "backward"
            candidates = (
                [registry.find(name)] if is_backward else registry.overloads_of(name, "method")
            )
            if node := _operators.resolve(self.graph, candidates, "method", (value, *args), kwargs):
                return node
        if kind != ANY and not _prims.has_method(_CLASSES.get(kind.name, object), name):
            raise self.error(at, f"'{kind}' object has no attribute or method '{name}'")
        result = _method_type(kind, name, [*args, *kwargs.values()])
        return self.graph.call_function(_prims.call_method, (value, name, *args), kwargs, result)

    def _call_library(self, at: Any, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        name, candidates, form = getattr(function, "__name__", ""), [], "operator"
        if isinstance(function, (OpOverload, OpOverloadPacket)):
            named = [function] if isinstance(function, OpOverload) else function.op_overloads()
            candidates = [each.operator for each in named]
        elif function is rushlight.autograd.backward:
            candidates = [registry.find("backward.TensorList")]
            args = [[x] if type_of(x) == TENSOR else x for x in args]
        elif registry.overloads_of(name, "function") and overloads.public(name) is function:
            candidates, form = registry.overloads_of(name, "function"), "function"
        if node := _operators.resolve(self.graph, candidates, form, args, kwargs):
            return node
        if form == "operator" and len(candidates) == 1:
            return self.graph.call_function(
                candidates[0].public, args, kwargs, _operators.result_type(candidates[0])
            )
        if function is rushlight.autograd.grad:
            return self.graph.call_function(_prims.grad, args, kwargs, list_of(optional(TENSOR)))
        if _prims.name_of(function) is None and not _is_public_on_tensors(function):
            raise self.error(
                at, f"the Python function or class {name or function!r} is not supported in script"
            )
        is_static = function in _prims.PURE and is_constant((args, kwargs))
        if is_static and _prims.is_cheap(function, args):
            return function(*args, **kwargs)
        kinds = [_operators.result_type(op) for op in candidates]
        kind = (
            common(kinds) if kinds else _function_type(function, [type_of(x).present for x in args])
        )
        node = self.graph.call_function(function, args, kwargs, kind)
        is_lazy = kind.name == "List" and function is not range and function is not list
        return self.emit(kind, list, node) if is_lazy else node


def _is_public_on_tensors(function: Any) -> bool:
    """Script may call such a function. Only those that `_prims` names can also be saved."""
    is_public = (
        isinstance(function, FunctionType) and vars(rushlight).get(function.__name__) is function
    )
    return is_public and _takes_tensors(function)


def _function_type(function: Any, kinds: list[Type]) -> Type:
    if function in _BUILTIN_TYPES or function.__module__ == "math":
        return _BUILTIN_TYPES.get(
            function, ANY if function in (math.frexp, math.modf, math.prod) else FLOAT
        )
    if function in (list, sorted, reversed):
        return list_of(kinds[0].element if kinds else ANY)
    if function in (zip, enumerate):
        items = [kind.element for kind in kinds] if function is zip else [INT, kinds[0].element]
        return list_of(Type("Tuple", tuple(items)))
    if function in (min, max, abs) and all(kind in (*NUMBERS, TENSOR) for kind in kinds):
        return common(kinds)
    return _operators.returned_by(function)


def _method_type(kind: Type, name: str, args: list[Any]) -> Type:
    if name in ("size", "stride"):
        return INT if args else list_of(INT)
    if kind == TENSOR:
        kinds = [_operators.result_type(op) for op in registry.overloads_of(name, "method")]
        return common(kinds) if kinds else _operators.returned_by(getattr(Tensor, name))
    if kind.name == "Dict":
        key, value = kind.items
        views = {
            "keys": list_of(key),
            "values": list_of(value),
            "items": list_of(Type("Tuple", kind.items)),
        }
        found = value if len(args) > 1 or name != "get" else optional(value)
        return views.get(name, found if name in ("get", "pop", "setdefault") else ANY)
    return kind.element if name == "pop" else STR if name in ("format", "join") else ANY
