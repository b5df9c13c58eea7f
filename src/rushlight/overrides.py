"""The `__torch_function__` protocol, by which modes and classes intercept public functions."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Iterable
from typing import Any, Self

from rushlight._core import hooking, overrides
from rushlight._core.arguments import is_tensor_like
from rushlight._core.packets import OpOverload, OpOverloadPacket
from rushlight._core.state import local
from rushlight._core.tensor import Tensor

__all__ = [
    "BaseTorchFunctionMode", "TorchFunctionMode", "get_default_nowrap_functions",
    "get_overridable_functions", "handle_torch_function", "has_torch_function",
    "has_torch_function_unary", "has_torch_function_variadic", "is_tensor_like",
    "is_tensor_method_or_property", "resolve_name", "wrap_torch_function",
]  # fmt: skip


class TorchFunctionMode:
    """While entered, `__torch_function__` gets every call of a public function, factories too.

    The mode is off while its handler runs, so the handler can make the call itself.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define __torch_function__")

    def __enter__(self) -> Self:
        overrides.hook_hand_written()
        local.change(function_modes=(*local.function_modes, self))
        return self

    def __exit__(self, *exception: object) -> None:
        local.change(function_modes=local.function_modes[:-1])


class BaseTorchFunctionMode(TorchFunctionMode):
    """A mode that changes nothing."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return func(*args, **(kwargs or {}))


def _get_current_function_mode() -> TorchFunctionMode | None:
    return local.function_modes[-1] if local.function_modes else None


def _get_current_function_mode_stack() -> list[TorchFunctionMode]:
    return list(local.function_modes)


def has_torch_function(relevant_args: Iterable[Any]) -> bool:
    """Return whether a mode or one of the arguments wants to handle a call."""
    return bool(local.function_modes or overrides.function_handlers(relevant_args))


def has_torch_function_variadic(*relevant_args: Any) -> bool:
    """`has_torch_function` with the arguments given one by one."""
    return has_torch_function(relevant_args)


has_torch_function_unary = has_torch_function_variadic


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    """Offer the call `public_api(*args, **kwargs)` to the modes and to `relevant_args`."""
    handlers = overrides.function_handlers(relevant_args)
    return overrides.call_function_handlers(public_api, handlers, args, kwargs)


def wrap_torch_function(dispatcher: Callable[..., Iterable[Any]]) -> Callable[..., Any]:
    """Make a function overridable. `dispatcher` takes its arguments and picks the tensors."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def overridable(*args: Any, **kwargs: Any) -> Any:
            relevant = tuple(dispatcher(*args, **kwargs))
            if has_torch_function(relevant):
                return handle_torch_function(overridable, relevant, *args, **kwargs)
            return function(*args, **kwargs)

        return overridable

    return decorate


def get_default_nowrap_functions() -> set[Callable[..., Any]]:
    """Return the getters whose results a subclass should leave as they are."""
    return {vars(Tensor)[name].__get__ for name in ("_base", "grad")}


def _namespaces() -> dict[str, Any]:
    modules = {f"torch{x}": importlib.import_module(f"rushlight{x}") for x in hooking.NAMESPACES}
    return {"torch.Tensor": Tensor, **modules}


def get_overridable_functions() -> dict[Any, list[Callable[..., Any]]]:
    """Return, for each namespace, the functions that handlers can be offered."""
    hand_written = set(hooking.hand_written_functions())
    found: dict[Any, list[Callable[..., Any]]] = {}
    for namespace in _namespaces().values():
        members: list[Any] = [getattr(namespace, name, None) for name in dir(namespace)]
        found[namespace] = [
            member
            for member in members
            if hasattr(member, "__code__")
            and (member in hand_written or member.__module__ == "rushlight")
        ]
    return found


def resolve_name(f: Any) -> str | None:
    """Return the public name of a function that a handler was given, such as `torch.Tensor.add`."""
    if isinstance(f, (OpOverload, OpOverloadPacket)):
        return str(f)
    for prefix, namespace in _namespaces().items():
        for name, member in list(vars(namespace).items()):
            if member is f:
                own = getattr(f, "__name__", name)
                return f"{prefix}.{own if vars(namespace).get(own) is f else name}"
    return None


def is_tensor_method_or_property(func: Callable[..., Any]) -> bool:
    """Return whether a handler's `func` takes its tensor as `self`."""
    members = vars(Tensor).values()
    return getattr(func, "__name__", "") == "__get__" or any(func is member for member in members)
