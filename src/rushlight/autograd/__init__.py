"""Automatic differentiation."""

from __future__ import annotations

from typing import Any

from rushlight._api.modes import enable_grad, inference_mode, no_grad, set_grad_enabled
from rushlight._api.transforms import vmap
from rushlight._capture import backward as _passes
from rushlight._core.submodules import lazy_submodules
from rushlight._core.tensor import Tensor
from rushlight.autograd import function, grad_mode
from rushlight.autograd.anomaly_mode import detect_anomaly, set_detect_anomaly
from rushlight.autograd.function import Function
from rushlight.autograd.grad_mode import (
    _force_original_view_tracking,
    is_multithreading_enabled,
    is_view_replay_enabled,
    set_multithreading_enabled,
)
from rushlight.autograd.gradcheck import gradcheck, gradgradcheck
from rushlight.autograd.graph import GradientEdge
from rushlight.autograd.variable import Variable

__all__ = [
    "Function", "Variable", "backward", "detect_anomaly", "enable_grad", "grad", "gradcheck",
    "gradgradcheck", "inference_mode", "no_grad", "set_detect_anomaly", "set_grad_enabled",
    "set_multithreading_enabled",
]  # fmt: skip
__getattr__ = lazy_submodules(__name__)


def _tensors(values: Any) -> tuple[Tensor, ...]:
    """Return one or several tensors or edges as a tuple of tensors."""
    if isinstance(values, (Tensor, GradientEdge)):
        values = (values,)
    tensors = tuple(values.values() if isinstance(values, dict) else values)
    if all(isinstance(value, Tensor) for value in tensors):
        return tensors
    for value in tensors:
        if not isinstance(value, (Tensor, GradientEdge)):
            raise TypeError(f"expected Tensors or GradientEdges, got {type(value).__name__}")
    return tuple(x._as_tensor() if isinstance(x, GradientEdge) else x for x in tensors)


def backward(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    """Add the gradients of `tensors` to the `grad` of each leaf, or of each of `inputs`."""
    inputs = None if inputs is None else _tensors(inputs)
    _passes.backward(_tensors(tensors), grad_tensors, retain_graph, create_graph, inputs)


def _batched_grad(outputs: Any, inputs: Any, seeds: Any, *modes: Any) -> Any:
    def defined_gradients(seeds: Any) -> dict[int, Tensor]:
        grads = _passes.grad(outputs, inputs, seeds, *modes)
        return {at: grad for at, grad in enumerate(grads) if grad is not None}

    return list(map(vmap(defined_gradients)(seeds).get, range(len(inputs))))


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> Any:
    """Return the gradients of `outputs` with respect to `inputs`, leaving `.grad` alone."""
    if materialize_grads and allow_unused is False:
        raise ValueError("Expected allow_unused to be True or not passed with materialize_grads")
    names = list(inputs) if isinstance(inputs, dict) else None
    outputs, inputs = _tensors(outputs), _tensors(inputs)
    if not inputs:
        raise RuntimeError("`inputs` argument to `grad()` cannot be empty.")
    if is_grads_batched:
        grads = _batched_grad(outputs, inputs, grad_outputs, retain_graph, create_graph)
    else:
        grads = _passes.grad(outputs, inputs, grad_outputs, retain_graph, create_graph)
    if materialize_grads:
        batch = _tensors(grad_outputs)[0].shape[:1] if is_grads_batched else ()
        grads = [
            x.new_zeros((*batch, *x.shape)).requires_grad_(bool(create_graph)) if g is None else g
            for x, g in zip(inputs, grads)
        ]
    if not allow_unused and any(g is None for g in grads):
        raise RuntimeError(
            "One of the differentiated Tensors appears to not have been used in the graph. "
            "Set allow_unused=True if this is the desired behavior."
        )
    return tuple(grads) if names is None else dict(zip(names, grads))
