"""Joining tensors."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rushlight._core import devices, dtypes
from rushlight._core.arguments import specs_of
from rushlight._core.overloads import aten
from rushlight._core.plans import Plan, decompose
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.storage import allocate
from rushlight._core.tensor import Tensor, wrap
from rushlight._ops.declare import composite, fused
from rushlight._ops.shapes.copies import is_bare
from rushlight._ops.shapes.derived_views import as_matrix, as_vector, as_volume
from rushlight._ops.shapes.views import unsqueeze


def _is_ignored(spec: Spec) -> bool:
    """An empty vector may be joined to anything."""
    return spec.shape == (0,)


def format_of(specs: Sequence[Spec]) -> devices.MemoryFormat | None:
    """Return the channels-last format that all the tensors have, if they have one."""
    last = devices.channels_last_3d if specs[0].ndim == 5 else devices.channels_last
    return last if all(not x.contiguous and x.is_contiguous_in(last) for x in specs) else None


def _joined(specs: Sequence[Spec], dim: int) -> Spec:
    """Check the operands of `cat`, and return the spec of its result."""
    if not specs:
        raise ValueError("expected a non-empty list of Tensors")
    if any(not spec.ndim for spec in specs):
        raise RuntimeError("zero-dimensional tensors cannot be concatenated")
    dtype = functools.reduce(dtypes.promote_types, [spec.dtype for spec in specs])
    pieces = [spec for spec in specs if not _is_ignored(spec)]
    if not pieces:
        return specs[0].new((0,), dtype)
    first = pieces[0].shape
    dim = wrap_dim(dim, len(first))
    before, after = first[:dim], first[dim + 1 :]
    for shape in dict.fromkeys(piece.shape for piece in pieces):
        if len(shape) != len(first) or shape[:dim] != before or shape[dim + 1 :] != after:
            raise RuntimeError(
                f"Sizes of tensors must match except in dimension {dim}, "
                f"got {list(first)} and {list(shape)}"
            )
    if any(piece.device is not pieces[0].device for piece in pieces):
        raise RuntimeError("expected all tensors to be on the same device, got meta and cpu")
    result = pieces[0].new((*before, sum([piece.shape[dim] for piece in pieces]), *after), dtype)
    layout = format_of(pieces)
    return result if layout is None else result.like(None, layout)


@fused(
    "cat(Tensor[] tensors, int dim=0) -> Tensor",
    aliases="concat concatenate",
    samples=lambda make: [([make(2, 3), make(2, 1), make(0)], -1), ([make(3), make(2)],)],
    tags="core",
)
def cat(tensors: Sequence[Tensor], dim: int) -> Tensor:
    """Join tensors along an existing dimension."""
    spec = _joined(specs_of(tensors), dim)
    result = aten.empty_strided(spec.shape, spec.strides, dtype=spec.dtype, device=spec.device)
    pieces = [tensor for tensor in tensors if not _is_ignored(tensor._spec)]
    if pieces:
        sizes = [piece.shape[dim] for piece in pieces]
        for place, piece in zip(result.split_with_sizes(sizes, dim), pieces):
            place.copy_(piece)
    return result


def _copying(result: Spec, dim: int, places: Iterable[int | slice]) -> Plan:
    """Return a plan that assigns each piece to its place in `dim`: quicker than `concatenate`."""
    before = (slice(None),) * (dim % result.ndim)
    keys = [(*before, place, ...) for place in places]

    def plan(tensors: Sequence[Tensor], _: int) -> Tensor:
        array = allocate(result)
        for key, tensor in zip(keys, tensors):
            array[key] = tensor._array
        return wrap(array, result)

    return plan


def _are_alike(specs: Sequence[Spec], result: Spec) -> bool:
    return all(is_bare(x) and x.dtype is result.dtype and not _is_ignored(x) for x in specs)


def _cat_plan(specs: Sequence[Spec], dim: int) -> Plan:
    result = _joined(specs, dim)
    if not _are_alike(specs, result):
        return functools.partial(decompose, cat)
    bounds = itertools.accumulate([spec.shape[dim] for spec in specs], initial=0)
    return _copying(result, dim, itertools.starmap(slice, itertools.pairwise(bounds)))


cat.make_plan = _cat_plan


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


def _stack_plan(specs: Sequence[Spec], dim: int) -> Plan:
    if len({spec.shape for spec in specs}) != 1:
        return functools.partial(decompose, stack)
    pieces = {spec: unsqueeze.body(spec, dim).spec for spec in set(specs)}
    result = _joined([pieces[spec] for spec in specs], dim)
    if not _are_alike(specs, result):
        return functools.partial(decompose, stack)
    return _copying(result, dim, range(len(specs)))


stack.make_plan = _stack_plan
stack.derivative("tensors")(lambda grad, dim: grad.unbind(dim))


def _pieces(make: Any) -> list[tuple[Any, ...]]:
    return [([make(2, 3), make(2, 3)],), ([make(2), make(2)],)]


def _each(shaped: Callable[[Tensor], Tensor], tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    if not tensors:
        raise RuntimeError("expects a non-empty TensorList")
    return tuple(map(shaped, tensors))


@composite("hstack(Tensor[] tensors) -> Tensor", samples=_pieces)
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join vectors end to end, or anything else along its second dimension."""
    pieces = _each(as_vector, tensors)
    return cat.code.boxed(pieces, 0 if pieces[0]._spec.ndim == 1 else 1)


@composite("vstack(Tensor[] tensors) -> Tensor", aliases="row_stack", samples=_pieces)
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their first dimension. A vector counts as a row."""
    return cat.code.boxed(_each(as_matrix, tensors), 0)


@fused("dstack(Tensor[] tensors) -> Tensor", samples=_pieces, expands_for_modes=True)
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their third dimension, which they are given if they lack it."""
    return cat.code.boxed(_each(as_volume, tensors), 2)


@fused("column_stack(Tensor[] tensors) -> Tensor", samples=_pieces, expands_for_modes=True)
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their second dimension. A vector counts as a column."""
    return cat.code.boxed(_each(_as_column, tensors), 1)


def _as_column(self: Tensor) -> Tensor:
    return self if self._spec.ndim > 1 else self.view(self._spec.numel, 1)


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
