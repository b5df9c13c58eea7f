"""The arithmetic that all normalisations share: statistics over some dimensions, and a scale."""

from __future__ import annotations

from collections.abc import Sequence

from rushlight._core import dtypes
from rushlight._core.state import local
from rushlight._core.tensor import Tensor


def moments(values: Tensor, dims: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Return the mean and the biased variance, in two passes so that no digits cancel."""
    mean = values.mean(dims, True)
    centered = values - mean
    return mean, (centered * centered).mean(dims, True)


def statistics(values: Tensor, dims: Sequence[int], eps: float) -> tuple[Tensor, Tensor]:
    """Return the mean and the reciprocal of the standard deviation."""
    mean, variance = moments(values, dims)
    return mean, (variance + eps).rsqrt()


def must_recompute(saved: Tensor) -> bool:
    """Return whether a derivative needs better than a saved statistic: history, or more digits."""
    return local.grad_enabled or saved._spec.dtype.itemsize < 4


def affine(values: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    """Return `values * weight + bias`, leaving out what is None."""
    values = values if weight is None else values * weight
    return values if bias is None else values + bias


def input_gradient(grad: Tensor, standard: Tensor, rstd: Tensor, dims: Sequence[int]) -> Tensor:
    """Return the gradient of `x` from that of `standard = (x - mean(x)) * rstd(x)`."""
    return (grad - grad.mean(dims, True) - standard * (grad * standard).mean(dims, True)) * rstd


def statistics_dtype(input: Tensor, *parameters: Tensor | None) -> dtypes.DType:
    """Return the parameters' dtype: the input's, or float32 beside a narrower input."""
    found = {parameter.dtype for parameter in parameters if parameter is not None} or {input.dtype}
    if found not in ({input.dtype}, {dtypes.for_arithmetic(input.dtype)}):
        raise RuntimeError(
            f"mixed dtype: expected parameters of the input's dtype {input.dtype}, "
            f"got {sorted(found, key=str)}"
        )
    return found.pop()


def along_channels(parameter: Tensor, ndim: int) -> Tensor:
    """Return a tensor with one element a channel, shaped to broadcast against a batch."""
    return parameter.reshape(parameter.numel(), *[1] * (ndim - 2))
