"""Normalization of each channel over a batch."""

from __future__ import annotations

from typing import Any

import rushlight
from rushlight._core import dtypes
from rushlight._core.tensor import Tensor
from rushlight.nn import functional as F
from rushlight.nn.modules.lazy import LazyModuleMixin
from rushlight.nn.modules.module import Module
from rushlight.nn.modules.utils import add_affine, reset_affine
from rushlight.nn.parameter import UninitializedBuffer, UninitializedParameter, is_lazy

__all__ = [
    "BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "LazyBatchNorm1d", "LazyBatchNorm2d",
    "LazyBatchNorm3d", "SyncBatchNorm",
]  # fmt: skip

_CHANNEL_TENSORS = ("weight", "bias", "running_mean", "running_var")


class _NormBase(Module):
    """The parameters and running statistics of batch and instance normalization."""

    _version = 2  # Version 1 had no `num_batches_tracked`.
    _input_dims: tuple[int, ...] = ()

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        add_affine(self, num_features, affine, bias, device, dtype)
        for name in ("running_mean", "running_var", "num_batches_tracked"):
            self.register_buffer(name, None)
        if track_running_stats:
            self.running_mean = rushlight.zeros(num_features, device=device, dtype=dtype)
            self.running_var = rushlight.ones(num_features, device=device, dtype=dtype)
            self.num_batches_tracked = rushlight.zeros((), device=device, dtype=dtypes.int64)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        """Forget the batches seen so far."""
        if self.track_running_stats:
            self.running_mean.zero_()
            self.running_var.fill_(1)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        """Forget the batches seen so far, and set the scale to one and the shift to zero."""
        self.reset_running_stats()
        reset_affine(self.weight, self.bias)

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in self._input_dims:
            expected = " or ".join(f"{ndim}D" for ndim in self._input_dims)
            raise ValueError(f"expected {expected} input (got {input.ndim}D input)")

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, {self._settings('eps', 'momentum', 'affine')}, "
            f"bias={self.bias is not None}, {self._settings('track_running_stats')}"
        )

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        *args: Any,
        **kwargs: Any,
    ) -> None:
        count = self.num_batches_tracked
        if (local_metadata.get("version") or 1) < 2 and count is not None:
            count = rushlight.zeros_like(count, device="cpu") if count.is_meta else count
            state_dict.setdefault(f"{prefix}num_batches_tracked", count)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *args, **kwargs)


class _BatchNorm(_NormBase):
    """Standardises each channel: by the batch in training, and otherwise by running averages.

    `momentum` is the weight of each new batch in the averages; None weighs all batches equally.
    """

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean: Tensor | None = self.running_mean
        variance: Tensor | None = self.running_var
        momentum = self.momentum
        if self.training and not self.track_running_stats:
            mean = variance = None
        elif self.training and (count := self.num_batches_tracked) is not None:
            count.add_(1)
            momentum = 1 / float(count) if momentum is None else momentum
        use_batch = self.training or (mean is None and variance is None)
        return self._normalize(input, mean, variance, use_batch, momentum or 0.0)

    def _normalize(
        self, input: Tensor, mean: Any, variance: Any, use_batch: bool, momentum: float
    ) -> Tensor:
        return F.batch_norm(
            input, mean, variance, self.weight, self.bias, use_batch, momentum, self.eps
        )


class _LazyNormBase(LazyModuleMixin, _NormBase):
    """A normalization layer that takes `num_features` from its first input."""

    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(0, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        for name in _CHANNEL_TENSORS:
            if getattr(self, name) is not None:
                kind = UninitializedParameter if name in self._parameters else UninitializedBuffer
                setattr(self, name, kind(device=device, dtype=dtype))

    def reset_parameters(self) -> None:
        """Reset the parameters, if they have their shapes."""
        if self.num_features and not self.has_uninitialized_params():
            super().reset_parameters()

    def _channels_of(self, input: Tensor) -> int:
        return input.shape[1]

    def initialize_parameters(self, input: Tensor) -> None:
        """Size the parameters for `input`, unless they have been loaded."""
        self.num_features = self._channels_of(input)
        if self.has_uninitialized_params():
            for name in _CHANNEL_TENSORS:
                if is_lazy(tensor := getattr(self, name)):
                    tensor.materialize((self.num_features,))
            self.reset_parameters()


class BatchNorm1d(_BatchNorm):
    """Batch normalization of vectors or sequences."""

    _input_dims = (2, 3)


class LazyBatchNorm1d(_LazyNormBase, _BatchNorm):
    """A `BatchNorm1d` that takes `num_features` from its first input."""

    cls_to_become = BatchNorm1d


class BatchNorm2d(_BatchNorm):
    """Batch normalization of images."""

    _input_dims = (4,)


class LazyBatchNorm2d(_LazyNormBase, _BatchNorm):
    """A `BatchNorm2d` that takes `num_features` from its first input."""

    cls_to_become = BatchNorm2d


class BatchNorm3d(_BatchNorm):
    """Batch normalization of volumes."""

    _input_dims = (5,)


class LazyBatchNorm3d(_LazyNormBase, _BatchNorm):
    """A `BatchNorm3d` that takes `num_features` from its first input."""

    cls_to_become = BatchNorm3d


class SyncBatchNorm(_BatchNorm):
    """Batch normalization that, in training, takes the batches of a group's ranks as one."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )
        self.process_group = process_group

    def _normalize(
        self, input: Tensor, mean: Any, variance: Any, use_batch: bool, momentum: float
    ) -> Tensor:
        dist, group = rushlight.distributed, self.process_group
        if not (self.training and dist.is_initialized() and dist.get_world_size(group) > 1):
            return super()._normalize(input, mean, variance, use_batch, momentum)
        return dist._batch_norm.batch_norm(
            input, mean, variance, self.weight, self.bias, momentum, self.eps, group
        )

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim < 2:
            raise ValueError(f"expected at least 2D input (got {input.ndim}D input)")

    @classmethod
    def convert_sync_batchnorm(cls, module: Module, process_group: Any = None) -> Module:
        """Return `module` with each batch normalization replaced, keeping its tensors."""
        result = module
        if isinstance(module, _BatchNorm):
            settings = module.eps, module.momentum, module.affine, module.track_running_stats
            result = cls(module.num_features, *settings, process_group)
            for name in (*_CHANNEL_TENSORS, "num_batches_tracked", "training"):
                setattr(result, name, getattr(module, name))
        for name, child in list(module.named_children()):
            result.add_module(name, cls.convert_sync_batchnorm(child, process_group))
        return result
