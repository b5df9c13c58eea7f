"""Sparse matrices compressed by rows or by columns.

One is a coordinate tensor whose places are in order, and the compressed indices are made when they
are asked for. So it has every operation of that form, at the same speed.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from rushlight._api import printing
from rushlight._api.construction import as_tensor
from rushlight._api.sparse import (
    SparseTensor,
    _part,
    handlers,
    sparse_coo_tensor,
    sparse_csc,
    sparse_csr,
    to_coordinates,
)
from rushlight._core import devices, dtypes, registry
from rushlight._core.overloads import aten
from rushlight._core.pytree import tree_flatten, tree_map
from rushlight._core.tensor import Tensor, method

__all__ = [
    "_convert_indices_from_coo_to_csr", "_convert_indices_from_csr_to_coo",
    "sparse_compressed_tensor", "sparse_csc_tensor", "sparse_csr_tensor",
]  # fmt: skip

_TRANSPOSES = ("t", "transpose", "numpy_T", "mT")


def _convert_indices_from_coo_to_csr(
    input: Tensor, size: int, *, out_int32: bool = False
) -> Tensor:
    """Return where each of `size` rows starts among sorted row numbers, and then their count."""
    rows = aten.arange(size + 1, dtype=input.dtype, device=input.device)
    return aten.searchsorted(input.contiguous(), rows, out_int32=out_int32)


def _convert_indices_from_csr_to_coo(
    crow_indices: Tensor, col_indices: Tensor, *, out_int32: bool = False, transpose: bool = False
) -> Tensor:
    """Return a column of coordinates for each element of a matrix that is compressed by rows."""
    pair = aten.repeat_interleave(crow_indices.diff().long()), col_indices.long()
    places = aten.stack(pair[::-1] if transpose else pair)
    return places.int() if out_int32 else places


class CompressedTensor(SparseTensor):
    """A matrix whose values are stored along one dimension after another."""

    is_sparse = False  # That name stands for the coordinate layout alone.
    _major: int  # The dimension that is compressed.
    _index_names: tuple[str, str]

    def _with(self, values: Tensor) -> SparseTensor:
        return type(self)(self._places.to(values.device), values, self.shape)

    def _as_coordinates(self) -> SparseTensor:
        return SparseTensor(self._places, self._stored, self.shape, self._is_coalesced)

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "").partition(".")[0]
        if registry.aliases.get(name, name) not in handlers:
            return super().__torch_function__(func, types, args, kwargs)
        return keeping_layout(
            functools.partial(SparseTensor.__torch_function__, func, types), name
        )(args, kwargs)

    def clone(self, *, memory_format: Any = None) -> SparseTensor:
        """Return a copy."""
        return self._with(self._stored.clone())

    @property
    def grad(self) -> Any:
        """The gradient at the stored places."""
        return None if self._stored.grad is None else self._with(self._stored.grad)

    @grad.setter
    def grad(self, grad: Any) -> None:
        self._as_coordinates().grad = _coordinates(grad)

    def values(self) -> Tensor:
        """Return the stored values."""
        return self._stored

    def _index_arrays(self) -> tuple[Tensor, Tensor]:
        major, size = self._places[self._major], self.shape[self._major]
        return _convert_indices_from_coo_to_csr(major, size), self._places[1 - self._major]

    def __reduce_ex__(self, protocol: Any) -> Any:
        rebuild, _ = super().__reduce_ex__(protocol)
        return rebuild, (self.layout, (*self._index_arrays(), self._values(), self.shape))

    def __repr__(self) -> str:
        parts = map(_part, (*self._index_names, "values"), (*self._index_arrays(), self._stored))
        notes = [f"size={tuple(self.shape)}", f"nnz={self._nnz()}"]
        notes += printing._annotations(self._stored.new_empty(1), True) + [f"layout={self.layout}"]
        return printing.with_notes("tensor(" + ",\n       ".join(parts), notes, len("tensor("))


class ByRows(CompressedTensor):
    layout, is_sparse_csr, _major = sparse_csr, True, 0
    _index_names = "crow_indices", "col_indices"

    def crow_indices(self) -> Tensor:
        """Return where each row's values start, and then their count."""
        return self._index_arrays()[0]

    def col_indices(self) -> Tensor:
        """Return each value's column."""
        return self._places[1]


class ByColumns(CompressedTensor):
    layout, _major = sparse_csc, 1
    _index_names = "ccol_indices", "row_indices"

    def ccol_indices(self) -> Tensor:
        """Return where each column's values start, and then their count."""
        return self._index_arrays()[0]

    def row_indices(self) -> Tensor:
        """Return each value's row."""
        return self._places[0]


_CLASSES: dict[Any, type[CompressedTensor]] = {sparse_csr: ByRows, sparse_csc: ByColumns}


def _class_of(layout: Any) -> type[CompressedTensor]:
    if layout not in _CLASSES:
        raise NotImplementedError(f"layout {layout} is not supported; use COO, CSR or CSC")
    return _CLASSES[layout]


def _coordinates(value: Any) -> Any:
    return value._as_coordinates() if isinstance(value, CompressedTensor) else value


def compressed(matrix: Any, layout: Any) -> Tensor:
    """Return a coordinate tensor in a compressed layout."""
    if matrix.sparse_dim() != 2:
        raise NotImplementedError(f"{layout} needs 2 sparse dimensions, not {matrix.sparse_dim()}")
    cls = _class_of(layout)
    ordered = (matrix.transpose(0, 1) if cls._major else matrix).coalesce()
    places = ordered._places.flip(0) if cls._major else ordered._places
    return cls(places, ordered._stored, matrix.shape, not cls._major)


def keeping_layout(function: Any, name: str = "") -> Any:
    """Extend a function of coordinate tensors to compressed ones, whose layout its result has."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        given = [x for x in tree_flatten((args, kwargs))[0] if isinstance(x, CompressedTensor)]
        if not given:
            return function(*args, **kwargs)
        args, kwargs = tree_map(_coordinates, (args, kwargs))
        result, layout = function(*args, **kwargs), given[0].layout
        if type(result) is not SparseTensor or result.sparse_dim() != 2:
            return result
        if name in _TRANSPOSES:
            layout = sparse_csc if layout is sparse_csr else sparse_csr
        result = compressed(result, layout)
        is_in_place = name.startswith("__i") or (name.endswith("_") and not name.endswith("__"))
        return given[0]._become(result) if is_in_place else result  # type: ignore[arg-type]

    return call


def sparse_compressed_tensor(
    compressed_indices: Any,
    plain_indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    *,
    layout: Any = None,
    **options: Any,
) -> Tensor:
    """Return a matrix from where each row or column starts, and its values and their places."""
    cls = _class_of(layout)
    starts, minor = (as_tensor(x, dtypes.int64) for x in (compressed_indices, plain_indices))
    if starts.ndim != 1 or minor.ndim != 1:
        raise NotImplementedError("batches of compressed matrices are not supported")
    if not len(starts) or starts[0] or starts[-1] != len(minor) or (starts.diff() < 0).any():
        raise RuntimeError(f"{cls._index_names[0]} must rise from 0 to {len(minor)}, got {starts}")
    if size is None:
        sizes = len(starts) - 1, int(minor.max()) + 1 if len(minor) else 0
        size = (*(sizes[::-1] if cls._major else sizes), *as_tensor(values).shape[1:])
    if size[cls._major] != len(starts) - 1:
        raise RuntimeError(f"{len(starts)} {cls._index_names[0]} do not fit size {list(size)}")
    places = _convert_indices_from_csr_to_coo(starts, minor, transpose=bool(cls._major))
    checked: Any = sparse_coo_tensor(places, values, size, **options)
    return cls(checked._places, checked._stored, checked.shape)


def sparse_csr_tensor(crow_indices: Any, col_indices: Any, *args: Any, **options: Any) -> Tensor:
    """`sparse_compressed_tensor`, by rows."""
    return sparse_compressed_tensor(crow_indices, col_indices, *args, layout=sparse_csr, **options)


def sparse_csc_tensor(ccol_indices: Any, row_indices: Any, *args: Any, **options: Any) -> Tensor:
    """`sparse_compressed_tensor`, by columns."""
    return sparse_compressed_tensor(ccol_indices, row_indices, *args, layout=sparse_csc, **options)


@method
def to_sparse(self: Tensor, sparse_dim: int | None = None, *, layout: Any = None) -> Tensor:
    """Return the elements that are not zero as a sparse tensor, with `sparse_dim` coordinates."""
    if layout in _CLASSES and layout is self.layout:
        return self
    if layout not in (None, devices.sparse_coo):
        return compressed(to_sparse(self, 2 if self.ndim == 2 else None), layout)
    if isinstance(self, CompressedTensor):
        return self._as_coordinates().coalesce()
    return to_coordinates(self, sparse_dim)


Tensor.is_sparse_csr = False  # type: ignore[attr-defined]
Tensor.to_sparse_coo = to_sparse  # type: ignore[attr-defined]
Tensor.to_sparse_csr = lambda self: to_sparse(self, layout=sparse_csr)  # type: ignore[attr-defined]
Tensor.to_sparse_csc = lambda self: to_sparse(self, layout=sparse_csc)  # type: ignore[attr-defined]
