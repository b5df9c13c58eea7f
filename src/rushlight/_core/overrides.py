"""`__torch_function__` and `__torch_dispatch__`: interception by modes and tensor subclasses."""

from __future__ import annotations

import copyreg
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rushlight._core import devices, dtypes, hooking, registry
from rushlight._core.arguments import MISSING, map_tensors, tensors_in
from rushlight._core.history import ViewLink, version_of
from rushlight._core.operator import Kind, Operator
from rushlight._core.spec import Spec
from rushlight._core.state import local, special
from rushlight._core.tensor import Tensor, new, no_torch_function

NOT_HANDLED = object()
# Python's reflected operators whose operands reach the operator swapped.
_REFLECTED = ("sub", "truediv", "floordiv", "mod", "lshift", "rshift", "matmul")
# The operators for which handlers are shown `Tensor.add`, say, when the program wrote `+`.
_SHOWN_AS_METHODS = (
    "add",
    "sub",
    "mul",
    "div",
    "remainder",
    "matmul",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
)
# Common argument types that can hold no handler.
_INERT = frozenset((Tensor, type(None), bool, int, float, str, slice, dtypes.DType))


def _dispatch_plainly(func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    """The `__torch_dispatch__` of `Tensor` itself, which subclasses reach through `super()`."""
    op, names = func.operator, list(kwargs or {})
    given = [*args, *(kwargs or {}).values()]
    plain = map_tensors(lambda tensor: Tensor._alias(tensor, Tensor), given)
    result = func(*plain[: len(args)], **dict(zip(names, plain[len(args) :])))
    return args[0] if op.writes_self or op.functional else result


_NO_HANDLERS = (no_torch_function, _dispatch_plainly)


def overloaded(values: Iterable[Any], protocol: str) -> list[Any]:
    """Return one value of each type that implements `protocol`, subclasses before their bases."""
    found: list[Any] = []
    for value in values:
        for item in value if isinstance(value, (tuple, list)) else (value,):
            cls = type(item)
            if cls is Tensor or getattr(cls, protocol, no_torch_function) in _NO_HANDLERS:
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
    if not (is_method and name.startswith("__")):
        call = as_call(op, args, "method" if is_method else "function")
        return call_function_handlers(entry, handlers, *call)
    if name[3:-2] in _REFLECTED and name.startswith("__r"):
        return call_function_handlers(entry, handlers, args[1::-1], {})
    entry = getattr(Tensor, op.name) if op.name.removesuffix("_") in _SHOWN_AS_METHODS else entry
    return call_function_handlers(entry, handlers, args[:2], {})


def _intercept_hand_written(public: Any, own: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    values = (*args, *kwargs.values()) if kwargs else args
    if not special and _INERT.issuperset(map(type, values)):
        return own(*args, **kwargs)
    handlers = function_handlers(values)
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
        results = call_handlers(
            "__torch_dispatch__", "dispatch_modes", op.public, handlers, positional, keywords
        )
    if op.kind is Kind.VIEW:
        # Autograd links a view to its source above this layer, whatever the handler's calls did.
        for view in tensors_in(results):
            if view is not args[0]:
                view._version_counter = version_of(args[0])
                view._node = None if type(view._node) is ViewLink else view._node
    if not op.written:
        # The results are about to get a history, which must not replace that of an input.
        inputs = tensors_in(args)
        results = map_tensors(lambda x: _without_history(x, inputs), results)
    return tuple(results) if type(results) is list else results


def _without_history(result: Tensor, inputs: Sequence[Tensor]) -> Tensor:
    if result._node is None and not any(result is tensor for tensor in inputs):
        return result
    alias = Tensor._alias(result, type(result))
    slots, attributes = copyreg._slotnames(type(result)), vars(result)  # type: ignore[attr-defined]
    for name in {*slots, *attributes} - {*Tensor.__slots__, "_grad", "_idle_node"}:
        if hasattr(result, name):
            setattr(alias, name, getattr(result, name))
    return alias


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
    dispatches = cls.__torch_dispatch__ not in _NO_HANDLERS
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
    if cls.__torch_dispatch__ in _NO_HANDLERS:  # type: ignore[attr-defined]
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
Tensor.__torch_dispatch__ = staticmethod(_dispatch_plainly)  # type: ignore[attr-defined]
Tensor.__init_subclass__ = classmethod(_prepare_subclass)  # type: ignore[assignment,method-assign]
Tensor._make_wrapper_subclass = staticmethod(_make_wrapper_subclass)  # type: ignore[attr-defined]
