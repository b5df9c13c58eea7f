"""Script's types. `Any` fits everything: such a value is checked when it is used."""

from __future__ import annotations

import dataclasses
import functools
import types
import typing
from typing import Any

import numpy as np

from rushlight._core.devices import Device
from rushlight._core.schema import Type as SchemaType
from rushlight._core.tensor import Tensor
from rushlight._graphs.node import Node

MAX_VALUE_NESTING, MAX_TYPE_SIZE = 50, 100_000


@dataclasses.dataclass(frozen=True)
class Type:
    name: str
    items: tuple[Type, ...] = ()
    fields: tuple[str, ...] = dataclasses.field(default=(), compare=False)  # Of a named tuple.
    # Types share their parts, so a few lines of script could make one of any size.
    size: int = dataclasses.field(init=False, compare=False)
    depth: int = dataclasses.field(init=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", 1 + sum(item.size for item in self.items))
        object.__setattr__(self, "depth", 1 + max((item.depth for item in self.items), default=0))
        if self.size > MAX_TYPE_SIZE or self.depth > MAX_VALUE_NESTING:
            raise ValueError(
                f"a type has over {MAX_TYPE_SIZE} parts, or is nested over {MAX_VALUE_NESTING} deep"
            )

    def __str__(self) -> str:
        return self.name + f"[{', '.join(map(str, self.items))}]" * bool(self.items)

    __repr__ = __str__
    annotation_str = property(__str__)

    def kind(self) -> str:
        return f"{self.name[0].upper()}{self.name[1:].removesuffix('Type')}Type"

    @property
    def present(self) -> Type:
        """The type of a value that turns out not to be None."""
        return self.items[0] if self.name == "Optional" else self

    @property
    def element(self) -> Type:
        """The type of what iteration gives."""
        if self.name == "Tuple":
            return common(self.items)
        return self.items[0] if self.items else self if self in (TENSOR, STR) else ANY


ANY, TENSOR, NONE, NUMBER = map(Type, ("Any", "Tensor", "NoneType", "number"))
INT, FLOAT, BOOL, STR, DEVICE = map(Type, ("int", "float", "bool", "str", "Device"))
NUMBERS = (BOOL, INT, FLOAT, NUMBER)
_BY_CLASS = {
    int: INT,
    float: FLOAT,
    bool: BOOL,
    str: STR,
    type(None): NONE,
    Device: DEVICE,
    Tensor: TENSOR,
}
_CLASSES: dict[str, Any] = {kind.name: cls for cls, kind in _BY_CLASS.items()} | {
    "List": (list, tuple), "Tuple": (tuple, list), "Dict": dict, "number": (int, float, complex),
}  # fmt: skip


def list_of(item: Type) -> Type:
    return Type("List", (item,))


def optional(item: Type) -> Type:
    return item if item in (ANY, NONE) else Type("Optional", (item.present,))


def unify(first: Type, second: Type) -> Type | None:
    """Return the type that covers both, if there is one."""
    if first == second or ANY in (first, second):
        return first if first == second else ANY
    if NONE in (first, second):
        return optional(second if first == NONE else first)
    if "Optional" in (first.name, second.name):
        both = unify(first.present, second.present)
        return both and optional(both)
    if first in NUMBERS and second in NUMBERS:
        return NUMBER
    if first.name != second.name or len(first.items) != len(second.items):
        return None
    items = [unify(*pair) for pair in zip(first.items, second.items)]
    return Type(first.name, tuple(filter(None, items)), first.fields) if all(items) else None


def common(kinds: Any) -> Type:
    return functools.reduce(lambda a, b: unify(a, b) or ANY, kinds) if kinds else ANY


def type_of(value: Any) -> Type:
    """Return the type of a node, a constant, or a container of them."""
    if type(value) is Node:
        return value.type or ANY
    if isinstance(value, tuple):
        return Type("Tuple", tuple(map(type_of, value)), getattr(value, "_fields", ()))
    if isinstance(value, list):
        return list_of(common(list(map(type_of, value))))
    if isinstance(value, dict):
        return Type("Dict", tuple(type_of(list(part)).element for part in (value, value.values())))
    return TENSOR if isinstance(value, Tensor) else _BY_CLASS.get(type(value), ANY)


def from_annotation(hint: Any) -> Type:
    origin, args = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Final:
        return from_annotation(args[0])
    if origin in (typing.Union, types.UnionType):
        return common(list(map(from_annotation, args)))
    if origin in (list, dict, tuple) and args and ... not in args:
        return Type(origin.__name__.title(), tuple(map(from_annotation, args)))
    if not isinstance(hint, type):
        return NONE if hint is None else ANY
    if hasattr(hint, "_fields"):
        hints = typing.get_type_hints(hint)
        return Type(
            "Tuple",
            tuple(from_annotation(hints.get(x, Tensor)) for x in hint._fields),
            hint._fields,
        )
    return TENSOR if issubclass(hint, Tensor) else _BY_CLASS.get(hint, ANY)


def from_schema(declared: SchemaType) -> Type:
    by_name = {kind.name: kind for kind in (*_BY_CLASS.values(), NUMBER)}
    is_code = declared.base in ("ScalarType", "Layout", "MemoryFormat")
    kind = ANY if is_code else by_name.get(str(SchemaType(declared.base)), ANY)
    return list_of(kind) if declared.is_list else kind


def admit(kind: Type, value: Any) -> Any:
    """Return a Python argument as script holds a value of this type. Raises `TypeError`."""
    name = kind.name
    if name == "Any" or (name == "Optional" and value is None):
        return value
    if name == "Optional":
        return admit(kind.present, value)
    if name in ("int", "float", "bool") and type(value) is not _CLASSES[name]:
        if isinstance(value, (np.generic, Tensor)) and not value.ndim:
            value = value.item()
        if type(value) in (bool, int) and name != "bool":
            value = _CLASSES[name](value)
    if name == "Device" and isinstance(value, str):
        return Device(value)
    if not isinstance(value, _CLASSES[name]) or (
        type(value) is int and not -(2**63) <= value < 2**63
    ):
        raise TypeError
    if name == "List":
        return [admit(kind.element, item) for item in value]
    if name == "Dict":
        return {admit(kind.items[0], key): admit(kind.items[1], x) for key, x in value.items()}
    if name == "Tuple":
        if len(value) != len(kind.items):
            raise TypeError
        items = tuple(map(admit, kind.items, value))
        return type(value)(*items) if hasattr(value, "_fields") else items
    return value
