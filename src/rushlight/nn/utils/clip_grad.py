"""Limiting the size of gradients."""

from __future__ import annotations

import types
import warnings
from collections.abc import Iterable

import rushlight
from rushlight._api.sparse import stored_values
from rushlight._core.tensor import Tensor
from rushlight._ops.optim import gradients

Tensors = Tensor | Iterable[Tensor]


def _gradients_of(parameters: Tensors) -> list[Tensor]:
    params = [parameters] if isinstance(parameters, Tensor) else list(parameters)
    if not params and isinstance(parameters, types.GeneratorType):
        warnings.warn("`parameters` is an empty generator, so nothing is clipped", stacklevel=3)
    return stored_values([grad for param in params if (grad := param.grad) is not None])


def _norm_of(tensors: list[Tensor], norm_type: float | str, error_if_nonfinite: bool) -> Tensor:
    if not tensors:
        return rushlight.zeros(())
    norm = gradients.total_norm.call(tensors, float(norm_type))
    if error_if_nonfinite and not norm.isfinite():
        raise RuntimeError(
            f"The total norm of order {float(norm_type)} for gradients from `parameters` is "
            f"non-finite ({norm.item()}), so it cannot be clipped"
        )
    return norm


def get_total_norm(
    tensors: Tensors,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Return the norm of all the tensors' elements, taken as one vector."""
    listed = [tensors] if isinstance(tensors, Tensor) else list(tensors)
    with rushlight.no_grad():
        return _norm_of(stored_values(listed), norm_type, error_if_nonfinite)


def clip_grads_with_norm_(
    parameters: Tensors, max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """Scale gradients whose norm is `total_norm`, so that it is at most `max_norm`."""
    with rushlight.no_grad():
        gradients.clip_to_norm_.call(_gradients_of(parameters), total_norm, float(max_norm))


def clip_grad_norm_(
    parameters: Tensors,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scale the gradients so that their total norm is at most `max_norm`. Return the old norm."""
    grads = _gradients_of(parameters)
    with rushlight.no_grad():
        norm = _norm_of(grads, norm_type, error_if_nonfinite)
        gradients.clip_to_norm_.call(grads, norm, float(max_norm))
    return norm


def clip_grad_value_(parameters: Tensors, clip_value: float, foreach: bool | None = None) -> None:
    """Clamp each element of the gradients to between `-clip_value` and `clip_value`."""
    with rushlight.no_grad():
        gradients.clip_to_value_.call(_gradients_of(parameters), float(clip_value))


clip_grad_norm = clip_grad_norm_
_get_total_norm, _clip_grads_with_norm_ = get_total_norm, clip_grads_with_norm_
