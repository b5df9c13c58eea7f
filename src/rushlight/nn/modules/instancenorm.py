"""Normalization of each channel of each sample."""

from __future__ import annotations

import warnings
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.nn import functional as F
from rushlight.nn.modules.batchnorm import _LazyNormBase, _NormBase

__all__ = [
    "InstanceNorm1d", "InstanceNorm2d", "InstanceNorm3d", "LazyInstanceNorm1d",
    "LazyInstanceNorm2d", "LazyInstanceNorm3d",
]  # fmt: skip


class _InstanceNorm(_NormBase):
    """Standardises each channel of each sample. The batch dimension is optional."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        is_single = input.ndim == self._input_dims[0]
        batch = input.unsqueeze(0) if is_single else input
        if batch.shape[1] != self.num_features:
            message = f"{batch.shape[1]} channels do not match num_features ({self.num_features})"
            if self.affine:
                raise ValueError(message)
            warnings.warn(message, stacklevel=2)
        tensors = self.running_mean, self.running_var, self.weight, self.bias
        use_input = self.training or not self.track_running_stats
        result = F.instance_norm(batch, *tensors, use_input, self.momentum or 0.0, self.eps)
        return result.squeeze(0) if is_single else result


class _LazyInstanceNorm(_LazyNormBase, _InstanceNorm):
    def _channels_of(self, input: Tensor) -> int:
        return input.shape[-self.cls_to_become._input_dims[0]]  # type: ignore[union-attr]


class InstanceNorm1d(_InstanceNorm):
    """Instance normalization of sequences."""

    _input_dims = (2, 3)


class LazyInstanceNorm1d(_LazyInstanceNorm):
    """An `InstanceNorm1d` that takes `num_features` from its first input."""

    cls_to_become = InstanceNorm1d


class InstanceNorm2d(_InstanceNorm):
    """Instance normalization of images."""

    _input_dims = (3, 4)


class LazyInstanceNorm2d(_LazyInstanceNorm):
    """An `InstanceNorm2d` that takes `num_features` from its first input."""

    cls_to_become = InstanceNorm2d


class InstanceNorm3d(_InstanceNorm):
    """Instance normalization of volumes."""

    _input_dims = (4, 5)


class LazyInstanceNorm3d(_LazyInstanceNorm):
    """An `InstanceNorm3d` that takes `num_features` from its first input."""

    cls_to_become = InstanceNorm3d
