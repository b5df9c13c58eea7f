"""The `functorch` package, which PyTorch ships as the older form of `torch.func`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.func import (
    functional_call,
    grad,
    grad_and_value,
    hessian,
    jacfwd,
    jacrev,
    jvp,
    stack_module_state,
    vjp,
    vmap,
)
from rushlight.nn import Module, Parameter

__all__ = [
    "combine_state_for_ensemble", "grad", "grad_and_value", "hessian", "jacfwd", "jacrev", "jvp",
    "make_functional", "make_functional_with_buffers", "vjp", "vmap",
]  # fmt: skip

Tensors = tuple[Tensor, ...]


def make_functional_with_buffers(
    model: Module, disable_autograd_tracking: bool = False
) -> tuple[Callable[..., Any], Tensors, Tensors]:
    """Return a copy of `model` as `function(params, buffers, *args)`, and the copy's tensors."""
    model = copy.deepcopy(model)
    params, buffers = dict(model.named_parameters()), dict(model.named_buffers())
    if disable_autograd_tracking:
        model.requires_grad_(False)

    def function(
        values: Sequence[Parameter], state: Sequence[Tensor], *args: Any, **kwargs: Any
    ) -> Any:
        given = dict(zip((*params, *buffers), (*values, *state), strict=True))
        return functional_call(model, given, args, kwargs)

    return function, tuple(params.values()), tuple(buffers.values())


def make_functional(
    model: Module, disable_autograd_tracking: bool = False
) -> tuple[Callable[..., Any], Tensors]:
    """Return a copy of a model that has no buffers as `function(params, *args)`, and its params."""
    function, params, buffers = make_functional_with_buffers(model, disable_autograd_tracking)
    if buffers:
        raise RuntimeError(
            "make_functional(): `model` has buffers; use make_functional_with_buffers"
        )
    return lambda values, *args, **kwargs: function(values, (), *args, **kwargs), params


def combine_state_for_ensemble(
    models: Sequence[Module],
) -> tuple[Callable[..., Any], Tensors, Tensors]:
    """Return like models as one function, and their stacked parameters and buffers."""
    params, buffers = stack_module_state(models)
    function = make_functional_with_buffers(models[0])[0]
    return function, tuple(params.values()), tuple(buffers.values())
