"""Indexing by a tensor for each of several dimensions, and by positions in a flattened tensor."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.plans import Plan, decompose
from rushlight._core.spec import Spec, broadcast_shapes
from rushlight._core.tensor import Tensor, wrap
from rushlight._ops.declare import fused
from rushlight._ops.indexing.along import INDEX_DTYPES, check_bounds, distinct_index, sample_index
from rushlight._ops.indexing.lookup import put_, take
from rushlight._ops.shapes.copies import is_bare

Indices = Sequence[Tensor | None]
MASK_DTYPES = (dtypes.bool, dtypes.uint8)


def _check_mask(mask: Tensor, shape: Sequence[int], dim: int) -> None:
    if mask.shape != tuple(shape[dim : dim + mask.ndim]):
        raise IndexError(
            f"The shape of the mask {list(mask.shape)} does not match the shape of the indexed "
            f"tensor {list(shape)} at index {dim}"
        )


def _by_dimension(shape: Sequence[int], indices: Indices) -> dict[int, Tensor]:
    """Return the checked integer index for each indexed dimension. A mask gives several."""
    found: dict[int, Tensor] = {}
    given, dim = [], 0
    for index in indices:
        if index is not None and index._spec.dtype in MASK_DTYPES:
            _check_mask(index, shape, dim)
            found.update(enumerate(aten.nonzero(index).unbind(1), dim))
            dim += index.ndim
            continue
        if dim >= len(shape):
            raise IndexError(f"too many indices for tensor of dimension {len(shape)}")
        if index is not None:
            if index._spec.dtype not in INDEX_DTYPES:
                raise IndexError(
                    f"tensors used as indices must be long, int, byte or bool tensors, "
                    f"got {index.dtype}"
                )
            found[dim] = index
            given.append(dim)
        dim += 1
    if all(index._spec.numel for index in found.values()):
        for dim in given:
            check_bounds(found[dim], dim, shape[dim], wraps=True)
    return found


def _lookup(self: Tensor, indices: Indices) -> tuple[Tensor, tuple[Tensor, ...]]:
    """Return the view and the indices that make `_take` give `self[indices]`."""
    shape = self._spec.shape
    found = _by_dimension(shape, indices)
    if not found:
        return self.unsqueeze(0), (self.new_zeros((), dtype=dtypes.int64),)
    shapes = [index._spec.shape for index in found.values()]
    try:
        rank = len(broadcast_shapes(*shapes))
    except RuntimeError:
        raise IndexError(
            f"shape mismatch: indexing tensors could not be broadcast together with shapes "
            f"{', '.join(str(list(each)) for each in shapes)}"
        ) from None
    dims = list(found)
    others = [dim for dim in range(len(shape)) if dim not in found]
    # The indices' dimensions take the place of adjacent indexed ones, and otherwise come first.
    before = dims[0] if dims[-1] - dims[0] < len(dims) else 0
    if dims[-1] >= len(dims):
        self = self.permute(dims + others)
    sizes, cut, after = self._spec.shape, len(dims) + before, (1,) * (len(others) - before)
    padded = [x.view(x._spec.shape + after) if after else x for x in found.values()]
    if not self.is_cpu:  # Indices may stay on the CPU.
        padded = [x.to(self.device) for x in padded]
    return self.view(sizes[:cut] + (1,) * rank + sizes[cut:]), tuple(padded)


@fused(
    "index.Tensor(Tensor self, Tensor?[] indices) -> Tensor",
    variants="",
    constant="indices",
    samples=lambda make: [
        (make(2, 3, 4), [None, sample_index(make, 5)]),
        (make(3, 2, 4), [sample_index(make, 2, 1), None, sample_index(make, 3)]),
    ],
    tags="core",
)
def index(self: Tensor, indices: Indices) -> Tensor:
    """Return `input[indices]`, where None stands for a whole dimension."""
    return take.code.boxed(*_lookup(self, indices))


def _index_plan(spec: Spec, index_specs: Sequence[Spec | None]) -> Plan:
    """Let NumPy check and look up in one call. The decomposition words any error."""
    general = functools.partial(decompose, index)
    dims = [dim for dim, each in enumerate(index_specs) if each is not None]
    given = [each for each in index_specs if each is not None]
    usable = (*INDEX_DTYPES, dtypes.bool)
    if not (
        given and is_bare(spec) and all(is_bare(x) and x.dtype in usable and x.ndim for x in given)
    ):
        return general
    takes = spec.contiguous and len(given) == 1 and given[0].dtype is not dtypes.bool
    spec_of = functools.lru_cache(8)(spec.new)

    def plan(self: Tensor, indices: Any) -> Tensor:
        try:
            if takes and dims[0] < spec.ndim:
                array = self._array.take(indices[dims[0]]._array, dims[0])
            else:
                key = tuple([slice(None) if x is None else x._array for x in indices])
                array = np.ascontiguousarray(self._array[key])
        except IndexError:
            return general(self, indices)
        return wrap(array, spec_of(array.shape)) if array.size else general(self, indices)

    return plan


index.make_plan = _index_plan


@index.derivative("self")
def _index_gradient(grad: Tensor, self_spec: Spec, indices: Indices) -> Tensor:
    return index_sums(grad, self_spec.shape, indices)


@fused(
    "_index_sums(Tensor grad, SymInt[] self_sizes, Tensor?[] indices) -> Tensor",
    variants="",
    constant="indices",
    expands_for_modes=True,
    samples=lambda make: [(make(2, 5), [2, 3], [None, sample_index(make, 5)])],
)
def index_sums(grad: Tensor, self_sizes: Sequence[int], indices: Indices) -> Tensor:
    """Return zeros, with `grad` added at `indices`."""
    return index_put_(grad.new_zeros(self_sizes), indices, grad, True)


def _masked_fill_(self: Tensor, indices: Indices, value: Tensor) -> Tensor | None:
    """Write one value under a lone mask, which needs no shape that depends on the mask."""
    masks = [(dim, index) for dim, index in enumerate(indices) if index is not None]
    if len(masks) != 1 or masks[0][1].dtype is not dtypes.bool:
        return None
    dim, mask = masks[0]
    _check_mask(mask, self.shape, dim)
    mask = mask.view(mask.shape + (1,) * (self.ndim - dim - mask.ndim))
    return self.copy_(aten.where(mask, value.view(()).to(self.dtype), self))


@fused(
    "index_put_(Tensor(a!) self, Tensor?[] indices, Tensor values, bool accumulate=False)"
    " -> Tensor(a!)",
    constant="indices",
    samples=lambda make: [
        (make(2, 3, 4), [None, distinct_index(make, 2)], make(2, 1)),
        (make(3, 4), [sample_index(make, 5), sample_index(make, 5)], make(5), True),
        (make(3, 4), [make(3, dtype=dtypes.bool)], make()),
    ],
)
def index_put_(self: Tensor, indices: Indices, values: Tensor, accumulate: bool) -> Tensor:
    """Write `values` to `input[indices]`, or add them if `accumulate` is set."""
    if values.numel() == 1 and not accumulate and not self._spec.overlaps_itself:
        if _masked_fill_(self, indices, values) is not None:
            return self
    if values.dtype is not self.dtype:
        raise RuntimeError(
            f"Index put requires the source and destination dtypes match, got {self.dtype} for "
            f"the destination and {values.dtype} for the source"
        )
    view, places = _lookup(self, indices)
    shape = broadcast_shapes(view.shape[len(places) :], *[place.shape for place in places])
    sizes = zip(values.shape[::-1], shape[::-1])
    if values.ndim > len(shape) or any(size not in (1, wanted) for size, wanted in sizes):
        raise RuntimeError(
            f"shape mismatch: value tensor of shape {list(values.shape)} cannot be broadcast to "
            f"indexing result of shape {list(shape)}"
        )
    put_.code.boxed(view, places, values, "add" if accumulate else "")
    return self


@index_put_.derivative("self")
def _index_put_self_gradient(grad: Tensor, indices: Indices, accumulate: bool) -> Tensor:
    return grad if accumulate else grad.index_put(indices, grad.new_zeros(()))


@index_put_.derivative("values")
def _index_put_values_gradient(grad: Tensor, indices: Indices, values_spec: Spec) -> Tensor:
    taken = index(grad, indices)
    return taken.sum().view(values_spec.shape) if values_spec.numel == 1 else taken


def _check_flat(self: Tensor, index: Tensor) -> None:
    if index.dtype is not dtypes.int64:
        raise RuntimeError(f"Expected a long tensor for index, but got {index.dtype}")
    check_bounds(index, 0, self.numel(), wraps=True)


@fused(
    "take(Tensor self, Tensor index) -> Tensor",
    constant="index",
    samples=lambda make: [(make(2, 3), sample_index(make, 2, 2))],
)
def take_flat(self: Tensor, index: Tensor) -> Tensor:
    """Return the elements at `index` of the flattened input, in the shape of `index`."""
    _check_flat(self, index)
    return take(self.reshape(self.numel(), *(1,) * index.ndim), (index,))


@fused(
    "put_(Tensor(a!) self, Tensor index, Tensor source, bool accumulate=False) -> Tensor(a!)",
    constant="index",
    variants="method",
    samples=lambda make: [
        (make(2, 3).t(), distinct_index(make, 3), make(3)),
        (make(4), sample_index(make, 2, 2), make(4), True),
    ],
)
def put_flat_(self: Tensor, index: Tensor, source: Tensor, accumulate: bool) -> Tensor:
    """Write or add the elements of `source` at `index` of this tensor, as if it were flat."""
    if index.numel() != source.numel():
        raise IndexError(
            f"Expected source and index to have the same number of elements, "
            f"but got {source.numel()} and {index.numel()}"
        )
    if source.dtype is not self.dtype:
        raise RuntimeError(f"self and source must have one dtype: {self.dtype}, {source.dtype}")
    _check_flat(self, index)
    index, source = index.reshape(-1), source.reshape(-1)
    if self.is_contiguous():
        index_put_(self.view(-1), (index,), source, accumulate)
        return self
    return index_put_(self, unravel(index, self.shape), source, accumulate)


def unravel(index: Tensor, shape: Sequence[int]) -> list[Tensor]:
    """Return the coordinates in `shape` of positions in its flattened form."""
    coordinates = []
    for size in reversed(shape):
        coordinates.append(index % size)
        index = index // size
    return coordinates[::-1]
