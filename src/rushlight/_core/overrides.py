"""`__torch_function__` and `__torch_dispatch__`: interception by modes and tensor subclasses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rushlight._core import devices, dtypes, hooking, registry
from rushlight._core.arguments import MISSING
from rushlight._core.history import version_of
from rushlight._core.operator import Operator
from rushlight._core.spec import Spec
from rushlight._core.state import local
from rushlight._core.tensor import Tensor, new, no_torch_function

NOT_HANDLED = object()
# Python's reflected operators that are generated with their operands in the usual order.
_COMMUTATIVE = ("add", "mul", "and", "or", "xor")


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


def function_handlers(values: Iterable[Any]) -> list[Any]:
    """Return the values whose `__torch_function__` a call on them would be offered to."""
    handlers = overloaded(values, "__torch_function__")
    if not local.subclasses_enabled:
        return [handler for handler in handlers if not isinstance(handler, Tensor)]
    return handlers


def call_function_handlers(func: Any, handlers: list[Any], args: Any, kwargs: Any) -> Any:
    """Offer a call of the public function `func` to the modes, and then to `handlers`."""
    return call_handlers("__torch_function__", "function_modes", func, handlers, args, kwargs)


def intercept_function(entry: Any, op: Operator, args: Sequence[Any]) -> Any:
    handlers = function_handlers(args)
    if not handlers and not local.function_modes:
        return NOT_HANDLED
    if not all(isinstance(handler, Tensor) for handler in handlers):
        hook_hand_written()
    entry = op.public if entry is op else entry
    name = getattr(entry, "__name__", "")
    is_method = vars(Tensor).get(name) is entry
    if is_method and name.startswith("__") and name[2:-2] not in ("neg", "abs", "invert", "pos"):
        reflected = args[1:2] and name.startswith("__r") and f"__{name[3:]}" in vars(Tensor)
        swapped = reflected and name[3:-2] not in _COMMUTATIVE
        return call_function_handlers(entry, handlers, args[1::-1] if swapped else args[:2], {})
    form = "method" if is_method else "function"
    return call_function_handlers(entry, handlers, *as_call(op, args, form))


def _intercept_hand_written(public: Any, own: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    handlers = function_handlers((*args, *kwargs.values()))
    if not handlers and not local.function_modes:
        return own(*args, **kwargs)
    return call_function_handlers(public, handlers, args, kwargs)


def hook_hand_written() -> None:
    """From now on, offer calls of hand-written functions and methods to the handlers too."""
    hooking.hook_public_functions(_intercept_hand_written)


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
        return _as_class(result, cls)


def _as_class(value: Any, cls: type[Tensor]) -> Any:
    if isinstance(value, Tensor):
        return value if isinstance(value, cls) else value.as_subclass(cls)
    if isinstance(value, (tuple, list)) and any(isinstance(item, Tensor) for item in value):
        items = [_as_class(item, cls) for item in value]
        return getattr(value, "_make", type(value))(items)
    return value


def _alias_of_wrapper(self: Tensor, cls: type[Tensor] | None = None) -> Tensor:
    """Only the subclass knows what it holds, so ask it for the alias."""
    if cls is not None:
        return Tensor._alias(self, cls)
    alias = intercept_dispatch(registry.find("detach"), (self,))
    alias._node, alias._version_counter = None, version_of(self)
    return alias


def _prepare_subclass(cls: Any) -> None:
    keeps_class = getattr(cls.__torch_function__, "__func__", None) is _keep_subclass
    dispatches = hasattr(cls, "__torch_dispatch__")
    if dispatches:
        cls._alias = _alias_of_wrapper
    if dispatches and keeps_class:  # Its `__torch_dispatch__` chooses the class of results.
        cls.__torch_function__ = no_torch_function
    sees_functions = cls.__torch_function__ is not no_torch_function
    cls._intercepts = sees_functions or dispatches
    if sees_functions and not keeps_class and not cls.__module__.startswith("rushlight"):
        hook_hand_written()


def _make_wrapper_subclass(
    cls: type[Tensor],
    size: Sequence[int],
    strides: Sequence[int] | None = None,
    storage_offset: int | None = None,
    memory_format: Any = None,
    dtype: Any = None,
    layout: Any = None,
    device: Any = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """Return an instance of `cls` with no values, which its `__torch_dispatch__` supplies."""
    if not hasattr(cls, "__torch_dispatch__"):
        raise TypeError(f"{cls.__name__} must define __torch_dispatch__")
    backend = devices.backend_of(device and devices.Device(device))
    spec = Spec(size, dtype or dtypes.defaults.floating, backend, strides)
    spec = spec.like(None, memory_format) if memory_format and strides is None else spec
    wrapper = new(cls)
    wrapper._set_spec(spec)
    wrapper._offset = (storage_offset or 0) * spec.dtype.itemsize
    wrapper._array = wrapper._node = wrapper._storage = wrapper._version_counter = None
    wrapper._set_requires_grad(requires_grad)
    return wrapper


Tensor.__torch_function__ = classmethod(_keep_subclass)  # type: ignore[attr-defined]
Tensor.__init_subclass__ = classmethod(_prepare_subclass)  # type: ignore[assignment,method-assign]
Tensor._make_wrapper_subclass = staticmethod(_make_wrapper_subclass)  # type: ignore[attr-defined]
