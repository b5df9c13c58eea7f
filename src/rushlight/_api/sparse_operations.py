"""What operators do with sparse operands. An operator that is not named here refuses them."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from rushlight._api.sparse import (
    SparseTensor,
    check_alike,
    flattened,
    handlers,
    of_values,
    refuse,
    values_at,
)
from rushlight._api.sparse_compressed import keeping_layout
from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import wrap_dim, wrap_dims
from rushlight._core.tensor import Tensor
from rushlight._ops.indexing.along import check_bounds
from rushlight._ops.products.sparse import coordinate_mm

__all__ = ["dsmm", "spmm"]

F = TypeVar("F", bound=Callable[..., Any])


def _handles(names: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        handlers.update(dict.fromkeys(names.split(), function))
        return function

    return register


def _is_sparse(value: Any) -> bool:
    return isinstance(value, SparseTensor)


def _sparse_dim(self: Tensor, dim: int, action: str) -> int:
    dim = wrap_dim(dim, self.ndim)
    if dim >= self.sparse_dim():
        refuse(f"{action} a dense dimension")
    return dim


# Rearranging.


@_handles("permute")
def _permute(self: Any, dims: Sequence[int]) -> Tensor:
    order, count = [wrap_dim(dim, self.ndim) for dim in dims], self.sparse_dim()
    if sorted(order) != list(range(self.ndim)):
        raise RuntimeError(f"{list(dims)} is not a permutation of {self.ndim} dimensions")
    if max(order[:count]) >= count:
        refuse("exchanging a sparse and a dense dimension")
    values = self._stored.permute([0, *(dim - count + 1 for dim in order[count:])]).clone()
    places = aten.stack([self._places[dim] for dim in order[:count]])
    return SparseTensor(places, values, [self.shape[dim] for dim in order])


@_handles("transpose")
def _transpose(self: Any, dim0: int, dim1: int) -> Tensor:
    order = list(range(self.ndim))
    first, second = wrap_dim(dim0, self.ndim), wrap_dim(dim1, self.ndim)
    order[first], order[second] = second, first
    return _permute(self, order)


@_handles("t")
def _t(self: Any) -> Tensor:
    if self.ndim > 2:
        raise RuntimeError(f"t() expects a tensor with <= 2 dimensions, got {self.ndim}")
    return _transpose(self, 0, -1)


@_handles("unsqueeze")
def _unsqueeze(self: Any, dim: int) -> Tensor:
    dim, places, values = wrap_dim(dim, self.ndim + 1), self._places, self._stored.clone()
    if dim > len(places):
        values = values.unsqueeze(dim - len(places) + 1)
    else:
        places = aten.cat([places[:dim], places.new_zeros((1, self._nnz())), places[dim:]])
    return SparseTensor(places, values, (*self.shape[:dim], 1, *self.shape[dim:]))


@_handles("cat")
def _cat(tensors: Sequence[Any], dim: int = 0) -> Tensor:
    if not all(map(_is_sparse, tensors)):
        refuse("joining with a strided tensor")
    dim, size = _sparse_dim(tensors[0], dim, "joining along"), list(tensors[0].shape)
    if len({(x.sparse_dim(), x.shape[:dim], x.shape[dim + 1 :]) for x in tensors}) > 1:
        raise RuntimeError(f"cannot join sizes {[list(x.shape) for x in tensors]} along {dim}")
    *starts, size[dim] = itertools.accumulate((x.shape[dim] for x in tensors), initial=0)
    parts = [x._places.clone() for x in tensors]
    for part, start in zip(parts, starts):
        part[dim] += start
    return SparseTensor(aten.cat(parts, 1), aten.cat([x._stored for x in tensors]), size)


@_handles("stack")
def _stack(tensors: Sequence[Any], dim: int = 0) -> Tensor:
    return _cat([x.unsqueeze(dim) for x in tensors], dim)


def _matches(wanted: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    """Return the positions, in `wanted` and in `keys`, of every pair of equal elements."""
    ordered, order = aten.sort(keys, stable=True)
    firsts = aten.searchsorted(ordered, wanted)
    counts = aten.searchsorted(ordered, wanted, right=True) - firsts
    owners = aten.repeat_interleave(counts)
    shifts = firsts - (counts.cumsum(0) - counts)
    return owners, order[aten.arange(len(owners), device=keys.device) + shifts[owners]]


@_handles("index_select")
def _index_select(self: Any, dim: int, index: Tensor) -> Tensor:
    dim, size, index = _sparse_dim(self, dim, "selecting along"), list(self.shape), index.view(-1)
    check_bounds(index, dim, size[dim], wraps=True)
    positions, chosen = _matches(index % max(size[dim], 1), self._places[dim])
    places, size[dim] = self._places[:, chosen], len(index)
    places[dim] = positions
    return SparseTensor(places, self._stored[chosen], size)


@_handles("zeros_like empty_like")
def _without_values(self: Any, *, dtype: Any = None, device: Any = None, **options: Any) -> Tensor:
    if options.get("layout", self.layout) is not self.layout:
        return aten.zeros(self.shape, dtype=dtype or self.dtype, device=device or self.device)
    nothing = SparseTensor(self._places[:, :0], self._stored[:0].detach(), self.shape, True)
    return nothing.to(device=device, dtype=dtype)


# Products.


@keeping_layout
@_handles("mm mv matmul __matmul__")
def spmm(left: Tensor, right: Tensor) -> Tensor:
    """Return the product of matrices, or of a matrix and a vector. It is sparse if both are."""
    if not (left.is_sparse or right.is_sparse):
        return left @ right
    if max(left.ndim, right.ndim) > 2 or any(
        x.is_sparse and x.sparse_dim() != 2 for x in (left, right)
    ):
        refuse(f"the product of sizes {list(left.shape)} and {list(right.shape)}")
    if left.size(-1) != right.size(0) or left.dtype is not right.dtype:
        raise RuntimeError(f"{left._spec} and {right._spec} cannot be multiplied")
    if not left.is_sparse:
        return _times_dense(right, 1, left.t()).t()
    if not right.is_sparse:
        return _times_dense(left, 0, right)
    first, second = _matches(left._places[1], right._places[0])
    places = aten.stack([left._places[0][first], right._places[1][second]])
    values = left._stored[first] * right._stored[second]
    return SparseTensor(places, values, (left.shape[0], right.shape[1])).coalesce()


dsmm = spmm


@keeping_layout
def reducing_mm(sparse: Any, dense: Tensor, reduce: str = "sum") -> Tensor:
    """Return a product whose terms, at the stored places, are combined by `reduce`."""
    if reduce == "sum":
        return spmm(sparse, dense)
    reduce = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    if reduce not in ("mean", "amax", "amin"):
        raise RuntimeError(f"reduce must be sum, mean, amax or amin, got {reduce!r}")
    (rows, columns), result = sparse._places, dense.new_zeros((len(sparse), dense.shape[1]))
    terms = dense.index_select(0, columns) * sparse._stored.unsqueeze(1)
    return result.index_reduce(0, rows, terms, reduce, include_self=False)


def _times_dense(matrix: Any, kept: int, dense: Tensor) -> Tensor:
    """Multiply by `matrix`, or if its dimension `kept` is 1, by its transpose."""
    if dense.ndim == 1:
        return _times_dense(matrix, kept, dense.unsqueeze(1)).squeeze(1)
    rows, columns = matrix._places.select(0, kept), matrix._places.select(0, 1 - kept)
    return coordinate_mm.code.boxed(matrix._stored, rows, columns, dense, matrix.shape[kept])


@_handles("bmm")
def _bmm(left: Any, right: Tensor) -> Tensor:
    if right.is_sparse or left.sparse_dim() != 3 or left.ndim != 3:
        refuse("this batched product")
    (count, height, width), (batch, rows, columns) = left.shape, left._places
    if right.ndim != 3 or right.shape[:2] != (count, width):
        raise RuntimeError(f"{left._spec} and {right._spec} cannot be multiplied")
    places = aten.stack([batch * height + rows, batch * width + columns])
    blocks = SparseTensor(places, left._stored, (count * height, count * width))
    return spmm(blocks, right.flatten(0, 1)).unflatten(0, (count, height))


@keeping_layout
@_handles("addmm")
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    """Return `beta * input + alpha * (mat1 @ mat2)`, where a factor may be sparse."""
    product = spmm(mat1, mat2) * alpha
    return product.add(input, alpha=beta) if beta else product


@_handles("linear")
def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = spmm(input, weight.t())
    return product if bias is None else product + bias


# Reductions.


@keeping_layout
def total(input: Any, dim: Any = None, dtype: Any = None) -> Tensor:
    """Sum a sparse tensor. The result is sparse if any sparse dimension is left."""
    dims = wrap_dims([dim] if isinstance(dim, int) else dim or range(input.ndim), input.ndim)
    count = input.sparse_dim()
    kept, dense = [d for d in range(count) if d not in dims], [d for d in dims if d >= count]
    values = input._stored.unsqueeze(-1).sum([*(d - count + 1 for d in dense), -1], dtype=dtype)
    if not kept:
        return values.sum(0, dtype=dtype)
    size = [size for at, size in enumerate(input.shape) if at not in dims]
    return SparseTensor(input._places[kept], values, size).coalesce()


@_handles("sum")
def _sum(self: Any, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    result = total(self, dim, dtype)
    for at in sorted(wrap_dims(dim or range(self.ndim), self.ndim)) if keepdim else ():
        result = result.unsqueeze(at)
    return result


def log_softmax(input: Any, dim: int, *, dtype: Any = None) -> Tensor:
    """Return the logarithm of `softmax` at the stored places."""
    input, dim = input.to(dtype).coalesce(), wrap_dim(dim, input.ndim)
    values, count = input._stored, input.sparse_dim()
    if dim >= count:
        return input._with(values.log_softmax(dim - count + 1))
    others = [at for at in range(count) if at != dim]
    keys = flattened(input._places[others], [input.shape[at] for at in others])
    groups, group = keys.unique(return_inverse=True)
    values = values.to(dtypes.for_arithmetic(values.dtype))
    largest = values.new_full((len(groups), *values.shape[1:]), -math.inf)
    shifted = values - largest.index_reduce(0, group, values.detach(), "amax")[group]
    sums = aten.zeros_like(largest).index_add(0, group, shifted.exp())
    return input._with((shifted - sums.log()[group]).to(input.dtype))


def softmax(input: Any, dim: int, *, dtype: Any = None) -> Tensor:
    """Return the softmax along `dim` of the stored values. The other places count as -inf."""
    logarithms: Any = log_softmax(input, dim, dtype=dtype)
    return logarithms._with(logarithms._stored.exp())


# Arithmetic.


@_handles("add __add__ __radd__")
def _add(left: Any, right: Any, *, alpha: Any = 1) -> Tensor:
    if not (isinstance(left, Tensor) and isinstance(right, Tensor)):
        refuse("adding a number")
    if not (left.is_sparse and right.is_sparse):
        return left.to_dense().add(right.to_dense(), alpha=alpha)
    check_alike(left, right)
    values = aten.cat([left._stored, right._stored if alpha == 1 else right._stored * alpha])
    return SparseTensor(aten.cat([left._places, right._places], 1), values, left.shape).coalesce()


@_handles("add_ __iadd__")
def _add_to(left: Any, right: Any, *, alpha: Any = 1) -> Tensor:
    if not left.is_sparse:
        if (left.shape, left.dtype) != (right.shape, right.dtype):
            return left.add_(right.to_dense(), alpha=alpha)
        values = right._stored if alpha == 1 else right._stored * alpha
        return left.index_put_(right._places.unbind(), values, True)
    if not _is_sparse(right):
        refuse("adding anything but a sparse tensor in place")
    result = _add(left, right, alpha=alpha)
    if not dtypes.can_cast(result.dtype, left.dtype):
        raise RuntimeError(f"result type {result.dtype} can't be cast to {left.dtype}")
    return left._become(result.to(left.dtype))


@_handles("copy_")
def _copy(self: Any, source: Any, non_blocking: bool = False) -> Tensor:
    if not (self.is_sparse and _is_sparse(source)):
        refuse("copying to or from a strided tensor")
    return self._become(source.to(self.device, self.dtype).clone())


@_handles("mul __mul__ __rmul__")
def _multiply(left: Any, right: Any) -> Tensor:
    if not _is_sparse(left):
        left, right = right, left
    if isinstance(right, Tensor) and right.ndim:
        right = values_at(right, left)
    return left._with(left._stored * right)


@_handles("mul_ __imul__")
def _multiply_in_place(self: Any, other: Any) -> Tensor:
    if not self.is_sparse:
        return self.mul_(other.to_dense())
    self._stored.mul_(values_at(other, self) if getattr(other, "ndim", 0) else other)
    return self


def _on_values(name: str, is_linear: bool, self: Any, *args: Any, **kwargs: Any) -> Tensor:
    """Apply a function that keeps zeros zero. Its other operands must be single numbers."""
    if not _is_sparse(self) or any(getattr(arg, "ndim", 0) for arg in args):
        refuse(f"{name} with an operand that is not a number")
    if name.startswith("pow") and not args[0] > 0:
        raise RuntimeError(f"a sparse tensor's exponent must be positive, got {args[0]}")
    if not (self._is_coalesced or (is_linear and not kwargs)):
        self = self._become(self.coalesce()) if name.endswith("_") else self.coalesce()
    return of_values(name)(self, *args, **kwargs)


_LINEAR = "conj_physical deg2rad div neg rad2deg zero"
_NONLINEAR = (
    "abs asin asinh atan atanh ceil erf erfinv expm1 floor floor_divide frac isinf isnan isneginf "
    "isposinf log1p nan_to_num pow relu round sgn sign signbit sin sinh sqrt square tan tanh trunc"
)
for _name in (*_LINEAR.split(), *_NONLINEAR.split()):
    for _form in (_name, f"{_name}_"):
        handlers[_form] = functools.partial(_on_values, _form, _name in _LINEAR.split())
for _dunder, _name in {
    "neg": "neg", "abs": "abs", "truediv": "div", "itruediv": "div_", "floordiv": "floor_divide",
}.items():  # fmt: skip
    handlers[f"__{_dunder}__"] = handlers[_name]
_handles("sub __sub__")(lambda left, right, alpha=1: _add(left, right, alpha=-alpha))
_handles("sub_ __isub__")(lambda left, right, alpha=1: _add_to(left, right, alpha=-alpha))
handlers.update(_to_copy=of_values("to"), clone=SparseTensor.clone, detach=SparseTensor.detach)
handlers["zero_"] = lambda self: self._become(_without_values(self))
handlers["numpy_T"] = lambda self: _permute(self, range(self.ndim)[::-1])
handlers["mT"] = lambda self: _transpose(self, -2, -1)
