"""Sparse tensors in coordinate form: enough for graphs, and a clear refusal of the rest.

One is a pair of ordinary tensors, and each operation on it is ordinary operators on those. So
gradients flow to the values, and `compile` needs to know nothing about it.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from rushlight._api import printing
from rushlight._api.construction import as_tensor
from rushlight._core import devices, dtypes, registry
from rushlight._core.overloads import aten
from rushlight._core.state import local
from rushlight._core.tensor import Tensor, method
from rushlight._ops.indexing.advanced import unravel
from rushlight._ops.indexing.along import check_bounds

__all__ = ["sparse_bsc", "sparse_bsr", "sparse_coo_tensor", "sparse_csc", "sparse_csr"]

# Libraries compare a tensor's layout with these. No tensor has a layout of blocks.
sparse_csr, sparse_csc, sparse_bsr, sparse_bsc = (
    devices.Layout(f"sparse_{name}") for name in ("csr", "csc", "bsr", "bsc")
)
# What each operator does with a sparse operand. `sparse_operations.py` fills it.
handlers: dict[str, Callable[..., Any]] = {}


def refuse(what: Any) -> NoReturn:
    raise NotImplementedError(f"{what} is not supported for sparse tensors; call to_dense() first")


def flattened(places: Tensor, sizes: Sequence[int]) -> Tensor:
    """Return one number for each column of coordinates, which sorts as the columns do."""
    if math.prod(sizes[: len(places)]) >= 1 << 63:
        raise RuntimeError(f"a sparse tensor of size {list(sizes)} has too many places to number")
    flat = places.new_zeros(places.shape[1])
    for size, row in zip(sizes, places):
        flat = flat * size + row
    return flat


def of_values(name: str) -> Callable[..., Any]:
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

    def _become(self, other: SparseTensor) -> SparseTensor:
        """Take the places and values of `other`. A leaf that requires grad stays one."""
        values, is_trained = other._stored, self.is_leaf and self.requires_grad
        if is_trained and local.grad_enabled:
            raise RuntimeError("a leaf that requires grad is being used in an in-place operation")
        grad = self.grad if is_trained else None
        self._set_spec(other._spec)
        self._places, self._is_coalesced = other._places, other._is_coalesced
        self._stored = values.detach().requires_grad_() if is_trained else values
        self.grad = grad
        return self

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "").partition(".")[0]
        handler = handlers.get(registry.aliases.get(name, name))
        if handler is not None:
            return handler(*args, **(kwargs or {}))
        with local.using(subclasses_enabled=False):
            return func(*args, **(kwargs or {}))

    @classmethod
    def __torch_dispatch__(cls, func: Any, *_: Any) -> NoReturn:
        refuse(func)

    to, detach, detach_ = of_values("to"), of_values("detach"), of_values("detach_")
    requires_grad_ = of_values("requires_grad_")
    numpy = tolist = data_ptr = untyped_storage = lambda self, **_: refuse("reading the memory")
    register_hook = retain_grad = lambda self, *_: refuse("a hook")  # type: ignore[assignment]

    def clone(self, *, memory_format: Any = None) -> SparseTensor:
        """Return a copy."""
        values = self._stored.clone()
        return SparseTensor(self._places.clone(), values, self.shape, self._is_coalesced)

    # Its place in the autograd graph is that of its values.

    requires_grad = property(lambda self: self._stored.requires_grad, requires_grad_)  # type: ignore[assignment]
    grad_fn = property(lambda self: self._stored.grad_fn)  # type: ignore[assignment]
    is_leaf = property(lambda self: self._stored.is_leaf)  # type: ignore[assignment]

    @property
    def data(self) -> Tensor:
        """The same values, outside autograd."""
        return self._with(self._stored.data)

    @data.setter
    def data(self, other: SparseTensor) -> None:
        if not other.is_sparse:
            refuse("setting data to a strided tensor")
        with local.using(grad_enabled=False):
            self._become(other.detach())

    @property
    def grad(self) -> Any:
        """The gradient at the stored places."""
        if self._stored.grad is None:
            return None
        grad = self._with(self._stored.grad)
        if self._is_coalesced:
            return grad
        # Each value at a repeated place has the whole gradient of that place.
        grad, repeats = grad.coalesce(), self._with(aten.ones_like(self._stored)).coalesce()
        return grad._with(grad._stored / repeats._stored)

    @grad.setter
    def grad(self, grad: Any) -> None:
        self._stored.grad = None if grad is None else values_at(grad, self).to(self.dtype)

    def backward(self, gradient: Any = None, *args: Any, **kwargs: Any) -> None:
        """Run a backward pass from the stored places."""
        if gradient is None:
            return self.to_dense().backward(None, *args, **kwargs)
        return self._stored.backward(values_at(gradient, self), *args, **kwargs)

    def sparse_dim(self) -> int:
        """Return the number of leading dimensions that coordinates index."""
        return len(self._places)

    def _nnz(self) -> int:
        return len(self._stored)

    def _indices(self) -> Tensor:
        return self._places

    def _values(self) -> Tensor:
        return self._stored.detach()

    def _coalesced_(self, coalesced: bool) -> Tensor:
        self._is_coalesced = coalesced
        return self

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
        distinct, inverse = flattened(self._places, self.shape).unique(return_inverse=True)
        values = self._stored.new_zeros((len(distinct), *self._stored.shape[1:]))
        places = aten.stack(unravel(distinct, self.shape[: self.sparse_dim()]))
        return SparseTensor(places, values.index_add_(0, inverse, self._stored), self.shape, True)

    def to_dense(self, dtype: Any = None) -> Tensor:
        """Return a strided tensor with the same elements."""
        dense = self._stored.new_zeros(self.shape)
        return dense.index_put_(self._places.unbind(), self._stored, True).to(dtype)

    def __reduce_ex__(self, protocol: Any) -> Any:
        from rushlight._api.pickling import _rebuild_sparse_tensor  # It imports this module.

        parts = self._places, self._values(), self.shape, self._is_coalesced
        return _rebuild_sparse_tensor, (self.layout, parts)

    def __deepcopy__(self, memo: Any) -> Tensor:
        result = self._with(self._stored)
        vars(result).update(copy.deepcopy(vars(self), memo))
        return result

    def __repr__(self) -> str:
        indices, values = _part("indices", self._places), _part("values", self._stored)
        notes = [f"size={tuple(self.shape)}", f"nnz={self._nnz()}"]
        notes += printing._annotations(self._stored.new_empty(1), not self.is_meta)
        notes += [f"layout={self.layout}"]
        if self.requires_grad:
            notes += printing._annotations(self._stored, True)[-1:]
        lines = [f"tensor({indices}", values, notes[0]]
        for note in notes[1:]:
            if len(lines[-1]) + len(note) + 9 > printing.options.linewidth:
                lines.append(note)
            else:
                lines[-1] += f", {note}"
        return ",\n       ".join(lines) + ")"


def _part(name: str, tensor: Tensor) -> str:
    head = f"{name}=tensor("
    if tensor.is_meta or not tensor.numel():
        return f"{head}{'...' if tensor.is_meta else '[]'}, size={tuple(tensor.shape)})"
    layout = printing._Layout(printing.values_of(tensor, "printing"))
    return f"{head}{layout.text(layout.array, len('tensor(') + len(head))})"


def values_at(source: Any, mask: SparseTensor) -> Tensor:
    """Return the elements of `source`, which may be sparse, at each stored place of `mask`."""
    if not isinstance(source, SparseTensor):
        return source.expand(mask.shape)[mask._places.unbind()]
    check_alike(source, mask)
    source, wanted = source.coalesce(), flattened(mask._places, mask.shape)
    stored = flattened(source._places, source.shape)
    at = aten.searchsorted(stored, wanted)
    # One more value, a zero, stands for every place that is not stored.
    at = aten.where(aten.cat([stored, stored.new_full((1,), -1)])[at] == wanted, at, len(stored))
    return aten.cat([source._stored, source._stored.new_zeros((1, *source._stored.shape[1:]))])[at]


def check_alike(left: Tensor, right: Tensor) -> None:
    if (left.shape, left.sparse_dim()) != (right.shape, right.sparse_dim()):
        raise RuntimeError(
            f"sparse operands must have the same size and sparse_dim, got {list(left.shape)} with "
            f"{left.sparse_dim()} and {list(right.shape)} with {right.sparse_dim()}"
        )


def sparse_coo_tensor(
    indices: Any = None,
    values: Any = None,
    size: Sequence[int] | None = None,
    *,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
    is_coalesced: bool | None = None,
) -> Tensor:
    """Return a sparse tensor with each value at its column of `indices`, which are always checked.

    Given only a size, it has no values.
    """
    if values is None:
        size = indices if size is None else size
        indices, values = aten.empty((len(size), 0)), aten.empty(0)
    stored = as_tensor(values, dtype, device)
    places = as_tensor(indices, dtypes.int64, stored.device)
    stored = stored if stored.ndim or places.ndim != 2 else stored.reshape(1)
    if places.ndim != 2 or not len(places) or stored.shape[:1] != places.shape[1:]:
        raise RuntimeError(
            f"indices must be sparse_dim x nnz, and values must have nnz rows: "
            f"got {list(places.shape)} and {list(stored.shape)}"
        )
    if size is None:
        extent = (places.amax(1) + 1).tolist() if places.numel() else [0] * len(places)
        size = (*extent, *stored.shape[1:])
    size = tuple(map(int, size))
    if len(size) < len(places) or size[len(places) :] != stored.shape[1:] or min(size) < 0:
        raise RuntimeError(f"size {list(size)} does not fit values of shape {list(stored.shape)}")
    for dim, row in enumerate(places):
        check_bounds(row, dim, size[dim], is_index_error=False)
    if requires_grad and not stored.requires_grad:
        stored = stored.detach().requires_grad_()
    elif not stored.requires_grad or not local.grad_enabled:
        stored = stored.detach()  # So that `requires_grad_` leaves the caller's tensor alone.
    return SparseTensor(places, stored, size, bool(is_coalesced) or len(stored) < 2)


def to_coordinates(self: Tensor, sparse_dim: int | None) -> Tensor:
    """Return the elements that are not zero as a sparse tensor, with `sparse_dim` coordinates."""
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


@method
def sparse_mask(self: Tensor, mask: SparseTensor) -> Tensor:
    """Return this tensor's elements at the stored places of `mask`, as a sparse tensor."""
    if not isinstance(mask, SparseTensor) or mask.shape != self.shape:
        raise RuntimeError(f"mask must be sparse and of size {list(self.shape)}, got {mask._spec}")
    return mask._with(values_at(self, mask))


Tensor.sparse_dim = lambda self: 0  # type: ignore[attr-defined]
Tensor.dense_dim = lambda self: self.ndim - self.sparse_dim()  # type: ignore[attr-defined]


def stored_values(tensors: list[Tensor]) -> list[Tensor]:
    """Return the tensors with each sparse one's values in its place, which may be scaled."""
    if SparseTensor not in map(type, tensors):
        return tensors
    return [x._become(x.coalesce())._stored if x.is_sparse else x for x in tensors]
