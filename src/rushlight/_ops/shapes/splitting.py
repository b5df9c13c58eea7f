"""Splitting a dimension into views."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from rushlight._core import dtypes
from rushlight._core.spec import wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite
from rushlight._ops.shapes.slices import slice_of, split_with_sizes

Pieces = Sequence[Tensor]


def _length(self: Tensor, dim: int) -> int:
    shape = self._spec.shape
    if not shape:
        raise RuntimeError("expects at least a 1-dimensional tensor")
    return shape[wrap_dim(dim, len(shape))]


@composite(
    "split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]",
    samples=lambda make: [(make(2, 5), 2, -1), (make(0), 3)],
)
def split(self: Tensor, split_size: int, dim: int) -> Pieces:
    """Return consecutive views of `split_size` positions of `dim`; the last may be shorter."""
    return split_with_sizes.code.boxed(self, _sizes(_length(self, dim), split_size), dim)


def _sizes(length: int, split_size: int) -> tuple[int, ...]:
    if split_size < (1 if length else 0):
        raise RuntimeError(f"split_size {split_size} cannot split a dimension of size {length}")
    whole, left = divmod(length, split_size or 1)
    return (split_size,) * whole + (left,) * (left > 0 or not whole)


@composite(
    "split.sizes(Tensor(a -> *) self, SymInt[] split_size, int dim=0) -> Tensor(a)[]",
    samples=lambda make: [(make(5), [2, 3])],
)
def split_sizes(self: Tensor, split_size: Sequence[int], dim: int) -> Pieces:
    """Return consecutive views of `dim`, of the given sizes."""
    return split_with_sizes.code.boxed(self, split_size, dim)


@composite(
    "chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]",
    samples=lambda make: [(make(2, 5), 3, 1), (make(0), 2)],
)
def chunk(self: Tensor, chunks: int, dim: int) -> Pieces:
    """Return at most `chunks` views of one size, except that the last may be shorter."""
    length = _length(self, dim)
    if chunks <= 0:
        raise RuntimeError(f"expects `chunks` to be greater than 0, got: {chunks}")
    sizes = _sizes(length, -(-length // chunks)) if length else (0,) * chunks
    return split_with_sizes.code.boxed(self, sizes, dim)


for _op in (split, chunk, split_with_sizes):
    _text = _op.text.removeprefix("aten::").replace("(a -> *)", "").replace("(a)", "")
    _body = _op.body if _op is not split_with_sizes else split_sizes.body
    composite(f"unsafe_{_text}", samples=_op.samples, tags="maybe_aliasing_or_mutating")(_body)


@composite(
    "tensor_split.sections(Tensor(a -> *) self, SymInt sections, int dim=0) -> Tensor(a)[]",
    samples=lambda make: [(make(7), 3)],
)
def split_evenly(self: Tensor, sections: int, dim: int) -> Pieces:
    """Return exactly `sections` views, whose sizes differ by at most one."""
    length = _length(self, dim)
    if sections <= 0:
        raise RuntimeError(f"number of sections must be larger than 0, got {sections}")
    size, longer = divmod(length, sections)
    return split_at.body(self, [at * size + min(at, longer) for at in range(1, sections)], dim)


@composite(
    "tensor_split.indices(Tensor(a -> *) self, SymInt[] indices, int dim=0) -> Tensor(a)[]",
    samples=lambda make: [(make(2, 7), [1, 5, 3], 1)],
)
def split_at(self: Tensor, indices: Sequence[int], dim: int) -> Pieces:
    """Return the views before, between and after `indices`."""
    bounds = itertools.pairwise([0, *indices, _length(self, dim)])
    return [slice_of.code.boxed(self, dim, start, end, 1) for start, end in bounds]


@composite(
    "tensor_split.tensor_indices_or_sections(Tensor(a -> *) self,"
    " Tensor tensor_indices_or_sections, int dim=0) -> Tensor(a)[]",
    samples=lambda make: [(make(7), make(2, dtype=dtypes.int64, low=0, high=7))],
)
def split_by_tensor(self: Tensor, places: Tensor, dim: int) -> Pieces:
    """Split at the indices in a vector, or into as many sections as a 0-dim tensor says."""
    if places.dtype is not dtypes.int64 or places.ndim > 1:
        raise RuntimeError(f"expected a 0-dim or 1-dim tensor of int64, got {places._spec}")
    return (split_at if places.ndim else split_evenly).body(self, places.tolist(), dim)


def _declare_split(name: str, dim: int, least_ndim: int) -> None:
    def split_along(self: Tensor, places: int | Sequence[int]) -> Pieces:
        ndim = self._spec.ndim
        if ndim < least_ndim:
            raise RuntimeError(f"requires at least {least_ndim} dimensions, got {ndim}")
        along = dim if dim < ndim else 0
        if not isinstance(places, int):
            return split_at.body(self, places, along)
        if not places or self.shape[along] % places:
            raise RuntimeError(f"size {self.shape[along]} is not divisible by {places} sections")
        return split_evenly.body(self, places, along)

    split_along.__doc__ = f"Split dimension {dim} into equal sections, or at the given indices."
    schema = f"{name}.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]"
    composite(schema, samples=lambda make: [(make(2, 4, 2), 2)])(split_along)
    schema = f"{name}.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]"
    composite(schema, samples=lambda make: [(make(2, 4, 2), [1])])(split_along)


_declare_split("vsplit", 0, 2)
_declare_split("hsplit", 1, 1)
_declare_split("dsplit", 2, 3)
