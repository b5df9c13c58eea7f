"""Normalisations."""

from __future__ import annotations

import math

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor

__all__ = ["batch_norm", "group_norm", "instance_norm", "local_response_norm", "normalize"]


def _check_several_values(input: Tensor) -> None:
    shape = input.shape
    if shape[0] == 1 and math.prod(shape[2:]) == 1:
        raise ValueError(
            f"Expected more than 1 value per channel when training, got input size {shape}"
        )


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Give each channel mean 0 and variance 1, then apply `weight` and `bias`.

    Training uses the batch's statistics and updates the running ones; evaluation uses those.
    """
    if training:
        _check_several_values(input)
    if eps < 0 or (training and eps == 0):
        raise ValueError(f"batch_norm eps must be positive, or 0 in evaluation, but got {eps}")
    return aten.batch_norm(
        input, weight, bias, running_mean, running_var, training, momentum, eps, False
    )


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Give each channel of each sample mean 0 and variance 1, then apply `weight` and `bias`."""
    if use_input_stats and math.prod(input.shape[2:]) == 1:
        raise ValueError(
            f"Expected more than 1 spatial element when training, got input size {input.shape}"
        )
    return aten.instance_norm(
        input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps, False
    )


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Give each group of a sample's channels mean 0 and variance 1, then scale and shift them."""
    return aten.group_norm(input, num_groups, weight, bias, eps)


def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """Divide by `(k + alpha * m) ** beta`, where `m` is the mean square of `size` near channels."""
    if input.ndim < 3:
        raise ValueError(f"Expected 3D or higher dimensionality input, got {input.ndim}D")
    if not input.numel():
        return input
    padding = [0, 0] * (input.ndim - 2) + [size // 2, (size - 1) // 2]
    total = aten.constant_pad_nd(input * input, padding).unfold(1, size, 1).sum(-1)
    mean = total / size if input.dtype.is_inexact else total // size
    return input / (mean * alpha + k).pow(beta)


def normalize(
    input: Tensor, p: float = 2.0, dim: int = 1, eps: float = 1e-12, out: Tensor | None = None
) -> Tensor:
    """Divide by the `p`-norm over `dim`, or by `eps` where that is larger."""
    if out is None:
        return aten._normalize(input, p, dim, eps)
    return aten._normalize(input, p, dim, eps, out=out)
