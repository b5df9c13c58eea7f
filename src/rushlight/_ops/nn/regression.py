"""Losses between each element and its target."""

from __future__ import annotations

import math
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import broadcast_shapes
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused
from rushlight._ops.nn.loss_family import MEAN, NONE, SUM, loss, per_element, reduced
from rushlight._ops.nn.precision import widened


def _samples(*between: Any, low: float = -2, high: float = 2) -> Any:
    return lambda make: [
        (make(3, 4, low=low, high=high), make(3, 4, low=low, high=high), *between, reduction)
        for reduction in (NONE, MEAN, SUM)
    ]


def _difference(self: Tensor, target: Tensor) -> Tensor:
    dtype = dtypes.result_type((self, target))
    return widened(self.to(dtype)) - widened(target.to(dtype))


def _finish(losses: Tensor, reduction: int, *operands: Tensor) -> Tensor:
    return reduced(losses, reduction).to(dtypes.result_type(operands))


@loss("mse_loss(Tensor self, Tensor target, int reduction=1) -> Tensor", samples=_samples())
def mse_loss(self: Tensor, target: Tensor, reduction: int) -> Tensor:
    """Return the squared differences, reduced."""
    difference = _difference(self, target)
    return _finish(difference * difference, reduction, self, target)


@fused(
    "mse_loss_backward(Tensor grad_output, Tensor self, Tensor target, int reduction) -> Tensor",
    variants="",
    samples=lambda make: [(make(), make(3, 4), make(3, 4), MEAN)],
)
def mse_loss_backward(grad_output: Tensor, self: Tensor, target: Tensor, reduction: int) -> Tensor:
    """Return the gradient of `mse_loss`'s input."""
    difference = _difference(self, target)
    grad = per_element(widened(grad_output) * 2, difference.numel(), reduction)
    return (difference * grad).to(self.dtype)


mse_loss.derivative("self")(
    lambda grad, self, target, reduction: aten.mse_loss_backward(grad, self, target, reduction)
)
mse_loss.derivative("target")(
    lambda grad, self, target, reduction: aten.mse_loss_backward(grad, target, self, reduction)
)


@loss("l1_loss(Tensor self, Tensor target, int reduction=1) -> Tensor", samples=_samples())
def l1_loss(self: Tensor, target: Tensor, reduction: int) -> Tensor:
    """Return the absolute differences, reduced."""
    return reduced((self - target).abs(), reduction)


def _huber(difference: Tensor, delta: float) -> Tensor:
    size = difference.abs()
    return aten.where(size < delta, difference * difference * 0.5, (size - delta / 2) * delta)


@loss(
    "huber_loss(Tensor self, Tensor target, int reduction=1, float delta=1.) -> Tensor",
    samples=_samples(),
)
def huber_loss(self: Tensor, target: Tensor, reduction: int, delta: float) -> Tensor:
    """Return half the squared differences, continued linearly beyond `delta`, reduced."""
    if delta <= 0:
        raise RuntimeError(f"does not support non-positive values for delta, got {delta}")
    return _finish(_huber(_difference(self, target), delta), reduction, self, target)


@loss(
    "smooth_l1_loss(Tensor self, Tensor target, int reduction=1, float beta=1.) -> Tensor",
    samples=_samples(),
)
def smooth_l1_loss(self: Tensor, target: Tensor, reduction: int, beta: float) -> Tensor:
    """Return the absolute differences, rounded off to a parabola within `beta`, reduced."""
    if beta < 0:
        raise RuntimeError(f"does not support negative values for beta, got {beta}")
    if beta == 0:
        return l1_loss(self, target, reduction)
    return _finish(_huber(_difference(self, target), beta) / beta, reduction, self, target)


@fused(
    "_huber_gradient(Tensor grad, Tensor self, Tensor target, int reduction, float delta,"
    " float scale) -> Tensor",
    variants="",
    samples=lambda make: [(make(), make(3, 4), make(3, 4), MEAN, 1.0, 0.5)],
)
def huber_gradient(
    grad: Tensor, self: Tensor, target: Tensor, reduction: int, delta: float, scale: float
) -> Tensor:
    """Return `scale` times the gradient of `huber_loss`'s input. With `delta` 0, use the sign."""
    difference = _difference(self, target)
    slope = difference.clamp(-delta, delta) if delta else difference.sgn()
    return slope * per_element(widened(grad) * scale, difference.numel(), reduction)


def _opposite(grad: Tensor, needs: Any) -> tuple[Tensor, Tensor | None]:
    return grad, -grad if needs[1] else None


huber_loss.derivative("self", "target")(
    lambda grad, self, target, reduction, delta, needs: _opposite(
        huber_gradient(grad, self, target, reduction, delta, 1.0), needs
    )
)
smooth_l1_loss.derivative("self", "target")(
    lambda grad, self, target, reduction, beta, needs: _opposite(
        huber_gradient(grad, self, target, reduction, beta, 1 / beta if beta else 1.0), needs
    )
)


def _weighted(losses: Tensor, weight: Tensor | None) -> Tensor:
    if weight is not None and broadcast_shapes(weight.shape, losses.shape) != losses.shape:
        raise RuntimeError(
            f"a weight of shape {list(weight.shape)} does not broadcast to {list(losses.shape)}"
        )
    return losses if weight is None else losses * weight


def _element_gradient(grad: Tensor, self: Tensor, weight: Tensor | None, reduction: int) -> Tensor:
    grad = per_element(widened(grad), self.numel(), reduction)
    return grad if weight is None else grad * weight


def _bounded_logs(probability: Tensor) -> tuple[Tensor, Tensor]:
    """Return `log(p)` and `log(1 - p)`, limited so that a confident mistake stays finite."""
    return probability.log().clamp(min=-100), (-probability).log1p().clamp(min=-100)


@loss(
    "binary_cross_entropy(Tensor self, Tensor target, Tensor? weight=None, int reduction=1)"
    " -> Tensor",
    samples=_samples(None, low=0.1, high=0.9),
)
def binary_cross_entropy(self: Tensor, target: Tensor, weight: Any, reduction: int) -> Tensor:
    """Return the cross-entropy of probabilities against target probabilities, reduced."""
    if target.dtype is not self.dtype:
        raise RuntimeError(f"Found dtype {target.dtype} but expected {self.dtype}")
    for name, values in (("input", self), ("target", target)):
        outside = (~((values >= 0) & (values <= 1))).sum()
        message = f"all elements of {name} should be between 0 and 1, but {{}} are not"
        aten._check_indices(outside, 0, 1, message, False)
    (log_yes, log_no), wanted = _bounded_logs(widened(self)), widened(target)
    return _finish(_weighted((wanted - 1) * log_no - wanted * log_yes, weight), reduction, self)


@fused(
    "binary_cross_entropy_backward(Tensor grad_output, Tensor self, Tensor target,"
    " Tensor? weight=None, int reduction=1) -> Tensor",
    variants="",
    samples=lambda make: [(make(), make(3, low=0.1, high=0.9), make(3, low=0.1, high=0.9))],
)
def binary_cross_entropy_backward(
    grad_output: Tensor, self: Tensor, target: Tensor, weight: Tensor | None, reduction: int
) -> Tensor:
    """Return the gradient of `binary_cross_entropy`'s input."""
    probability = widened(self)
    slope = (probability - target) / ((1 - probability) * probability).clamp(min=1e-12)
    return (slope * _element_gradient(grad_output, self, weight, reduction)).to(self.dtype)


binary_cross_entropy.derivative("self")(
    lambda grad, self, target, weight, reduction: binary_cross_entropy_backward(
        grad, self, target, weight, reduction
    )
)


binary_cross_entropy.derivative("weight")(
    lambda grad, self, target, reduction: (
        binary_cross_entropy(self, target, None, NONE)
        * _element_gradient(grad, self, None, reduction)
    )
)


@binary_cross_entropy.derivative("target")
def _target_gradient(grad: Tensor, self: Tensor, weight: Tensor | None, reduction: int) -> Tensor:
    log_yes, log_no = _bounded_logs(widened(self))
    return (log_no - log_yes) * _element_gradient(grad, self, weight, reduction)


@loss(
    "binary_cross_entropy_with_logits(Tensor self, Tensor target, Tensor? weight=None,"
    " Tensor? pos_weight=None, int reduction=1) -> Tensor",
    "function",
    samples=lambda make: [*_samples(None, None)(make), (make(3, 4), make(3, 4), make(4), make(4))],
)
def binary_cross_entropy_with_logits(
    self: Tensor, target: Tensor, weight: Tensor | None, pos_weight: Tensor | None, reduction: int
) -> Tensor:
    """Return `binary_cross_entropy` of the input's sigmoid, without overflow."""
    if not target.is_floating_point():
        raise RuntimeError(f"result type {self.dtype} can't be cast to the target's {target.dtype}")
    logits, wanted = widened(self), widened(target)
    log_yes = aten.log_sigmoid(logits)
    if pos_weight is not None:
        log_yes = _weighted(log_yes, (pos_weight - 1) * wanted + 1)
    return _finish(_weighted((1 - wanted) * logits - log_yes, weight), reduction, target)


@fused(
    "_logits_gradient(Tensor grad, Tensor self, Tensor target, Tensor? weight, Tensor? pos_weight,"
    " int reduction) -> Tensor",
    variants="",
    samples=lambda make: [(make(), make(3, 4), make(3, 4), make(4), make(4), MEAN)],
)
def logits_gradient(
    grad: Tensor, self: Tensor, target: Tensor, weight: Any, pos_weight: Any, reduction: int
) -> Tensor:
    """Return the gradient of `binary_cross_entropy_with_logits`'s input."""
    probability, wanted = widened(self).sigmoid(), widened(target)
    if pos_weight is None:
        slope = probability - wanted
    else:
        slope = probability * ((pos_weight - 1) * wanted + 1) - pos_weight * wanted
    return (slope * _element_gradient(grad, self, weight, reduction)).to(self.dtype)


binary_cross_entropy_with_logits.derivative("self")(
    lambda grad, self, target, weight, pos_weight, reduction: logits_gradient(
        grad, self, target, weight, pos_weight, reduction
    )
)


@binary_cross_entropy_with_logits.derivative("weight")
def _logits_weight_gradient(
    grad: Tensor, self: Tensor, target: Tensor, pos_weight: Tensor | None, reduction: int
) -> Tensor:
    losses = binary_cross_entropy_with_logits(self, target, None, pos_weight, NONE)
    return losses * _element_gradient(grad, self, None, reduction)


binary_cross_entropy_with_logits.derivative("pos_weight")(
    lambda grad, self, target, weight, reduction: (
        -target * aten.log_sigmoid(self) * _element_gradient(grad, self, weight, reduction)
    )
)


@binary_cross_entropy_with_logits.derivative("target")
def _logits_target_gradient(
    grad: Tensor, self: Tensor, weight: Tensor | None, pos_weight: Tensor | None, reduction: int
) -> Tensor:
    slope = -self if pos_weight is None else (1 - pos_weight) * aten.log_sigmoid(self) - self
    return slope * _element_gradient(grad, self, weight, reduction)


@loss(
    "kl_div(Tensor self, Tensor target, int reduction=1, *, bool log_target=False) -> Tensor",
    "function",
    samples=_samples(low=0.1, high=1),
)
def kl_div(self: Tensor, target: Tensor, reduction: int, log_target: bool) -> Tensor:
    """Return the terms of the divergence of log-probabilities from the target, reduced."""
    logs, wanted = widened(self), widened(target)
    terms = wanted.exp() * (wanted - logs) if log_target else wanted.xlogy(wanted) - wanted * logs
    return _finish(terms, reduction, self, target)


@loss(
    "poisson_nll_loss(Tensor input, Tensor target, bool log_input, bool full, float eps,"
    " int reduction) -> Tensor",
    "function",
    samples=_samples(False, True, 1e-8, low=0.5, high=3),
)
def poisson_nll_loss(
    input: Tensor, target: Tensor, log_input: bool, full: bool, eps: float, reduction: int
) -> Tensor:
    """Return minus the log-likelihood of counts under Poisson rates, reduced.

    `full` adds Stirling's approximation of the term that does not depend on the rate.
    """
    losses = input.exp() - target * input if log_input else input - target * (input + eps).log()
    if full:
        count = aten.where(target > 1, target, 1)
        stirling = count * count.log() - count + (count * (2 * math.pi)).log() * 0.5
        losses = losses + aten.where(target > 1, stirling, 0)
    return reduced(losses, reduction)


@loss("soft_margin_loss(Tensor self, Tensor target, int reduction=1) -> Tensor", samples=_samples())
def soft_margin_loss(self: Tensor, target: Tensor, reduction: int) -> Tensor:
    """Return `log(1 + exp(-target * input))`, reduced."""
    return _finish(-aten.log_sigmoid(widened(self) * target), reduction, self)
