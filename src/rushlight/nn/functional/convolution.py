"""Convolutions, and the patches that they see."""

from __future__ import annotations

from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor

__all__ = [
    "conv1d", "conv2d", "conv3d", "conv_tbc", "conv_transpose1d", "conv_transpose2d",
    "conv_transpose3d", "fold", "unfold",
]  # fmt: skip

conv1d, conv2d, conv3d, conv_tbc = aten.conv1d, aten.conv2d, aten.conv3d, aten.conv_tbc
conv_transpose1d = aten.conv_transpose1d
conv_transpose2d = aten.conv_transpose2d
conv_transpose3d = aten.conv_transpose3d


def unfold(
    input: Tensor, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Tensor:
    """Return the patches of images as columns, of shape `[batch, channels * taps, positions]`."""
    return aten.im2col(input, kernel_size, dilation, padding, stride)


def fold(
    input: Tensor,
    output_size: Any,
    kernel_size: Any,
    dilation: Any = 1,
    padding: Any = 0,
    stride: Any = 1,
) -> Tensor:
    """Sum columns of patches into images of `output_size`: the adjoint of `unfold`."""
    return aten.col2im(input, output_size, kernel_size, dilation, padding, stride)
