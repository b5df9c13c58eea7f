"""Pooling layers."""

from __future__ import annotations

from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.nn import functional as F
from rushlight.nn.modules.module import Module
from rushlight.nn.modules.utils import _ntuple

__all__ = [
    "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveAvgPool3d", "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d", "AdaptiveMaxPool3d", "AvgPool1d", "AvgPool2d", "AvgPool3d",
    "FractionalMaxPool2d", "FractionalMaxPool3d", "LPPool1d", "LPPool2d", "LPPool3d", "MaxPool1d",
    "MaxPool2d", "MaxPool3d", "MaxUnpool1d", "MaxUnpool2d", "MaxUnpool3d",
]  # fmt: skip


class _Pool(Module):
    """A layer around a pooling function. `__constants__` names the settings that it prints."""

    __constants__: tuple[str, ...] = ()
    _rank: int
    _function: Any

    def extra_repr(self) -> str:
        return self._settings(*self.__constants__)


class _MaxPoolNd(_Pool):
    __constants__ = ("kernel_size", "stride", "padding", "dilation", "ceil_mode")

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.kernel_size, self.padding, self.dilation = kernel_size, padding, dilation
        self.stride = kernel_size if stride is None else stride
        self.return_indices, self.ceil_mode = return_indices, ceil_mode

    def forward(self, input: Tensor) -> Any:
        window = self.kernel_size, self.stride, self.padding, self.dilation
        return self._function(input, *window, self.ceil_mode, self.return_indices)


class MaxPool1d(_MaxPoolNd):
    """The maximum of each window over the last dimension."""

    _function = staticmethod(F.max_pool1d)


class MaxPool2d(_MaxPoolNd):
    """The maximum of each window over the last two dimensions."""

    _function = staticmethod(F.max_pool2d)


class MaxPool3d(_MaxPoolNd):
    """The maximum of each window over the last three dimensions."""

    _function = staticmethod(F.max_pool3d)


class _MaxUnpoolNd(_Pool):
    __constants__ = ("kernel_size", "stride", "padding")

    def __init__(self, kernel_size: Any, stride: Any = None, padding: Any = 0) -> None:
        super().__init__()
        each = _ntuple(self._rank)
        self.kernel_size, self.padding = each(kernel_size), each(padding)
        self.stride = self.kernel_size if stride is None else each(stride)

    def forward(self, input: Tensor, indices: Tensor, output_size: Any = None) -> Tensor:
        window = self.kernel_size, self.stride, self.padding
        return self._function(input, indices, *window, output_size)


class MaxUnpool1d(_MaxUnpoolNd):
    """Puts maxima back at their indices in the last dimension, among zeros."""

    _rank, _function = 1, staticmethod(F.max_unpool1d)


class MaxUnpool2d(_MaxUnpoolNd):
    """Puts maxima back at their indices in the last two dimensions, among zeros."""

    _rank, _function = 2, staticmethod(F.max_unpool2d)


class MaxUnpool3d(_MaxUnpoolNd):
    """Puts maxima back at their indices in the last three dimensions, among zeros."""

    _rank, _function = 3, staticmethod(F.max_unpool3d)


class _AvgPoolNd(_Pool):
    __constants__ = ("kernel_size", "stride", "padding")
    divisor_override: int | None = None

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__()
        window = kernel_size, kernel_size if stride is None else stride, padding
        # In one dimension the attributes are always tuples.
        settings: Any = map(_ntuple(1), window) if self._rank == 1 else window
        self.kernel_size, self.stride, self.padding = settings
        self.ceil_mode, self.count_include_pad = ceil_mode, count_include_pad
        self.divisor_override = divisor_override

    def forward(self, input: Tensor) -> Tensor:
        options = self.ceil_mode, self.count_include_pad, self.divisor_override
        return self._function(input, self.kernel_size, self.stride, self.padding, *options)


class AvgPool1d(_AvgPoolNd):
    """The mean of each window over the last dimension."""

    _rank, _function = 1, staticmethod(F.avg_pool1d)


class AvgPool2d(_AvgPoolNd):
    """The mean of each window over the last two dimensions."""

    _rank, _function = 2, staticmethod(F.avg_pool2d)


class AvgPool3d(_AvgPoolNd):
    """The mean of each window over the last three dimensions."""

    _rank, _function = 3, staticmethod(F.avg_pool3d)


class _FractionalMaxPoolNd(_Pool):
    def __init__(
        self,
        kernel_size: Any,
        output_size: Any = None,
        output_ratio: Any = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> None:
        super().__init__()
        each = _ntuple(self._rank)
        if (output_size is None) == (output_ratio is None):
            raise ValueError("exactly one of output_size and output_ratio must be specified")
        self.kernel_size, self.return_indices = each(kernel_size), return_indices
        self.output_size = None if output_size is None else each(output_size)
        self.output_ratio = None if output_ratio is None else each(output_ratio)
        if min(self.kernel_size) < 1:
            raise ValueError(f"kernel_size must be greater than 0, got {kernel_size}")
        if not all(0 < ratio < 1 for ratio in self.output_ratio or ()):
            raise ValueError(f"output_ratio must be between 0 and 1, got {output_ratio}")
        self.register_buffer("_random_samples", _random_samples)

    def forward(self, input: Tensor) -> Any:
        sizes = self.kernel_size, self.output_size, self.output_ratio
        return self._function(input, *sizes, self.return_indices, self._random_samples)


class FractionalMaxPool2d(_FractionalMaxPoolNd):
    """The maxima of randomly spaced windows over the last two dimensions."""

    _rank, _function = 2, staticmethod(F.fractional_max_pool2d)


class FractionalMaxPool3d(_FractionalMaxPoolNd):
    """The maxima of randomly spaced windows over the last three dimensions."""

    _rank, _function = 3, staticmethod(F.fractional_max_pool3d)


class _LPPoolNd(_Pool):
    __constants__ = ("norm_type", "kernel_size", "stride", "ceil_mode")

    def __init__(
        self, norm_type: float, kernel_size: Any, stride: Any = None, ceil_mode: bool = False
    ) -> None:
        super().__init__()
        self.norm_type, self.kernel_size = norm_type, kernel_size
        self.stride, self.ceil_mode = stride, ceil_mode

    def forward(self, input: Tensor) -> Tensor:
        window = self.kernel_size, self.stride, self.ceil_mode
        return self._function(input, float(self.norm_type), *window)


class LPPool1d(_LPPoolNd):
    """The root of the sum of powers of each window over the last dimension."""

    _function = staticmethod(F.lp_pool1d)


class LPPool2d(_LPPoolNd):
    """The root of the sum of powers of each window over the last two dimensions."""

    _function = staticmethod(F.lp_pool2d)


class LPPool3d(_LPPoolNd):
    """The root of the sum of powers of each window over the last three dimensions."""

    _function = staticmethod(F.lp_pool3d)


class _AdaptiveMaxPoolNd(_Pool):
    __constants__ = ("output_size",)

    def __init__(self, output_size: Any, return_indices: bool = False) -> None:
        super().__init__()
        self.output_size, self.return_indices = output_size, return_indices

    def forward(self, input: Tensor) -> Any:
        return self._function(input, self.output_size, self.return_indices)


class AdaptiveMaxPool1d(_AdaptiveMaxPoolNd):
    """Reduces the last dimension to `output_size` by taking maxima."""

    _function = staticmethod(F.adaptive_max_pool1d)


class AdaptiveMaxPool2d(_AdaptiveMaxPoolNd):
    """Reduces the last two dimensions to `output_size` by taking maxima."""

    _function = staticmethod(F.adaptive_max_pool2d)


class AdaptiveMaxPool3d(_AdaptiveMaxPoolNd):
    """Reduces the last three dimensions to `output_size` by taking maxima."""

    _function = staticmethod(F.adaptive_max_pool3d)


class _AdaptiveAvgPoolNd(_Pool):
    __constants__ = ("output_size",)

    def __init__(self, output_size: Any) -> None:
        super().__init__()
        self.output_size = output_size

    def forward(self, input: Tensor) -> Tensor:
        return self._function(input, self.output_size)


class AdaptiveAvgPool1d(_AdaptiveAvgPoolNd):
    """Reduces the last dimension to `output_size` by taking means."""

    _function = staticmethod(F.adaptive_avg_pool1d)


class AdaptiveAvgPool2d(_AdaptiveAvgPoolNd):
    """Reduces the last two dimensions to `output_size` by taking means."""

    _function = staticmethod(F.adaptive_avg_pool2d)


class AdaptiveAvgPool3d(_AdaptiveAvgPoolNd):
    """Reduces the last three dimensions to `output_size` by taking means."""

    _function = staticmethod(F.adaptive_avg_pool3d)
