"""Distinct elements and slices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, primitive
from rushlight._ops.pointwise.common import integers
from rushlight._ops.reductions.common import check_ordered
from rushlight._ops.reductions.orders import comparable, sorting_kernel
from rushlight._ops.reductions.rows import Routine, bound_to, has_become_hot

# Fewer integers than this are sorted before their range is known.
_WORTH_COUNTING = 256
_RUNS = Routine("row_orders", "runs", cycles=3, saves=2)
_NOTHING = np.empty(0, np.int64)


def _as_bytes(items: np.ndarray) -> np.ndarray:
    """Return a string of bytes for each item, which compare as its elements do in turn."""
    keys = comparable(items).reshape(len(items), -1)
    unsigned = np.dtype(f"u{keys.itemsize}")
    sign = unsigned.type(1 << 8 * keys.itemsize - 1)
    if keys.dtype.kind == "f":
        bits = np.where(keys != keys, np.nan, keys + 0).view(unsigned)
        keys = np.where(bits & sign, ~bits, bits | sign)
    elif keys.dtype.kind == "i":
        keys = keys.view(unsigned) ^ sign
    keys = keys.astype(unsigned.newbyteorder(">"), order="C")
    return keys.view(f"V{keys.shape[1] * keys.itemsize}").reshape(-1)


def _runs(items: np.ndarray, inverse: bool, counts: bool) -> tuple[Any, Any, Any]:
    """Return the first of each run of equal items, the run of each item, and the runs' lengths."""
    size = len(items)
    starts, changes = np.empty(size + 1, bool), items[1:] != items[:-1]
    starts[1:-1] = changes if items.ndim == 1 else changes.any(tuple(range(1, items.ndim)))
    starts[0] = starts[size] = True
    (bounds,) = starts.nonzero()
    runs = _NOTHING.copy()
    if inverse:
        runs = np.arange(len(bounds) - 1).repeat(bounds[1:] - bounds[:-1])
    return items[bounds[:-1]], runs, bounds[1:] - bounds[:-1] if counts else _NOTHING.copy()


def _run_finder(row: Spec, inverse: bool, counts: bool) -> Callable[[np.ndarray], Any]:
    """Return `_runs` for the elements of `row`, which moves to native code once that pays."""
    size, run = row.numel, None

    def find(items: np.ndarray) -> Any:
        nonlocal run
        if run is None:
            if not (size and has_become_hot(_RUNS, row)):
                return _runs(items, inverse, counts)
            wanted = [
                Spec(row.shape, dtypes.int64, strides=(int(x),)) for x in (inverse, counts, 0)
            ]
            run = bound_to(_RUNS, [row, row, *wanted], 0)
        firsts, found = np.empty_like(items), np.empty(3, np.int64)
        runs = np.empty(size, np.int64) if inverse else found[1:]
        ends = np.empty(size + 1, np.int64) if counts else found[1:]
        run(items, firsts, runs, ends[1:], found)
        ends[0], count = 0, found.item(0)
        firsts.resize(count, refcheck=False)
        lengths = ends[1 : count + 1] - ends[:count] if counts else _NOTHING.copy()
        return firsts, runs if inverse else _NOTHING.copy(), lengths

    return find


def _unsorted(runs: np.ndarray, order: np.ndarray | None) -> np.ndarray:
    """Return the run of each item, given that of each in `order`."""
    if order is not None and runs.size:
        runs[order] = runs.copy()
    return runs


def _by_counting(items: np.ndarray, inverse: bool, counts: bool) -> Any:
    """Return what `_runs` would for integers that lie close together, or else None."""
    low, high = items[items.argmin()], items[items.argmax()]
    if int(high) - int(low) > 2 * len(items):
        return None
    offsets = (items - low).view(f"u{items.itemsize}").astype(np.intp) if low else items
    tally = np.bincount(offsets.astype(np.intp, copy=False))
    (present,) = (tally != 0).nonzero()
    lengths = tally[present] if counts else _NOTHING.copy()
    if inverse:
        tally[present] = np.arange(len(present))
    runs = tally.take(offsets) if inverse else _NOTHING.copy()
    return present.astype(items.dtype) + low, runs, lengths


def _distinct_elements(self: Spec, sort: bool, inverse: bool, counts: bool) -> Any:
    row = self.new((self.numel,))
    in_order = sorting_kernel((row, row.new(dtype=dtypes.int64)), row, 0, False, True)
    find_runs = _run_finder(row, inverse, counts)
    may_count = sort and self.dtype.kind is dtypes.Kind.INTEGER and self.numel >= _WORTH_COUNTING
    is_narrow = dtypes.for_arithmetic(self.dtype) is not self.dtype

    def kernel(array: np.ndarray, *_: Any) -> Any:
        items, order = array.ravel(), None
        if not (may_count and (found := _by_counting(items, inverse, counts))):
            if sort and (inverse or is_narrow):
                items, order = in_order(items)
            elif sort:
                (items := items.copy()).sort()
            found = find_runs(items)
        firsts, runs, lengths = found
        return (firsts, _unsorted(runs, order).reshape(self.shape), lengths) if inverse else found

    return kernel


def _distinct_slices(array: np.ndarray, dim: int, sort: bool, inverse: bool, counts: bool) -> Any:
    items = array.swapaxes(0, dim) if dim in (0, 1) else np.moveaxis(array, dim, 0)
    order = _as_bytes(items).argsort(kind="stable") if sort and len(items) else None
    firsts, runs, lengths = _runs(items if order is None else items[order], inverse, counts)
    return (
        np.array(np.moveaxis(firsts, 0, dim) if dim else firsts, order="C"),
        _unsorted(runs, order),
        lengths,
    )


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
        dim, options = given.get("dim"), (given["return_inverse"], given["return_counts"])
        if dim is None:
            return _distinct_elements(self, not consecutive, *options)
        return lambda array, *_: _distinct_slices(array, dim, not consecutive, *options)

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
_declare_distinct("unique_dim_consecutive", f"int dim, {_WANTED}")


@composite(
    "_unique(Tensor self, bool sorted=True, bool return_inverse=False) -> (Tensor, Tensor)",
    variants="function",
    samples=lambda make: [(integers(make, 6, 2, high=3), True, True)],
    tags="dynamic_output_shape",
)
def _unique(self: Tensor, sorted: bool, return_inverse: bool) -> tuple[Tensor, Tensor]:
    """Return the distinct elements in order, and if asked, where each element went."""
    return aten._unique2(self, sorted, return_inverse, False)[:2]
