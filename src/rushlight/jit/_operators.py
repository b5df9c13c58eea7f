"""Finding the overload and the result's type for a call, from the types of its arguments."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Sequence
from typing import Any

from rushlight._core import overloads
from rushlight._core.devices import CPU, META
from rushlight._core.dtypes import float32
from rushlight._core.operator import Operator
from rushlight._core.overrides import as_call
from rushlight._core.spec import Spec
from rushlight._core.tensor import wrap
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import Node, map_arg, nodes_in
from rushlight.jit._source import parse_type
from rushlight.jit._types import ANY, NONE, Type, from_annotation, from_schema, type_of

_EXAMPLES = {
    "int": 1,
    "float": 1.0,
    "number": 1.0,
    "bool": True,
    "str": "",
    "NoneType": None,
    "Device": CPU,
}
_EXAMPLES["Tensor"] = wrap(None, Spec((1,), float32, META))


def _example(kind: Type) -> Any:
    """Return a value of a type, for the converters to judge. Raises `KeyError` for `Any`."""
    if kind.name in ("List", "Tuple"):
        return [_example(item) for item in kind.items]
    return _example(kind.present) if kind.name == "Optional" else _EXAMPLES[kind.name]


@functools.cache
def _entry(op: Operator, form: str) -> Any:
    return op.code.entry_point(form)


def resolve(
    graph: Graph,
    candidates: Sequence[Operator],
    form: str,
    args: Sequence[Any],
    kwargs: dict[str, Any],
) -> Node | None:
    """Add a call of the overload that fits, or return None if only the values can tell which."""
    if kwargs.keys() & {"out", "requires_grad"} or any(
        type_of(x) == ANY for x in nodes_in((args, kwargs))
    ):
        return None
    try:
        examples = map_arg((tuple(args), kwargs), lambda node: _example(node.type))
    except KeyError:
        return None
    for op in candidates:
        judged = overloads._bind(op, form, _entry(op, form), *examples)
        if judged is not None and overloads._accepts(op, judged, strict=True):
            given = overloads._bind(op, form, _entry(op, form), tuple(args), kwargs)
            spread = op.code.spread_argument(form)
            if type(given.get(spread)) is tuple and [
                type_of(x).present.name for x in given[spread]
            ] in (["List"], ["Tuple"]):
                given[spread] = given[spread][0]
            values = [given.get(at, default) for at, default in enumerate(op.code.defaults)]
            return graph.call_function(op.public, *as_call(op, values, "operator"), result_type(op))
    return None


def result_type(op: Operator) -> Type:
    returns = op.schema.returns
    kinds = tuple(from_schema(result.type) for result in returns)
    if len(kinds) > 1:
        return Type("Tuple", kinds, tuple(result.name for result in returns))
    return kinds[0] if kinds else NONE


def hinted(hint: Any, function: Any) -> Type:
    """Return the type of an annotation that was written near `function`, or else `Any`."""
    try:
        if type(hint) is str:
            return parse_type(hint, inspect.unwrap(function).__globals__)
        return from_annotation(hint)
    except (NameError, AttributeError, TypeError):
        return ANY


def returned_by(function: Any) -> Type:
    """Return the type that a function of the library says it returns."""
    return hinted(getattr(function, "__annotations__", {}).get("return", Any), function)
