"""Counting elements by value."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.pointwise.common import integers
from rushlight._ops.reductions.searching import search

Range = Sequence[float] | None
# These kernels can refuse their values. Not deferring them keeps the error at its own line.
_RUNS_AT_ONCE = "data_dependent_output"


@primitive(
    "bincount(Tensor self, Tensor? weights=None, SymInt minlength=0) -> Tensor",
    samples=lambda make: [(integers(make, 6),), (integers(make, 6), None, 9)],
    tags="dynamic_output_shape",
)
def bincount(self: Spec, weights: Spec | None, minlength: int) -> None:
    """Return how often each of 0, 1, 2, ... occurs, or the sum of its `weights`."""
    if self.dtype.kind is not dtypes.Kind.INTEGER:
        raise NotImplementedError(f"not implemented for {self.dtype}")
    if minlength < 0:
        raise RuntimeError(f"minlength should be >= 0, got {minlength}")
    if self.ndim != 1:
        raise RuntimeError(f"only supports 1-d non-negative integral inputs, got {self}")
    if weights is not None and weights.shape != self.shape:
        raise RuntimeError(f"weights should be 1-d and as long as input {self}, got {weights}")


def _count(self: np.ndarray, weights: np.ndarray | None, minlength: int) -> np.ndarray:
    if not self.size:
        return np.zeros(minlength, np.int64)
    if (least := self[self.argmin()]) < 0:
        raise RuntimeError(f"only supports 1-d non-negative integral inputs, got {least}")
    if weights is None:
        return np.bincount(self, None, minlength)
    totals = np.bincount(self, weights.astype(np.float64, copy=False), minlength)
    return totals.astype(np.float32) if weights.dtype == np.float32 else totals


bincount.kernel_factory(lambda *specs: _count)


def _check_binning(self: Spec, bins: int) -> None:
    if not self.dtype.is_floating_point:
        raise NotImplementedError(f"not implemented for {self.dtype}")
    if bins <= 0:
        raise RuntimeError(f"bins must be > 0, got {bins}")


def _outer_edges(values: np.ndarray, given: Range, margin: float) -> tuple[float, float]:
    """Return the range to cover, by default that of the values, widened if it is one point."""
    if not given and values.size:
        given = float(values.item(values.argmin())), float(values.item(values.argmax()))
    low, high = given or (0, 1)
    if not (math.isfinite(low) and math.isfinite(high)):
        raise RuntimeError(f"range of [{low}, {high}] is not finite")
    if low > high:
        raise RuntimeError(f"max must be larger than min, got the range [{low}, {high}]")
    return (low - margin, high + margin) if low == high else (low, high)


@primitive(
    "histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0) -> Tensor",
    constant="self",
    samples=lambda make: [(make(3, 4), 5), (make(9), 3, -1, 1)],
    tags=_RUNS_AT_ONCE,
)
def histc(self: Spec, bins: int, min: Any, max: Any) -> Spec:
    """Return the counts in equal bins from `min` to `max`, or over the data if those are equal."""
    _check_binning(self, bins)
    return self.new((bins,))


@histc.kernel
def _count_in_equal_bins(self: np.ndarray, bins: int, low: Any, high: Any) -> np.ndarray:
    number, values = self.dtype.type, self.reshape(-1)
    given = None if low == high and values.size else (low, high)
    low, high = map(number, _outer_edges(values, given, 1))
    places = (values[(values >= low) & (values <= high)] - low) * number(bins) / (high - low)
    return np.bincount(np.maximum(np.minimum(places.astype(np.intp), bins - 1), 0), None, bins)


@primitive(
    "_bin_edges(Tensor self, int bins, float[]? range) -> Tensor",
    variants="",
    constant="self",
    samples=lambda make: [(make(9), 3, None), (make(9), 2, [0.0, 1.0])],
    tags=_RUNS_AT_ONCE,
)
def bin_edges(self: Spec, bins: int, range: Range) -> Spec:
    """Return the edges of equal bins over `range`, or over the data."""
    _check_binning(self, bins)
    if range is not None and len(range) != 2:
        raise RuntimeError(f"range should have 2 elements for each dimension, got {list(range)}")
    return self.new((bins + 1,))


@bin_edges.kernel
def _equal_steps(self: np.ndarray, bins: int, range: Range) -> np.ndarray:
    # Rounded as `linspace` rounds, since that decides the bin of a value on an edge.
    low, high = np.array(_outer_edges(self, range, 0.5), self.dtype)
    step, half = float((high - low) / self.dtype.type(bins)), (bins + 1) // 2
    edges = np.arange(bins + 1.0)
    edges[half:] -= bins
    edges *= step
    edges[:half] += float(low)
    edges[half:] += float(high)
    return edges


@fused(
    "_count_between_edges(Tensor points, Tensor[] edges, Tensor? weight, bool density) -> Tensor",
    variants="",
    constant="points edges",
    samples=lambda make: [(make(9, 2), [make(3).sort()[0], make(4).sort()[0]], None, False)],
)
def count_between_edges(
    points: Tensor, edges: Sequence[Tensor], weight: Tensor | None, density: bool
) -> Tensor:
    """Return the weight of points in each cell of a grid, or its density."""
    if len(edges) != points.shape[-1]:
        raise RuntimeError(f"expected bins for {points.shape[-1]} dimensions, got {len(edges)}")
    for each in edges:
        if each.ndim != 1 or each.dtype is not points.dtype:
            raise RuntimeError(
                f"bins must be 1-dimensional and of {points.dtype}, got {each._spec}"
            )
        _check_binning(points._spec, each.shape[0] - 1)
    if weight is not None and (weight.shape, weight.dtype) != (points.shape[:-1], points.dtype):
        raise RuntimeError(
            f"weight {weight._spec} must have the dtype and an entry for each of {points._spec}"
        )
    sizes = [each.shape[0] - 1 for each in edges]
    cells = points.new_zeros(points.shape[:-1], dtype=dtypes.int64)
    is_inside = points.new_ones((), dtype=dtypes.bool)
    for column, each, size in zip(points.unbind(-1), edges, sizes):
        is_inside = is_inside & (column >= each[0]) & (column <= each[-1])
        cells = cells * size + (search(each, column, True) - 1).clamp(0, size - 1)
    weights = aten.where(is_inside, 1 if weight is None else weight, 0).to(dtypes.float64)
    counts = aten._put(weights.new_zeros(math.prod(sizes)), (cells,), weights, "add").view(sizes)
    if density:
        counts = counts / counts.sum()
        for at, each in enumerate(edges):
            counts = counts / each.diff().view(-1, *[1] * (len(edges) - at - 1))
    return counts.to(points.dtype)


def _histogram(
    self: Tensor, bins: Any, range: Range, weight: Tensor | None, density: bool
) -> tuple[Tensor, Tensor]:
    if weight is not None and weight.shape != self.shape:
        raise RuntimeError(f"weight {weight._spec} must have the shape of input {self._spec}")
    edges = bins.detach().clone() if isinstance(bins, Tensor) else bin_edges(self, bins, range)
    weight = None if weight is None else weight.reshape(-1)
    return count_between_edges(self.reshape(-1, 1), [edges], weight, density), edges


_WEIGHTING = "Tensor? weight=None, bool density=False"


@composite(
    f"histogram.bins_tensor(Tensor self, Tensor bins, *, {_WEIGHTING})"
    " -> (Tensor hist, Tensor bin_edges)",
    constant="bins",
    samples=lambda make: [(make(3, 4), make(4).sort()[0])],
)
def histogram_between(self: Tensor, bins: Tensor, weight: Tensor | None, density: bool) -> Any:
    """Return the counts between the edges `bins`, and those edges. The last bin is closed."""
    return _histogram(self, bins, None, weight, density)


@composite(
    f"histogram.bin_ct(Tensor self, int bins=100, *, float[]? range=None, {_WEIGHTING})"
    " -> (Tensor hist, Tensor bin_edges)",
    constant="self",
    samples=lambda make: [(make(3, 4), 5), (make(9), 2, {"range": [0.0, 1.0], "density": True})],
)
def histogram(self: Tensor, bins: int, range: Range, weight: Tensor | None, density: bool) -> Any:
    """Return the counts in `bins` equal bins over `range` or the data, and their edges."""
    return _histogram(self, bins, range, weight, density)


def _histogramdd(self: Tensor, bins: Any, range: Range, weight: Any, density: bool) -> Any:
    """Return the counts of points in the cells of a grid, and its edges in each dimension.

    The last dimension of `input` holds coordinates. `bins` gives counts of bins, or their edges.
    """
    if self.ndim < 2:
        raise RuntimeError(f"input should have at least 2 dimensions, got {list(self.shape)}")
    count = self.shape[-1]
    bins = (bins,) * count if isinstance(bins, int) else bins
    if len(bins) != count or (range is not None and len(range) != 2 * count):
        raise RuntimeError(
            f"expected {count} bins and {2 * count} range values, one set a dimension"
        )
    edges = tuple(
        each.detach().clone()
        if isinstance(each, Tensor)
        else bin_edges(self.select(-1, at), each, range and range[2 * at : 2 * at + 2])
        for at, each in enumerate(bins)
    )
    return count_between_edges(self, edges, weight, density), edges


for _head, _samples in {
    ".TensorList_bins(Tensor self, Tensor[]": lambda make: [(make(9, 1), [make(3).sort()[0]])],
    "(Tensor self, int[]": lambda make: [(make(9, 2), [2, 3])],
    ".int_bins(Tensor self, int": lambda make: [(make(9, 2), 3)],
}.items():
    composite(
        f"histogramdd{_head} bins, float[]? range=None, {_WEIGHTING})"
        " -> (Tensor hist, Tensor[] bin_edges)",
        variants="function",
        constant="self bins",
        samples=_samples,
    )(_histogramdd)
