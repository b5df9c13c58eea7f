"""Views of part of a dimension."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.devices import CPU
from rushlight._core.history import version_of
from rushlight._core.overloads import aten
from rushlight._core.plans import Plan, View, make_view
from rushlight._core.sizes import ceil_div
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.tensor import Tensor, new
from rushlight._ops.declare import composite, fused, view


def _existing(self: Any, dim: int) -> int:
    if not self.ndim:
        raise IndexError("cannot be applied to a 0-dim tensor")
    return wrap_dim(dim, self.ndim)


@view(
    "select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)",
    runtime="index",
    samples=lambda make: [(make(3, 4), 1, -1), (make(3), 0, 1)],
    tags="core",
)
def select(self: Spec, dim: int, index: int) -> View:
    """Return the view at one position of `dim`, without that dimension."""
    dim, shape, strides = _existing(self, dim), self.shape, self.strides
    if not -shape[dim] <= index < shape[dim]:
        raise IndexError(
            f"index {index} is out of bounds for dimension {dim} with size {shape[dim]}"
        )
    spec = self.viewed(shape[:dim] + shape[dim + 1 :], strides[:dim] + strides[dim + 1 :])
    return View(spec, (index + shape[dim] * (index < 0)) * strides[dim])


def _numpy_prefix(source: Spec, dim: int) -> tuple[slice, ...] | None:
    """Return the subscripts that pass over the dimensions before `dim`, if NumPy can index."""
    is_usual = source.plain and source.device is CPU and source.numel
    return (slice(None),) * wrap_dim(dim, source.ndim) if is_usual else None


def _part(self: Tensor, key: Any, spec: Spec, shift: int) -> Tensor:
    """Do what `make_view` does, but faster, by indexing the array. `shift` is in bytes."""
    view = new(Tensor)
    view._storage = self._storage or self._shared_storage()
    view._array, view._spec, view._offset = self._array[key], spec, self._offset + shift
    view._node, view._version_counter = None, self._version_counter or version_of(self)
    return view


def _select_plan(source: Spec, dim: int, index: int) -> Plan:
    """One plan serves every index, since only the offset depends on it."""
    spec = select.body(source, dim, index).spec
    size, stride = source.shape[dim], source.strides[dim]

    before, shift = _numpy_prefix(source, dim), stride * source.dtype.itemsize

    def plan(self: Tensor, dim: int, index: int) -> Tensor:
        if not -size <= index < size:
            select.body(source, dim, index)
        if before is None:
            return make_view(self, spec, index % size * stride)
        return _part(self, (*before, index, ...), spec, index % size * shift)

    return plan


select.make_plan = _select_plan


@select.derivative("self")
def _select_gradient(grad: Tensor, self_spec: Spec, dim: int, index: int) -> Tensor:
    return select_backward(grad, self_spec.shape, dim, index)


@fused(
    "select_backward(Tensor grad_output, SymInt[] input_sizes, int dim, SymInt index) -> Tensor",
    variants="",
    samples=lambda make: [(make(3), [3, 4], 1, 2)],
)
def select_backward(
    grad_output: Tensor, input_sizes: Sequence[int], dim: int, index: int
) -> Tensor:
    """Return zeros, with `grad_output` at one position of `dim`."""
    result = grad_output.new_zeros(input_sizes)
    result.select(dim, index).copy_(grad_output)
    return result


select_backward.derivative("grad_output")(lambda grad, dim, index: grad.select(dim, index))


@view(
    "slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1)"
    " -> Tensor(a)",
    variants="",
    runtime="start end",
    samples=lambda make: [(make(3, 6), 1, 1, -1, 2), (make(3), 0, 5)],
    tags="core",
)
def slice_of(self: Spec, dim: int, start: int | None, end: int | None, step: int) -> View:
    """Return the view of every `step`th position of `dim` from `start` up to `end`."""
    dim, shape, strides = _existing(self, dim), list(self.shape), list(self.strides)
    if step <= 0:
        raise RuntimeError(f"slice step must be positive, got {step}")
    start, end = _bound(start, 0, shape[dim]), _bound(end, shape[dim], shape[dim])
    shape[dim], strides[dim] = ceil_div(max(end - start, 0), step), strides[dim] * step
    return View(self.viewed(shape, strides), start * self.strides[dim])


def _bound(given: int | None, default: int, size: int) -> int:
    if given is None:
        return default
    return max(given + size, 0) if given < 0 else min(given, size)


def _slice_plan(source: Spec, dim: int, start: int | None, end: int | None, step: int) -> Plan:
    """One plan serves all bounds, with a spec for each length."""
    slice_of.body(source, dim, start, end, step)
    positions, stride = range(source.shape[dim]), source.strides[dim]

    before, shift = _numpy_prefix(source, dim), stride * source.dtype.itemsize

    @functools.lru_cache(64)
    def spec_of(length: int) -> Spec:
        return slice_of.body(source, dim, 0, length * step, step).spec

    def plan(self: Tensor, dim: int, start: int | None, end: int | None, step: int) -> Tensor:
        part = slice(start, end, step)
        chosen = positions[part]
        if before is None or len(chosen) < 2:  # NumPy gives these other strides.
            return make_view(self, spec_of(len(chosen)), chosen.start * stride)
        return _part(self, (*before, part), spec_of(len(chosen)), chosen.start * shift)

    return plan


slice_of.make_plan = _slice_plan


@slice_of.derivative("self")
def _slice_gradient(
    grad: Tensor, self_spec: Spec, dim: int, start: int | None, end: int | None, step: int
) -> Tensor:
    end = self_spec.shape[dim] if end is None else end
    return slice_backward(grad, self_spec.shape, dim, start or 0, end, step)


@fused(
    "slice_backward(Tensor grad_output, SymInt[] input_sizes, int dim, SymInt start, SymInt end,"
    " SymInt step) -> Tensor",
    variants="",
    samples=lambda make: [(make(3, 2), [3, 6], 1, 1, 5, 2)],
)
def slice_backward(
    grad_output: Tensor, input_sizes: Sequence[int], dim: int, start: int, end: int, step: int
) -> Tensor:
    """Return zeros, with `grad_output` in a slice of `dim`."""
    result = grad_output.new_zeros(input_sizes)
    slice_of(result, dim, start, end, step).copy_(grad_output)
    return result


@slice_backward.derivative("grad_output")
def _slice_again(grad: Tensor, dim: int, start: int, end: int, step: int) -> Tensor:
    return slice_of(grad, dim, start, end, step)


@composite(
    "narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)",
    samples=lambda make: [(make(3, 6), 1, -4, 3)],
)
def narrow(self: Tensor, dim: int, start: int, length: int) -> Tensor:
    """Return the view of `length` positions of `dim` from `start`."""
    shape = self._spec.shape
    if not shape:
        raise RuntimeError("cannot be applied to a 0-dim tensor")
    size = shape[wrap_dim(dim, len(shape))]
    if not -size <= start <= size:
        raise IndexError(
            f"start out of range (expected to be in [{-size}, {size}], but got {start})"
        )
    start += size * (start < 0)
    if not 0 <= length <= size - start:
        raise RuntimeError(f"start ({start}) + length ({length}) exceeds dimension size ({size})")
    return slice_of.code.boxed(self, dim, start, start + length, 1)


@composite(
    "narrow.Tensor(Tensor(a) self, int dim, Tensor start, SymInt length) -> Tensor(a)",
    samples=lambda make: [(make(3, 6), 1, make(dtype=dtypes.int64, low=0, high=3), 3)],
)
def narrow_from_tensor(self: Tensor, dim: int, start: Tensor, length: int) -> Tensor:
    """Return the view of `length` positions of `dim` from `start`."""
    if start.ndim or start.dtype.kind is not dtypes.Kind.INTEGER:
        raise RuntimeError(f"start must be an 0-dim integral Tensor, got {start._spec}")
    return narrow.body(self, dim, start.item(), length)


@view(
    "unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]",
    samples=lambda make: [(make(3, 2), 1), (make(2),)],
)
def unbind(self: Spec, dim: int) -> list[View]:
    """Return the view at each position of `dim`."""
    return [select.body(self, dim, index) for index in range(self.shape[_existing(self, dim)])]


@unbind.derivative("self")
def _unbind_gradient(grads: Sequence[Tensor | None], dim: int) -> Tensor:
    some = next(grad for grad in grads if grad is not None)
    zeros = aten.zeros_like(some) if any(grad is None for grad in grads) else None
    return aten.stack([zeros if grad is None else grad for grad in grads], dim)


@view(
    "split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]",
    samples=lambda make: [(make(2, 5), [2, 0, 3], -1)],
    tags="core",
)
def split_with_sizes(self: Spec, split_sizes: Sequence[int], dim: int) -> list[View]:
    """Return consecutive views of `dim`, of the given sizes."""
    if not self.ndim:
        raise RuntimeError("expects at least a 1-dimensional tensor")
    size = self.shape[wrap_dim(dim, self.ndim)]
    if sum(split_sizes) != size or any(n < 0 for n in split_sizes):
        raise RuntimeError(
            f"split_sizes {list(split_sizes)} must be non-negative and sum to {size}"
        )
    bounds = itertools.pairwise(itertools.accumulate(split_sizes, initial=0))
    return [slice_of.body(self, dim, start, end, 1) for start, end in bounds]


@split_with_sizes.derivative("self")
def _split_gradient(
    grads: Sequence[Tensor | None], self_spec: Spec, split_sizes: Sequence[int], dim: int
) -> Tensor:
    some, shape, pieces = next(g for g in grads if g is not None), list(self_spec.shape), []
    for grad, shape[dim] in zip(grads, split_sizes):
        pieces.append(some.new_zeros(shape) if grad is None else grad)
    return aten.cat(pieces, dim)
