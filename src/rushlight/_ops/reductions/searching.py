"""Distinct elements, membership, and positions in sorted sequences."""

from __future__ import annotations

from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.devices import CPU
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, primitive
from rushlight._ops.pointwise.common import integers
from rushlight._ops.reductions.common import check_ordered, require_all, take_along
from rushlight._ops.reductions.orders import comparable, first_in_order

# Testing the order of a sequence this short costs about as much as the call itself.
_WORTH_CHECKING = 4096


def _runs(array: np.ndarray, dim: int | None, sort: bool, inverse: bool, counts: bool) -> Any:
    """Return the first of each run of equal items, the run of each item, and the runs' lengths."""
    items, order = array.reshape(-1) if dim is None else np.moveaxis(array, dim, 0), None
    size = len(items)
    if sort and size and dim is not None:
        order = np.lexsort(comparable(items).reshape(size, -1).T[::-1])
    elif sort and inverse:
        order = first_in_order(items, size)
    elif sort and size:
        items = np.sort(comparable(items)).astype(array.dtype, copy=False)
    items = items if order is None else items[order]
    starts, changes = np.empty(size, bool), items[1:] != items[:-1]
    starts[:1], starts[1:] = (
        True,
        changes if dim is None else changes.any(tuple(range(1, items.ndim))),
    )
    runs, lengths = np.empty(0, np.int64), np.empty(0, np.int64)
    if inverse:
        runs = np.empty(size, np.int64)
        runs[slice(None) if order is None else order] = starts.cumsum() - 1
    if counts:
        bounds = np.concatenate([starts.nonzero()[0], [size]])
        lengths = bounds[1:] - bounds[:-1]
    if dim is None:
        return items[starts], runs.reshape(array.shape) if inverse else runs, lengths
    return np.array(np.moveaxis(items[starts], 0, dim), order="C"), runs, lengths


def _declare_distinct(name: str, arguments: str, variants: str = "") -> None:
    names = [text.split()[1].partition("=")[0] for text in arguments.split(", ")]
    consecutive = "consecutive" in name

    def rule(self: Spec, *rest: Any) -> None:
        check_ordered(self)
        dim = dict(zip(names, rest)).get("dim")
        if dim is not None and not self.ndim:
            raise IndexError(f"Dimension specified as {dim} but tensor has no dimensions")
        if dim is not None and self.shape.count(0) > (not self.shape[wrap_dim(dim, self.ndim)]):
            raise RuntimeError(f"0 sized dimensions other than dim {dim}: {list(self.shape)}")

    def make_kernel(result: None, self: Spec, *rest: Any) -> Any:
        given = dict(zip(names, rest))
        options = given.get("dim"), not consecutive, given["return_inverse"], given["return_counts"]
        return lambda array, *_: _runs(array, *options)

    def samples(make: Any) -> list[tuple[Any, ...]]:
        options = {"return_inverse": True, "return_counts": True} | (
            {"dim": 0} if "dim" in names else {}
        )
        return [(integers(make, 6, 2, high=3), options)]

    items = "first of each run of equal items" if consecutive else "distinct items in order"
    rule.__doc__ = f"Return the {items}, and if asked, where each item went and how many did."
    schema = f"{name}(Tensor self, {arguments}) -> (Tensor, Tensor, Tensor)"
    op = primitive(schema, variants=variants, samples=samples, tags="dynamic_output_shape")(rule)
    op.kernel_factory(make_kernel)


_WANTED = "bool return_inverse=False, bool return_counts=False"
_declare_distinct("_unique2", f"bool sorted=True, {_WANTED}", "function")
_declare_distinct("unique_dim", f"int dim, bool sorted=True, {_WANTED}")
_declare_distinct("unique_consecutive", f"{_WANTED}, int? dim=None")

_MEMBERSHIP = "*, bool assume_unique=False, bool invert=False) -> Tensor"


@primitive(
    f"isin.Tensor_Tensor(Tensor elements, Tensor test_elements, {_MEMBERSHIP}",
    numbers="elements test_elements",
    samples=lambda make: [(integers(make, 3, 4), integers(make, 2)), (integers(make, 4), 2)],
)
def isin(elements: Any, test_elements: Any, assume_unique: bool, invert: bool) -> Spec:
    """Return whether each of `elements` is among `test_elements`, or with `invert`, is not."""
    for operand in (elements, test_elements):
        dtype = dtypes.result_type([operand])
        if dtype is dtypes.bool or dtype.is_complex:
            raise RuntimeError(f"Unsupported input type {dtype}")
    if type(elements) is Spec:
        return elements.new(dtype=dtypes.bool)
    return Spec((), dtypes.bool, getattr(test_elements, "device", CPU))


def _caster(*specs: Any) -> Any:
    """Return the function that brings operands to their common dtype, in a form NumPy orders."""
    common = dtypes.result_type(specs).numpy
    return lambda operand: comparable(np.asarray(operand).astype(common, copy=False))


@isin.kernel_factory
def _membership(result: Spec, elements: Any, tests: Any, assume_unique: bool, invert: bool) -> Any:
    cast = _caster(elements, tests)
    return lambda x, y, *_: np.asarray(np.isin(cast(x), cast(y), invert=invert), order="C")


@primitive(
    "_search(Tensor sequence, Tensor values, bool right) -> Tensor",
    variants="",
    numbers="values",
    samples=lambda make: [(make(2, 5).sort()[0], make(2, 3), True)],
)
def search(sequence: Spec, values: Any, right: bool) -> Spec:
    """Return how many elements of each sorted row are below each value, or not above it."""
    check_ordered(sequence)
    shape = getattr(values, "shape", ())
    if not sequence.ndim or (sequence.ndim > 1 and (sequence.shape[:-1] != shape[:-1])):
        raise RuntimeError(
            f"boundaries of shape {list(sequence.shape)} must be 1-dimensional, or match values "
            f"of shape {list(shape)} in all but the last dimension"
        )
    return sequence.new(shape, dtypes.int64)


@search.kernel_factory
def _searcher(result: Spec, sequence: Spec, values: Any, right: bool) -> Any:
    cast = _caster(sequence, values)
    return lambda rows, x, _: np.asarray(insertion_points(cast(rows), cast(x), right), order="C")


def insertion_points(rows: np.ndarray, values: np.ndarray, right: bool) -> np.ndarray:
    """Return where bisection ends for each value, in its own row or in the only one."""
    if rows.ndim > 1:
        return _bisect(rows, values, right)
    # NumPy probes other places, which makes a difference only if the row is not in order.
    if len(rows) <= max(_WORTH_CHECKING, values.size) and np.count_nonzero(rows[1:] < rows[:-1]):
        return _bisect(rows, values.reshape(-1), right).reshape(values.shape)
    return rows.searchsorted(values, "right" if right else "left")


def _bisect(rows: np.ndarray, values: np.ndarray, right: bool) -> np.ndarray:
    """Search all rows at once, halving what is left of every range in each round."""
    size, is_nan = rows.shape[-1], values != values
    low, high = np.zeros(values.shape, np.int64), np.full(values.shape, size)
    for _ in range(size.bit_length()):
        middle = (low + high) >> 1
        probe = np.take_along_axis(rows, np.minimum(middle, size - 1), -1)
        passed = ((probe <= values if right else probe < values) | is_nan) & (low < high)
        low, high = np.where(passed, middle + 1, low), np.where(passed, high, middle)
    return low


@composite(
    "searchsorted.Tensor(Tensor sorted_sequence, Tensor self, *, bool out_int32=False,"
    " bool right=False, str? side=None, Tensor? sorter=None) -> Tensor",
    variants="function",
    numbers="self",
    samples=lambda make: [(make(5).sort()[0], make(2, 3)), (make(5).sort()[0], 0.5)],
)
def searchsorted(
    sorted_sequence: Tensor,
    self: Any,
    out_int32: bool,
    right: bool,
    side: str | None,
    sorter: Tensor | None,
) -> Tensor:
    """Return where each value would go in the sorted last dimension: before equals, or `right`."""
    if side not in (None, "left", "right") or (right and side == "left"):
        raise RuntimeError(f"side can only be 'left' or 'right' and agree with right, got {side!r}")
    if sorter is not None:
        if sorter.shape != sorted_sequence.shape or sorter.dtype is not dtypes.int64:
            raise RuntimeError(
                f"sorter must be an int64 tensor of shape {list(sorted_sequence.shape)}, "
                f"got {sorter._spec}"
            )
        require_all((sorter >= 0) & (sorter < sorter.size(-1)), "sorter index out of range")
        sorted_sequence = take_along(sorted_sequence, sorter, -1)
    places = search(sorted_sequence, self, right or side == "right")
    return places.to(dtypes.int32) if out_int32 else places


@composite(
    "bucketize.Tensor(Tensor self, Tensor boundaries, *, bool out_int32=False, bool right=False)"
    " -> Tensor",
    variants="function",
    numbers="self",
    samples=lambda make: [(make(2, 3), make(5).sort()[0])],
)
def bucketize(self: Any, boundaries: Tensor, out_int32: bool, right: bool) -> Tensor:
    """Return which of the intervals between sorted `boundaries` each element is in."""
    if boundaries.ndim != 1:
        raise RuntimeError(f"boundaries must be 1 dimension, got shape {list(boundaries.shape)}")
    return searchsorted(boundaries, self, out_int32=out_int32, right=right)
