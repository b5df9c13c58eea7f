"""Dropout of elements and of whole channels."""

from __future__ import annotations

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


def _saturation_scale(p: float) -> float:
    """Return the factor that restores variance 1 after elements were set to SELU's floor."""
    return 0.0 if p == 1 else ((1 - p) * (1 + p * _SELU_FLOOR**2)) ** -0.5


@fused(
    "_drop(Tensor input, float p, bool by_channel, bool saturates) -> (Tensor, Tensor)",
    variants="",
    tags="nondeterministic_seeded",
    expands_for_modes=True,
    numpy_cost=4,
    samples=lambda make: [(make(2, 3, 4), 0.5, flag, flag) for flag in (False, True)],
)
def drop(input: Tensor, p: float, by_channel: bool, saturates: bool) -> tuple[Tensor, Tensor]:
    """Set random elements or channels to zero or SELU's floor. Also return which were kept."""
    if not by_channel:
        mask = keep_mask(aten.empty_like(input, dtype=dtypes.bool), p)
    elif input.ndim < 2:
        raise RuntimeError(f"Feature dropout requires at least 2 dimensions, got {input.ndim}")
    else:
        shape = (*input.shape[:2], *[1] * (input.ndim - 2))
        mask = keep_mask(input.new_empty(shape, dtype=dtypes.bool), p)
    if not saturates or p == 1:
        return apply_mask.code.boxed(input, mask, survivor_scale(p)), mask
    return (aten.where(mask, input, _SELU_FLOOR) - p * _SELU_FLOOR) * _saturation_scale(p), mask


@drop.derivative("input")
def _drop_gradient(grad: Tensor, p: float, saturates: bool, result1: Tensor) -> Tensor:
    scale = _saturation_scale(p) if saturates else survivor_scale(p)
    return apply_mask.code.boxed(grad, result1, scale)


def _samples(make: Any) -> list[tuple[Any, ...]]:
    return [(make(2, 3, 4), 0.5, True), (make(2, 3), 0.5, False), (make(2, 3), 1.0, True)]


def _declare(name: str, by_channel: bool, saturates: bool) -> None:
    def dropout(input: Tensor, p: float, train: bool) -> Tensor:
        check_probability(p)
        if not (train and p and input._spec.numel):
            return input
        return drop.code.boxed(input, p, by_channel, saturates)[0]

    def dropout_(self: Tensor, p: float, train: bool) -> Tensor:
        result = dropout(self, p, train)
        return self if result is self else self.copy_(result)

    action = f"{'saturate' if saturates else 'zero'} each {'channel' if by_channel else 'element'}"
    dropout.__doc__ = (
        f"In training, {action} with probability `p`. Otherwise return the input itself."
    )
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


_declare("dropout", by_channel=False, saturates=False)
_declare("feature_dropout", by_channel=True, saturates=False)
_declare("alpha_dropout", by_channel=False, saturates=True)
_declare("feature_alpha_dropout", by_channel=True, saturates=True)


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
    return drop(input, p, False, False)
