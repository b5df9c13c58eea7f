"""Batch and instance normalisation.

The derivatives save the statistics that a call returned, never the running ones, which the next
forward pass may overwrite before the backward pass comes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.nn.layouts import laid_out_like
from rushlight._ops.nn.precision import widened
from rushlight._ops.nn.standardize import (
    affine,
    along_channels,
    moments,
    must_recompute,
    statistics,
    statistics_dtype,
)

Results = tuple[Tensor, Tensor, Tensor]
_AFFINE = "Tensor input, Tensor? weight, Tensor? bias"
_OPTIONAL_STATISTICS = f"{_AFFINE}, Tensor? running_mean, Tensor? running_var"
_SETTINGS = "bool training, float momentum, float eps"


def _samples(*settings: tuple[Any, ...]) -> Any:
    def running(like: Tensor, start: float) -> Tensor:
        return (aten.arange(3) + start).to(like.dtype)  # A constant: it has no derivative.

    return lambda make: [
        (input := make(4, 3, 2), make(3), make(3), running(input, -1), running(input, 1), *each)
        for each in settings
    ]


def _other_dims(input: Tensor) -> tuple[int, ...]:
    return (0, *range(2, input.ndim))


def _count(input: Tensor) -> int:
    """Return how many values each channel has."""
    return input.shape[0] * math.prod(input.shape[2:])


def _check(input: Tensor, *parameters: Tensor | None) -> dtypes.DType:
    """Check the weight, bias and running statistics, and return their dtype."""
    if input.ndim < 2:
        raise IndexError(f"the input needs a batch and a channel dimension, got {input._spec}")
    for name, parameter in zip(("weight", "bias", "running_mean", "running_var"), parameters):
        if parameter is not None and parameter.numel() != input.shape[1]:
            raise RuntimeError(
                f"{name} should contain {input.shape[1]} elements not {parameter.numel()}"
            )
    return statistics_dtype(input, *parameters)


def _normalize(
    input: Tensor, weight: Any, bias: Any, mean: Tensor, rstd: Tensor, dtype: dtypes.DType
) -> Results:
    weight, bias, center, scale = (
        None if x is None else along_channels(x, input.ndim) for x in (weight, bias, mean, rstd)
    )
    assert scale is not None
    result = affine(widened(input) - center, affine(scale, weight, None), bias)
    result = laid_out_like(result.to(input.dtype), input._spec)
    return result, mean.flatten().to(dtype), rstd.flatten().to(dtype)


def _update(running: Tensor, observed: Tensor, momentum: float) -> None:
    observed = observed.detach().reshape(running.shape)
    running.copy_(widened(running) * (1 - momentum) + observed * momentum)


def _bessel(count: int) -> float:
    return count / (count - 1) if count > 1 else math.nan


@fused(
    f"_native_batch_norm_legit({_AFFINE}, Tensor(a!) running_mean, Tensor(b!) running_var,"
    f" {_SETTINGS}) -> (Tensor, Tensor, Tensor)",
    samples=_samples((True, 0.1, 1e-5), (False, 0.1, 1e-5)),
    tags="core",
)
def with_running_statistics(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor,
    running_var: Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> Results:
    """Return `batch_norm`'s result, with the mean and reciprocal standard deviation it used."""
    if not training:
        return for_inference.body(input, weight, bias, running_mean, running_var, momentum, eps)
    dtype = _check(input, weight, bias, running_mean, running_var)
    mean, variance = moments(widened(input), _other_dims(input))
    _update(running_mean, mean, momentum)
    _update(running_var, variance * _bessel(_count(input)), momentum)
    return _normalize(input, weight, bias, mean, (variance + eps).rsqrt(), dtype)


@fused(
    f"_native_batch_norm_legit.no_stats({_AFFINE}, {_SETTINGS}) -> (Tensor, Tensor, Tensor)",
    samples=lambda make: [(make(4, 3, 2), make(3), None, True, 0.1, 1e-5)],
    tags="core",
)
def without_running_statistics(
    input: Tensor, weight: Any, bias: Any, training: bool, momentum: float, eps: float
) -> Results:
    """Return `batch_norm`'s result, with the batch's mean and reciprocal standard deviation."""
    if not training:
        raise RuntimeError("running_mean and running_var must be defined in evaluation mode")
    dtype = _check(input, weight, bias)
    mean, rstd = statistics(widened(input), _other_dims(input), eps)
    return _normalize(input, weight, bias, mean, rstd, dtype)


@fused(
    f"_native_batch_norm_legit_no_training({_AFFINE}, Tensor running_mean, Tensor running_var,"
    " float momentum, float eps) -> (Tensor, Tensor, Tensor)",
    samples=_samples((0.1, 1e-5)),
    tags="core",
)
def for_inference(
    input: Tensor, weight: Any, bias: Any, mean: Tensor, var: Tensor, momentum: float, eps: float
) -> Results:
    """Normalise by the running statistics. Also return the mean and reciprocal deviation used."""
    dtype = _check(input, weight, bias, mean, var)
    rstd = (widened(var) + eps).rsqrt()
    return _normalize(input, weight, bias, widened(mean), rstd, dtype)


@fused(
    "native_batch_norm_backward(Tensor grad_out, Tensor input, Tensor? weight,"
    " Tensor? running_mean, Tensor? running_var, Tensor? save_mean, Tensor? save_invstd,"
    " bool train, float eps, bool[3] output_mask) -> (Tensor, Tensor, Tensor)",
    variants="",
    samples=lambda make: [
        (make(4, 3), make(4, 3), make(3), None, None, make(3), make(3), train, 1e-5, [True] * 3)
        for train in (True, False)
    ],
)
def native_batch_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    weight: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    mean: Tensor,
    rstd: Tensor,
    train: bool,
    eps: float,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    """Return the gradients of `batch_norm`'s input, weight and bias."""
    dtype = (mean if weight is None else weight).dtype
    if not train and running_mean is not None and running_var is not None:
        mean, rstd = running_mean, (widened(running_var) + eps).rsqrt()
    mean, rstd = (along_channels(widened(x), input.ndim) for x in (mean, rstd))
    grad, centered, dims = widened(grad_out), widened(input) - mean, _other_dims(input)
    of_bias, of_weight = grad.sum(dims, True), (grad * centered).sum(dims, True) * rstd
    of_input = None
    if wanted[0]:
        if train:
            count = _count(input)
            grad = grad - of_bias / count - centered * (of_weight * rstd / count)
        scale = rstd if weight is None else rstd * along_channels(weight, input.ndim)
        of_input = (grad * scale).to(input.dtype)
    return (
        of_input,
        of_weight.flatten().to(dtype) if wanted[1] else None,
        of_bias.flatten().to(dtype) if wanted[2] else None,
    )


@with_running_statistics.derivative("input", "weight", "bias")
@without_running_statistics.derivative("input", "weight", "bias")
def _gradients(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    training: bool,
    eps: float,
    result1: Tensor,
    result2: Tensor,
    needs: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    mean, rstd = result1, result2
    if training and must_recompute(mean):
        mean, rstd = statistics(widened(input), _other_dims(input), eps)
    return native_batch_norm_backward.code.boxed(
        grad, input, weight, None, None, mean, rstd, training, eps, needs
    )


for_inference.derivative("input", "weight", "bias")(
    lambda grad, input, weight, eps, result1, result2, needs: _gradients(
        grad, input, weight, False, eps, result1, result2, needs
    )
)


def _run(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor | None,
    var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Results:
    """Call the overload whose schema tells the truth about this call."""
    if mean is None and var is None:
        return without_running_statistics.code.boxed(input, weight, bias, training, momentum, eps)
    if mean is None or var is None:
        raise ValueError("running_mean and running_var must either both be None or neither be None")
    if not training:
        return for_inference.code.boxed(input, weight, bias, mean, var, momentum, eps)
    return with_running_statistics.code.boxed(input, weight, bias, mean, var, True, momentum, eps)


@composite(
    f"native_batch_norm({_OPTIONAL_STATISTICS}, {_SETTINGS}) -> (Tensor, Tensor, Tensor)",
    samples=_samples((True, 0.1, 1e-5), (False, 0.1, 1e-5)),
)
def native_batch_norm(input: Tensor, weight: Any, bias: Any, *rest: Any) -> Results:
    """Return `batch_norm`'s result and, in training, the batch's statistics.

    It writes to the running statistics although its schema does not say so, as in PyTorch.
    """
    result, mean, rstd = _run(input, weight, bias, *rest)
    training = rest[2]
    return (result, mean, rstd) if training else (result, mean.new_empty(0), rstd.new_empty(0))


@composite(
    f"_native_batch_norm_legit_functional({_AFFINE}, Tensor running_mean, Tensor running_var,"
    f" {_SETTINGS}) -> (Tensor, Tensor, Tensor, Tensor running_mean_out, Tensor running_var_out)",
    variants="",
    samples=_samples((True, 0.1, 1e-5)),
)
def functional_batch_norm(
    input: Tensor, weight: Any, bias: Any, mean: Tensor, var: Tensor, *settings: Any
) -> tuple[Tensor, ...]:
    """Return what `native_batch_norm` does, and new running statistics in place of a write."""
    mean, var = mean.detach().clone(), var.detach().clone()
    return (*_run(input, weight, bias, mean, var, *settings), mean, var)


@composite(
    f"batch_norm({_OPTIONAL_STATISTICS}, {_SETTINGS}, bool cudnn_enabled) -> Tensor",
    samples=_samples((True, 0.1, 1e-5, False), (False, 0.1, 1e-5, False)),
    tags="maybe_aliasing_or_mutating",
)
def batch_norm(input: Tensor, weight: Any, bias: Any, *rest: Any) -> Tensor:
    """Give each channel mean 0 and variance 1, then apply `weight` and `bias`.

    Training uses the batch's statistics and updates the running ones; evaluation uses those.
    """
    if not input._spec.numel:  # No values: nothing to learn, and gradients of zero.
        weight, bias = (None if x is None else x.sum() for x in (weight, bias))
        return affine(input.clone(), weight, bias)
    return _run(input, weight, bias, *rest[:-1])[0]


@composite(
    f"_batch_norm_impl_index({_OPTIONAL_STATISTICS}, {_SETTINGS}, bool cudnn_enabled)"
    " -> (Tensor, Tensor, Tensor, Tensor, int)",
    samples=_samples((True, 0.1, 1e-5, False)),
    tags="maybe_aliasing_or_mutating",
)
def batch_norm_impl_index(input: Tensor, *rest: Any) -> tuple[Any, ...]:
    """Return what `native_batch_norm` does, an empty workspace, and 0 for the native backend."""
    return (*native_batch_norm(input, *rest[:-1]), input.new_empty(0, dtype=dtypes.uint8), 0)


@composite(
    f"instance_norm({_OPTIONAL_STATISTICS}, bool use_input_stats, float momentum, float eps,"
    " bool cudnn_enabled) -> Tensor",
    samples=lambda make: [
        (make(2, 3, 4), make(3), make(3), None, None, True, 0.1, 1e-5, False),
        *_samples((False, 0.1, 1e-5, False))(make),
    ],
)
def instance_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor | None,
    var: Tensor | None,
    use_input_stats: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    """Give each channel of each sample mean 0 and variance 1, then apply `weight` and `bias`."""
    if not use_input_stats or not input.numel():
        return batch_norm(input, weight, bias, mean, var, use_input_stats, momentum, eps, False)
    _check(input, weight, bias, mean, var)
    batch, channels, *rest = input.shape
    area = math.prod(rest)
    if mean is not None or var is not None:
        each_mean, each_var = moments(widened(input.detach()).reshape(batch, channels, area), (2,))
        for running, observed in ((mean, each_mean), (var, each_var * _bessel(area))):
            if running is not None:
                _update(running, observed.mean(0), momentum)
    input = input.contiguous()
    return aten.native_group_norm(input, weight, bias, batch, channels, area, channels, eps)[0]
