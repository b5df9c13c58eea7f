"""Looking up rows of a table, alone or in bags."""

from __future__ import annotations

import warnings

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight.nn._sparse_gradients import narrowed

__all__ = ["embedding", "embedding_bag"]

_BAG_MODES = {"sum": 0, "mean": 1, "max": 2}


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """Return the rows of `weight` at the indices `input`.

    Row `padding_idx` gets no gradient. With `max_norm`, longer rows that are looked up are first
    shrunk in place. With `sparse`, the gradient of a leaf is a sparse tensor.
    """
    if padding_idx is None:
        padding_idx = -1
    elif not -(rows := weight.shape[0]) <= padding_idx < rows:
        raise AssertionError(f"Padding_idx must be within num_embeddings {rows}, got {padding_idx}")
    else:
        padding_idx %= rows
    if max_norm is not None:
        aten.embedding_renorm_(weight.detach(), input, max_norm, norm_type)
    if sparse and not scale_grad_by_freq:
        weight, input, last = narrowed(weight, input, None if padding_idx < 0 else padding_idx)
        padding_idx = -1 if last is None else last
    return aten.embedding(weight, input, padding_idx, scale_grad_by_freq, sparse)


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """Return the sum, mean or maximum of the rows of `weight` in each bag of indices.

    The bags are the rows of a 2-D `input`, or the stretches of a 1-D one that start at `offsets`.
    """
    if input.is_floating_point() and not weight.is_floating_point():
        warnings.warn("embedding_bag takes the indices first, then the weight", stacklevel=2)
        input, weight = weight, input  # The order of early PyTorch versions.
    if mode not in _BAG_MODES:
        raise ValueError(f"mode has to be one of sum, mean or max, got {mode!r}")
    if mode == "max" and (scale_grad_by_freq or sparse):
        raise ValueError("max mode does not support scale_grad_by_freq or sparse")
    if weight.ndim != 2:
        raise ValueError(f"weight has to be a 2D Tensor, got {weight.ndim} dimensions")
    if input.ndim != (2 if offsets is None else 1) or (offsets is not None and offsets.ndim != 1):
        raise ValueError(
            f"input has to be 2D with no offsets, or 1D with 1D offsets; got {input.ndim}D input "
            f"and {'no' if offsets is None else f'{offsets.ndim}D'} offsets"
        )
    if per_sample_weights is not None:
        if per_sample_weights.shape != input.shape:
            raise ValueError(
                f"per_sample_weights must have the same shape as the input, {list(input.shape)}, "
                f"got {list(per_sample_weights.shape)}"
            )
        if mode != "sum":
            raise NotImplementedError(f"per_sample_weights needs mode='sum', got {mode!r}")
    if max_norm is not None:
        aten.embedding_renorm_(weight.detach(), input, max_norm, norm_type)
    if sparse and not scale_grad_by_freq:
        weight, input, padding_idx = narrowed(weight, input, padding_idx)
    return aten._bag_rows(
        weight, input, offsets, scale_grad_by_freq, _BAG_MODES[mode], per_sample_weights,
        include_last_offset, padding_idx,
    )  # fmt: skip
