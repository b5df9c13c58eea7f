"""Activation functions and the softmax family."""

from __future__ import annotations

import warnings

from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor

__all__ = [
    "celu", "elu", "gumbel_softmax", "hardsigmoid", "hardswish", "hardtanh", "leaky_relu",
    "log_softmax", "mish", "relu", "relu6", "rrelu", "selu", "silu", "softmax", "softmin",
    "softsign", "tanhshrink", "threshold",
]  # fmt: skip


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return each element, or 0 if it is negative."""
    return aten.relu_(input) if inplace else aten.relu(input)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Return each element limited to the range from 0 to 6."""
    return aten.relu6_(input) if inplace else aten.relu6(input)


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """Return each element, or `value` if it is not above `threshold`."""
    return (aten.threshold_ if inplace else aten.threshold)(input, threshold, value)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """Return each element, times `negative_slope` if it is negative."""
    return (aten.leaky_relu_ if inplace else aten.leaky_relu)(input, negative_slope)


def rrelu(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    """Scale negative elements by random slopes in training, and otherwise by the mean slope."""
    return (aten.rrelu_ if inplace else aten.rrelu)(input, lower, upper, training)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Return each element limited to the range from `min_val` to `max_val`."""
    if min_val > max_val:
        raise ValueError(f"min_val cannot be greater than max_val, got {min_val} and {max_val}")
    return (aten.hardtanh_ if inplace else aten.hardtanh)(input, min_val, max_val)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `relu6(input + 3) / 6`."""
    return aten.hardsigmoid_(input) if inplace else aten.hardsigmoid(input)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `input * hardsigmoid(input)`."""
    return aten.hardswish_(input) if inplace else aten.hardswish(input)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Return each element, or `alpha * expm1(x)` if it is negative."""
    return (aten.elu_ if inplace else aten.elu)(input, alpha)


def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Return each element, or `alpha * expm1(x / alpha)` if it is negative."""
    return (aten.celu_ if inplace else aten.celu)(input, alpha)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `elu` with the constants that keep the mean and variance of activations steady."""
    return aten.selu_(input) if inplace else aten.selu(input)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `input * sigmoid(input)`."""
    return aten.silu_(input) if inplace else aten.silu(input)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `input * tanh(softplus(input))`."""
    return aten.mish_(input) if inplace else aten.mish(input)


def softsign(input: Tensor) -> Tensor:
    """Return `input / (1 + abs(input))`."""
    return input / (input.abs() + 1)


def tanhshrink(input: Tensor) -> Tensor:
    """Return `input - tanh(input)`."""
    return input - input.tanh()


def _implicit_dim(name: str, input: Tensor, stacklevel: int) -> int:
    message = f"Implicit dimension choice for {name} has been deprecated. Pass dim explicitly."
    warnings.warn(message, stacklevel=stacklevel)
    return 0 if input.ndim in (0, 1, 3) else 1


def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """Return `exp(input)`, scaled to sum to 1 over `dim`."""
    dim = _implicit_dim("softmax", input, _stacklevel) if dim is None else dim
    return aten.softmax(input, dim, dtype)


def softmin(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """Return the softmax of `-input` over `dim`."""
    dim = _implicit_dim("softmin", input, _stacklevel) if dim is None else dim
    return aten.softmax(-input, dim, dtype)


def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """Return the logarithm of the softmax over `dim`."""
    dim = _implicit_dim("log_softmax", input, _stacklevel) if dim is None else dim
    return aten.log_softmax(input, dim, dtype)


def gumbel_softmax(
    logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """Draw a relaxed one-hot sample at temperature `tau`.

    With `hard`, the value is exactly one-hot and the gradient is that of the relaxed sample.
    """
    if eps != 1e-10:
        warnings.warn("`eps` parameter is deprecated and has no effect.", stacklevel=2)
    noise = logits.new_empty(logits.shape).exponential_().log()
    soft = aten.softmax((logits - noise) / tau, dim)
    if not hard:
        return soft
    return aten.zeros_like(soft).scatter(dim, soft.argmax(dim, True), 1.0) - soft.detach() + soft
