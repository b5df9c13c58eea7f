"""Reading and writing along one dimension, at positions that an index tensor gives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, broadcast_shapes, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused
from rushlight._ops.indexing.lookup import check_indices, put_, take
from rushlight._ops.shapes.copies import check_distinct_elements
from rushlight._ops.shapes.derived_views import on_dim

INDEX_DTYPES = (dtypes.int64, dtypes.int32)


def sample_index(make: Any, *shape: int) -> Tensor:
    """Return indices for the samples of an operator, into a dimension of at least 3."""
    return make(*shape, dtype=dtypes.int64, low=0, high=3)


def distinct_index(make: Any, *shape: int) -> Tensor:
    """Return sample indices that do not repeat along the last dimension."""
    return aten.arange(shape[-1], device=make(1).device).flip(0).expand(shape).contiguous()


def check_bounds(
    index: Tensor, dim: int, size: int, wraps: bool = False, is_index_error: bool = True
) -> None:
    """Refuse an index outside a dimension. If it `wraps`, negative ones count from the end."""
    spec = index._spec
    for at in range(spec.ndim if spec.overlaps_itself else 0):
        index = index if spec.strides[at] else index.narrow(at, 0, 1)
    message = f"index {{}} is out of bounds for dimension {dim} with size {size}"
    check_indices.code.boxed(index, -size if wraps else 0, size, message, is_index_error, None)


def _with_a_dim(tensor: Tensor) -> Tensor:
    return tensor if tensor._spec.ndim else tensor.unsqueeze(0)


def _lookup_view(self: Tensor, dim: int) -> Tensor:
    """Return `self` as `_take` wants it: `dim` in front, and size 1 in its place."""
    return _with_a_dim(self).unsqueeze(0).transpose(0, dim + 1)


def cropped(tensor: Tensor, index: Tensor, spared: int | None = None) -> Tensor:
    """Return the corner of `tensor` that has the shape of `index`, apart from one dimension."""
    tensor, shape = _with_a_dim(tensor), index._spec.shape or (1,)
    sizes = tensor._spec.shape
    if len(sizes) != len(shape) or any(
        wanted > size for at, (wanted, size) in enumerate(zip(shape, sizes)) if at != spared
    ):
        raise RuntimeError(
            f"expected index {list(shape)} to have the same number of dimensions as the tensor "
            f"{list(sizes)}, and to be no larger apart from the indexed dimension"
        )
    for at, wanted in enumerate(shape):
        if at != spared and wanted != sizes[at]:
            tensor = tensor.narrow(at, 0, wanted)
    return tensor


def _elementwise_lookup(self: Tensor, dim: int, index: Tensor) -> Tensor:
    """Check the arguments of a gather or scatter, and return the view that it works on."""
    if index._spec.dtype not in INDEX_DTYPES:
        raise RuntimeError(f"Expected dtype int32/int64 for index, got {index.dtype}")
    corner = cropped(self, index, dim)
    check_bounds(index, dim, corner._spec.shape[dim], is_index_error=False)
    return _lookup_view(corner, dim)


@fused(
    "gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor",
    constant="index",
    samples=lambda make: [
        (make(4, 3), 1, sample_index(make, 2, 5)),
        (make(3), 0, sample_index(make)),
    ],
    tags="core",
)
def gather(self: Tensor, dim: int, index: Tensor, sparse_grad: bool) -> Tensor:
    """Return the element of `input` that each element of `index` picks along `dim`."""
    dim = wrap_dim(dim, self.ndim)
    if sparse_grad:
        raise NotImplementedError("sparse gradients are not supported")
    if not index.numel():
        return self.new_empty(index.shape)
    result = take.code.boxed(_elementwise_lookup(self, dim, index), (_with_a_dim(index),))
    return result if index.ndim else result.view(())


@gather.derivative("self")
def _gather_gradient(grad: Tensor, self_spec: Spec, dim: int, index: Tensor) -> Tensor:
    return gather_sums(grad, self_spec.shape, dim, index)


@fused(
    "_gather_sums(Tensor grad, SymInt[] self_sizes, int dim, Tensor index) -> Tensor",
    variants="",
    constant="index",
    expands_for_modes=True,
    samples=lambda make: [(make(2, 5), [4, 3], 1, sample_index(make, 2, 5))],
)
def gather_sums(grad: Tensor, self_sizes: Sequence[int], dim: int, index: Tensor) -> Tensor:
    """Return zeros, with `grad` added where `gather` would read."""
    return grad.new_zeros(self_sizes).scatter_add_(dim, index, grad)


def scatter_into(self: Tensor, dim: int, index: Tensor, src: Any, combine: str = "") -> Tensor:
    """Store a tensor or a number where `gather` would read, or merge it as `_put_` does."""
    dim = wrap_dim(dim, self.ndim)
    if isinstance(src, Tensor) and src.dtype is not self.dtype:
        raise RuntimeError(f"Expected self.dtype {self.dtype} to be equal to src.dtype {src.dtype}")
    check_distinct_elements(self._spec)
    if index.numel():
        values = cropped(src, index) if isinstance(src, Tensor) else self.new_full((), src)
        view = _elementwise_lookup(self, dim, index)
        put_.code.boxed(view, (_with_a_dim(index),), values, combine)
    return self


def uncropped(values: Tensor, like: Any) -> Tensor:
    """Return `values` in the corner of zeros that have the shape of `like`."""
    if values.shape == like.shape:
        return values
    if not values.numel():
        return values.new_zeros(like.shape)
    if not like.ndim:
        return values.view(())
    sizes = zip(reversed(like.shape), reversed(values.shape or (1,)))
    pad = [amount for whole, part in sizes for amount in (0, whole - part)]
    return aten.constant_pad_nd(_with_a_dim(values), pad)


def _scatter_samples(make: Any) -> list[tuple[Any, ...]]:
    return [(make(4, 3), 1, distinct_index(make, 2, 2), make(3, 4))]


@fused(
    "scatter_.src(Tensor(a!) self, int dim, Tensor index, Tensor src) -> Tensor(a!)",
    variants="method",
    constant="index",
    samples=_scatter_samples,
)
def scatter_(self: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Write each element of `src` to the position along `dim` that `index` gives for it."""
    return scatter_into(self, dim, index, src)


@fused(
    "scatter_.value(Tensor(a!) self, int dim, Tensor index, Scalar value) -> Tensor(a!)",
    variants="method",
    constant="index",
    samples=lambda make: [(make(4, 3), 1, sample_index(make, 2, 2), 1)],
)
def scatter_value_(self: Tensor, dim: int, index: Tensor, value: Any) -> Tensor:
    """Write `value` to the positions along `dim` that `index` gives."""
    return scatter_into(self, dim, index, value)


@fused(
    "scatter_add_(Tensor(a!) self, int dim, Tensor index, Tensor src) -> Tensor(a!)",
    variants="method",
    constant="index",
    samples=lambda make: [(make(4, 3), 1, sample_index(make, 2, 4), make(3, 4))],
)
def scatter_add_(self: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Add each element of `src` to the position along `dim` that `index` gives for it."""
    return scatter_into(self, dim, index, src, "add")


@scatter_.derivative("self")
@scatter_value_.derivative("self")
def _not_overwritten(grad: Tensor, dim: int, index: Tensor) -> Tensor:
    return grad.scatter(dim, index, 0)


@scatter_.derivative("src")
@scatter_add_.derivative("src")
def _scattered_gradient(grad: Tensor, dim: int, index: Tensor, src_spec: Spec) -> Tensor:
    return uncropped(grad.gather(dim, index), src_spec)


scatter_add_.derivative("self")(lambda grad: grad)


@fused(
    "take_along_dim(Tensor self, Tensor indices, int? dim=None) -> Tensor",
    constant="indices",
    expands_for_modes=True,
    samples=lambda make: [(make(2, 3), sample_index(make, 1, 4), 1), (make(3), sample_index(make))],
)
def take_along_dim(self: Tensor, indices: Tensor, dim: int | None) -> Tensor:
    """Like `gather`, but the other dimensions broadcast. Without `dim`, both are flattened."""
    if dim is None:
        return self.reshape(-1).gather(0, indices.reshape(-1))
    if self.ndim != indices.ndim or indices.dtype is not dtypes.int64:
        raise RuntimeError(
            f"indices must be int64, with the same number of dimensions as the input: "
            f"got {indices._spec} for {self._spec}"
        )
    size, dim = self.size(dim), wrap_dim(dim, self.ndim)
    rest = broadcast_shapes(*[x.shape[:dim] + x.shape[dim + 1 :] for x in (self, indices)])
    shape = (*rest[:dim], -1, *rest[dim:])
    indices = aten.where(indices < 0, indices + size, indices)
    return self.expand(shape).gather(dim, indices.expand(shape))


def _slicewise_lookup(
    self: Tensor, dim: int, index: Tensor, wraps: bool = False
) -> tuple[Tensor, tuple[Tensor]]:
    """Check a vector of indices, and return the view and the index that select whole slices."""
    shape = self._spec.shape or (1,)
    if index._spec.ndim > 1:
        raise IndexError(f"Index is supposed to be a vector, got shape {list(index.shape)}")
    if index._spec.dtype not in INDEX_DTYPES:
        raise RuntimeError(f"Expected dtype int32 or int64 for index, got {index.dtype}")
    dim = wrap_dim(dim, len(shape))
    check_bounds(index, dim, shape[dim], wraps)
    return _lookup_view(self, dim), (on_dim(index, dim, len(shape)),)


@fused(
    "index_select(Tensor self, int dim, Tensor index) -> Tensor",
    constant="index",
    samples=lambda make: [(make(2, 3), 1, sample_index(make, 4)), (make(3), 0, sample_index(make))],
    tags="core",
)
def index_select(self: Tensor, dim: int, index: Tensor) -> Tensor:
    """Return the slices of `dim` that `index` lists."""
    if not self.ndim and index.numel() != 1:
        raise RuntimeError(f"Index to scalar can have only 1 value, got {index.numel()}")
    result = take.code.boxed(*_slicewise_lookup(self, dim, index))
    return result if self.ndim else result.view(())


@index_select.derivative("self")
def _index_select_gradient(grad: Tensor, self_spec: Spec, dim: int, index: Tensor) -> Tensor:
    return index_select_backward(grad, self_spec.shape, dim, index)


@fused(
    "index_select_backward(Tensor grad, SymInt[] self_sizes, int dim, Tensor index) -> Tensor",
    variants="",
    constant="index",
    expands_for_modes=True,
    samples=lambda make: [(make(2, 4), [2, 3], 1, sample_index(make, 4))],
)
def index_select_backward(
    grad: Tensor, self_sizes: Sequence[int], dim: int, index: Tensor
) -> Tensor:
    """Return zeros, with each slice of `grad` added where `index_select` would read."""
    return grad.new_zeros(self_sizes).index_add_(dim, index, grad)


def check_slices(self: Tensor, dim: int, index: Tensor, source: Tensor) -> None:
    """Refuse a `source` that does not hold one slice of `self` for each index."""
    expected = list(self.shape or (1,))
    expected[wrap_dim(dim, self.ndim)] = index.numel()
    if list(source.shape or (1,)) != expected or source.dtype is not self.dtype:
        raise RuntimeError(
            f"source must have the dtype of self and the shape {expected}, one slice for each "
            f"index, but self is {self._spec} and source is {source._spec}"
        )


def _write_slices(
    self: Tensor, dim: int, index: Tensor, source: Tensor, combine: str = ""
) -> Tensor:
    view, indices = _slicewise_lookup(self, dim, index)
    check_slices(self, dim, index, source)
    check_distinct_elements(self._spec)
    put_.code.boxed(view, indices, source, combine)
    return self


@fused(
    "index_add_(Tensor(a!) self, int dim, Tensor index, Tensor source, *, Scalar alpha=1)"
    " -> Tensor(a!)",
    variants="method",
    constant="index",
    samples=lambda make: [(make(2, 3), 1, sample_index(make, 4), make(2, 4), {"alpha": 2})],
)
def index_add_(self: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Any) -> Tensor:
    """Add `alpha` times each slice of `source` to the slice of `dim` that `index` gives for it."""
    if alpha != 1:
        source = source * source.new_full((), alpha)
    return _write_slices(self, dim, index, source, "add")


@fused(
    "index_copy_(Tensor(a!) self, int dim, Tensor index, Tensor source) -> Tensor(a!)",
    variants="method",
    constant="index",
    samples=lambda make: [(make(2, 3), 1, distinct_index(make, 2), make(2, 2))],
)
def index_copy_(self: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """Write each slice of `source` to the slice of `dim` that `index` gives for it."""
    return _write_slices(self, dim, index, source)


@fused(
    "index_fill_.int_Scalar(Tensor(a!) self, int dim, Tensor index, Scalar value) -> Tensor(a!)",
    variants="method",
    constant="index",
    samples=lambda make: [(make(2, 3), 1, sample_index(make, 2), 1)],
)
def index_fill_(self: Tensor, dim: int, index: Tensor, value: Any) -> Tensor:
    """Set the slices of `dim` that `index` lists to `value`."""
    return index_fill_with_tensor_.body(self, dim, index, self.new_full((), value))


@fused(
    "index_fill_.int_Tensor(Tensor(a!) self, int dim, Tensor index, Tensor value) -> Tensor(a!)",
    variants="method",
    constant="index",
    samples=lambda make: [(make(2, 3), 1, sample_index(make, 2), make())],
)
def index_fill_with_tensor_(self: Tensor, dim: int, index: Tensor, value: Tensor) -> Tensor:
    """Set the slices of `dim` that `index` lists to the value of a 0-dim tensor."""
    if value.ndim:
        raise RuntimeError(f"only supports a 0-dimensional value tensor, got {list(value.shape)}")
    put_(*_slicewise_lookup(self, dim, index, wraps=True), value.to(self.dtype))
    return self


@index_copy_.derivative("self")
@index_fill_.derivative("self")
@index_fill_with_tensor_.derivative("self")
def _other_slices(grad: Tensor, dim: int, index: Tensor) -> Tensor:
    return grad.index_fill(dim, index, 0)


@index_copy_.derivative("source")
def _slices_gradient(grad: Tensor, dim: int, index: Tensor, source_spec: Spec) -> Tensor:
    return _with_a_dim(grad).index_select(dim, index).reshape(source_spec.shape)


@index_add_.derivative("source")
def _added_slices_gradient(
    grad: Tensor, dim: int, index: Tensor, source_spec: Spec, alpha: Any
) -> Tensor:
    slices = _slices_gradient(grad, dim, index, source_spec)
    return slices if alpha == 1 else slices * alpha.conjugate()


@index_fill_with_tensor_.derivative("value")
def _filled_slices_gradient(grad: Tensor, dim: int, index: Tensor) -> Tensor:
    return (grad - grad.index_fill(dim, index, 0)).sum()


index_add_.derivative("self")(lambda grad: grad)
