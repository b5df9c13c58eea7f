"""Clearing, measuring, clipping and unscaling lists of gradients, without reading their values."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused


def clear_gradients(params: Iterable[Tensor], set_to_none: bool) -> None:
    """Drop each parameter's gradient, or make it zeros without a history."""
    if set_to_none:
        for param in params:
            param.grad = None
        return
    for param in params:
        if (grad := param.grad) is not None:
            (grad.detach_() if grad.requires_grad else grad).zero_()


def _lists(*rest: Any) -> Any:
    return lambda make: [([make(3, 4), make(), make(5)], *rest)]


@fused(
    "_add_squares(Tensor? total, Tensor tensor) -> Tensor",
    variants="",
    samples=lambda make: [(None, make(3, 4)), (make(), make(5))],
)
def add_squares(total: Tensor | None, tensor: Tensor) -> Tensor:
    """Return `total` plus the sum of the squared magnitudes, in float32 at least."""
    tensor = tensor.to(dtypes.for_arithmetic(tensor.dtype))
    tensor = tensor.abs() if tensor.is_complex() else tensor
    squares = (tensor * tensor).sum()
    return squares if total is None else total + squares


@fused(
    "_total_norm(Tensor[] tensors, float norm_type) -> Tensor",
    variants="",
    samples=lambda make: [*_lists(2.0)(make), *_lists(1.0)(make)],
)
def total_norm(tensors: Sequence[Tensor], norm_type: float) -> Tensor:
    """Return the norm of all the tensors' elements, taken as one vector."""
    if norm_type != 2:
        norms = [aten.linalg_vector_norm(tensor, norm_type) for tensor in tensors]
        return aten.linalg_vector_norm(aten.stack(norms), norm_type)
    dtype = functools.reduce(dtypes.promote_types, {tensor.dtype for tensor in tensors})
    squares: Any = functools.reduce(add_squares.code.boxed, tensors, None)
    return squares.sqrt().to(dtype.to_real())


@fused(
    "_clip_to_norm_(Tensor(a!)[] tensors, Tensor norm, float max_norm) -> ()",
    variants="",
    samples=lambda make: _lists(make(low=1, high=2), 0.5)(make),
)
def clip_to_norm_(tensors: Sequence[Tensor], norm: Tensor, max_norm: float) -> None:
    """Scale tensors whose total norm is `norm` so that it is at most `max_norm`."""
    factor = (max_norm / (norm + 1e-6)).clamp(max=1.0)
    for tensor in tensors:
        tensor.mul_(factor)


@fused("_clip_to_value_(Tensor(a!)[] tensors, float limit) -> ()", variants="", samples=_lists(0.5))
def clip_to_value_(tensors: Sequence[Tensor], limit: float) -> None:
    """Clamp every element to between `-limit` and `limit`."""
    for tensor in tensors:
        tensor.clamp_(-limit, limit)


@fused(
    "_unscale_(Tensor(a!)[] tensors, Tensor(b!) overflowed, float factor) -> ()",
    variants="",
    samples=lambda make: _lists(aten.zeros((), dtype=dtypes.bool), 0.5)(make),
)
def unscale_(tensors: Sequence[Tensor], overflowed: Tensor, factor: float) -> None:
    """Multiply the tensors by `factor`, and set `overflowed` if an element is not finite."""
    for tensor in tensors:
        overflowed.logical_or_(~tensor.mul_(factor).isfinite().all())
