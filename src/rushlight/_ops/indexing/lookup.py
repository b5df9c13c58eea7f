"""The three primitives that all indexing is written in: check, take and put.

In `_take` and `_put_`, `self` has one leading dimension for each index. The rest of `self`, the
indices and the values all have one rank, and broadcast together. Indices must have been checked.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._capture.tracer import failure_tests
from rushlight._compiler import loops
from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, broadcast_shapes, broadcast_strides
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import primitive

_COMBINE = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
_FEW = 2000  # Merging fewer elements than this does not repay flattening their indices.


def _indices(make: Any, *shape: int) -> Tensor:
    return make(*shape, dtype=dtypes.int64, low=0, high=3)


@primitive(
    "_check_indices(Tensor index, int low, int high, str message, bool is_index_error=True,"
    " int? ignored=None) -> ()",
    variants="",
    samples=lambda make: [(_indices(make, 4), 0, 3, "index {} is out of bounds")],
)
def check_indices(index: Spec, *_: Any) -> None:
    """Raise unless `low <= index < high` or is `ignored`. `{}` in `message` is the value."""


@check_indices.kernel_factory
def _checker(
    result: None, spec: Spec, low: int, high: int, message: str, is_index_error: bool, ignored: Any
) -> Any:
    def check(index: np.ndarray, *_: Any) -> None:
        if not spec.numel:
            return
        flat = index.reshape(-1)
        if low <= flat[flat.argmin()] and flat[flat.argmax()] < high:
            return
        outside = flat[((flat < low) | (flat >= high)) & (flat != ignored)]
        if outside.size:
            raise (IndexError if is_index_error else RuntimeError)(message.format(outside[0]))

    return check


def _is_outside(
    index: Tensor, low: int, high: int, message: str, kind: bool, ignored: Any
) -> Tensor:
    outside = (index < low) | (index >= high)
    return (outside if ignored is None else outside & (index != ignored)).any()


failure_tests[check_indices] = _is_outside


def _space(self: Any, indices: Sequence[Any], *others: Any) -> tuple[int, ...]:
    if any(index.dtype not in (dtypes.int64, dtypes.int32) for index in indices):
        raise IndexError(f"indices must be int64 or int32, got {[x.dtype for x in indices]}")
    shape = broadcast_shapes(self.shape[len(indices) :], *[x.shape for x in (*indices, *others)])
    if len(indices) > len(self.shape) or (0 in self.shape[: len(indices)] and 0 not in shape):
        raise IndexError(f"cannot index a tensor of shape {list(self.shape)}")
    return shape


def _selector(self: Spec, indices: Sequence[Spec], shape: Sequence[int]) -> Any:
    """Return a function from the array and its indices to NumPy's form of them."""
    count, rank = len(indices), len(shape)
    rest = (1,) * (rank + count - self.ndim) + self.shape[count:]
    padded = [(1,) * (rank - index.ndim) + index.shape for index in indices]
    # Trailing dimensions that no index varies over are copied whole, which is far faster.
    split = rank
    while split and rest[split - 1] == shape[split - 1] and all(x[split - 1] == 1 for x in padded):
        split -= 1
    grids = [
        np.arange(size).reshape((-1,) + (1,) * (split - at - 1)) if size > 1 else 0
        for at, size in enumerate(rest[:split])
    ]
    whole = (*self.shape[:count], *rest)

    def select(array: np.ndarray, arrays: Sequence[np.ndarray]) -> tuple[np.ndarray, Any]:
        chosen = [x.reshape(size[:split]) for x, size in zip(arrays, padded)]
        if chosen[0].shape != shape[:split]:
            chosen[0] = np.broadcast_to(chosen[0], shape[:split])
        return array.reshape(whole), (*chosen, *grids)

    return select


def _lookup(self: loops.Operand, indices: Sequence[loops.Operand], shape: Sequence[int]) -> Any:
    spec, count = self.spec, len(indices)
    rest = spec.viewed(spec.shape[count:], spec.strides[count:])
    lookups = tuple(zip(spec.shape[:count], spec.strides))
    access = self.at(broadcast_strides(rest, shape))._replace(lookups=lookups)
    return access, tuple(loops.read(index, shape, dtypes.int64) for index in indices)


@primitive(
    "_take(Tensor self, Tensor[] indices) -> Tensor",
    variants="",
    samples=lambda make: [
        (make(3, 1, 4), [_indices(make, 5, 1)]),
        (make(3, 3, 2), [_indices(make, 2), _indices(make, 1)]),
    ],
)
def take(self: Spec, indices: Sequence[Spec]) -> Spec:
    """Return `result[at] = self[indices[0][at], indices[1][at], ..., at]`."""
    return self.new(_space(self, indices))


@take.kernel_factory
def _taker(result: Spec, self: Spec, indices: Sequence[Spec]) -> Any:
    if not result.numel:
        return lambda *_: np.empty(result.shape, result.dtype.numpy)
    select = _selector(self, indices, result.shape)

    def run(array: np.ndarray, arrays: Sequence[np.ndarray]) -> np.ndarray:
        array, key = select(array, arrays)
        taken = array[key]
        return np.array(taken, order="C", copy=None if key[0].ndim else True).reshape(result.shape)

    return run


@take.lowering
def _lower_take(result: loops.Operand, self: loops.Operand, indices: Any) -> Any:
    access, values = _lookup(self, indices, result.shape)
    return [loops.assign(result, loops.load(access, *values))]


@take.derivative("self")
def _take_gradient(grad: Tensor, self_spec: Spec, indices: Sequence[Tensor]) -> Tensor:
    return aten._put(grad.new_zeros(self_spec.shape), indices, grad, "add")


@primitive(
    '_put_(Tensor(a!) self, Tensor[] indices, Tensor values, str combine="") -> Tensor(a!)',
    variants="",
    functional_variants="",
    numpy_cost=3,
    samples=lambda make: [
        (make(3, 1, 4), [_indices(make, 5, 1)], make(5, 4), "add"),
        (make(3, 2), [_indices(make, 2)], make(2)),
    ],
)
def put_(self: Spec, indices: Sequence[Spec], values: Spec, combine: str) -> Spec:
    """Store `values` where `_take` would read, or merge them by "add", "mul", "max" or "min"."""
    _space(self, indices, values)
    if values.dtype is not self.dtype or (combine and combine not in _COMBINE):
        raise RuntimeError(f"cannot put {values.dtype} values into {self.dtype} by {combine!r}")
    return self


def _flat_merger(self: Spec, count: int, shape: tuple[int, ...], merge: np.ufunc) -> Any:
    """Merge at positions in memory, since `ufunc.at` is several times faster on vectors."""
    rest = list(zip(self.shape, self.strides))[count:]

    def run(array: np.ndarray, arrays: Sequence[np.ndarray], new: np.ndarray, _: str) -> None:
        terms = [
            np.where(index < 0, index + size, index).astype(np.int64, copy=False) * stride
            for index, size, stride in zip(arrays, self.shape, self.strides)
        ]
        terms += np.ix_(*[np.arange(size) * stride for size, stride in rest])
        places = functools.reduce(np.add, sorted(terms, key=np.size))
        merge.at(array.ravel("K"), *[np.broadcast_to(x, shape).ravel() for x in (places, new)])

    return run


@put_.kernel_factory
def _putter(result: Spec, self: Spec, indices: Sequence[Spec], values: Spec, combine: str) -> Any:
    shape = _space(self, indices, values)
    if 0 in shape:
        return lambda *_: None
    if combine and self.dense and math.prod(shape) > _FEW:
        return _flat_merger(self, len(indices), shape, _COMBINE[combine])
    select = _selector(self, indices, shape)

    def run(array: np.ndarray, arrays: Sequence[np.ndarray], new: np.ndarray, _: str) -> None:
        array, key = select(array, arrays)
        if combine:
            _COMBINE[combine].at(array, key, np.broadcast_to(new, shape))
        else:
            array[key] = new

    return run


@put_.lowering
def _lower_put(result: Any, self: Any, indices: Any, values: Any, combine: str) -> Any:
    shape = _space(self, indices, values)
    access, positions = _lookup(self, indices, shape)
    return [loops.Statement(shape, access, loops.read(values, shape), combine or None, positions)]


def _check_linear(combine: str) -> None:
    if combine not in ("", "add"):
        raise NotImplementedError(f"the derivative of putting by {combine!r} is not implemented")


@put_.derivative("self")
def _put_self_gradient(
    grad: Tensor, indices: Sequence[Tensor], values_spec: Spec, combine: str
) -> Tensor:
    _check_linear(combine)
    return grad if combine else aten._put(grad, indices, grad.new_zeros(values_spec.shape))


@put_.derivative("values")
def _put_values_gradient(
    grad: Tensor, indices: Sequence[Tensor], values_spec: Spec, combine: str
) -> Tensor:
    _check_linear(combine)
    taken = take(grad, indices)
    return taken.expand(broadcast_shapes(taken.shape, values_spec.shape))
