"""Views that are other names for, or short combinations of, the basic ones."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.plans import View
from rushlight._core.spec import Spec, broadcast_shapes, wrap_dim, wrap_dims
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, view
from rushlight._ops.shapes.remembering import remembered
from rushlight._ops.shapes.views import Shape, expand, infer_size, permute, transpose, view_as_shape

_common_shape = remembered(broadcast_shapes)


def _batch(make: Any) -> list[tuple[Any, ...]]:
    return [(make(2, 3, 4),)]


def _pair(make: Any) -> list[tuple[Any, ...]]:
    return [(make(1, 6), make(1, 6))]


@view(
    "view.dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)",
    variants="method",
    constant="self",
    samples=lambda make: [(make(2, 4), dtypes.uint8)],
)
def view_as_dtype(self: Spec, dtype: DType) -> View:
    """Return the same bytes read as `dtype`. The last dimension grows or shrinks to fit."""
    if self.conj or self.neg:
        raise RuntimeError("cannot reinterpret a lazily conjugated or negated tensor")
    shape, strides, old, new = self.shape, self.strides, self.dtype.itemsize, dtype.itemsize
    if old != new:
        outer = [stride * old for stride in strides[:-1]]
        if not shape or strides[-1] != 1 or any(n % new for n in (shape[-1] * old, *outer)):
            raise RuntimeError(
                f"cannot view {self} as {dtype}: self.stride(-1) must be 1, and self.size(-1) and "
                f"the other strides must be divisible into elements of {new} bytes"
            )
        shape, strides = (*shape[:-1], shape[-1] * old // new), (*(n // new for n in outer), 1)
    return View(Spec(shape, dtype, self.device, strides))


@composite(
    "movedim.int(Tensor(a) self, int source, int destination) -> Tensor(a)",
    aliases="moveaxis",
    samples=lambda make: [(make(2, 3, 4), 0, -1), (make(), 0, 0)],
)
def movedim(self: Tensor, source: int, destination: int) -> Tensor:
    """Return a view with the dimension `source` moved to `destination`."""
    return move_dims.body(self, (source,), (destination,))


@composite(
    "movedim.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)",
    samples=lambda make: [(make(2, 3, 4), [0, 1], [-1, 0])],
)
def move_dims(self: Tensor, source: Shape, destination: Shape) -> Tensor:
    """Return a view with each of `source` moved to its `destination`; the rest keep their order."""
    return permute.code.boxed(self, _moved_order(self._spec.ndim, source, destination))


@remembered
def _moved_order(ndim: int, source: Shape, destination: Shape) -> tuple[int, ...]:
    if len(source) != len(destination):
        raise RuntimeError(
            f"source {list(source)} and destination {list(destination)} should contain the same "
            f"number of dimensions"
        )
    source, destination = wrap_dims(source, ndim), wrap_dims(destination, ndim)
    order = [dim for dim in range(ndim) if dim not in source]
    for place, dim in sorted(zip(destination, source)):
        order.insert(place, dim)
    return tuple(order[:ndim])


def _swap(self: Tensor, first: int, second: int) -> Tensor:
    """Return a view with two dimensions swapped."""
    return self.transpose(first, second)


for _text in (
    "swapaxes(Tensor(a) self, int axis0, int axis1)",
    "swapdims(Tensor(a) self, int dim0, int dim1)",
):
    composite(f"{_text} -> Tensor(a)", samples=lambda make: [(make(2, 3, 4), 0, -1)])(_swap)


@composite("numpy_T(Tensor(a) self) -> Tensor(a)", variants="", samples=_batch)
def reverse_dims(self: Tensor) -> Tensor:
    """Return a view with the dimensions reversed."""
    ndim = self._spec.ndim
    return self.t() if ndim == 2 else self.permute(tuple(reversed(range(ndim))))


@composite("mT(Tensor(a) self) -> Tensor(a)", variants="", samples=_batch)
def transpose_matrices(self: Tensor) -> Tensor:
    """Return a view with the last two dimensions swapped."""
    ndim = self._spec.ndim
    if ndim == 1:
        raise RuntimeError("only supported on matrices or batches of matrices, got a 1-D tensor")
    return transpose.code.boxed(self, -2, -1) if ndim else self


def _adjoint(self: Tensor) -> Tensor:
    """Return the conjugate transpose of each matrix, as a view."""
    transposed = transpose_matrices.body(self)
    return transposed.conj() if self._spec.dtype.is_complex else transposed


composite("adjoint(Tensor(a) self) -> Tensor(a)", samples=_batch)(_adjoint)
composite("mH(Tensor(a) self) -> Tensor(a)", variants="", samples=_batch)(_adjoint)


@composite("matrix_H(Tensor(a) self) -> Tensor(a)", variants="", samples=lambda m: [(m(2, 3),)])
def matrix_adjoint(self: Tensor) -> Tensor:
    """Return the conjugate transpose of a matrix, as a view."""
    if self._spec.ndim not in (0, 2):
        raise RuntimeError(f"only supported on matrices, got a {self.ndim}-D tensor; use mH")
    return _adjoint(self)


@composite(
    "unflatten.int(Tensor(a) self, int dim, SymInt[] sizes) -> Tensor(a)",
    samples=lambda make: [(make(2, 6), 1, [-1, 2])],
)
def unflatten(self: Tensor, dim: int, sizes: Shape) -> Tensor:
    """Return a view with one dimension split into several."""
    return view_as_shape.code.boxed(self, _unflattened(self._spec.shape, dim, sizes))


@remembered
def _unflattened(shape: Shape, dim: int, sizes: Shape) -> tuple[int, ...]:
    dim = wrap_dim(dim, len(shape))
    if not sizes or not shape:
        raise RuntimeError("sizes must be non-empty, and the tensor must have a dimension")
    return (*shape[:dim], *infer_size(sizes, shape[dim]), *shape[dim + 1 :])


@composite("ravel(Tensor(a) self) -> Tensor(a)", samples=_batch)
def ravel(self: Tensor) -> Tensor:
    """Return the elements as a contiguous vector: a view if possible."""
    return view_as_shape.code.boxed(self.contiguous(), (-1,))


@composite("view_as(Tensor(a) self, Tensor other) -> Tensor(a)", variants="method", samples=_pair)
def view_as(self: Tensor, other: Tensor) -> Tensor:
    """Return a view in the shape of `other`."""
    return view_as_shape.code.boxed(self, other._spec.shape)


@composite(
    "reshape_as(Tensor(a) self, Tensor other) -> Tensor(a)", variants="method", samples=_pair
)
def reshape_as(self: Tensor, other: Tensor) -> Tensor:
    """Return the same elements in the shape of `other`."""
    return self.reshape(other._spec.shape)


@composite("expand_as(Tensor(a) self, Tensor other) -> Tensor(a)", variants="method", samples=_pair)
def expand_as(self: Tensor, other: Tensor) -> Tensor:
    """Return a view expanded to the shape of `other`."""
    return expand.code.boxed(self, other._spec.shape, False)


@composite(
    "type_as(Tensor self, Tensor other) -> Tensor",
    variants="method",
    samples=_pair,
    tags="maybe_aliasing_or_mutating",
)
def type_as(self: Tensor, other: Tensor) -> Tensor:
    """Return this tensor with the dtype and device of `other`."""
    return self.to(other)


@composite(
    "_unsafe_view(Tensor self, SymInt[] size) -> Tensor",
    variants="",
    samples=lambda make: [(make(2, 3), [6])],
    tags="maybe_aliasing_or_mutating",
)
def unsafe_view(self: Tensor, size: Shape) -> Tensor:
    """Return a view in another shape. Exported programs use this name for views of temporaries."""
    return self.view(size)


@composite(
    "broadcast_to(Tensor(a) self, SymInt[] size) -> Tensor(a)",
    samples=lambda make: [(make(3, 1), [2, 3, 4])],
)
def broadcast_to(self: Tensor, size: Shape) -> Tensor:
    """Return a view expanded to `size`."""
    return expand.code.boxed(self, size, False)


@composite(
    "broadcast_tensors(Tensor[] tensors) -> Tensor[]",
    samples=lambda make: [([make(3, 1), make(4)],)],
    tags="maybe_aliasing_or_mutating",
)
def broadcast_tensors(tensors: Sequence[Tensor]) -> list[Tensor]:
    """Return views of the tensors, expanded to their common shape."""
    shape = _common_shape(*[tensor._spec.shape for tensor in tensors])
    return [x if x._spec.shape == shape else expand.code.boxed(x, shape, False) for x in tensors]


def _declare_at_least(ndim: int, padded: Callable[[Shape], Shape]) -> Callable[[Tensor], Tensor]:
    def one(self: Tensor) -> Tensor:
        spec = self._spec
        return self if spec.ndim >= ndim else view_as_shape.code.boxed(self, padded(spec.shape))

    def each(tensors: Sequence[Tensor]) -> list[Tensor]:
        return [one(tensor) for tensor in tensors]

    one.__doc__ = each.__doc__ = f"Return views that have at least {ndim} dimensions."
    name = f"atleast_{ndim}d"
    options = {"variants": "function", "tags": "maybe_aliasing_or_mutating"}
    composite(f"{name}(Tensor self) -> Tensor", samples=lambda m: [(m(),), (m(2),)], **options)(one)
    schema = f"{name}.Sequence(Tensor[] tensors) -> Tensor[]"
    composite(schema, samples=lambda make: [([make(), make(2, 3)],)], **options)(each)
    return one


as_vector = _declare_at_least(1, lambda shape: (1,))
as_matrix = _declare_at_least(2, lambda shape: (1, math.prod(shape)))
as_volume = _declare_at_least(
    3, lambda shape: (*shape, 1) if len(shape) == 2 else (1, math.prod(shape), 1)
)


@composite(
    "meshgrid(Tensor[] tensors) -> Tensor[]",
    samples=lambda make: [([make(2), make(3)],)],
    tags="maybe_aliasing_or_mutating",
)
def meshgrid(tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    """Return each vector expanded over the grid that they span."""
    return meshgrid_with_indexing.body(tensors, "ij")


@composite(
    "meshgrid.indexing(Tensor[] tensors, *, str indexing) -> Tensor[]",
    samples=lambda make: [([make(2), make(3), make()], {"indexing": "xy"})],
    tags="maybe_aliasing_or_mutating",
)
def meshgrid_with_indexing(tensors: Sequence[Tensor], indexing: str) -> Sequence[Tensor]:
    """Return each vector expanded over their grid. "xy" swaps its first two dimensions."""
    lines, shape = _grid(indexing, *[tensor._spec for tensor in tensors])
    views = [view_as_shape.code.boxed(tensor, line) for tensor, line in zip(tensors, lines)]
    return [expand.code.boxed(each, shape, False) for each in views]


@remembered
def _grid(indexing: str, *vectors: Spec) -> tuple[list[Shape], Shape]:
    """Return the shape that lays each vector along its dimension, and the shape of the grid."""
    if indexing not in ("ij", "xy"):
        raise RuntimeError(f'indexing must be one of "xy" or "ij", but received: {indexing}')
    if not vectors or any(x.ndim > 1 or x.dtype is not vectors[0].dtype for x in vectors):
        raise RuntimeError(
            f"expects a non-empty list of 0D or 1D tensors of the same dtype, got {list(vectors)}"
        )
    dims = list(range(len(vectors)))
    if indexing == "xy":
        dims[:2] = dims[:2][::-1]
    lines = [_line(vector.numel, dim, len(dims)) for vector, dim in zip(vectors, dims)]
    return lines, broadcast_shapes(*lines)


def _line(length: int, dim: int, ndim: int) -> Shape:
    return tuple([length if at == dim else 1 for at in range(ndim)])


def on_dim(vector: Tensor, dim: int, ndim: int) -> Tensor:
    """Return a view of `vector` that runs along `dim` of `ndim` dimensions."""
    shape = _line(vector._spec.numel, dim, ndim)
    return vector if vector._spec.shape == shape else vector.view(shape)
