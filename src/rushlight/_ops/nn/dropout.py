"""Dropout of elements and of whole channels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rushlight._core import dtypes
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.registry import register
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.pointwise.family import INEXACT, pointwise

# What SELU tends to for very negative inputs, which alpha dropout sets dropped elements to.
_SELU_FLOOR = -1.7580993408473766


def check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise RuntimeError(f"dropout probability has to be between 0 and 1, but got {p}")


def keep_mask(like: Tensor, p: float) -> Tensor:
    """Draw which elements survive. `like` is a boolean tensor that gives the shape and layout."""
    if p == 1:
        return aten.zeros_like(like)
    if like._spec.contiguous:
        return aten.bernoulli(like, 1 - p)
    # Draw in the order of memory, as PyTorch does.
    order = sorted(range(like.ndim), key=like.stride, reverse=True)
    return aten.bernoulli(like.permute(order), 1 - p).movedim(tuple(range(like.ndim)), order)


def survivor_scale(p: float) -> float:
    """Return the factor that keeps the expected value as it was."""
    return 0.0 if p == 1 else 1 / (1 - p)


@pointwise(
    "native_dropout_backward(Tensor grad_output, Tensor mask, float scale) -> Tensor",
    variants="",
    in_place=False,
    accepts=INEXACT,
    operands="grad_output",
    constant="mask",
    samples=lambda make: [(make(3, 4), make(3, 4, dtype=dtypes.bool), 2.0)],
)
def apply_mask(grad_output: Tensor, mask: Tensor, scale: float) -> Tensor:
    """Return the elements times `mask` and `scale`. That is dropout, and also its gradient."""
    return grad_output * mask * scale


apply_mask.derivative("grad_output")(lambda grad, mask, scale: apply_mask(grad, mask, scale))


def _element_mask(input: Tensor, p: float) -> Tensor:
    return keep_mask(aten.empty_like(input, dtype=dtypes.bool), p)


def _channel_mask(input: Tensor, p: float) -> Tensor:
    if input.ndim < 2:
        raise RuntimeError(f"Feature dropout requires at least 2 dimensions, got {input.ndim}")
    shape = (*input.shape[:2], *[1] * (input.ndim - 2))
    return keep_mask(input.new_empty(shape, dtype=dtypes.bool), p)


def _to_zero(input: Tensor, mask: Tensor, p: float) -> Tensor:
    return apply_mask.code.boxed(input, mask, survivor_scale(p))


@fused(
    "_saturate(Tensor input, Tensor mask, float p) -> Tensor",
    variants="",
    expands_for_modes=True,
    samples=lambda make: [(make(3, 4), make(3, 4, dtype=dtypes.bool), 0.5)],
)
def _to_selu_floor(input: Tensor, mask: Tensor, p: float) -> Tensor:
    """Set dropped elements to SELU's floor, then restore mean 0 and variance 1."""
    if p == 1:
        return _to_zero(input, mask, p)
    scale = ((1 - p) * (1 + p * _SELU_FLOOR**2)) ** -0.5
    return (aten.where(mask, input, _SELU_FLOOR) - p * _SELU_FLOOR) * scale


def _samples(make: Any) -> list[tuple[Any, ...]]:
    return [(make(2, 3, 4), 0.5, True), (make(2, 3), 0.5, False), (make(2, 3), 1.0, True)]


def _declare(name: str, draw: Callable[..., Tensor], drop: Callable[..., Tensor], doc: str) -> None:
    def dropout(input: Tensor, p: float, train: bool) -> Tensor:
        check_probability(p)
        return drop(input, draw(input, p), p) if train and p and input._spec.numel else input

    def dropout_(self: Tensor, p: float, train: bool) -> Tensor:
        result = dropout(self, p, train)
        return self if result is self else self.copy_(result)

    dropout.__doc__ = f"In training, {doc}. Otherwise return the input itself."
    dropout_.__doc__ = f"Apply `{name}` in place."
    tags = "nondeterministic_seeded maybe_aliasing_or_mutating"
    schema = f"{name}(Tensor input, float p, bool train) -> Tensor"
    op = composite(schema, samples=_samples, tags=tags)(dropout)
    schema = f"{name}_(Tensor(a!) self, float p, bool train) -> Tensor(a!)"
    # Not `in_place=True`, which would keep the tag and count a write even outside training.
    tags = "nondeterministic_seeded inplace"
    op.in_place = register(
        Operator(schema, op.kind, dropout_, samples=_samples, variants="function", tags=tags)
    )
    op.in_place.functional, op.in_place.writes_self = op, True


_ZERO, _FLOOR = "zero each {} with probability `p`", "saturate each {} with probability `p`"
_declare("dropout", _element_mask, _to_zero, _ZERO.format("element"))
_declare("feature_dropout", _channel_mask, _to_zero, _ZERO.format("channel"))
_declare("alpha_dropout", _element_mask, _to_selu_floor, _FLOOR.format("element"))
_declare("feature_alpha_dropout", _channel_mask, _to_selu_floor, _FLOOR.format("channel"))


@composite(
    "native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)",
    samples=_samples,
    tags="nondeterministic_seeded core",
)
def native_dropout(input: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    """Return `dropout`'s result as a new tensor, and the mask of the elements it kept."""
    check_probability(p)
    if train is False:
        return input.clone(), aten.ones_like(input, dtype=dtypes.bool)
    mask = _element_mask(input, p)
    return _to_zero(input, mask, p), mask
