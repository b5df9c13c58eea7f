"""Joining tensors."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from rushlight._core import devices, dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused


def _is_ignored(spec: Spec) -> bool:
    """An empty vector may be joined to anything."""
    return spec.shape == (0,)


@fused(
    "cat(Tensor[] tensors, int dim=0) -> Tensor",
    aliases="concat concatenate",
    samples=lambda make: [([make(2, 3), make(2, 1), make(0)], -1), ([make(3)],)],
    tags="core",
)
def cat(tensors: Sequence[Tensor], dim: int) -> Tensor:
    """Join tensors along an existing dimension."""
    if not tensors:
        raise ValueError("expected a non-empty list of Tensors")
    if any(not tensor.ndim for tensor in tensors):
        raise RuntimeError("zero-dimensional tensors cannot be concatenated")
    dtype = functools.reduce(dtypes.promote_types, [tensor.dtype for tensor in tensors])
    pieces = [tensor for tensor in tensors if not _is_ignored(tensor._spec)]
    if not pieces:
        return tensors[0].new_empty(0, dtype=dtype)
    shape = list(pieces[0].shape)
    dim = wrap_dim(dim, len(shape))
    for piece in pieces:
        if piece.ndim != len(shape) or any(
            n != m for at, (n, m) in enumerate(zip(piece.shape, shape)) if at != dim
        ):
            raise RuntimeError(
                f"Sizes of tensors must match except in dimension {dim}, "
                f"got {shape} and {list(piece.shape)}"
            )
    sizes = [piece.shape[dim] for piece in pieces]
    shape[dim] = sum(sizes)
    last = devices.channels_last
    keeps_channels_last = all(x.is_contiguous(last) and not x.is_contiguous() for x in pieces)
    layout = last if keeps_channels_last else None
    result = aten.empty(shape, dtype=dtype, device=pieces[0].device, memory_format=layout)
    for place, piece in zip(result.split_with_sizes(sizes, dim), pieces):
        place.copy_(piece)
    return result


@cat.derivative("tensors")
def _cat_gradient(grad: Tensor, tensors_spec: Sequence[Spec], dim: int) -> Sequence[Tensor]:
    sizes = [0 if _is_ignored(spec) else spec.shape[dim] for spec in tensors_spec]
    pieces = grad.split_with_sizes(sizes, dim if any(sizes) or grad.ndim > 1 else 0)
    return [x.reshape(0) if _is_ignored(spec) else x for x, spec in zip(pieces, tensors_spec)]


@fused(
    "stack(Tensor[] tensors, int dim=0) -> Tensor",
    samples=lambda make: [([make(2, 3), make(2, 3)], -1), ([make()],)],
)
def stack(tensors: Sequence[Tensor], dim: int) -> Tensor:
    """Join tensors of one shape along a new dimension."""
    if not tensors:
        raise RuntimeError("expects a non-empty TensorList")
    for at, tensor in enumerate(tensors):
        if tensor.shape != tensors[0].shape:
            raise RuntimeError(
                f"expects each tensor to be equal size, but got {list(tensors[0].shape)} at "
                f"entry 0 and {list(tensor.shape)} at entry {at}"
            )
    return cat.body([tensor.unsqueeze(dim) for tensor in tensors], dim)


stack.derivative("tensors")(lambda grad, dim: grad.unbind(dim))
