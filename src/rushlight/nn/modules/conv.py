"""Convolution layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight._ops.nn.convolution import same_margins
from rushlight.nn import functional as F
from rushlight.nn import init
from rushlight.nn.modules.lazy import LazyModuleMixin
from rushlight.nn.modules.module import Module
from rushlight.nn.modules.utils import _ntuple, new_parameter
from rushlight.nn.parameter import UninitializedParameter

__all__ = [
    "Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d",
    "LazyConv1d", "LazyConv2d", "LazyConv3d", "LazyConvTranspose1d", "LazyConvTranspose2d",
    "LazyConvTranspose3d",
]  # fmt: skip

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


def _check_divisible(name: str, channels: int, groups: int) -> None:
    if groups <= 0 or channels % groups:
        raise ValueError(
            f"groups must be a positive integer, and {name} must be divisible by groups: "
            f"got {name}={channels} and groups={groups}"
        )


class _ConvNd(Module):
    """The parameters and settings of any convolution layer."""

    _rank: int
    _function: Any
    weight: Any
    bias: Any

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: Any,
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        _check_divisible("in_channels", in_channels, groups)
        _check_divisible("out_channels", out_channels, groups)
        if isinstance(padding, str) and padding not in ("same", "valid"):
            raise ValueError(f"Invalid padding string {padding!r}: use 'same' or 'valid'")
        if padding == "same" and set(stride) != {1}:
            raise ValueError("padding='same' is not supported for strided convolutions")
        if padding_mode not in _PADDING_MODES:
            raise ValueError(f"padding_mode must be one of {_PADDING_MODES}, got {padding_mode!r}")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = kernel_size, stride, dilation
        self.padding, self.padding_mode = padding, padding_mode
        self.transposed, self.output_padding = transposed, output_padding
        widths = [0] * len(kernel_size) if isinstance(padding, str) else padding
        margins = same_margins(kernel_size, dilation) if padding == "same" else zip(widths, widths)
        self._reversed_padding_repeated_twice = sum(reversed(list(margins)), ())
        self.weight = new_parameter(self._weight_shape(), device, dtype)
        self.register_parameter("bias", new_parameter(out_channels, device, dtype, bias))
        self.reset_parameters()

    def _weight_shape(self) -> tuple[int, ...]:
        ends = self.in_channels, self.out_channels
        first, second = ends if self.transposed else ends[::-1]
        return first, second // self.groups, *self.kernel_size

    def reset_parameters(self) -> None:
        """Draw the weight and the bias uniformly, within `1 / sqrt(fan_in)` of zero."""
        init.kaiming_uniform_(self.weight, a=math.sqrt(5))
        fan_in = math.prod(self.weight.shape[1:])
        if self.bias is not None and fan_in:
            init.uniform_(self.bias, -1 / math.sqrt(fan_in), 1 / math.sqrt(fan_in))

    def extra_repr(self) -> str:
        zeros, ones = (0,) * len(self.kernel_size), (1,) * len(self.kernel_size)
        usual = {"padding": zeros, "dilation": ones, "output_padding": zeros, "groups": 1}
        parts = [f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}"]
        parts += [f"stride={self.stride}"]
        parts += [f"{x}={getattr(self, x)}" for x in usual if getattr(self, x) != usual[x]]
        parts += ["bias=False"] * (self.bias is None)
        parts += [f"padding_mode={self.padding_mode}"] * (self.padding_mode != "zeros")
        return ", ".join(parts)


class _ForwardConvNd(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        each = _ntuple(self._rank)
        padding = padding if isinstance(padding, str) else each(padding)
        geometry = each(kernel_size), each(stride), padding, each(dilation), False, each(0)
        super().__init__(
            in_channels, out_channels, *geometry, groups, bias, padding_mode, device, dtype
        )

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":
            input = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
            padding = 0
        return self._function(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class Conv1d(_ForwardConvNd):
    """A convolution over `[batch, channels, length]`."""

    _rank, _function = 1, staticmethod(F.conv1d)


class Conv2d(_ForwardConvNd):
    """A convolution over `[batch, channels, height, width]`."""

    _rank, _function = 2, staticmethod(F.conv2d)


class Conv3d(_ForwardConvNd):
    """A convolution over `[batch, channels, depth, height, width]`."""

    _rank, _function = 3, staticmethod(F.conv3d)


class _ConvTransposeNd(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Any = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        if padding_mode != "zeros":
            raise ValueError(f'Only "zeros" padding mode is supported, got {padding_mode!r}')
        each = _ntuple(self._rank)
        window = each(kernel_size), each(stride), each(padding), each(dilation)
        geometry = *window, True, each(output_padding)
        super().__init__(
            in_channels, out_channels, *geometry, groups, bias, padding_mode, device, dtype
        )

    def _output_padding(
        self,
        input: Tensor,
        output_size: Sequence[int] | None,
        stride: Sequence[int],
        padding: Sequence[int],
        kernel_size: Sequence[int],
        num_spatial_dims: int,
        dilation: Sequence[int] | None = None,
    ) -> Sequence[int]:
        """Return the output padding that gives `output_size`, or else the layer's own."""
        if output_size is None:
            return self.output_padding
        rank = num_spatial_dims
        if len(output_size) not in (rank, input.ndim):
            raise ValueError(
                f"output_size must have {rank} or {input.ndim} elements: {output_size}"
            )
        parts = zip(input.shape[-rank:], stride, padding, kernel_size, dilation or [1] * rank)
        least = [(n - 1) * step - 2 * pad + (k - 1) * gap + 1 for n, step, pad, k, gap in parts]
        extra = [size - low for size, low in zip(output_size[-rank:], least)]
        if not all(0 <= more < step for more, step in zip(extra, stride)):
            most = [low + step - 1 for low, step in zip(least, stride)]
            raise ValueError(
                f"requested an output size of {list(output_size)}, but valid sizes range from "
                f"{least} to {most}"
            )
        return extra

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        stride, padding, dilation = self.stride, self.padding, self.dilation
        extra = self._output_padding(
            input, output_size, stride, padding, self.kernel_size, self._rank, dilation
        )
        options = stride, padding, extra, self.groups, dilation
        return self._function(input, self.weight, self.bias, *options)


class ConvTranspose1d(_ConvTransposeNd):
    """The transpose of a convolution over `[batch, channels, length]`."""

    _rank, _function = 1, staticmethod(F.conv_transpose1d)


class ConvTranspose2d(_ConvTransposeNd):
    """The transpose of a convolution over `[batch, channels, height, width]`."""

    _rank, _function = 2, staticmethod(F.conv_transpose2d)


class ConvTranspose3d(_ConvTransposeNd):
    """The transpose of a convolution over `[batch, channels, depth, height, width]`."""

    _rank, _function = 3, staticmethod(F.conv_transpose3d)


class _LazyConvXdMixin(LazyModuleMixin, _ConvNd):
    """Takes its layer's arguments apart from `in_channels`, which the first input decides."""

    def __init__(self, out_channels: int, kernel_size: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, out_channels, kernel_size, *args, **kwargs)
        options = {"device": self.weight.device, "dtype": self.weight.dtype}
        self.weight = UninitializedParameter(**options)
        if self.bias is not None:
            self.bias = UninitializedParameter(**options)

    def reset_parameters(self) -> None:
        if self.in_channels and not self.has_uninitialized_params():
            super().reset_parameters()

    def initialize_parameters(self, input: Tensor, *args: Any, **kwargs: Any) -> None:
        if not self.has_uninitialized_params():
            return
        if input.ndim - self._rank not in (1, 2):
            raise RuntimeError(
                f"Expected {self._rank + 1}D (unbatched) or {self._rank + 2}D (batched) input, "
                f"but got input of size: {list(input.shape)}"
            )
        self.in_channels = input.shape[-self._rank - 1]
        _check_divisible("in_channels", self.in_channels, self.groups)
        self.weight.materialize(self._weight_shape())
        if self.bias is not None:
            self.bias.materialize((self.out_channels,))
        self.reset_parameters()


class LazyConv1d(_LazyConvXdMixin, Conv1d):
    """A `Conv1d` that takes `in_channels` from its first input."""

    cls_to_become = Conv1d


class LazyConv2d(_LazyConvXdMixin, Conv2d):
    """A `Conv2d` that takes `in_channels` from its first input."""

    cls_to_become = Conv2d


class LazyConv3d(_LazyConvXdMixin, Conv3d):
    """A `Conv3d` that takes `in_channels` from its first input."""

    cls_to_become = Conv3d


class LazyConvTranspose1d(_LazyConvXdMixin, ConvTranspose1d):
    """A `ConvTranspose1d` that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose1d


class LazyConvTranspose2d(_LazyConvXdMixin, ConvTranspose2d):
    """A `ConvTranspose2d` that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose2d


class LazyConvTranspose3d(_LazyConvXdMixin, ConvTranspose3d):
    """A `ConvTranspose3d` that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose3d
