"""The `torch._foreach_` functions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from rushlight._core import registry
from rushlight._core.arguments import is_tensor_like
from rushlight._core.overloads import resolver
from rushlight._ops.forms import foreach

__all__ = [name for name in foreach.MEMBERS if name not in foreach.PRIVATE]


def _function(name: str) -> Callable[..., Any]:
    # With lists of numbers set apart, the arguments' types alone decide the overload.
    @functools.cache
    def resolver_for(numbers: bool) -> Callable[..., Any]:
        overloads = registry.overloads_of(name, "function")
        fitting = [op for op in overloads if (op.overload == "ScalarList") is numbers]
        return resolver(name, "function", fitting or overloads, call)

    def call(*args: Any, **kwargs: Any) -> Any:
        numbers = False
        for value in (*args[1:], *kwargs.values()):
            if isinstance(value, (list, tuple)) and value and not is_tensor_like(value[0]):
                numbers = True
        results = resolver_for(numbers)(*args, **kwargs)
        return args[0] if results is None and args else results

    call.__name__ = call.__qualname__ = name
    call.__module__ = "rushlight"
    call.__doc__ = f"Apply `{name.removeprefix('_foreach_')}` to each element of the lists."
    return call


globals().update({name: _function(name) for name in __all__})
