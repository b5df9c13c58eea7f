"""Writes a schema from a function's annotations."""

from __future__ import annotations

import collections.abc
import inspect
import math
import types
import typing
from collections.abc import Callable, Iterable
from typing import Any

import rushlight
from rushlight._core.devices import Device
from rushlight._core.dtypes import DType
from rushlight._core.tensor import Tensor

_BASES: dict[Any, str] = {
    Tensor: "Tensor", int: "SymInt", float: "float", bool: "bool", str: "str",
    DType: "ScalarType", Device: "Device",
}  # fmt: skip
_NUMBER = {int, float, bool}


def _type_of(hint: Any) -> str | None:
    origin, members = typing.get_origin(hint), set(typing.get_args(hint))
    if origin in (typing.Union, types.UnionType):
        present = members - {type(None)}
        inner = (
            _type_of(*present) if len(present) == 1 else "Scalar" if present == _NUMBER else None
        )
        return inner and inner + "?" * (present != members)
    if origin in (list, collections.abc.Sequence) and len(members) == 1:
        item = _type_of(*members)
        return f"{item}[]" if item and "[" not in item else None
    return _BASES.get(hint)


def _default_of(value: Any, name: str) -> str:
    if isinstance(value, DType):
        return value.name
    if isinstance(value, (str, Device)):
        return '"' + str(value).encode("unicode_escape").decode().replace('"', '\\"') + '"'
    if value is None or (type(value) in _NUMBER and not math.isnan(value)):
        return repr(value)
    raise ValueError(f"Parameter {name} has an unsupported default value {value!r}")


def _returns_of(hint: Any) -> str:
    if hint is type(None):
        return "()"
    several = typing.get_origin(hint) is tuple
    results = [_type_of(item) for item in (typing.get_args(hint) if several else [hint])]
    if not all(result and "?" not in result for result in results):
        raise ValueError(f"Return has unsupported type {hint}")
    return f"({', '.join(map(str, results))})" if several else str(results[0])


def _argument_of(parameter: inspect.Parameter, hint: Any, alias: str) -> str:
    name, text = parameter.name, _type_of(hint)
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise ValueError(f"Parameter {name} is positional-only, or varargs, which a schema lacks")
    if parameter.annotation is parameter.empty:
        raise ValueError(f"Parameter {name} must have a type annotation")
    if text is None:
        raise ValueError(f"Parameter {name} has unsupported type {hint}")
    if alias and not text.startswith("Tensor"):
        raise ValueError(f"Parameter {name} is in mutates_args, but only tensors can be mutated")
    text = f"{text.replace('Tensor', f'Tensor{alias}')} {name}"
    if parameter.default is parameter.empty:
        return text
    return f"{text}={_default_of(parameter.default, name)}"


def infer_schema(
    prototype_function: Callable[..., Any],
    /,
    *,
    mutates_args: str | Iterable[str],
    op_name: str | None = None,
) -> str:
    """Return the schema of an annotated function. `mutates_args` may be "unknown", for all."""
    parameters = inspect.signature(prototype_function).parameters
    names = getattr(inspect.unwrap(prototype_function), "__globals__", {})
    hints = typing.get_type_hints(
        prototype_function, {"torch": rushlight, "Tensor": Tensor} | names
    )
    if "return" not in hints:
        raise ValueError("No return type annotation was provided")
    if mutates_args == "unknown":
        mutates_args = [x for x in parameters if "Tensor" in (_type_of(hints.get(x)) or "")]
    elif isinstance(mutates_args, str):
        raise ValueError('mutates_args must be a sequence of names, or the string "unknown"')
    written = set(mutates_args)
    if unknown := written - parameters.keys():
        raise ValueError(f"{unknown} in mutates_args were not found in the function's signature")
    items: list[str] = []
    for at, (name, parameter) in enumerate(parameters.items()):
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in items:
            items.append("*")
        items.append(_argument_of(parameter, hints.get(name), f"(a{at}!)" * (name in written)))
    return f"{op_name or ''}({', '.join(items)}) -> {_returns_of(hints['return'])}"
