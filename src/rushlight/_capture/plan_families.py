"""Eager calls whose sizes keep changing: signatures that differ only in those share a program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._capture.native_calls import SizedCall
from rushlight._capture.variants import stride_rules, with_shape
from rushlight._core.operator import Operator
from rushlight._core.sizes import VARYING, Sizes
from rushlight._core.spec import Spec

# A model's layers give a dimension a few values. With this many, it follows the data.
_MANY_VALUES = 8
_MAX_FORMS = 1024


class Family:
    """Signatures that are the same apart from the values of some sizes."""

    def __init__(self, call: SizedCall) -> None:
        self.call = call
        self.heat = self.cost = 0  # Of all its members so far, and of the latest call.


# For each form of call: the values that each of its sizes has had, and its families.
_forms: dict[Any, tuple[list[set[int]], dict[Any, Family]]] = {}


def _map_sizes(
    op: Operator, key: Any, on_spec: Callable[..., Any], on_size: Any
) -> tuple[Any, ...]:
    def visit(part: Any, is_size: bool) -> Any:
        if type(part) is tuple:
            return tuple([visit(item, is_size) for item in part])
        if type(part) is Spec:
            return on_spec(part, [on_size(size) for size in part.shape])
        return on_size(part) if is_size and type(part) is int else part

    return tuple([visit(x, arg.type.base == "SymInt") for x, arg in zip(key, op.code.arguments)])


def _layout(spec: Spec, shape: Sequence[Any]) -> Any:
    return spec.dtype, spec.device.type, spec.conj, spec.neg, tuple(shape), stride_rules(spec)


def find(op: Operator, key: Any, execute: Callable[..., Any]) -> tuple[Family, Any] | None:
    """Return the family of a plan's key and its sizes there, if any of those keep changing."""
    numbers: list[int] = []
    form = _map_sizes(op, key, _layout, lambda x: numbers.append(x) if x in VARYING else x)
    if len(_forms) >= _MAX_FORMS:
        _forms.clear()
    seen, families = _forms.setdefault((op, form), ([set() for _ in numbers], {}))
    sizes: dict[int, int] = {}  # Equal ones are one scalar.
    pattern: list[Any] = []
    for values, number in zip(seen, numbers):
        if len(values) < _MANY_VALUES:
            values.add(number)
        is_many = len(values) >= _MANY_VALUES
        pattern.append((sizes.setdefault(number, len(sizes)),) if is_many else number)
    if not sizes:
        return None
    if (family := families.get(tuple(pattern))) is None:
        call = SizedCall(execute, _templates(op, key, pattern, list(sizes)), str(op))
        family = families[tuple(pattern)] = Family(call)
    return family, tuple(sizes)


def _templates(op: Operator, key: Any, pattern: Sequence[Any], sizes: Sequence[int]) -> list[Any]:
    space = Sizes(frozen=True)
    parts = iter([space.scalar(x[0], sizes[x[0]]) if type(x) is tuple else x for x in pattern])
    sized = _map_sizes(op, key, with_shape, lambda x: next(parts) if x in VARYING else x)

    def template(part: Any, is_size: bool) -> Any:
        if type(part) is tuple and not is_size:
            return tuple([template(item, False) for item in part])
        return part if is_size or type(part) is Spec else None

    kinds = [argument.type.base for argument in op.code.arguments]
    return [
        template(part, kind == "SymInt") if kind in ("SymInt", "Tensor") else None
        for part, kind in zip(sized, kinds)
    ]
