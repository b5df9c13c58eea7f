"""The private helpers that pickles and libraries name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import rushlight
from rushlight._api.pickling import (  # noqa: F401
    _rebuild_meta_tensor_no_storage,
    _rebuild_sparse_tensor,
    _rebuild_tensor,
    _rebuild_tensor_v2,
    _rebuild_tensor_v3,
    _rebuild_wrapper_subclass,
    restore_attributes,
)
from rushlight._core.dtypes import DType
from rushlight._core.tensor import Tensor


def _rebuild_parameter(data: Tensor, requires_grad: bool, hooks: Any) -> Tensor:
    return rushlight.nn.Parameter(data, requires_grad)


def _rebuild_parameter_with_state(
    data: Tensor, requires_grad: bool, hooks: Any, state: Any
) -> Tensor:
    return restore_attributes(_rebuild_parameter(data, requires_grad, hooks), state)


def _element_size(dtype: DType) -> int:
    return dtype.itemsize


def _flatten_dense_tensors(tensors: Sequence[Tensor]) -> Tensor:
    return rushlight.cat([tensor.reshape(-1) for tensor in tensors])


def _unflatten_dense_tensors(flat: Tensor, tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    parts = flat.split([tensor.numel() for tensor in tensors])
    return tuple(part.view(tensor.shape) for part, tensor in zip(parts, tensors))


def is_compiling() -> bool:
    """The older name of `compiler.is_compiling`."""
    return rushlight.compiler.is_compiling()
