"""Writes the signature and doc string of each generated function, for editors and type checkers."""

from __future__ import annotations

import importlib
import inspect
import pathlib
from collections.abc import Iterator, Sequence
from types import FunctionType
from typing import Any

from rushlight import _api
from rushlight._core import dtypes, registry
from rushlight._core.operator import Operator
from rushlight._core.schema import Argument
from rushlight._core.tensor import Tensor

DIRECTORY = pathlib.Path(__file__).parent
_MODULES = {
    "functions": "", "linalg": ".linalg", "fft": ".fft", "special": ".special",
    "functional": ".nn.functional",
}  # fmt: skip
# Python's own names are prefixed, since `torch.int` and `Tensor.bool` hide them.
_HEADER = """\
# Generated from the operator declarations by `python -m rushlight._stubs`. Do not edit.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="overload-overlap,overload-cannot-match,misc"
from builtins import bool as _bool, complex as _complex, float as _float, int as _int
from collections.abc import Sequence
from typing import Any, overload

from rushlight._core.devices import Device, Layout, MemoryFormat
from rushlight._core.dtypes import DType
from rushlight._core.generator import Generator
from rushlight._core.tensor import Tensor

"""
_TYPES = {
    "int": "_int", "SymInt": "_int", "float": "_float", "SymFloat": "_float", "bool": "_bool",
    "SymBool": "_bool", "Scalar": "_complex", "complex": "_complex", "ScalarType": "DType",
    "Device": "Device | str", "Storage": "Any",
}  # fmt: skip
_EXTRA = {"spread": "_int | Sequence[_int]", "requires_grad": "_bool", "out": "Any"}


def _parameter_type(argument: Argument, op: Operator) -> str:
    kind = argument.type
    item = _TYPES.get(kind.base, kind.base) + " | _complex" * (argument.name in op.numbers)
    if kind.base == "Scalar":
        item += " | Tensor"
    text = f"Sequence[{item}{' | None' * kind.optional_items}]" if kind.is_list else item
    return f"{item} | " * bool(kind.length) + text + " | None" * kind.optional


def _result_type(op: Operator) -> str:
    returns = op.schema.returns
    if op.name.startswith("_foreach_") and not returns:
        return "Sequence[Tensor]"
    if len(returns) > 1 and all(result.name for result in returns):
        return "Any"  # A tuple that also has named fields.
    names = [
        "Any" if x.type.base == "Scalar" else _TYPES.get(x.type.base, x.type.base) for x in returns
    ]
    names = [f"tuple[{name}, ...]" if x.type.is_list else name for name, x in zip(names, returns)]
    return f"tuple[{', '.join(names)}]" if len(names) > 1 else names[0] if names else "None"


def _signature(op: Operator, form: str) -> str:
    """Annotate the real entry point's parameters, leaving out NumPy's names for them."""
    code = op.code
    declared = {code.public_name(at, form): x for at, x in enumerate(code.arguments)}
    parameters = []
    for name, parameter in inspect.signature(code.entry_point(form)).parameters.items():
        if name not in declared and name not in _EXTRA:
            continue
        text = _parameter_type(declared[name], op) if name in declared else _EXTRA[name]
        default = parameter.default
        if default is not parameter.empty:
            is_literal = default is None or type(default) in (bool, int, str)
            default = default if is_literal else _Text("...")
        annotation = parameter.empty if name == "self" else _Text(text)
        parameters.append(parameter.replace(annotation=annotation, default=default))
    return f"{inspect.Signature(parameters)} -> {_result_type(op)}"


class _Text(str):
    __repr__ = str.__str__


def _definitions(name: str, overloads: Sequence[Operator], form: str) -> Iterator[str]:
    signatures = {_signature(op, form): " ".join((op.__doc__ or "").split()) for op in overloads}
    for signature, doc in signatures.items():
        yield from ["@overload"] * (len(signatures) > 1)
        yield f"def {name}{signature}: {doc!r}"


def _operators_behind(value: Any, form: str) -> list[Operator]:
    if not isinstance(value, FunctionType) or value.__module__ != "rushlight":
        return []
    return registry.overloads_of(value.__name__, form) or registry.overloads_of(value.__name__)


def _functions(owner: Any, form: str) -> Iterator[str]:
    generated = registry.pending if owner.__name__ == "rushlight" else ()
    for name in sorted({*dir(owner), *generated}):
        if not name.startswith("__"):
            yield from _definitions(name, _operators_behind(getattr(owner, name, None), form), form)


def _top_level_names() -> Iterator[str]:
    """The names that `rushlight/__init__.py` adds in bulk, out of a type checker's sight."""
    yield from (f"{name}: DType" for name in dtypes.BY_NAME | dtypes.ALIASES)
    for name, value in sorted(_api.exports.items()):
        if _operators_behind(value, "function"):
            continue
        module = getattr(value, "__module__", "")
        written_as = value.__code__.co_qualname if isinstance(value, FunctionType) else None
        if module.startswith("rushlight._api.") and name in (written_as, _class_name(value)):
            yield f"from {module} import {name} as {name}"
        elif overloads := registry.overloads_of(name):
            yield from _definitions(name, overloads, "function")
        else:
            yield f"{name}: Any"


def _class_name(value: Any) -> str | None:
    return value.__name__ if isinstance(value, type) else None


def stubs() -> dict[str, str]:
    """Return the text of each stub file, by its name."""
    files = {
        name: list(_functions(importlib.import_module(f"rushlight{suffix}"), "function"))
        for name, suffix in _MODULES.items()
    }
    files["functions"] += _top_level_names()
    files["methods"] = ["class Methods:", *(f"    {x}" for x in _functions(Tensor, "method"))]
    return {f"{name}.pyi": _HEADER + "\n".join(lines) + "\n" for name, lines in files.items()}
