"""Saving a module's parameters and buffers to a flat dictionary, and loading them from one."""

from __future__ import annotations

import warnings
import weakref
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import rushlight
from rushlight._core.node import RemovableHandle
from rushlight._core.tensor import Tensor
from rushlight.nn.modules._hooks import Hook, register
from rushlight.nn.parameter import Parameter, is_lazy

_EXTRA_STATE_KEY_SUFFIX = "_extra_state"


class _IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not self.missing_keys and not self.unexpected_keys:
            return "<All keys matched successfully>"
        missing, unexpected = self
        return f"_IncompatibleKeys(missing_keys={missing}, unexpected_keys={unexpected})"


class _WrappedHook:
    """A hook that may be passed its module, which it holds weakly. It can be pickled."""

    def __init__(self, hook: Hook, module: Any = None) -> None:
        self.__setstate__({"hook": hook, "module": module})

    def __call__(self, *args: Any) -> Any:
        return self.hook(self.module(), *args) if self.module else self.hook(*args)

    def __getstate__(self) -> dict[str, Any]:
        module = self.module and self.module()
        return {"hook": self.hook, "with_module": module is not None, "module": module}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.hook = state["hook"]
        self.module = None if state.get("module") is None else weakref.ref(state["module"])


_WrappedHook.__module__ = "rushlight.nn.modules.module"  # Where PyTorch's pickles look for it.


class _InPlaceHook:
    """A `state_dict` hook that must change its dictionary instead of returning another."""

    def __init__(self, hook: Hook) -> None:
        self.hook = hook

    def __call__(self, *args: Any) -> None:
        if self.hook(*args) is not None:
            raise RuntimeError("state_dict post-hook must return None")


class StateMethods:
    """The part of `Module` that makes and loads state dictionaries."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def get_extra_state(self) -> Any:
        """Override this and `set_extra_state` to keep any picklable object in `state_dict`."""
        raise RuntimeError(f"{type(self).__name__} does not define get_extra_state()")

    def set_extra_state(self, state: Any) -> None:
        """Receive what `get_extra_state` returned."""
        raise RuntimeError(f"{type(self).__name__} does not define set_extra_state()")

    def _overrides(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(StateMethods, name)

    def register_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, prefix, keep_vars)` before this module's entries are collected."""
        return register(self._state_dict_pre_hooks, hook)

    def register_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, state_dict, prefix, local_metadata)`, which may edit the entries."""
        return self._register_state_dict_hook(_InPlaceHook(hook))

    def _register_state_dict_hook(self, hook: Hook) -> RemovableHandle:
        return register(self._state_dict_hooks, hook)

    def register_load_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook` with the module and the arguments of `_load_from_state_dict`, before it."""
        return self._register_load_state_dict_pre_hook(hook, with_module=True)

    def _register_load_state_dict_pre_hook(
        self, hook: Hook, with_module: bool = False
    ) -> RemovableHandle:
        wrapped = _WrappedHook(hook, self if with_module else None)
        return register(self._load_state_dict_pre_hooks, wrapped)

    def register_load_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, incompatible_keys)` after loading. It may edit both lists."""
        return register(self._load_state_dict_post_hooks, hook)

    def _saved_members(self) -> Iterator[tuple[str, Tensor]]:
        for name, tensor in (*self._parameters.items(), *self._buffers.items()):
            if tensor is not None and name not in self._non_persistent_buffers_set:
                yield name, tensor

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        for name, tensor in self._saved_members():
            destination[prefix + name] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()
        if self._overrides("get_extra_state"):
            destination[prefix + _EXTRA_STATE_KEY_SUFFIX] = self.get_extra_state()

    def state_dict(self, destination: Any = None, prefix: str = "", keep_vars: bool = False) -> Any:
        """Return the parameters and persistent buffers by dotted name. They are not copies."""
        if destination is None:
            destination = OrderedDict()
            destination._metadata = OrderedDict()
        metadata = {"version": self._version}
        if hasattr(destination, "_metadata"):
            destination._metadata[prefix[:-1]] = metadata
        for hook in self._state_dict_pre_hooks.values():
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(destination, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(
                    destination=destination, prefix=f"{prefix}{name}.", keep_vars=keep_vars
                )
        for hook in self._state_dict_hooks.values():
            if (replaced := hook(self, destination, prefix, metadata)) is not None:
                destination = replaced
        return destination

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Load this module's own entries. Subclasses override it to read older layouts."""
        for hook in self._load_state_dict_pre_hooks.values():
            hook(
                state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys,
                error_msgs,
            )  # fmt: skip
        assign = local_metadata.get("assign_to_params_buffers", False)
        own: dict[str, Any] = dict(self._saved_members())
        if self._overrides("set_extra_state"):
            own[_EXTRA_STATE_KEY_SUFFIX] = None
        for name, tensor in own.items():
            key = prefix + name
            if key not in state_dict:
                missing_keys += [key] * strict
            elif tensor is None:
                self.set_extra_state(state_dict[key])
            elif error := self._load_member(name, tensor, state_dict[key], key, assign):
                error_msgs.append(error)
        for key in state_dict if strict else ():
            if key.startswith(prefix):
                name, dot, _ = key[len(prefix) :].partition(".")
                if not (self._modules.get(name) is not None if dot else name in own):
                    unexpected_keys.append(key)

    def _load_member(self, name: str, own: Any, value: Any, key: str, assign: bool) -> str | None:
        """Load one tensor, or return why that cannot be done."""
        if not isinstance(value, Tensor):
            return f'expected a Tensor for "{key}", but the checkpoint has {type(value).__name__}'
        if is_lazy(value):
            return None if is_lazy(own) else f'the checkpoint\'s "{key}" is not initialized'
        if is_lazy(own):
            own.materialize(value.shape)
        if own.ndim == 0 and value.shape == (1,):
            value = value[0]
        if value.shape != own.shape:
            return (
                f"size mismatch for {key}: copying a param with shape {value.shape} from "
                f"checkpoint, the shape in current model is {own.shape}."
            )
        try:
            if assign and isinstance(own, Parameter):
                kept = value if isinstance(value, Parameter) else Parameter(value, False)
                setattr(self, name, kept.requires_grad_(own.requires_grad))
            elif assign:
                setattr(self, name, value)
            else:
                if own.is_meta and not value.is_meta:
                    message = f"copying {key} to a meta tensor is a no-op; pass assign=True"
                    warnings.warn(message, stacklevel=2)
                with rushlight.no_grad():
                    own.copy_(value)
        except (RuntimeError, TypeError) as error:
            return f'While copying the parameter named "{key}", an exception occurred: {error}'
        return None

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        """Copy the entries into this module and its descendants, and return the unmatched keys.

        `strict` makes unmatched keys an error. `assign` adopts the tensors instead of copying.
        """
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"Expected state_dict to be dict-like, got {type(state_dict)}.")
        unmatched = _IncompatibleKeys([], [])
        errors: list[str] = []
        metadata = getattr(state_dict, "_metadata", None) or {}
        _load(self, OrderedDict(state_dict), "", metadata, assign, unmatched, errors)
        for kind, keys in zip(("Unexpected", "Missing"), unmatched[::-1]):
            if strict and keys:
                listed = ", ".join(f'"{key}"' for key in keys)
                errors.insert(0, f"{kind} key(s) in state_dict: {listed}. ")
        if errors:
            heading = f"Error(s) in loading state_dict for {type(self).__name__}:"
            raise RuntimeError("\n\t".join([heading, *errors]))
        return unmatched


def _load(
    module: Any,
    entries: dict[str, Any],
    prefix: str,
    metadata: Mapping[str, Any],
    assign: bool,
    unmatched: _IncompatibleKeys,
    errors: list[str],
) -> None:
    own = {
        **metadata.get(prefix[:-1], {}),
        **({"assign_to_params_buffers": True} if assign else {}),
    }
    module._load_from_state_dict(entries, prefix, own, True, *unmatched, errors)
    for name, child in module._modules.items():
        if child is not None:
            start = f"{prefix}{name}."
            part = {key: value for key, value in entries.items() if key.startswith(start)}
            _load(child, part, start, metadata, assign, unmatched, errors)
    for hook in module._load_state_dict_post_hooks.values():
        if hook(module, unmatched) is not None:
            raise AssertionError("a load_state_dict post-hook must edit its lists and return None")
