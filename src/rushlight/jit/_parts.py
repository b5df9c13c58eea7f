"""Compiles attributes and subscripts, of modules and of data."""

from __future__ import annotations

import inspect
import operator
import typing
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight._graphs.node import Node
from rushlight.fx.graph_module import is_library
from rushlight.jit import _operators, _prims
from rushlight.jit._expressions import Expressions
from rushlight.jit._types import ANY, BOOL, DEVICE, INT, TENSOR, list_of, optional, type_of
from rushlight.jit._values import Method, ModuleValue, is_constant, is_data
from rushlight.nn import Module

_ATTRIBUTE_TYPES = {
    "shape": list_of(INT),
    "ndim": INT,
    "device": DEVICE,
    "dtype": ANY,
    "layout": ANY,
    "requires_grad": BOOL,
    "grad": optional(TENSOR),
}


class Parts(Expressions):
    def member(self, owner: ModuleValue, name: str) -> Any:
        """Return a module's attribute. It is read on each run, unless it is declared constant."""
        module = owner.module
        if name not in vars(module) and callable(getattr(type(module), name, None)):
            return Method(owner, name)
        if name in vars(module).get("_methods", ()):
            return Method(owner, name)
        value = getattr(module, name)
        if isinstance(value, Module):
            return ModuleValue(value, self.emit(ANY, _prims.get_attr, owner.node, name))
        hint = _hints(type(module)).get(name)
        is_final = name in getattr(module, "__constants__", ()) or typing.Final in (
            hint,
            typing.get_origin(hint),
        )
        is_own = name in vars(module) or isinstance(value, Tensor)
        if is_final or not is_own or not is_data(value) or (value is None and hint is None):
            return value
        declared = ANY if hint is None else _operators.hinted(hint, type(module).forward)
        return self.emit(
            type_of(value) if declared == ANY and value is not None else declared,
            _prims.get_attr,
            owner.node,
            name,
        )

    def on_Attribute(self, tree: Any) -> Any:
        value, name = self.evaluate(tree.value), tree.attr
        try:
            if type(value) is ModuleValue:
                return self.module_attribute(tree, value, name)
            if type(value) is not Node and not isinstance(value, (Tensor, list, str, dict)):
                return getattr(value, name)
        except AttributeError as error:
            raise self.error(tree, str(error)) from None
        kind = type_of(value).present
        if name in kind.fields:
            return self.emit(
                kind.items[kind.fields.index(name)],
                operator.getitem,
                value,
                kind.fields.index(name),
            )
        if kind == TENSOR and (name in _prims.TENSOR_ATTRIBUTES or name == "shape"):
            result = _ATTRIBUTE_TYPES.get(name, BOOL if name.startswith("is_") else TENSOR)
            return self.emit(result, _prims.attribute, value, name)
        if kind not in (ANY, DEVICE):
            raise self.error(tree, f"'{kind}' object has no attribute '{name}'")
        return self.emit(_ATTRIBUTE_TYPES.get(name, ANY), _prims.attribute, value, name)

    def module_attribute(self, at: Any, owner: ModuleValue, name: str) -> Any:
        raise NotImplementedError

    def on_Subscript(self, tree: Any) -> Any:
        return self.item(tree, self.evaluate(tree.value), self.evaluate(tree.slice))

    def item(self, at: Any, value: Any, index: Any) -> Any:
        kind = type_of(value).present
        is_static = type(value) is not Node and not isinstance(value, Tensor)
        if is_constant(index) and (is_static or kind.name == "Tuple"):
            try:
                if type(value) is ModuleValue and type(index) is str:
                    return self.member(value, index)
                if type(value) is ModuleValue or not is_static:
                    value = tuple(self.static_items(value) or ())
                return value[index]
            except (LookupError, TypeError, AttributeError) as error:
                raise self.error(at, f"cannot take this item: {error}") from None
        if not is_data((value, index)):
            raise self.error(at, "only a constant can index a container of modules")
        if kind.name == "Dict":
            kind = kind.items[1]
        elif type(index) is not slice or kind.name == "Tuple":
            kind = kind.element
        return self.emit(kind, operator.getitem, value, index)


def _hints(cls: type) -> dict[str, Any]:
    """Return the annotations of a module's class and bases, apart from the library's."""
    own = [base for base in reversed(cls.__mro__) if not is_library(base)]
    return {name: hint for base in own for name, hint in inspect.get_annotations(base).items()}
