"""Checks Python arguments against a schema and puts them in one canonical, hashable form."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import devices, dtypes
from rushlight._core.schema import Argument
from rushlight._core.sizes import Sym
from rushlight._core.symbolic import Unknown
from rushlight._core.tensor import Tensor

Converter = Callable[[Any], Any]
NUMBERS = (bool, int, float, complex)
# The usual arguments that hold no tensor.
_ATOMS = frozenset({*NUMBERS, type(None), str, dtypes.DType})
_PYTHON_TYPES = {
    float: dtypes.float64,
    int: dtypes.int64,
    bool: dtypes.bool,
    complex: dtypes.complex128,
}


class _Missing:
    def __repr__(self) -> str:
        return "<required>"


MISSING = _Missing()


def is_tensor_like(value: Any) -> bool:
    return isinstance(value, Tensor) or hasattr(type(value), "__torch_function__")


def _tensor(value: Any) -> Any:
    if not is_tensor_like(value):
        raise TypeError
    return value


def _number(value: Any) -> Any:
    if type(value) in NUMBERS or isinstance(value, Unknown):
        return value
    if isinstance(value, np.generic) and type(value.item()) in NUMBERS:
        return value.item()
    if isinstance(value, Tensor) and value.ndim == 0 and not value.requires_grad:
        return value.item()
    if isinstance(value, int):
        return int(value)
    if isinstance(value, (float, complex)):
        return value  # A subclass, or a symbolic float.
    raise TypeError


def _tensor_or_number(value: Any) -> Any:
    return value if is_tensor_like(value) else _number(value)


def _int(value: Any) -> int | Unknown:
    if isinstance(value, bool):
        raise TypeError
    return value if isinstance(value, Unknown) else operator.index(value)


def _float(value: Any) -> Any:
    number = _number(value)
    if type(number) is Sym:
        return number.as_float()
    return number if isinstance(number, (float, Unknown)) else float(number)


def _bool(value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise TypeError
    return bool(value)


def _dtype(value: Any) -> dtypes.DType:
    if isinstance(value, type) and value in _PYTHON_TYPES:
        return _PYTHON_TYPES[value]
    return _instance_of(dtypes.DType)(value)


def _generator(value: Any) -> Any:
    if not hasattr(value, "initial_seed"):
        raise TypeError
    return value


def _instance_of(cls: type) -> Converter:
    def convert(value: Any) -> Any:
        if not isinstance(value, cls):
            raise TypeError
        return value

    return convert


_CONVERTERS: dict[str, Converter] = {
    "Tensor": _tensor,
    "Scalar": _number,
    "complex": _number,
    "int": _int,
    "SymInt": _int,
    "float": _float,
    "SymFloat": _float,
    "bool": _bool,
    "SymBool": _bool,
    "str": _instance_of(str),
    "ScalarType": _dtype,
    "Layout": _instance_of(devices.Layout),
    "MemoryFormat": _instance_of(devices.MemoryFormat),
    "Device": devices.Device,
    "Generator": _generator,
}


def _optional(convert: Converter) -> Converter:
    return lambda value: None if value is None else convert(value)


def _list_of(convert: Converter, exact: type | None, length: int | None) -> Converter:
    def convert_list(values: Any) -> tuple[Any, ...]:
        if not isinstance(values, (tuple, list)):
            if length is None or exact is Tensor:
                raise TypeError
            return (convert(values),) * length
        for value in values:
            if type(value) is not exact and not (exact is Tensor and isinstance(value, Tensor)):
                return tuple(map(convert, values))
        return tuple(values)

    return convert_list


# A schema calls these integers.
_SHOWN_AS = {
    "ScalarType": "torch.dtype",
    "Layout": "torch.layout",
    "MemoryFormat": "torch.memory_format",
}


def converter(argument: Argument, takes_numbers: bool = False) -> Converter:
    """Return the function that normalises a value for `argument`, or raises `TypeError`."""
    kind = argument.type
    convert = _CONVERTERS.get(kind.base, lambda value: value)
    convert = _tensor_or_number if takes_numbers else convert
    if kind.is_list:
        exact = {"Tensor": Tensor, "int": int, "SymInt": int}.get(kind.base)
        convert = _list_of(
            _optional(convert) if kind.optional_items else convert, exact, kind.length
        )

    def checked(value: Any) -> Any:
        if value is None and kind.optional:
            return None
        try:
            return convert(value)
        except TypeError:
            pass
        if value is MISSING:
            raise TypeError(f"missing required argument '{argument.name}'")
        wanted = _SHOWN_AS.get(kind.base, kind)
        raise TypeError(f"argument '{argument.name}' must be {wanted}, not {_describe(value)}")

    return checked


def _describe(value: Any) -> str:
    if isinstance(value, (tuple, list)):
        items = dict.fromkeys(type(item).__name__ for item in value)
        return f"{type(value).__name__} of {', '.join(items)}"
    return type(value).__name__


def tensors_in(values: Any) -> list[Any]:
    """Return the tensors among a call's arguments or results, in order."""
    found = []
    for value in values if isinstance(values, (tuple, list)) else (values,):
        if type(value) in _ATOMS:
            continue
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, (tuple, list)):
            found += tensors_in(value)
    return found


def map_tensors(function: Callable[[Tensor], Any], value: Any) -> Any:
    """Return arguments or results with `function` applied to each tensor."""
    if isinstance(value, Tensor):
        return function(value)
    if isinstance(value, (tuple, list)):
        return type(value)([x if type(x) in _ATOMS else map_tensors(function, x) for x in value])
    return value


def specs_of(args: Any) -> Any:
    return map_tensors(operator.attrgetter("_spec"), args)
