"""`TorchDispatchMode`, and helpers for tensor subclasses that implement `__torch_dispatch__`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, Self

from rushlight._core.packets import bind
from rushlight._core.state import local
from rushlight._core.tensor import Tensor


class TorchDispatchMode:
    """While entered, `__torch_dispatch__` gets every operator call that is below autograd.

    The mode is off while its handler runs, so the handler can make the call itself.
    """

    def __init__(self, _dispatch_key: Any = None) -> None:
        pass

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define __torch_dispatch__")

    def __enter__(self) -> Self:
        _push_mode(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _pop_mode()


class BaseTorchDispatchMode(TorchDispatchMode):
    """A mode that changes nothing."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return func(*args, **(kwargs or {}))


def _push_mode(mode: TorchDispatchMode) -> None:
    local.change(dispatch_modes=(*local.dispatch_modes, mode))


def _pop_mode() -> TorchDispatchMode:
    *outer, mode = local.dispatch_modes
    local.change(dispatch_modes=tuple(outer))
    return mode


def _get_current_dispatch_mode() -> TorchDispatchMode | None:
    return local.dispatch_modes[-1] if local.dispatch_modes else None


def _get_current_dispatch_mode_stack() -> list[TorchDispatchMode]:
    return list(local.dispatch_modes)


def is_in_torch_dispatch_mode(include_infra_modes: bool = True) -> bool:
    """Return whether this thread has a dispatch mode on."""
    return bool(local.dispatch_modes)


@contextlib.contextmanager
def _disable_current_modes() -> Iterator[list[TorchDispatchMode]]:
    modes = _get_current_dispatch_mode_stack()
    with local.using(dispatch_modes=()):
        yield modes


def is_traceable_wrapper_subclass(t: Any) -> bool:
    """Return whether `t` is of a subclass that can list and rebuild its inner tensors."""
    protocol = ("__tensor_flatten__", "__tensor_unflatten__")
    return isinstance(t, Tensor) and all(hasattr(t, name) for name in protocol)


def transform_subclass(
    t: Any,
    callback: Callable[[str, Tensor], Tensor],
    outer_size: Any = None,
    outer_stride: Any = None,
) -> Any:
    """Rebuild a wrapper with `callback(name, inner)` in place of each inner tensor."""
    names, context = t.__tensor_flatten__()
    inner = {name: callback(name, getattr(t, name)) for name in names}
    size = t.size() if outer_size is None else outer_size
    strides = t.stride() if outer_stride is None else outer_stride
    return type(t).__tensor_unflatten__(inner, context, size, strides)


def return_and_correct_aliasing(func: Any, args: Any, kwargs: Any, out: Any) -> Any:
    """Return what a wrapper's handler should, given `out`: the arguments that `func` wrote to."""
    schema = func._schema
    given = zip(schema.arguments, bind(func.operator, args, kwargs or {}))
    written = {argument.alias_info.before_set: x for argument, x in given if argument.is_write}
    if not any(result.is_write for result in schema.returns):
        return out
    results = [written[result.alias_info.before_set] for result in schema.returns]
    return results[0] if len(results) == 1 else tuple(results)
