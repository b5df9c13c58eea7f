"""Hooks around a module's forward and backward passes, and on the registration of members."""

from __future__ import annotations

import functools
import warnings
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import rushlight
from rushlight._core.node import RemovableHandle
from rushlight._core.tensor import Tensor

Hook = Callable[..., Any]
Hooks = OrderedDict[int, Any]

_global_buffer_registration_hooks: Hooks = OrderedDict()
_global_module_registration_hooks: Hooks = OrderedDict()
_global_parameter_registration_hooks: Hooks = OrderedDict()
_global_forward_pre_hooks: Hooks = OrderedDict()
_global_forward_hooks: Hooks = OrderedDict()
_global_forward_hooks_with_kwargs: Hooks = OrderedDict()
_global_forward_hooks_always_called: Hooks = OrderedDict()
_global_backward_pre_hooks: Hooks = OrderedDict()
_global_backward_hooks: Hooks = OrderedDict()
_global_node_hooks: Hooks = OrderedDict()
# Has an entry for each global hook that a call must run, so that a call tests only this.
global_call_hooks: Hooks = OrderedDict()


def register(hooks: Hooks, hook: Any, *flags: tuple[Hooks, bool], prepend: bool = False) -> Any:
    """Add a hook and return its handle. Each flag that is true is noted in its dictionary."""
    extras = [flagged for flagged, _ in flags]
    while (handle := RemovableHandle(hooks, extra_dict=extras)).id in hooks:
        pass  # A hook that was unpickled has an id from another process.
    hooks[handle.id] = hook
    for flagged, value in flags:
        if value:
            flagged[handle.id] = True
    if prepend:
        hooks.move_to_end(handle.id, last=False)
    return handle


def register_module_buffer_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, buffer)` when any buffer is set. It may return a replacement."""
    return register(_global_buffer_registration_hooks, hook)


def register_module_module_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, child)` when any submodule is set. It may return a replacement."""
    return register(_global_module_registration_hooks, hook)


def register_module_parameter_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, param)` when any parameter is set. It may return a replacement."""
    return register(_global_parameter_registration_hooks, hook)


def register_module_forward_pre_hook(hook: Hook) -> RemovableHandle:
    """Register a forward pre-hook for every module. It runs before a module's own."""
    return register(_global_forward_pre_hooks, hook, (global_call_hooks, True))


def register_module_forward_hook(
    hook: Hook, *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    """Register a forward hook for every module. It runs before a module's own."""
    return register(
        _global_forward_hooks,
        hook,
        (global_call_hooks, True),
        (_global_forward_hooks_with_kwargs, with_kwargs),
        (_global_forward_hooks_always_called, always_call),
    )


def register_module_backward_hook(hook: Hook) -> RemovableHandle:
    """Register a hook on the last autograd node of every module's result."""
    _check_one_kind(bool(_global_backward_hooks))
    return register(_global_node_hooks, hook, (global_call_hooks, True))


def register_module_full_backward_pre_hook(hook: Hook) -> RemovableHandle:
    """Register a backward pre-hook for every module."""
    return register(_global_backward_pre_hooks, hook, (global_call_hooks, True))


def register_module_full_backward_hook(hook: Hook) -> RemovableHandle:
    """Register a full backward hook for every module."""
    _check_one_kind(bool(_global_node_hooks))
    return register(_global_backward_hooks, hook, (global_call_hooks, True))


def _check_one_kind(has_other_kind: bool) -> None:
    if has_other_kind:
        raise RuntimeError("Cannot use both regular backward hooks and full backward hooks")


class HookMethods:
    """The part of `Module` that registers and runs the hooks of a call."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args)` before `forward`. It may return new arguments.

        With `with_kwargs` it is `hook(module, args, kwargs)`, and may return such a pair.
        """
        flag = (self._forward_pre_hooks_with_kwargs, with_kwargs)
        return register(self._forward_pre_hooks, hook, flag, prepend=prepend)

    def register_forward_hook(
        self,
        hook: Hook,
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> RemovableHandle:
        """Call `hook(module, args, output)` after `forward`. It may return a new output.

        `with_kwargs` passes `kwargs` after `args`; `always_call` runs it after an exception too.
        """
        return register(
            self._forward_hooks,
            hook,
            (self._forward_hooks_with_kwargs, with_kwargs),
            (self._forward_hooks_always_called, always_call),
            prepend=prepend,
        )

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_output)` before the module's backward. It may return new ones."""
        return register(self._backward_pre_hooks, hook, prepend=prepend)

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_input, grad_output)`. It may return a new `grad_input`."""
        return self._register_backward_hook(hook, True, prepend)

    def register_backward_hook(self, hook: Hook) -> RemovableHandle:
        """Hook the last autograd node of the result. Prefer `register_full_backward_hook`."""
        return self._register_backward_hook(hook, False, False)

    def _register_backward_hook(self, hook: Hook, full: bool, prepend: bool) -> RemovableHandle:
        _check_one_kind(self._is_full_backward_hook is (not full))
        self.__dict__["_is_full_backward_hook"] = full
        return register(self._backward_hooks, hook, prepend=prepend)

    def _get_backward_hooks(self) -> tuple[list[Hook], list[Hook]]:
        """Return the full hooks, and those on the last node."""
        full, on_node = list(_global_backward_hooks.values()), list(_global_node_hooks.values())
        (full if self._is_full_backward_hook else on_node).extend(self._backward_hooks.values())
        return full, on_node

    def _get_backward_pre_hooks(self) -> list[Hook]:
        return [*_global_backward_pre_hooks.values(), *self._backward_pre_hooks.values()]

    def _call_impl(self, /, *args: Any, **kwargs: Any) -> Any:
        call = _Call(self, args, kwargs)
        try:
            return call.run()
        except Exception:
            call.finish_after_error()
            raise


def _first_tensor(result: Any) -> Any:
    while not isinstance(result, Tensor):
        result = next(iter(result.values() if isinstance(result, dict) else result))
    return result


class _Call:
    """One call of a module that has hooks."""

    def __init__(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.module, self.args, self.kwargs = module, args, kwargs
        self.result: Any = None
        self.called: set[int] = set()

    def run(self) -> Any:
        module = self.module
        for key, hook in (*_global_forward_pre_hooks.items(), *module._forward_pre_hooks.items()):
            self._run_pre_hook(hook, key in module._forward_pre_hooks_with_kwargs)
        before, (after, on_node) = module._get_backward_pre_hooks(), module._get_backward_hooks()
        watcher = (
            rushlight.utils.hooks.BackwardHook(module, after, before) if before or after else None
        )
        if watcher:
            self.args = watcher.setup_input_hook(self.args)
        self.result = module.forward(*self.args, **self.kwargs)
        for key, hook in self._forward_hooks():
            self._run_hook(key, hook)
        if watcher:
            if not isinstance(self.result, (Tensor, tuple)):
                kind = type(self.result).__name__
                warnings.warn(f"backward hooks need a Tensor or a tuple, not {kind}", stacklevel=2)
            self.result = watcher.setup_output_hook(self.result)
        if on_node and (node := _first_tensor(self.result).grad_fn) is not None:
            for hook in on_node:
                node.register_hook(functools.partial(hook, module))
        return self.result

    def _forward_hooks(self) -> list[tuple[int, Hook]]:
        return [*_global_forward_hooks.items(), *self.module._forward_hooks.items()]

    def _run_pre_hook(self, hook: Hook, with_kwargs: bool) -> None:
        if not with_kwargs:
            if (args := hook(self.module, self.args)) is not None:
                self.args = args if isinstance(args, tuple) else (args,)
        elif (pair := hook(self.module, self.args, self.kwargs)) is not None:
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise RuntimeError(
                    f"forward pre-hook must return None or a tuple of (new_args, new_kwargs), "
                    f"but got {pair!r}"
                )
            self.args, self.kwargs = pair

    def _run_hook(self, key: int, hook: Hook) -> None:
        self.called.add(key)
        module = self.module
        if key in module._forward_hooks_with_kwargs or key in _global_forward_hooks_with_kwargs:
            result = hook(module, self.args, self.kwargs, self.result)
        else:
            result = hook(module, self.args, self.result)
        if result is not None:
            self.result = result

    def finish_after_error(self) -> None:
        """Run the hooks that asked to be called always. The first error is the one to raise."""
        always = {*_global_forward_hooks_always_called, *self.module._forward_hooks_always_called}
        for key, hook in self._forward_hooks():
            if key in always and key not in self.called:
                try:
                    self._run_hook(key, hook)
                except Exception as error:
                    message = f"an always_call forward hook raised during another error: {error}"
                    warnings.warn(message, stacklevel=2)
