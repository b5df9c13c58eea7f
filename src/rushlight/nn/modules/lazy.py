"""Modules that take the shapes of their parameters from their first input."""

from __future__ import annotations

from typing import Any

from rushlight.nn.parameter import is_lazy

__all__ = ["LazyModuleMixin"]


class LazyModuleMixin:
    """Calls `initialize_parameters` with the first call's arguments, then becomes `cls_to_become`.

    Loading a state dictionary also gives the parameters their shapes.
    """

    cls_to_become: type | None = None

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Not a bound method, which would keep the module alive in a cycle.
        hook = type(self)._infer_parameters
        self._initialize_hook = self.register_forward_pre_hook(hook, with_kwargs=True)

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Materialize and fill the parameters, given the arguments of `forward`."""
        raise NotImplementedError(
            f"initialize_parameters is not implemented for {type(self).__name__}"
        )

    def has_uninitialized_params(self: Any) -> bool:
        """Return whether any of the module's own parameters or buffers still has no shape."""
        return any(map(is_lazy, (*self._parameters.values(), *self._buffers.values())))

    def _infer_parameters(self: Any, args: Any, kwargs: Any) -> None:
        self.initialize_parameters(*args, **kwargs)
        if self.has_uninitialized_params():
            raise RuntimeError(f"module {self._get_name()} has not been fully initialized")
        # By id: in a copy of the module, the handle may refer to the original's dictionaries.
        key = self._initialize_hook.id
        del self._forward_pre_hooks[key], self._forward_pre_hooks_with_kwargs[key]
        del self._initialize_hook
        if self.cls_to_become is not None:
            self.__class__ = self.cls_to_become
