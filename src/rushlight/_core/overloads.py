"""The public function or method for a name: one entry point, or a choice among overloads."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._core import registry
from rushlight._core.arguments import MISSING
from rushlight._core.operator import Operator
from rushlight._core.tensor import Tensor


@functools.cache
def public(name: str, form: str = "function") -> Callable[..., Any]:
    """Return the function or method called `name`. Raises `AttributeError` if there is none."""
    overloads = registry.overloads_of(name, form)
    if not overloads:
        raise AttributeError(f"there is no operator called {name!r}")
    if len(overloads) == 1:
        return overloads[0].code.entry_point(form, name)
    return resolver(name, form, overloads)


def resolver(
    name: str, form: str, overloads: Sequence[Operator], shown: Any = None
) -> Callable[..., Any]:
    """Return a function that calls the first overload that accepts its arguments."""
    by_shape: dict[Any, Callable[..., Any]] = {}
    chosen: dict[Any, Callable[..., Any]] = {}
    chosen_finely: dict[Any, Callable[..., Any]] = {}

    @functools.cache
    def entry_of(op: Operator) -> Callable[..., Any]:
        return op.code.entry_point(form, name, shown or resolve)

    def choose(args: tuple[Any, ...], kwargs: dict[str, Any], shape: Any, key: Any) -> Any:
        fine_key = (shape, *map(_kind_of, args), *map(_kind_of, kwargs.values()))
        if fine_key in chosen_finely:
            return chosen_finely[fine_key]
        bound = {op: _bind(op, form, entry_of(op), args, kwargs) for op in overloads}
        fitting = {op: values for op, values in bound.items() if values is not None}
        if len(fitting) == 1 and form != "operator":
            return by_shape.setdefault(shape, entry_of(*fitting))
        for strict in (True, False):
            for op, values in fitting.items():
                if _accepts(op, values, strict):
                    # A loose match depends on more than types, and so does a list of tensors.
                    chosen_finely[fine_key] = entry_of(op)
                    if strict and not _has_tensor_lists(overloads):
                        chosen[key] = entry_of(op)
                    return entry_of(op)
        given = [type(arg).__name__ for arg in args]
        given += [f"{keyword}={type(arg).__name__}" for keyword, arg in kwargs.items()]
        raise (RuntimeError if form == "operator" else TypeError)(
            f"{name}() received an invalid combination of arguments: got ({', '.join(given)}), "
            f"but expected one of:" + "".join(f"\n * {op.schema}" for op in overloads)
        )

    def resolve(*args: Any, **kwargs: Any) -> Any:
        # Often the number of arguments and their names settle it, which is quicker to test.
        shape = (len(args), *kwargs) if kwargs else len(args)
        entry = by_shape.get(shape)
        if entry is None:
            if shape == 2:
                key: Any = (type(args[0]), type(args[1]))
            else:
                key = (shape, *map(type, args), *map(type, kwargs.values()))
            entry = chosen.get(key) or choose(args, kwargs, shape, key)
        return entry(*args, **kwargs) if kwargs else entry(*args)

    resolve.__name__ = resolve.__qualname__ = name
    resolve.__module__ = "rushlight"
    resolve.__doc__ = "\n\n".join(dict.fromkeys(op.__doc__ for op in overloads if op.__doc__))
    return resolve


def _kind_of(value: Any) -> Any:
    """Return all about a value that decides which parameters take it."""
    if isinstance(value, (tuple, list)):
        return frozenset(map(_kind_of, value))
    if isinstance(value, Tensor):
        spec = value._spec
        # One with a single element may stand for a number. A symbolic size is not compared.
        single = type(spec.numel) is int and spec.numel == 1
        return (spec.dtype, spec.ndim, value.requires_grad) if single else Tensor
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim
    return (value,) if isinstance(value, type) else type(value)


def _has_tensor_lists(overloads: Sequence[Operator]) -> bool:
    """Return whether overloads differ only in what a list holds, which `type` cannot tell."""
    lists = {
        (at, argument.type.base == "Tensor")
        for op in overloads
        for at, argument in enumerate(op.schema.arguments)
        if argument.type.is_list
    }
    return any((at, not of_tensors) in lists for at, of_tensors in lists)


def _bind(
    op: Operator, form: str, entry: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Return the value given for each argument, by position, or None if the call does not fit."""
    code, values = op.code, {}
    try:
        given = inspect.signature(entry).bind(*args, **kwargs).arguments
    except TypeError:
        return None
    for at, argument in enumerate(code.arguments):
        name = code.public_name(at, form)
        alias = {"dim": "axis", "keepdim": "keepdims"}.get(name, name)
        value = given.get(name, given.get(alias, MISSING))
        if at == code.spread_argument(form) and (spread := given.get("spread")):
            whole = len(spread) == 1 and isinstance(spread[0], (tuple, list, type(None)))
            value = spread[0] if whole else spread
        if value is not MISSING:
            values[at] = value
        elif not argument.has_default_value():
            return None
    return values


def _accepts(op: Operator, values: dict[int, Any], strict: bool) -> bool:
    """Return whether the types fit. Unless `strict`, a tensor may stand for a number."""
    for at, value in values.items():
        if strict and isinstance(value, Tensor) and op.code.arguments[at].type.base != "Tensor":
            return False
        try:
            op.code.converters[at](value)
        except TypeError:
            return False
    return True


class LazyMethod:
    """Stands in for a generated method of `Tensor` until its first use."""

    def __init__(self, name: str, make: Callable[[], Any]) -> None:
        self.name, self.make = name, make

    def __get__(self, instance: Any, owner: type) -> Any:
        function = self.make()
        setattr(Tensor, self.name, function)
        return function.__get__(instance, owner)


def install_methods() -> None:
    """Give `Tensor` a method for each operator that offers one and has none written by hand."""
    names = [name for namespace, name in registry.operators if namespace == "aten"]
    for name in [*names, *registry.aliases]:
        if name not in vars(Tensor) and registry.overloads_of(name, "method"):
            setattr(Tensor, name, LazyMethod(name, functools.partial(public, name, "method")))


class _Functions:
    """Every operator's function by name, public or not: what decompositions are written in."""

    def __getattr__(self, name: str) -> Any:
        overloads = registry.overloads_of(name)
        if not overloads:
            raise AttributeError(f"there is no operator called {name!r}")
        if registry.overloads_of(name, "function"):
            function = public(name)
        elif len(overloads) == 1:
            function = overloads[0].code.entry_point("function", name)
        else:
            function = resolver(name, "function", overloads)
        setattr(self, name, function)
        return function


aten = _Functions()
