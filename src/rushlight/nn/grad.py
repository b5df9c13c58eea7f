"""The gradients of convolutions, computed without autograd."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor


def _gradient(at: int, grad_output: Tensor, input: Tensor, weight: Tensor, *options: Any) -> Tensor:
    *geometry, groups = options
    geometry = [[value] if isinstance(value, int) else value for value in geometry]
    mask = (at == 0, at == 1, False)
    rest = (None, *geometry, False, [0], groups, mask)
    return aten.convolution_backward(grad_output, input, weight, *rest)[at]


def _input_gradient(
    input_size: Sequence[int],
    weight: Tensor,
    grad_output: Tensor,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    """Return the gradient of a convolution's input, which has shape `input_size`."""
    input = grad_output.new_zeros(()).expand(input_size)
    return _gradient(0, grad_output, input, weight, stride, padding, dilation, groups)


def _weight_gradient(
    input: Tensor,
    weight_size: Sequence[int],
    grad_output: Tensor,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    """Return the gradient of a convolution's weight, which has shape `weight_size`."""
    weight = grad_output.new_zeros(()).expand(weight_size)
    return _gradient(1, grad_output, input, weight, stride, padding, dilation, groups)


conv1d_input = conv2d_input = conv3d_input = _input_gradient
conv1d_weight = conv2d_weight = conv3d_weight = _weight_gradient
