"""Batch normalization by the statistics of every rank's batch."""

from __future__ import annotations

from typing import Any

import rushlight
from rushlight._core import dtypes
from rushlight._core.tensor import Tensor
from rushlight.distributed.nn.functional import stack_ranks


def _statistics(values: Tensor, group: Any) -> tuple[Tensor, Tensor, Tensor]:
    """Return each channel's count, mean and sum of squared deviations, over all ranks.

    Ranks exchange deviations from their own means: plain sums of squares would cancel.
    """
    dims = [0, *range(2, values.ndim)]
    own_count = values.numel() // values.shape[1]
    own_mean = values.sum(dims, keepdim=True) / max(own_count, 1)
    own_squares = (values - own_mean).square().sum(dims, keepdim=True)
    own = rushlight.stack([rushlight.full_like(own_mean, own_count), own_mean, own_squares])
    counts, means, squares = stack_ranks(own, group).unbind(1)
    counts = counts.detach()
    count = counts.sum(0)
    mean = (counts * means).sum(0) / count
    return count, mean, (squares + counts * (means - mean).square()).sum(0)


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float,
    eps: float,
    group: Any,
) -> Tensor:
    """Do what `F.batch_norm` does in training, as if the group's batches were one."""
    for tensor in (running_mean, running_var, weight, bias):
        if tensor is not None and len(tensor) != input.shape[1]:
            raise RuntimeError(f"expected {len(tensor)} channels, got {input.shape[1]}")
    values = input.to(dtypes.for_arithmetic(input.dtype))
    count, mean, squares = _statistics(values, group)
    with rushlight.no_grad():
        for running, latest in ((running_mean, mean), (running_var, squares / (count - 1))):
            if running is not None:
                running.lerp_(latest.flatten().to(running.dtype), momentum)
    scale = (squares / count + eps).rsqrt()
    result = (values - mean) * (scale if weight is None else scale * weight.view(mean.shape))
    return (result if bias is None else result + bias.view(mean.shape)).to(input.dtype)
