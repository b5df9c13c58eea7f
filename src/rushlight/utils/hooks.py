"""Handles that remove hooks, and the machinery of a module's backward hooks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core.node import RemovableHandle
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight.autograd.function import Function

__all__ = ["BackwardHook", "RemovableHandle", "unserializable_hook"]


def unserializable_hook(f: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a tensor's hook as one that saving is meant to leave out."""
    f.__torch_unserializable__ = True  # type: ignore[attr-defined]
    return f


class BackwardHookFunction(Function):
    """The identity, whose backward passes the gradients of all its tensors through `callback`."""

    generate_vmap_rule = True

    @staticmethod
    def forward(callback: Any, *tensors: Tensor) -> Any:
        return tensors

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.callback = inputs[0]
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        return None, *ctx.callback(grads)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> Any:
        return tangents


def _replaced(changed: Any, grads: tuple[Any, ...], what: str) -> tuple[Any, ...]:
    if changed is not None and len(changed) != len(grads):
        raise RuntimeError(
            f"Backward hook returned an invalid number of {what}, got {len(changed)}, "
            f"but expected {len(grads)}"
        )
    return grads if changed is None else tuple(changed)


class BackwardHook:
    """Calls a module's backward hooks for one of its calls.

    Pass the call's arguments through `setup_input_hook`, and its result through
    `setup_output_hook`.
    """

    def __init__(
        self, module: Any, user_hooks: Sequence[Any], user_pre_hooks: Sequence[Any]
    ) -> None:
        self.module, self.user_hooks, self.user_pre_hooks = module, user_hooks, user_pre_hooks
        self.input_count, self.inputs_are_watched = 0, False
        self.grad_outputs: tuple[Any, ...] | None = None

    def setup_input_hook(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """Return the arguments to call the module with."""
        watched = _watch(args, self._on_inputs)
        self.input_count, self.inputs_are_watched = len(args), watched is not args
        return watched

    def setup_output_hook(self, args: Any) -> Any:
        """Return the result to give to the module's caller."""
        if isinstance(args, tuple):
            return _watch(args, self._on_outputs)
        return _watch((args,), self._on_outputs)[0]

    def _on_outputs(self, grads: tuple[Any, ...]) -> tuple[Any, ...]:
        for hook in self.user_pre_hooks:
            grads = _replaced(hook(self.module, grads), grads, "grad_output")
        self.grad_outputs = grads
        if not self.inputs_are_watched:
            if any(grad is not None for grad in self._on_inputs((None,) * self.input_count)):
                raise RuntimeError(
                    "a backward hook of a module whose inputs do not require gradients must "
                    "return None, or None for every gradient"
                )
        return grads

    def _on_inputs(self, grads: tuple[Any, ...]) -> tuple[Any, ...]:
        # A second derivative can reach the inputs without passing the outputs.
        grad_outputs, self.grad_outputs = self.grad_outputs, None
        for hook in self.user_hooks if grad_outputs is not None else ():
            grads = _replaced(hook(self.module, grads, grad_outputs), grads, "grad_input")
        return grads


def _watch(values: tuple[Any, ...], callback: Callable[..., Any]) -> tuple[Any, ...]:
    """Return `values` with a history that passes a gradient or None for each to `callback`."""
    places = [at for at, x in enumerate(values) if isinstance(x, Tensor) and x.requires_grad]
    if not places or not local.grad_enabled:
        return values
    count = len(values)

    def on_gradients(grads: tuple[Any, ...]) -> list[Any]:
        changed = callback(tuple(map(dict(zip(places, grads)).get, range(count))))
        return [changed[at] for at in places]

    watched = dict(
        zip(places, BackwardHookFunction.apply(on_gradients, *[values[at] for at in places]))
    )
    merged = [watched.get(at, value) for at, value in enumerate(values)]
    return type(values)(*merged) if hasattr(values, "_fields") else type(values)(merged)
