"""`Module`, the base of all layers and models."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

import rushlight
from rushlight._core.arguments import is_tensor_like
from rushlight._core.tensor import Tensor
from rushlight._ops.optim.gradients import clear_gradients
from rushlight.nn.modules._conversions import ConversionMethods
from rushlight.nn.modules._hooks import (  # noqa: F401
    HookMethods,
    _global_backward_hooks,
    _global_backward_pre_hooks,
    _global_buffer_registration_hooks,
    _global_forward_hooks,
    _global_forward_pre_hooks,
    _global_module_registration_hooks,
    _global_parameter_registration_hooks,
    global_call_hooks,
    register_module_backward_hook,
    register_module_buffer_registration_hook,
    register_module_forward_hook,
    register_module_forward_pre_hook,
    register_module_full_backward_hook,
    register_module_full_backward_pre_hook,
    register_module_module_registration_hook,
    register_module_parameter_registration_hook,
)
from rushlight.nn.modules._members import KINDS, Members, drop_mirrors, look_up, members_of
from rushlight.nn.modules._state import (  # noqa: F401
    _EXTRA_STATE_KEY_SUFFIX,
    StateMethods,
    _IncompatibleKeys,
    _WrappedHook,
)
from rushlight.nn.modules._traversal import TraversalMethods
from rushlight.nn.parameter import Buffer, Parameter

_HOOKS = (
    "_backward_pre_hooks", "_backward_hooks", "_forward_hooks", "_forward_hooks_with_kwargs",
    "_forward_hooks_always_called", "_forward_pre_hooks", "_forward_pre_hooks_with_kwargs",
    "_state_dict_hooks", "_state_dict_pre_hooks", "_load_state_dict_pre_hooks",
    "_load_state_dict_post_hooks",
)  # fmt: skip
_REGISTRATION_HOOKS = {
    "_parameters": _global_parameter_registration_hooks,
    "_buffers": _global_buffer_registration_hooks,
    "_modules": _global_module_registration_hooks,
}


def _fresh_state() -> dict[str, Any]:
    return {
        "training": True,
        **{kind: Members() for kind in KINDS},
        "_non_persistent_buffers_set": set(),
        "_is_full_backward_hook": None,
        **{name: OrderedDict() for name in _HOOKS},
    }


def _addindent(s_: str, numSpaces: int) -> str:
    """Indent every line but the first."""
    return s_.replace("\n", "\n" + " " * numSpaces)


def _forward_unimplemented(self: Module, *input: Any, **kwargs: Any) -> Any:
    """Compute the module's result. Call the module itself instead, so that its hooks run."""
    raise NotImplementedError(
        f'Module [{type(self).__name__}] is missing the required "forward" function'
    )


class Module(TraversalMethods, HookMethods, StateMethods, ConversionMethods):
    """A node in a tree of layers. Subclasses define `forward`.

    A `Parameter`, `Buffer` or `Module` that is assigned as an attribute is registered, and is then
    listed, converted and saved with this module.
    """

    training: bool
    dump_patches = False
    call_super_init = False
    _version = 1  # Saved in a state dictionary's metadata.
    _compiled_call_impl = None
    forward: Callable[..., Any] = _forward_unimplemented

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if (args or kwargs) and not self.call_super_init:
            raise TypeError(f"{type(self).__name__}.__init__() takes no arguments")
        attributes = self.__dict__
        for kind in KINDS:
            drop_mirrors(attributes, attributes.get(kind, {}))
        attributes.update(_fresh_state())
        self._own_members()
        if self.call_super_init:
            super().__init__(*args, **kwargs)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if (
            self._forward_hooks
            or self._forward_pre_hooks
            or self._backward_hooks
            or self._backward_pre_hooks
            or global_call_hooks
            or self._compiled_call_impl
        ):
            return (self._compiled_call_impl or self._call_impl)(*args, **kwargs)
        return self.forward(*args, **kwargs)

    _wrapped_call_impl = __call__

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Compile this module's calls in place. The arguments are those of `torch.compile`."""
        self._compiled_call_impl = rushlight.compile(self._call_impl, *args, **kwargs)

    # Members.

    def _own_members(self) -> None:
        for kind in KINDS:
            if kind in self.__dict__:
                members_of(self, kind)

    def _check_new_name(self, kind: str, name: str) -> None:
        members, noun = members_of(self, kind), kind[1:-1]
        if not isinstance(name, str):
            raise TypeError(f"{noun} name should be a string, got {type(name).__name__}")
        if not name or "." in name:
            raise KeyError(f'{noun} name can\'t contain "." or be an empty string, got {name!r}')
        if name not in members and hasattr(self, name):
            raise KeyError(f"attribute '{name}' already exists")

    def _store_member(self, kind: str, name: str, value: Any) -> None:
        for hook in _REGISTRATION_HOOKS[kind].values():
            if (replaced := hook(self, name, value)) is not None:
                value = replaced
        members_of(self, kind)[name] = value

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter. One that is None is an attribute, but is not listed or saved."""
        self._check_new_name("_parameters", name)
        if param is None:
            self._parameters[name] = None
            return
        if not isinstance(param, Parameter):
            raise _wrong_member(param, "parameter", name, "torch.nn.Parameter")
        if not param.is_leaf:
            raise ValueError(f"Cannot assign non-leaf Tensor to parameter '{name}'")
        self._store_member("_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add state that is not trained. It is in `state_dict` if it is `persistent`."""
        self._check_new_name("_buffers", name)
        if tensor is not None and not is_tensor_like(tensor):
            raise _wrong_member(tensor, "buffer", name, "torch.Tensor")
        self._store_member("_buffers", name, tensor)
        transient = self._non_persistent_buffers_set
        transient.discard(name) if persistent else transient.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a submodule."""
        if module is not None and not isinstance(module, Module):
            raise TypeError(f"{type(module).__name__} is not a Module subclass")
        self._check_new_name("_modules", name)
        self._store_member("_modules", name, module)

    def register_module(self, name: str, module: Module | None) -> None:
        """Add a submodule, as `add_module` does."""
        self.add_module(name, module)

    if not TYPE_CHECKING:  # The bases declare it, in the form that type checkers follow.
        __getattr__ = look_up

    def __setattr__(self, name: str, value: Any) -> None:
        attributes = self.__dict__
        if isinstance(value, Tensor) and isinstance(value, Parameter):
            self._vacate(name, "_parameters")
            self.register_parameter(name, value)
        elif name in attributes.get("_parameters", ()):
            self.register_parameter(name, value)
        elif isinstance(value, Module):
            self._vacate(name, "_modules")
            self._store_member("_modules", name, value)
        elif name in attributes.get("_modules", ()):
            if value is not None:
                raise _wrong_member(value, "child module", name, "torch.nn.Module")
            self._store_member("_modules", name, value)
        elif isinstance(value, Tensor) and isinstance(value, Buffer):
            self._vacate(name, "_buffers")
            self.register_buffer(name, value, persistent=value.persistent)
        elif name in attributes.get("_buffers", ()):
            self._set_buffer(name, value)
        elif name in KINDS or name in ("__dict__", "__class__"):
            for kind in KINDS if name != "__dict__" else ():
                if type(members := attributes.get(kind)) is Members:
                    members.detach(self)
            super().__setattr__(name, value)
            self._own_members()
        else:
            super().__setattr__(name, value)

    def _set_buffer(self, name: str, value: Any) -> None:
        if name in self._non_persistent_buffers_set:
            self.register_buffer(name, value, persistent=False)
        else:
            self.register_buffer(name, value)  # Older overrides have no `persistent`.

    def _vacate(self, name: str, kind: str) -> None:
        """Remove whatever has this name, unless it is already a member of this kind."""
        if name not in members_of(self, kind):
            self._remove_member(name)
            self.__dict__.pop(name, None)

    def _remove_member(self, name: str) -> bool:
        for kind in KINDS:
            if name in self.__dict__.get(kind, ()):
                del members_of(self, kind)[name]
                self._non_persistent_buffers_set.discard(name)
                return True
        return False

    def __delattr__(self, name: str) -> None:
        if not self._remove_member(name):
            super().__delattr__(name)

    def __dir__(self) -> Iterable[str]:
        names = {*super().__dir__(), *self._parameters, *self._buffers, *self._modules}
        return sorted(name for name in names if not name[0].isdigit())

    def __getstate__(self) -> dict[str, Any]:
        state = self.__dict__.copy()
        state.pop("_compiled_call_impl", None)
        for kind in KINDS:
            drop_mirrors(state, state.get(kind, {}))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(_fresh_state() | state)
        for kind in KINDS:
            members_of(self, kind).mirror_all(self)

    # Training.

    def train(self, mode: bool = True) -> Self:
        """Put this module and its descendants in training mode, or else in evaluation mode."""
        if not isinstance(mode, bool):
            raise ValueError(f"training mode is expected to be boolean, got {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Switch to evaluation mode, which changes dropout and batch normalization."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Set whether autograd tracks the parameters."""
        for param in self.parameters():
            param.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the parameters' gradients, or fill them with zeros."""
        clear_gradients(self.parameters(), set_to_none)

    # Printing.

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        """Return the settings that `repr` shows between the brackets."""
        return ""

    def _settings(self, *names: str) -> str:
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        extra, children = self.extra_repr(), self._child_lines()
        if not children and "\n" not in extra:
            return f"{self._get_name()}({extra})"
        body = "\n".join(["", *([extra] if extra else []), *children])
        return f"{self._get_name()}({_addindent(body, 2)}\n)"


def _wrong_member(value: Any, noun: str, name: str, expected: str) -> TypeError:
    return TypeError(
        f"cannot assign '{type(value).__name__}' as {noun} '{name}' ({expected} or None expected)"
    )
