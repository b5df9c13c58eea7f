"""Joining tensors."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from rushlight._core import devices, dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused


def _is_ignored(spec: Spec) -> bool:
    """An empty vector may be joined to anything."""
    return spec.shape == (0,)


def format_of(tensors: Sequence[Tensor]) -> devices.MemoryFormat | None:
    """Return the channels-last format that all the tensors have, if they have one."""
    last = devices.channels_last_3d if tensors[0].ndim == 5 else devices.channels_last
    return last if all(not x.is_contiguous() and x.is_contiguous(last) for x in tensors) else None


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
    layout = format_of(pieces)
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


def _pieces(make: Any) -> list[tuple[Any, ...]]:
    return [([make(2, 3), make(2, 3)],), ([make(2), make(2)],)]


def _not_empty(tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    if not tensors:
        raise RuntimeError("expects a non-empty TensorList")
    return tensors


@composite("hstack(Tensor[] tensors) -> Tensor", samples=_pieces)
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join vectors end to end, or anything else along its second dimension."""
    pieces = aten.atleast_1d(_not_empty(tensors))
    return cat(pieces, 0 if pieces[0].ndim == 1 else 1)


@composite("vstack(Tensor[] tensors) -> Tensor", aliases="row_stack", samples=_pieces)
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their first dimension. A vector counts as a row."""
    return cat(aten.atleast_2d(_not_empty(tensors)), 0)


@composite("dstack(Tensor[] tensors) -> Tensor", samples=_pieces)
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their third dimension, which they are given if they lack it."""
    return cat(aten.atleast_3d(_not_empty(tensors)), 2)


@composite("column_stack(Tensor[] tensors) -> Tensor", samples=_pieces)
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their second dimension. A vector counts as a column."""
    return cat([x if x.ndim > 1 else x.reshape(x.numel(), 1) for x in _not_empty(tensors)], 1)


@composite(
    "cartesian_prod(Tensor[] tensors) -> Tensor",
    samples=lambda make: [([make(2), make(3)],)],
    tags="maybe_aliasing_or_mutating",
)
def cartesian_prod(tensors: Sequence[Tensor]) -> Tensor:
    """Return a row for each way of choosing one element from every vector."""
    if any(tensor.ndim != 1 for tensor in tensors):
        raise RuntimeError(f"expects 1D vectors, got shapes {[list(x.shape) for x in tensors]}")
    if len(tensors) == 1:
        return tensors[0]
    return stack(aten.meshgrid(tensors), -1).flatten(0, -2)
