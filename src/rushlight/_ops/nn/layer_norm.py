"""Normalisations within each sample: layer, RMS and group."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.nn.layouts import laid_out_like
from rushlight._ops.nn.precision import widened
from rushlight._ops.nn.standardize import (
    affine,
    input_gradient,
    must_recompute,
    statistics,
    statistics_dtype,
)

Gradients = tuple[Tensor | None, ...]


def _trailing_dims(input: Tensor, shape: Sequence[int], **parameters: Any) -> tuple[int, ...]:
    """Return the dimensions that `normalized_shape` covers, having checked every shape."""
    if not shape:
        raise RuntimeError("Expected normalized_shape to be at least 1-dimensional, got []")
    for name, parameter in parameters.items():
        if parameter is not None and parameter.shape != shape:
            raise RuntimeError(
                f"Expected {name} to be of same shape as normalized_shape {list(shape)}, "
                f"got {list(parameter.shape)}"
            )
    if input.shape[-len(shape) :] != shape:
        raise RuntimeError(
            f"Given normalized_shape={list(shape)}, expected input with shape ending in it, "
            f"got {list(input.shape)}"
        )
    return tuple(range(input.ndim - len(shape), input.ndim))


def _parameter_gradient(grad: Tensor, parameter: Tensor | None, wanted: bool) -> Tensor | None:
    if parameter is None or not wanted:
        return None
    return grad.sum_to_size(parameter.shape).to(parameter.dtype)


def _layer_samples(make: Any) -> list[tuple[Any, ...]]:
    return [(make(2, 3, 4), [4], make(4), make(4), 1e-5), (make(2, 3, 4), [3, 4], None, None, 0.1)]


@fused(
    "native_layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight, Tensor? bias,"
    " float eps) -> (Tensor, Tensor, Tensor)",
    samples=_layer_samples,
    tags="core",
)
def native_layer_norm(
    input: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Return `layer_norm`'s result, with the mean and the reciprocal standard deviation."""
    dims = _trailing_dims(input, shape, weight=weight, bias=bias)
    values, dtype = widened(input), statistics_dtype(input, weight, bias)
    mean, rstd = statistics(values, dims, eps)
    result = affine((values - mean) * rstd, weight, bias).to(input.dtype).contiguous()
    return result, (aten.zeros_like(mean) if 0 in shape else mean).to(dtype), rstd.to(dtype)


@fused(
    "native_layer_norm_backward(Tensor grad_out, Tensor input, SymInt[] normalized_shape,"
    " Tensor mean, Tensor rstd, Tensor? weight, Tensor? bias, bool[3] output_mask)"
    " -> (Tensor, Tensor, Tensor)",
    variants="",
    samples=lambda make: [
        (make(3, 4), make(3, 4), [4], make(3, 1), make(3, 1), make(4), make(4), [True] * 3)
    ],
    tags="core",
)
def native_layer_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    shape: Sequence[int],
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    wanted: Sequence[bool],
) -> Gradients:
    """Return the gradients of `layer_norm`'s input, weight and bias."""
    grad, standard = widened(grad_out), (widened(input) - mean) * rstd
    of_input = None
    if wanted[0]:
        dims = _trailing_dims(input, shape)
        of_input = input_gradient(affine(grad, weight, None), standard, rstd, dims).to(input.dtype)
    of_weight = _parameter_gradient(grad * standard, weight, True) if wanted[1] else None
    return of_input, of_weight, _parameter_gradient(grad, bias, wanted[2])


@native_layer_norm.derivative("input", "weight", "bias")
def _layer_norm_gradients(
    grad: Tensor,
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    result1: Tensor,
    result2: Tensor,
    needs: Sequence[bool],
) -> Gradients:
    mean, rstd = result1, result2
    if must_recompute(mean):
        mean, rstd = statistics(widened(input), _trailing_dims(input, normalized_shape), eps)
    return native_layer_norm_backward.code.boxed(
        grad, input, normalized_shape, mean, rstd, weight, bias, needs
    )


@composite(
    "layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None,"
    " float eps=1.0000000000000001e-05, bool cudnn_enable=True) -> Tensor",
    samples=_layer_samples,
)
def layer_norm(
    input: Tensor, shape: Sequence[int], weight: Any, bias: Any, eps: float, cudnn_enable: bool
) -> Tensor:
    """Give the trailing dimensions mean 0 and variance 1, then apply `weight` and `bias`."""
    return native_layer_norm.code.boxed(input, shape, weight, bias, eps)[0]


def _inverse_rms(values: Tensor, dims: Sequence[int], eps: float | None) -> Tensor:
    eps = float(np.finfo(values.dtype.numpy).eps) if eps is None else eps
    return ((values * values).mean(dims, True) + eps).rsqrt()


def _rms_samples(make: Any) -> list[tuple[Any, ...]]:
    return [(make(2, 3, 4), [4], make(4), None), (make(2, 3, 4), [3, 4], None, 0.1)]


@fused(
    "_fused_rms_norm(Tensor input, int[] normalized_shape, Tensor? weight, float? eps)"
    " -> (Tensor, Tensor)",
    samples=_rms_samples,
)
def fused_rms_norm(
    input: Tensor, shape: Sequence[int], weight: Tensor | None, eps: float | None
) -> tuple[Tensor, Tensor]:
    """Return `rms_norm`'s result, with the reciprocal of the root mean square."""
    if not input.dtype.is_inexact:
        raise NotImplementedError(f"not implemented for {input.dtype}")
    values = input.to(dtypes.for_arithmetic(input.dtype))
    scale = _inverse_rms(values, _trailing_dims(input, shape, weight=weight), eps)
    return affine(values * scale, weight, None).to(input.dtype).contiguous(), scale


@fused(
    "_fused_rms_norm_backward(Tensor grad_out, Tensor input, int[] normalized_shape, Tensor rstd,"
    " Tensor? weight, bool[2] output_mask) -> (Tensor, Tensor)",
    variants="",
    samples=lambda make: [(make(3, 4), make(3, 4), [4], make(3, 1), make(4), [True] * 2)],
)
def fused_rms_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    shape: Sequence[int],
    rstd: Tensor,
    weight: Tensor | None,
    wanted: Sequence[bool],
) -> Gradients:
    """Return the gradients of `rms_norm`'s input and weight."""
    grad, standard = grad_out.to(rstd.dtype), (input * rstd).conj()
    of_input = None
    if wanted[0]:
        scaled = grad if weight is None else grad * weight.conj()
        along = (scaled * standard).mean(_trailing_dims(input, shape), True)
        of_input = ((scaled - standard * along) * rstd.conj()).to(input.dtype)
    return of_input, _parameter_gradient(grad * standard, weight, True) if wanted[1] else None


@fused_rms_norm.derivative("input", "weight")
def _rms_norm_gradients(
    grad: Tensor,
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None,
    eps: float | None,
    result1: Tensor,
    needs: Sequence[bool],
) -> Gradients:
    scale = result1
    if must_recompute(scale):
        scale = _inverse_rms(input.to(scale.dtype), _trailing_dims(input, normalized_shape), eps)
    return fused_rms_norm_backward.code.boxed(grad, input, normalized_shape, scale, weight, needs)


@composite(
    "rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None)"
    " -> Tensor",
    samples=_rms_samples,
)
def rms_norm(input: Tensor, shape: Sequence[int], weight: Any, eps: float | None) -> Tensor:
    """Divide the trailing dimensions by their root mean square, then apply `weight`."""
    if input.ndim < len(shape):
        raise ValueError(f"the input must have at least {len(shape)} dimensions, got {input.ndim}")
    return fused_rms_norm.code.boxed(input, shape, weight, eps)[0]


def _planes(tensor: Tensor, batch: int, channels: int, area: int) -> Tensor:
    return widened(tensor).reshape(batch, channels, area)


# Sums go over each channel's plane first, which suits both memory formats, and then over groups.
def _group_means(by_channel: Tensor, groups: int) -> Tensor:
    batch, channels, _ = by_channel.shape
    return by_channel.reshape(batch, groups, channels // groups).mean(2)


def _by_channel(by_group: Tensor, channels: int) -> Tensor:
    batch, groups = by_group.shape
    repeated = by_group.unsqueeze(2).expand(batch, groups, channels // groups)
    return repeated.reshape(batch, channels, 1)


def _group_statistics(planes: Tensor, groups: int, eps: float) -> tuple[Tensor, Tensor]:
    mean = _group_means(planes.mean(2, True), groups)
    centered = planes - _by_channel(mean, planes.shape[1])
    return mean, (_group_means((centered * centered).mean(2, True), groups) + eps).rsqrt()


def _column(parameter: Tensor | None) -> Tensor | None:
    return None if parameter is None else parameter.unsqueeze(1)


@fused(
    "native_group_norm(Tensor input, Tensor? weight, Tensor? bias, SymInt N, SymInt C, SymInt HxW,"
    " int group, float eps) -> (Tensor, Tensor, Tensor)",
    samples=lambda make: [(make(2, 4, 3), make(4), make(4), 2, 4, 3, 2, 1e-5)],
    tags="core",
)
def native_group_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """Return `group_norm`'s result, with the mean and the reciprocal standard deviation."""
    if groups <= 0 or channels % groups:
        raise RuntimeError(
            f"Expected number of channels in input to be divisible by num_groups, "
            f"got {channels} channels and {groups} groups"
        )
    for parameter in (weight, bias):
        if parameter is not None and parameter.shape != (channels,):
            raise RuntimeError(
                f"Expected weight and bias to be vectors of {channels} channels, "
                f"got shape {list(parameter.shape)}"
            )
    values, dtype = _planes(input, batch, channels, area), statistics_dtype(input, weight, bias)
    mean, rstd = _group_statistics(values, groups, eps)
    scale = affine(_by_channel(rstd, channels), _column(weight), None)
    result = affine(values - _by_channel(mean, channels), scale, _column(bias))
    result = laid_out_like(result.reshape(input.shape).to(input.dtype), input._spec)
    return result, mean.to(dtype), rstd.to(dtype)


@fused(
    "native_group_norm_backward(Tensor grad_out, Tensor input, Tensor mean, Tensor rstd,"
    " Tensor? weight, SymInt N, SymInt C, SymInt HxW, int group, bool[3] output_mask)"
    " -> (Tensor, Tensor, Tensor)",
    variants="",
    samples=lambda make: [
        (make(2, 4, 3), make(2, 4, 3), make(2, 2), make(2, 2), make(4), 2, 4, 3, 2, [True] * 3)
    ],
    tags="core",
)
def native_group_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    wanted: Sequence[bool],
) -> Gradients:
    """Return the gradients of `group_norm`'s input, weight and bias."""
    grad, values = (_planes(x, batch, channels, area) for x in (grad_out, input))
    mean, rstd = (_by_channel(x.reshape(batch, groups), channels) for x in (mean, rstd))
    centered, dtype = values - mean, statistics_dtype(input, weight)
    of_bias, of_weight = grad.sum(2, True), (grad * centered).sum(2, True) * rstd
    of_input = None
    if wanted[0]:
        level, slope = (
            _by_channel(_group_means(affine(x, _column(weight), None), groups), channels) / area
            for x in (of_bias, of_weight)
        )
        of_input = (affine(grad, _column(weight), None) - level - centered * (slope * rstd)) * rstd
        of_input = of_input.reshape(input.shape).to(input.dtype)
    return of_input, *(
        x.sum(0).view(channels).to(dtype) if needed else None
        for x, needed in zip((of_weight, of_bias), wanted[1:])
    )


@native_group_norm.derivative("input", "weight", "bias")
def _group_norm_gradients(
    grads: Gradients,
    input: Tensor,
    weight: Tensor | None,
    N: int,
    C: int,
    HxW: int,
    group: int,
    eps: float,
    result1: Tensor,
    result2: Tensor,
    needs: Sequence[bool],
) -> Gradients:
    mean, rstd = result1, result2
    if must_recompute(mean):
        mean, rstd = _group_statistics(_planes(input, N, C, HxW), group, eps)
    grad, of_mean, of_rstd = grads
    grad = aten.zeros_like(input) if grad is None else grad
    of_input, *others = native_group_norm_backward.code.boxed(
        grad, input, mean, rstd, weight, N, C, HxW, group, needs
    )
    if needs[0] and (of_mean is not None or of_rstd is not None):
        # Unlike those of the other normalisations, these statistics are differentiable results.
        mean, rstd, of_mean, of_rstd = (
            _by_channel(aten.zeros_like(result1) if x is None else x, C)
            for x in (mean, rstd, of_mean, of_rstd)
        )
        extra = of_mean - (_planes(input, N, C, HxW) - mean) * (of_rstd * rstd**3)
        of_input = of_input + extra.reshape(input.shape) / (C // group * HxW)
    return of_input, *others


@composite(
    "group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None,"
    " float eps=1.0000000000000001e-05, bool cudnn_enabled=True) -> Tensor",
    samples=lambda make: [(make(2, 4, 3), 2, make(4), make(4)), (make(2, 6), 2)],
)
def group_norm(
    input: Tensor, groups: int, weight: Any, bias: Any, eps: float, cudnn_enabled: bool
) -> Tensor:
    """Give each group of a sample's channels mean 0 and variance 1, then scale and shift them."""
    if input.ndim < 2:
        raise RuntimeError(f"Expected at least 2 dimensions for input tensor, got {input.ndim}")
    batch, channels, *rest = input.shape
    return native_group_norm(input, weight, bias, batch, channels, math.prod(rest), groups, eps)[0]
