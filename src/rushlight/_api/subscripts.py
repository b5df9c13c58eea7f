"""`tensor[index]`, as calls to operators: views for the basic indices, then one lookup."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._api.construction import tensor
from rushlight._core import dtypes
from rushlight._core.arguments import NUMBERS
from rushlight._core.devices import CPU
from rushlight._core.history import ViewLink, version_of
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.state import local, special
from rushlight._core.tensor import Tensor, method, new
from rushlight._ops.indexing.advanced import MASK_DTYPES, index, index_put_
from rushlight._ops.shapes.slices import select, slice_of
from rushlight._ops.shapes.views import unsqueeze

_BASIC = frozenset({int, slice, bool, type(None), type(...)})
_LONGEST_LIST_AS_TUPLE = 31
_NO_ROWS: tuple[Any, int, int] = None, 0, 0


def _items(key: Any) -> Sequence[Any]:
    """Return the parts of a subscript. A short list of anything but numbers counts as a tuple."""
    if isinstance(key, tuple):
        return key
    if isinstance(key, list) and len(key) <= _LONGEST_LIST_AS_TUPLE:
        for item in key:
            if (
                item is None
                or item is ...
                or isinstance(item, (Tensor, Sequence, slice, np.ndarray))
            ):
                return key
    return (key,)


def _normalised(item: Any, self: Tensor) -> Any:
    """Return any other index as an integer, a truth value or a tensor."""
    if isinstance(item, (Sequence, np.ndarray)) and not isinstance(item, (str, bytes)):
        listed, item = not isinstance(item, np.ndarray), tensor(item, device=self.device)
        if item.dtype not in MASK_DTYPES and (listed or not item.dtype.is_inexact):
            item = item.long()
    if isinstance(item, Tensor):
        if item._spec.ndim or item.dtype.is_inexact:
            return item
        if item.dtype in MASK_DTYPES:
            return bool(item)
        # A batched or meta integer has no one value, so it is looked up like any other tensor.
        batched = local.transforms and not item._spec.plain
        return item if batched or item.is_meta else item.item()
    if isinstance(item, np.bool_):
        return bool(item)
    if not hasattr(item, "__index__"):
        raise (TypeError if isinstance(item, str) else IndexError)(
            f"only integers, slices (`:`), ellipsis (`...`), None and long or byte Variables are "
            f"valid indices (got {type(item).__name__})"
        )
    return operator.index(item)


def _dims_taken(item: Any) -> int:
    kind = type(item)
    if kind in _BASIC:
        return kind is int or kind is slice
    return item._spec.ndim if item._spec.dtype in MASK_DTYPES else 1


def _sliced(self: Tensor, dim: int, part: slice) -> Tensor:
    start, stop, step = part.start, part.stop, part.step
    if step is None:
        return slice_of.call(self, dim, start, stop)
    if step <= 0:
        raise ValueError("step must be greater than zero")
    return slice_of.call(self, dim, start, stop, step)


def _apply_basic(self: Tensor, key: Any) -> tuple[Tensor, tuple[Tensor | None, ...]]:
    """Return the view that the basic indices give, and the tensors to index that with."""
    items = key if type(key) is tuple else _items(key)
    unnamed = self._spec.ndim
    for item in items:
        kind = type(item)
        if kind is int or kind is slice:
            unnamed -= 1
        elif kind not in _BASIC:
            items = [x if type(x) in _BASIC else _normalised(x, self) for x in items]
            unnamed = self._spec.ndim - sum(map(_dims_taken, items))
            break
    if unnamed < 0:
        raise IndexError(f"too many indices for tensor of dimension {self.ndim}")
    indices: tuple[Tensor | None, ...] = ()
    dim = covered = 0  # `covered` counts the dimensions that `indices` accounts for.
    for item in items:
        kind = type(item)
        if kind is int:
            self = select.code.boxed(self, dim, item)
        elif kind is slice:
            if item.start is not None or item.stop is not None or item.step is not None:
                self = _sliced(self, dim, item)
            dim += 1
        elif item is None:
            self, dim = unsqueeze.code.boxed(self, dim), dim + 1
        elif item is ...:
            dim, unnamed = dim + unnamed, 0
        else:
            if kind is bool:
                self, item = self.unsqueeze(dim), self.new_zeros(int(item), dtype=dtypes.int64)
            indices += (None,) * (dim - covered) + (item,)
            dim = covered = dim + _dims_taken(item)
    return self, indices


@functools.lru_cache(1024)
def _row_of(spec: Spec) -> tuple[Any, int, int]:
    """Return a row's spec, how many rows have values of their own, and the bytes between them."""
    if not (spec.plain and spec.device is CPU and spec.ndim and spec.numel):
        return _NO_ROWS
    return select.body(spec, 0, 0).spec, spec.shape[0], spec.byte_strides[0]


@method
def __getitem__(self: Tensor, key: Any) -> Tensor:
    kind = type(key)
    if kind is int:
        # A dataset takes rows of constants, millions of times. This is `select` without its layers.
        spec, count, row_bytes = _NO_ROWS if special else _row_of(self._spec)
        if not 0 <= key < count or (storage := self._storage) is None:
            return select.code.boxed(self, 0, key)
        row, link = new(Tensor), new(ViewLink)
        if (outer := self._node) is None:
            link.base, link.tracked = self, local.grad_enabled
            link.steps = None, select, (0, key), None
        elif type(outer) is ViewLink and outer.node is outer.base._node is None:
            link.base, link.tracked = outer.base, outer.tracked and local.grad_enabled
            link.steps = outer.steps, select, (0, key), None
        else:
            return select.code.boxed(self, 0, key)
        link.node = link.base_node = None
        row._array, row._spec, row._node = self._array[key, ...], spec, link
        row._storage, row._offset = storage, self._offset + key * row_bytes
        row._version_counter = self._version_counter or version_of(self)
        return row
    if kind is slice:
        return _sliced(self, 0, key)
    view, indices = _apply_basic(self, key)
    if indices:
        return index.code.boxed(view, indices)
    return aten.alias(self) if view is self else view


@method
def __setitem__(self: Tensor, key: Any, value: Any) -> None:
    if not isinstance(value, (Tensor, *NUMBERS, np.generic)):
        raise TypeError(f"can't assign a {type(value).__name__} to a tensor of {self.dtype}")
    if key is False:
        return
    key = None if key is True else key
    view, indices = (
        (select.code.boxed(self, 0, key), ()) if type(key) is int else _apply_basic(self, key)
    )
    if not isinstance(value, Tensor):
        number: Any = value
        if not indices:
            view.fill_(number)
            return
        value = view.new_full((), number)
    # Leading dimensions of size 1 may be in excess; with tensor indices they make no difference.
    while value._spec.shape[:1] == (1,) and (indices or value._spec.ndim > view._spec.ndim):
        value = value.squeeze(0)
    if indices:
        index_put_.code.boxed(view, indices, value, False)
    elif value._spec.ndim:
        view.copy_(value)
    else:
        view.fill_(value)


@method
def __delitem__(self: Tensor, key: Any) -> None:
    raise TypeError("Tensor does not support deleting items")
