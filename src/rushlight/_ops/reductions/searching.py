"""Membership, and positions in sorted sequences."""

from __future__ import annotations

from typing import Any

import numpy as np

from rushlight._compiler import loops
from rushlight._compiler.loops import apply
from rushlight._core import dtypes, sizes
from rushlight._core.devices import CPU
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused, primitive
from rushlight._ops.pointwise.common import integers
from rushlight._ops.pointwise.family import assignments, spec_or_number
from rushlight._ops.reductions.common import check_ordered, require_all, take_along
from rushlight._ops.reductions.orders import comparable

# Testing the order of a sequence this short costs about as much as the call itself.
_WORTH_CHECKING = 4096
# Up to this many elements, comparing with each beats a search.
_WORTH_SEARCHING = 24
_MEMBERSHIP = "*, bool assume_unique=False, bool invert=False) -> Tensor"


def _number(value: Any, device: Any) -> Tensor:
    return aten.full(
        (), value, dtype=dtypes.float64 if isinstance(value, float) else None, device=device
    )


@fused(
    f"isin.Tensor_Tensor(Tensor elements, Tensor test_elements, {_MEMBERSHIP}",
    numbers="elements test_elements",
    constant="elements test_elements",
    samples=lambda make: [
        (integers(make, 3, 4), integers(make, 2)),
        (integers(make, 4), 2),
        (integers(make, 4, high=60), integers(make, 30, high=60)),
    ],
)
def isin(elements: Any, test_elements: Any, assume_unique: bool, invert: bool) -> Tensor:
    """Return whether each of `elements` is among `test_elements`, or with `invert`, is not."""
    for operand in (elements, test_elements):
        dtype = dtypes.result_type([operand])
        if dtype is dtypes.bool or dtype.is_complex:
            raise RuntimeError(f"Unsupported input type {dtype}")
    common = dtypes.result_type((elements, test_elements))
    device = getattr(elements, "device", getattr(test_elements, "device", CPU))
    elements, tests = (
        x.to(common) if isinstance(x, Tensor) else _number(x, device).to(common)
        for x in (elements, test_elements)
    )
    tests = tests.reshape(-1)
    (count,) = tests.shape
    if count <= _WORTH_SEARCHING:
        found = (elements == tests.view(count, *[1] * elements.ndim)).any(0)
    else:
        tests = tests.sort(stable=True)[0]
        places = search(tests, elements, False).clamp_max(count - 1)
        found = aten._take(tests, (places,)) == elements
    return ~found if invert else found


def _caster(*specs: Any) -> Any:
    """Return the function that brings operands to their common dtype, in a form NumPy orders."""
    common = dtypes.result_type(specs).numpy
    return lambda operand: comparable(np.asarray(operand).astype(common, copy=False))


@primitive(
    "_search(Tensor sequence, Tensor values, bool right) -> Tensor",
    variants="",
    numbers="values",
    numpy_cost=12,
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
    return lambda rows, x, _: np.asarray(_insertion_points(cast(rows), cast(x), right), order="C")


@search.lowering
def _lower_search(result: loops.Operand, sequence: loops.Operand, values: Any, right: bool) -> Any:
    """Take every round of `_bisect`, so that all lanes keep in step."""
    size, shape = sequence.shape[-1], result.shape
    if not size:
        return None
    common = dtypes.result_type((sequence.spec, spec_or_number(values)))
    compute, counter = (
        dtypes.for_arithmetic(common),
        dtypes.int32 if size < 1 << 30 else dtypes.int64,
    )
    value = loops.cast(loops.read(values, shape, common), compute)
    *steps, step = sequence.spec.strides
    rows = sequence.at((*steps, 0) if steps else (0,) * len(shape))._replace(
        lookups=((size, step),)
    )
    is_nan = apply("ne", value, value)
    low, high = loops.constant(0, counter), loops.constant(size, counter)
    rounds = sizes.typical(size).bit_length()
    if size >= 1 << rounds:  # Never so, but a size that varies must stay below it.
        return None
    for _ in range(rounds):
        middle = apply("shr", low + high, 1)
        probe = loops.load(rows, loops.cast(apply("min", middle, size - 1), dtypes.int64))
        probe = loops.cast(loops.cast(probe, common), compute)
        passed = (apply("le" if right else "lt", probe, value) | is_nan) & apply("lt", low, high)
        low, high = apply("where", passed, middle + 1, low), apply("where", passed, high, middle)
    return assignments(result, low)


def _insertion_points(rows: np.ndarray, values: np.ndarray, right: bool) -> np.ndarray:
    """Return where bisection ends for each value, in its own row or in the only one."""
    if rows.ndim > 1:
        return _bisect(rows, values, right)
    # NumPy probes other places, which makes a difference only if the row is not in order.
    if len(rows) <= max(_WORTH_CHECKING, values.size) and np.count_nonzero(
        ~(rows[:-1] <= rows[1:])
    ):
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


@fused(
    "searchsorted.Tensor(Tensor sorted_sequence, Tensor self, *, bool out_int32=False,"
    " bool right=False, str? side=None, Tensor? sorter=None) -> Tensor",
    variants="function",
    numbers="self",
    constant="sorted_sequence self sorter",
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


@fused(
    "bucketize.Tensor(Tensor self, Tensor boundaries, *, bool out_int32=False, bool right=False)"
    " -> Tensor",
    variants="function",
    numbers="self",
    constant="self boundaries",
    samples=lambda make: [(make(2, 3), make(5).sort()[0])],
)
def bucketize(self: Any, boundaries: Tensor, out_int32: bool, right: bool) -> Tensor:
    """Return which of the intervals between sorted `boundaries` each element is in."""
    if boundaries.ndim != 1:
        raise RuntimeError(f"boundaries must be 1 dimension, got shape {list(boundaries.shape)}")
    return searchsorted(boundaries, self, out_int32=out_int32, right=right)
