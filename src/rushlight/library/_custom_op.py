"""`custom_op`: an operator from an annotated Python function that nothing looks into."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from rushlight._core.dtypes import DType
from rushlight._core.schema import parse_schema
from rushlight.library import _registration as registration
from rushlight.library._inference import infer_schema
from rushlight.library._registration import Kernel, Library

_libraries: dict[str, Library] = {}


def library_for(qualname: str) -> Library:
    """Return an empty library for one operator. Defining it again replaces it, as in a notebook."""
    namespace, _ = registration.split_name(qualname)
    if qualname in _libraries:
        _libraries[qualname]._destroy()
    _libraries[qualname] = Library(namespace, "FRAGMENT")
    return _libraries[qualname]


class CustomOpDef:
    """What `custom_op` returns: call it as the operator, or register more of its behaviour."""

    def __init__(
        self, namespace: str, name: str, schema: str, fn: Kernel, tags: Any = None
    ) -> None:
        self._qualname, self._init_fn = f"{namespace}::{name}", fn
        self._lib = library_for(self._qualname)
        self._lib.define(name + schema, tags=tags)
        self._user = registration._user_operator(self._qualname)
        self._user.is_opaque = True
        self._opoverload = self._user.op.public
        self._user.op.__doc__ = self._opoverload.__doc__ = fn.__doc__
        functools.update_wrapper(self, fn, updated=())

    def __repr__(self) -> str:
        return f"<CustomOpDef({self._qualname})>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._opoverload(*args, **kwargs)

    def register_kernel(self, device_types: Any, fn: Kernel | None = None, /) -> Any:
        """Register a kernel for some device types, or with None for all."""
        return registration.register_kernel(self, device_types, fn, lib=self._lib)

    def register_fake(self, fn: Kernel, /) -> Kernel:
        """Register the shape rule: a function from meta tensors to meta tensors."""
        return registration.register_fake(self, fn, lib=self._lib)

    def register_autograd(
        self, backward: Kernel, /, *, setup_context: Kernel | None = None
    ) -> None:
        """Register the derivative, as `torch.library.register_autograd` does."""
        registration.register_autograd(self, backward, setup_context=setup_context, lib=self._lib)

    def register_vmap(self, func: Kernel | None = None) -> Any:
        """Register the batching rule, as `torch.library.register_vmap` does."""
        return registration.register_vmap(self, func, lib=self._lib)

    def register_autocast(self, device_type: str, cast_inputs: DType) -> None:
        """Register the dtype that autocast casts the arguments to."""
        registration.register_autocast(self, device_type, cast_inputs, lib=self._lib)

    def register_torch_dispatch(
        self, torch_dispatch_class: type, fn: Kernel | None = None, /
    ) -> Any:
        """Handle this operator for one mode or subclass."""
        return registration.register_torch_dispatch(self, torch_dispatch_class, fn, lib=self._lib)

    @contextlib.contextmanager
    def set_kernel_enabled(self, device_type: str, enabled: bool = True) -> Iterator[None]:
        """Within the block, use or skip the kernel that is registered for one device type."""
        kernels, key = self._user.kernels, registration._key_of(device_type)
        source, target = ((key, "off"), key) if enabled else (key, (key, "off"))
        moved = source in kernels
        if moved:
            kernels[target] = kernels.pop(source)
        try:
            yield
        finally:
            if moved:
                kernels[source] = kernels.pop(target)


def custom_op(
    name: str,
    fn: Kernel | None = None,
    /,
    *,
    mutates_args: str | Iterable[str],
    device_types: str | Sequence[str] | None = None,
    schema: str | None = None,
    tags: Any = None,
) -> Any:
    """Make a function the operator `namespace::name`. It may write only to `mutates_args`."""

    def decorate(function: Callable[..., Any]) -> CustomOpDef:
        text = schema or infer_schema(function, mutates_args=mutates_args)
        written = {arg.name for arg in parse_schema(f"f{text}").arguments if arg.is_write}
        if schema and mutates_args != "unknown" and written != set(mutates_args):
            raise ValueError(f"the schema mutates {written}, but mutates_args is {mutates_args}")
        op = CustomOpDef(*registration.split_name(name), text, function, tags)
        op.register_kernel(device_types, function)
        return op

    return decorate if fn is None else decorate(fn)
