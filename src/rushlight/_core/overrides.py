"""`__torch_function__` and `__torch_dispatch__`: interception by modes and tensor subclasses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rushlight._core.arguments import MISSING, map_tensors
from rushlight._core.operator import Operator
from rushlight._core.state import local
from rushlight._core.tensor import Tensor, no_torch_function

NOT_HANDLED = object()


def overloaded(values: Iterable[Any], protocol: str) -> list[Any]:
    """Return one value of each type that implements `protocol`, subclasses before their bases."""
    found: list[Any] = []
    for value in values:
        for item in value if isinstance(value, (tuple, list)) else (value,):
            cls = type(item)
            if cls is Tensor or getattr(cls, protocol, no_torch_function) is no_torch_function:
                continue
            if all(type(other) is not cls for other in found):
                bases = [at for at, other in enumerate(found) if isinstance(item, type(other))]
                found.insert(bases[0] if bases else len(found), item)
    return found


def as_call(op: Operator, args: Sequence[Any], form: str) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return canonical arguments as someone would have passed them, without trailing defaults."""
    code = op.code
    positional, keywords, given = [], {}, 0
    for at in code.parameter_order(form):
        argument, value, default = code.arguments[at], args[at], code.defaults[at]
        is_default = default is not MISSING and type(value) is type(default) and value == default
        value = list(value) if type(value) is tuple else value
        if not argument.kwarg_only:
            positional.append(value)
            given = given if is_default else len(positional)
        elif not is_default:
            keywords[argument.name] = value
    return tuple(positional[:given]), keywords


def call_handlers(
    protocol: str, stack: str, func: Any, handlers: list[Any], args: Any, kwargs: dict[str, Any]
) -> Any:
    """Offer a call to the innermost mode of `stack`, or else to each overloaded argument."""
    types = tuple(map(type, handlers))
    modes = getattr(local, stack)
    if modes:
        with local.using(**{stack: modes[:-1]}):
            result = getattr(modes[-1], protocol)(func, types, args, kwargs)
        if result is not NotImplemented:
            return result
    for handler in handlers:
        result = getattr(handler, protocol)(func, types, args, kwargs)
        if result is not NotImplemented:
            return result
    name = getattr(func, "__name__", func)
    raise TypeError(f"no implementation found for {name!r} on types with {protocol}: {list(types)}")


def intercept_function(entry: Any, op: Operator, args: Sequence[Any]) -> Any:
    handlers = overloaded(args, "__torch_function__") if local.subclasses_enabled else []
    if not handlers and not local.function_modes:
        return NOT_HANDLED
    name = getattr(entry, "__name__", "")
    is_method = getattr(Tensor, name, None) is entry
    positional, keywords = as_call(op, args, "method" if is_method else "function")
    if is_method and name.startswith("__r") and f"__{name[3:]}" in vars(Tensor):
        positional = positional[::-1]
    return call_handlers(
        "__torch_function__", "function_modes", entry, handlers, positional, keywords
    )


def intercept_dispatch(op: Operator, args: Sequence[Any]) -> Any:
    handlers = overloaded(args, "__torch_dispatch__")
    if not handlers and not local.dispatch_modes:
        return NOT_HANDLED
    positional, keywords = as_call(op, args, "operator")
    with local.using(grad_enabled=False, subclasses_enabled=False):
        return call_handlers(
            "__torch_dispatch__", "dispatch_modes", op.public, handlers, positional, keywords
        )


def _keep_subclass(
    cls: type[Tensor],
    func: Callable[..., Any],
    types: Sequence[type],
    args: Sequence[Any] = (),
    kwargs: dict[str, Any] | None = None,
) -> Any:
    """The default `__torch_function__`: results take the class of the arguments."""
    if not all(issubclass(cls, other) for other in types):
        return NotImplemented
    with local.using(subclasses_enabled=False):
        result = func(*args, **(kwargs or {}))
        return map_tensors(lambda t: t if isinstance(t, cls) else t.as_subclass(cls), result)


Tensor.__torch_function__ = classmethod(_keep_subclass)  # type: ignore[attr-defined]
