"""Loss functions. `size_average` and `reduce` are the deprecated spelling of `reduction`."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.nn.loss_family import MEAN, NONE, SUM, reduced

__all__ = [
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "ctc_loss",
    "gaussian_nll_loss", "huber_loss", "kl_div", "l1_loss", "linear_cross_entropy", "mse_loss",
    "nll_loss", "poisson_nll_loss", "smooth_l1_loss",
]  # fmt: skip

_REDUCTIONS = {"none": NONE, "mean": MEAN, "sum": SUM, "elementwise_mean": MEAN}


def reduction_code(
    reduction: str, size_average: bool | None = None, reduce: bool | None = None
) -> int:
    """Return the number that operators know a reduction by."""
    if size_average is not None or reduce is not None:
        reduction = "mean" if size_average is None or size_average else "sum"
        reduction = reduction if reduce is None or reduce else "none"
        message = f"size_average and reduce args will be deprecated: use reduction={reduction!r}"
        warnings.warn(message, stacklevel=3)
    if reduction not in _REDUCTIONS:
        raise ValueError(f"{reduction} is not a valid value for reduction")
    return _REDUCTIONS[reduction]


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return minus the log-probability of each target class, weighted and reduced."""
    code = reduction_code(reduction, size_average, reduce)
    return aten.nll_loss_nd(input, target, weight, code, ignore_index)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """Return the cross-entropy of logits against class indices or class probabilities."""
    code = reduction_code(reduction, size_average, reduce)
    return aten.cross_entropy_loss(input, target, weight, code, ignore_index, label_smoothing)


def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: Any = None,
) -> Tensor:
    """Return `cross_entropy` of a linear layer whose weight is `(classes, ..., features)`.

    The logits are computed whole, so of `options` only `acc_dtype` matters: the least precision of
    the loss's arithmetic. The others choose how PyTorch splits the work, which changes no result.
    """
    if input.ndim not in (1, 2) or linear_weight.ndim < 2:
        raise RuntimeError(
            f"expected a 1D or 2D input and a linear_weight of at least 2D, "
            f"got {input.ndim}D and {linear_weight.ndim}D"
        )
    outputs = linear_weight.shape[:-1]
    if linear_bias is not None and linear_bias.shape != outputs:
        raise RuntimeError(f"expected linear_bias of shape {outputs}, got {linear_bias.shape}")
    if input.ndim == 1 and len(outputs) > 1:
        raise RuntimeError(f"a loss over outputs of shape {list(outputs)} needs a batched input")
    if ignore_index is not None and target.is_floating_point():
        raise RuntimeError("ignore_index cannot be specified when target contains probabilities")
    bias = None if linear_bias is None else linear_bias.flatten()
    logits = aten.linear(input, linear_weight.flatten(0, -2), bias).unflatten(-1, outputs)
    ignored = -100 if ignore_index is None else ignore_index
    dtype = logits.dtype
    if options is not None and options.acc_dtype is not None:
        wanted = dtypes.float64 if options.acc_dtype.itemsize > 4 else dtypes.float32
        dtype = dtypes.promote_types(dtype, wanted)
    weight, code = None if weight is None else weight.to(dtype), reduction_code(reduction)
    result = aten.cross_entropy_loss(
        logits.to(dtype), target, weight, code, ignored, label_smoothing
    )
    return result if dtype is logits.dtype else result.to(logits.dtype)


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sequence[int],
    target_lengths: Tensor | Sequence[int],
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """Return minus the log-probability of each target sequence, summed over its alignments."""
    code = reduction_code(reduction)
    return aten.ctc_loss(
        log_probs, targets, input_lengths, target_lengths, blank, code, zero_infinity
    )


def _regression_loss(
    loss: Any, input: Tensor, target: Tensor, code: int, weight: Tensor | None, *options: float
) -> Tensor:
    """Apply a loss between elements. The mean of weighted ones divides by the total weight."""
    if input.shape != target.shape:
        warnings.warn(
            f"Using a target size ({target.shape}) that is different to the input size "
            f"({input.shape}). They are broadcast together, which is seldom what is meant.",
            stacklevel=3,
        )
    if weight is None:
        return loss(input, target, code, *options)
    if weight.shape != input.shape:
        raise ValueError(
            f"Weights and input must have the same size, got {weight.shape} and {input.shape}"
        )
    losses = loss(input, target, NONE, *options) * weight
    return losses.sum() / weight.sum() if code == MEAN else reduced(losses, code)


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """Return the squared differences, weighted and reduced."""
    code = reduction_code(reduction, size_average, reduce)
    return _regression_loss(aten.mse_loss, input, target, code, weight)


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """Return the absolute differences, weighted and reduced."""
    code = reduction_code(reduction, size_average, reduce)
    return _regression_loss(aten.l1_loss, input, target, code, weight)


def huber_loss(
    input: Tensor,
    target: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Tensor | None = None,
) -> Tensor:
    """Return half the squared differences, continued linearly beyond `delta`, reduced."""
    code = reduction_code(reduction)
    if weight is None:
        return _regression_loss(aten.huber_loss, input, target, code, None, delta)
    # Unlike the other weighted losses, its mean divides by the count, as in PyTorch.
    return reduced(_regression_loss(aten.huber_loss, input, target, NONE, weight, delta), code)


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """Return the absolute differences, rounded off to a parabola within `beta`, reduced."""
    code = reduction_code(reduction, size_average, reduce)
    return _regression_loss(aten.smooth_l1_loss, input, target, code, None, beta)


def _check_same_shape(input: Tensor, target: Tensor) -> None:
    if input.shape != target.shape:
        raise ValueError(
            f"Target size ({target.shape}) must be the same as input size ({input.shape})"
        )


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the cross-entropy of probabilities against target probabilities, reduced."""
    _check_same_shape(input, target)
    code = reduction_code(reduction, size_average, reduce)
    return aten.binary_cross_entropy(input, target, weight, code)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """Return `binary_cross_entropy` of the input's sigmoid, without overflow."""
    _check_same_shape(input, target)
    code = reduction_code(reduction, size_average, reduce)
    return aten.binary_cross_entropy_with_logits(input, target, weight, pos_weight, code)


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """Return the terms of the divergence of log-probabilities from the target, reduced.

    The divergence itself, averaged over the batch, is what `reduction="batchmean"` gives.
    """
    by_batch = reduction == "batchmean"
    code = reduction_code("sum" if by_batch else reduction, size_average, reduce)
    if reduction == "mean" and size_average is None and reduce is None:
        message = "reduction: 'mean' also divides by the support size; 'batchmean' does not"
        warnings.warn(message, stacklevel=2)
    result = aten.kl_div(input, target, code, log_target=log_target)
    return result / input.shape[0] if by_batch and input.ndim else result


def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return minus the log-likelihood of counts under Poisson rates, reduced."""
    code = reduction_code(reduction, size_average, reduce)
    return aten.poisson_nll_loss(input, target, log_input, full, eps, code)


def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Tensor | float,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    """Return minus the log-likelihood of the target under normal distributions, reduced."""
    code = reduction_code(reduction)
    if not isinstance(var, Tensor):
        var = aten.full_like(input, var)
    if (var < 0).any():
        raise ValueError("var has negative entry/entries")
    if var.shape != input.shape and var.shape == input.shape[:-1]:
        var = var.unsqueeze(-1)
    if var.ndim != input.ndim or any(n not in (1, m) for n, m in zip(var.shape, input.shape)):
        raise ValueError(f"var is of incorrect size {var.shape} for an input of {input.shape}")
    # The floor changes the value alone: a variance below it still gets a gradient.
    var = var.detach().clamp(min=eps) + (var - var.detach())
    losses = 0.5 * (var.log() + (input - target).square() / var)
    return reduced(losses + 0.5 * math.log(2 * math.pi) if full else losses, code)
