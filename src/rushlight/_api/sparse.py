"""Sparse tensors in coordinate form: enough for graphs, and a clear refusal of the rest.

One is a pair of ordinary tensors, and each operation on it is ordinary operators on those. So
gradients flow to the values, and `compile` needs to know nothing about it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from rushlight._api.construction import as_tensor
from rushlight._core import devices, dtypes
from rushlight._core.arguments import NUMBERS
from rushlight._core.overloads import aten
from rushlight._core.spec import wrap_dim, wrap_dims
from rushlight._core.state import local
from rushlight._core.tensor import Tensor, method
from rushlight._ops.indexing.advanced import unravel
from rushlight._ops.indexing.along import check_bounds

__all__ = ["dsmm", "sparse_coo_tensor", "spmm"]


def _refuse(what: Any) -> NoReturn:
    raise NotImplementedError(f"{what} is not supported for sparse tensors; call to_dense() first")


def _of_values(name: str) -> Callable[..., Any]:
    """Return a method that applies the method `name` to the values, which must keep zeros zero."""

    def apply(self: SparseTensor, *args: Any, **kwargs: Any) -> Tensor:
        values = getattr(self._stored, name)(*args, **kwargs)
        return self if values is self._stored else self._with(values)

    return apply


class SparseTensor(Tensor):
    """Zeros, plus each of some values at its column of coordinates. Repeated places add up."""

    _places: Tensor
    _stored: Tensor
    _is_coalesced: bool
    layout = devices.sparse_coo
    is_sparse = True

    def __new__(cls, places: Tensor, values: Tensor, size: Any, coalesced: bool = False) -> Any:
        self = Tensor._make_wrapper_subclass(cls, size, dtype=values.dtype, device=values.device)  # type: ignore[attr-defined]
        self._places, self._stored, self._is_coalesced = places, values, coalesced
        return self

    def _with(self, values: Tensor) -> SparseTensor:
        places = self._places.to(values.device)
        return SparseTensor(places, values, self.shape, self._is_coalesced)

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        handler = _HANDLERS.get(getattr(func, "__name__", ""))
        if handler is not None:
            return handler(*args, **(kwargs or {}))
        with local.using(subclasses_enabled=False):
            return func(*args, **(kwargs or {}))

    @classmethod
    def __torch_dispatch__(cls, func: Any, *_: Any) -> NoReturn:
        _refuse(func)

    to, detach, clone = _of_values("to"), _of_values("detach"), _of_values("clone")
    numpy = tolist = data_ptr = untyped_storage = lambda self, **_: _refuse("reading the memory")

    @property  # type: ignore[misc]
    def requires_grad(self) -> bool:
        return self._stored.requires_grad

    def requires_grad_(self, requires_grad: bool = True) -> Tensor:
        self._stored.requires_grad_(requires_grad)
        return self

    @property  # type: ignore[misc]
    def grad(self) -> Tensor | None:
        return None if self._stored.grad is None else self._with(self._stored.grad)

    def sparse_dim(self) -> int:
        return len(self._places)

    def _nnz(self) -> int:
        return len(self._stored)

    def _indices(self) -> Tensor:
        return self._places

    def _values(self) -> Tensor:
        return self._stored.detach()

    def is_coalesced(self) -> bool:
        """Return whether the places are known to be sorted and distinct."""
        return self._is_coalesced

    def indices(self) -> Tensor:
        """Return a column of coordinates for each value."""
        if not self._is_coalesced:
            raise RuntimeError("Cannot get indices or values on an uncoalesced tensor: coalesce()")
        return self._places

    def values(self) -> Tensor:
        """Return the stored values."""
        self.indices()
        return self._stored

    def coalesce(self) -> SparseTensor:
        """Return the same tensor with its places sorted, and those that repeat summed."""
        if self._is_coalesced:
            return self
        sizes, flat = self.shape[: self.sparse_dim()], self._places.new_zeros(self._nnz())
        for size, row in zip(sizes, self._places):
            flat = flat * size + row
        distinct, inverse = flat.unique(return_inverse=True)
        values = self._stored.new_zeros((len(distinct), *self._stored.shape[1:]))
        values.index_add_(0, inverse, self._stored)
        return SparseTensor(aten.stack(unravel(distinct, sizes)), values, self.shape, True)

    def to_dense(self, dtype: Any = None) -> Tensor:
        dense = self._stored.new_zeros(self.shape)
        return dense.index_put_(self._places.unbind(), self._stored, True).to(dtype)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return SparseTensor, (self._places, self._stored, tuple(self.shape), self._is_coalesced)

    def __deepcopy__(self, memo: Any) -> Tensor:
        return self._with(self._stored.__deepcopy__(memo))

    def __repr__(self) -> str:
        return (
            f"tensor(indices={self._places!r},\n       values={self._stored!r},\n"
            f"       size={tuple(self.shape)}, nnz={self._nnz()}, layout={self.layout})"
        )


def sparse_coo_tensor(
    indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    *,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
    is_coalesced: bool | None = None,
) -> Tensor:
    """Return a sparse tensor with each value at its column of `indices`, which are checked."""
    stored = as_tensor(values, dtype, device)
    places = as_tensor(indices, dtypes.int64, stored.device)
    if places.ndim != 2 or not len(places) or stored.shape[:1] != places.shape[1:]:
        raise RuntimeError(
            f"indices must be sparse_dim x nnz, and values must have nnz rows: "
            f"got {list(places.shape)} and {list(stored.shape)}"
        )
    if size is None:
        extent = (places.amax(1) + 1).tolist() if places.numel() else [0] * len(places)
        size = (*extent, *stored.shape[1:])
    if len(size) < len(places) or tuple(size[len(places) :]) != stored.shape[1:]:
        raise RuntimeError(f"size {list(size)} does not fit values of shape {list(stored.shape)}")
    for dim, row in enumerate(places):
        check_bounds(row, dim, size[dim], is_index_error=False)
    if requires_grad and not stored.requires_grad:
        stored = stored.detach().requires_grad_()
    return SparseTensor(places, stored, size, bool(is_coalesced) or len(stored) < 2)


@method
def to_sparse(self: Tensor, sparse_dim: int | None = None, *, layout: Any = None) -> Tensor:
    """Return the elements that are not zero as a sparse tensor, with `sparse_dim` coordinates."""
    if layout not in (None, devices.sparse_coo):
        raise NotImplementedError(f"layout {layout} is not supported")
    if self.is_sparse and sparse_dim in (None, self.sparse_dim()):
        return self
    count = self.ndim if sparse_dim is None else sparse_dim
    if not 0 < count <= self.ndim:
        raise RuntimeError(f"sparse_dim must be between 1 and {self.ndim}, got {count}")
    rows = (self != 0).reshape(*self.shape[:count], math.prod(self.shape[count:]))
    places = rows.any(-1).nonzero().t().contiguous()
    return SparseTensor(places, self[places.unbind()], self.shape, True)


@method
def to_dense(self: Tensor, dtype: Any = None) -> Tensor:
    """Return a strided tensor with the same elements."""
    return self.to(dtype)


Tensor.to_sparse_coo = to_sparse  # type: ignore[attr-defined]
Tensor.sparse_dim = lambda self: 0  # type: ignore[attr-defined]
Tensor.dense_dim = lambda self: self.ndim - self.sparse_dim()  # type: ignore[attr-defined]


def transpose(self: Any, dim0: int = 0, dim1: int = -1) -> Tensor:
    order = list(range(self.ndim))
    first, second = wrap_dim(dim0, self.ndim), wrap_dim(dim1, self.ndim)
    if max(first, second) >= self.sparse_dim():
        _refuse("transposing a dense dimension")
    order[first], order[second] = second, first
    places = self._places[order[: self.sparse_dim()]]
    return SparseTensor(places, self._stored, [self.shape[dim] for dim in order])


def spmm(left: Tensor, right: Tensor) -> Tensor:
    """Return the product of two matrices, or of a matrix and a vector. One may be sparse."""
    if not left.is_sparse:
        return spmm(transpose(right), left.t()).t() if right.is_sparse else left @ right
    if right.is_sparse or left.sparse_dim() != 2 or left.ndim != 2 or right.ndim not in (1, 2):
        _refuse("this product")
    if left.shape[1] != len(right) or left.dtype is not right.dtype:
        raise RuntimeError(f"cannot multiply a sparse {left._spec} by {right._spec}")
    rows, columns = left._places
    terms = right.index_select(0, columns) * left._stored.view(-1, *[1] * (right.ndim - 1))
    return right.new_zeros((len(left), *right.shape[1:])).index_add_(0, rows, terms)


dsmm = spmm


def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    """Return `beta * input + alpha * (mat1 @ mat2)`, where a factor may be sparse."""
    product = spmm(mat1, mat2) * alpha
    return product.add(input, alpha=beta) if beta else product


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


def _add(left: Any, right: Any, alpha: Any = 1) -> Tensor:
    if not (isinstance(left, Tensor) and isinstance(right, Tensor) and right.is_sparse):
        _refuse("adding anything but a sparse tensor")
    if not left.is_sparse:
        return left.add(right.to_dense(), alpha=alpha)
    if (left.shape, left.sparse_dim()) != (right.shape, right.sparse_dim()):
        raise RuntimeError(f"cannot add sparse tensors of {left.shape} and {right.shape}")
    values = aten.cat([left._stored, right._stored if alpha == 1 else right._stored * alpha])
    return SparseTensor(aten.cat([left._places, right._places], 1), values, left.shape).coalesce()


def _multiply(left: Any, right: Any) -> Tensor:
    if not getattr(left, "is_sparse", False):
        left, right = right, left
    if isinstance(right, Tensor) and right.ndim:
        right = right.to_dense().expand(left.shape)[left._places.unbind()]
    return left._with(left._stored * right)


def _divide(left: Any, right: Any) -> Tensor:
    if not isinstance(right, NUMBERS) and (right.is_sparse or right.ndim):
        _refuse("dividing by anything but a number")
    return left._with(left._stored / right)


_HANDLERS: dict[str, Any] = {
    name: handler
    for names, handler in {
        "mm mv matmul __matmul__": spmm,
        "addmm": addmm,
        "transpose t": transpose,
        "sum": total,
        "add __add__": _add,
        "sub __sub__": lambda left, right, alpha=1: _add(left, right, -alpha),
        "mul __mul__ __rmul__": _multiply,
        "div __truediv__": _divide,
        "neg __neg__": _of_values("neg"),
        "_to_copy": _of_values("to"),
    }.items()
    for name in names.split()
}
