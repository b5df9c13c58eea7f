"""Max pooling over regular, adaptive and fractional windows, and its inverse.

An index is a position in the flattened spatial dimensions of one channel. Of equal maxima the
first wins, and of several NaNs the last.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused
from rushlight._ops.nn.layouts import (
    has_channels_last,
    index_dtype,
    laid_out_like,
    new_like,
    over_positions,
)
from rushlight._ops.nn.pooling import (
    adaptive_sizes,
    even_window,
    pool_samples,
    pooling_schema,
    pooling_window,
)
from rushlight._ops.nn.resampling import adaptive_places
from rushlight._ops.nn.windows import (
    MAX_CHAINED_TAPS,
    WINDOWS_COST,
    Ints,
    Window,
    check_dtype,
    check_planes,
    count_taps,
    each_tap,
    for_each_tap,
    overlap_add,
    per_dimension,
    reduce_taps,
    tap_dims,
    widened,
    windows_of,
)

_INTEGERS = (dtypes.uint8, dtypes.int8, dtypes.int16, dtypes.int32, dtypes.int64)


def _largest(windows: Tensor, rank: int) -> Tensor:
    return reduce_taps(windows, rank, aten.maximum, aten.amax)


def _label_of_largest(windows: Tensor, labels: Tensor, rank: int) -> Tensor:
    """Return the label of each window's winner. Labels rise along the taps; padding's is last."""
    if count_taps(windows, rank) > MAX_CHAINED_TAPS:
        is_largest = windows == for_each_tap(_largest(windows, rank), rank)
        others = aten.where(windows != windows, ~labels, np.iinfo(labels.dtype.numpy).max)
        least = aten.where(is_largest, labels, others)
        least = over_positions(aten.amin, least, tap_dims(rank))
        return aten.where(least < 0, ~least, least)
    best, *rest = each_tap(windows, rank)
    winner = labels.amin(tap_dims(rank)).expand(best.shape)
    for value, label in zip(rest, each_tap(labels, rank)[1:]):
        wins = (value > best) | (value != value)
        best, winner = aten.where(wins, value, best), aten.where(wins, label, winner)
    return winner


def _windows(self: Tensor, window: Window, positions: Ints) -> Tensor:
    check_dtype(self, *_INTEGERS)
    lowest = -math.inf if self.dtype.is_floating_point else np.iinfo(self.dtype.numpy).min
    return windows_of(self, window, positions, lowest)


def _index_windows(self: Tensor, window: Window, positions: Ints) -> Tensor:
    sizes = self.shape[-window.rank :]
    count = math.prod(sizes)
    indices = aten.arange(count, dtype=index_dtype(count), device=self.device).view(sizes)
    return windows_of(indices, window, positions, count - 1)


def _with_indices(self: Tensor, windows: Tensor, indices: Tensor, rank: int) -> Any:
    results = _largest(windows, rank), _label_of_largest(windows, indices, rank).long()
    return tuple(laid_out_like(result, self._spec) for result in results)


def _pool_with_indices(self: Tensor, window: Window, positions: Ints) -> Any:
    indices = _index_windows(self, window, positions)
    return _with_indices(self, _windows(self, window, positions), indices, window.rank)


def _by_channel(values: Tensor, rank: int) -> Tensor:
    """Return the view in which `_take` and `_put_` index the plane of each channel."""
    return values.flatten(-rank).movedim(-1, 0).unsqueeze(-1)


def _take_from_planes(self: Tensor, indices: Tensor, rank: int, index_rank: int) -> Tensor:
    flat = indices.flatten(-index_rank)
    flat = flat.view(*(1,) * (self.ndim - rank + 1 - flat.ndim), *flat.shape)
    planes = _by_channel(self, rank)
    if has_channels_last(self) and self.ndim == rank + 2:
        taken = aten._take(planes.mT, [flat.mT]).mT
    else:
        taken = aten._take(planes, [flat])
    return taken.unflatten(-1, indices.shape[-index_rank:])


@fused(
    "_unpool(Tensor self, Tensor indices, SymInt[] size, bool accumulate) -> Tensor",
    variants="",
    samples=lambda make: [(make(2, 3), make(2, 3, dtype=dtypes.int64, low=0, high=5), [5], True)],
)
def unpool(self: Tensor, indices: Tensor, size: Ints, accumulate: bool) -> Tensor:
    """Return planes of zeros with the elements of `self` at `indices`, which were checked."""
    rank = len(size)
    result = new_like(self, (*self.shape[:-rank], *size), 0)
    operands = _by_channel(result, rank), indices.flatten(-rank), self.flatten(-rank)
    if has_channels_last(self) and self.ndim == rank + 2:
        operands = tuple(operand.mT for operand in operands)
    aten._put_(operands[0], [operands[1]], operands[2], "add" if accumulate else "")
    return result


unpool.derivative("self")(
    lambda grad, indices, size: _take_from_planes(grad, indices, len(size), len(size))
)


def _declare_gradient_by_indices(op: Any, rank: int) -> None:
    @op.derivative("self")
    def by_indices(grad: Tensor, self_spec: Spec, result1: Tensor) -> Tensor:
        return unpool(grad, result1, self_spec.shape[-rank:], True)


@fused(
    "_max_pool_backward(Tensor grad_output, Tensor self, int[] kernel_size, int[] stride,"
    " int[] padding, int[] dilation) -> Tensor",
    variants="",
    constant="self",
    numpy_cost=WINDOWS_COST,
    samples=lambda make: [(make(2, 3), make(2, 6), [3], [2], [1], [1])],
)
def max_pool_backward(grad_output: Tensor, self: Tensor, *geometry: Ints) -> Tensor:
    """Send gradients to the maxima. Finding those again is cheaper than storing their indices."""
    window = Window(*geometry)
    rank = window.rank
    sizes, positions = self.shape[-rank:], grad_output.shape[-rank:]
    overlaps = any(span > step for span, step in zip(window.spans, window.stride))
    if window.taps > MAX_CHAINED_TAPS or overlaps:
        _, indices = _pool_with_indices(self, window, positions)
        return laid_out_like(unpool.body(grad_output, indices, sizes, True), self._spec)
    if any(window.padding):
        labels = _index_windows(self, window, positions)
    else:
        labels = aten.arange(window.taps, dtype=dtypes.int32, device=self.device)
        labels = labels.view(*window.size, *(1,) * rank)
    winners = _label_of_largest(_windows(self, window, positions), labels, rank)
    chosen = labels == for_each_tap(winners, rank)
    shares = aten.where(chosen, for_each_tap(grad_output, rank), 0)
    return laid_out_like(overlap_add.body(shares, sizes, *window[1:]), self._spec)


@max_pool_backward.derivative("grad_output")
def _gather_at_maxima(
    grad: Tensor,
    grad_output_spec: Spec,
    self: Tensor,
    kernel_size: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
) -> Tensor:
    window, rank = Window(kernel_size, stride, padding, dilation), len(stride)
    _, indices = _pool_with_indices(self.detach(), window, grad_output_spec.shape[-rank:])
    return _take_from_planes(grad, indices, rank, rank)


def _pool_at(self: Tensor, places: Sequence[Tensor]) -> Any:
    """Pool over uneven windows, given each dimension's places as `[..., taps, positions]`."""
    rank, indices = len(places), 0
    for dim, (size, coordinates) in enumerate(zip(self.shape[-rank:], places)):
        shape = [1] * (2 * rank)
        shape[dim], shape[rank + dim] = coordinates.shape[-2:]
        indices = indices * size + coordinates.view(*coordinates.shape[:-2], *shape)
    assert isinstance(indices, Tensor)
    indices = indices.to(index_dtype(math.prod(self.shape[-rank:])))
    return _with_indices(self, _take_from_planes(self, indices, rank, 2 * rank), indices, rank)


def _declare_regular(rank: int) -> None:
    arguments = f"{pooling_schema(rank)}, int[{rank}] dilation={[1] if rank == 1 else 1}"
    arguments += ", bool ceil_mode=False"

    def geometry(self: Tensor, *rest: Any) -> tuple[Window, Ints]:
        check_planes(self, rank)
        window = pooling_window(rank, *rest[:4])
        return window, window.positions(self.shape[-rank:], rest[4])

    @fused(
        f"max_pool{rank}d({arguments}) -> Tensor",
        variants="function",
        numpy_cost=WINDOWS_COST,
        samples=pool_samples(rank),
    )
    def max_pool(self: Tensor, *rest: Any) -> Tensor:
        """Return the largest element of each window."""
        return laid_out_like(_largest(_windows(self, *geometry(self, *rest)), rank), self._spec)

    @max_pool.derivative("self")
    def gradient(
        grad: Tensor, self: Tensor, kernel_size: Ints, stride: Ints, padding: Ints, dilation: Ints
    ) -> Tensor:
        window = pooling_window(rank, kernel_size, stride, padding, dilation)
        return max_pool_backward.code.boxed(grad, self, *window)

    @fused(
        f"max_pool{rank}d_with_indices({arguments}) -> (Tensor, Tensor)",
        variants="function" * (rank == 1),
        numpy_cost=WINDOWS_COST,
        samples=pool_samples(rank),
        tags="core" * (rank > 1),
    )
    def with_indices(self: Tensor, *rest: Any) -> Any:
        """Return the largest element of each window, and its index."""
        return _pool_with_indices(self, *geometry(self, *rest))

    _declare_gradient_by_indices(with_indices, rank)


def _declare_adaptive(rank: int) -> None:
    @fused(
        f"adaptive_max_pool{rank}d(Tensor self, int[{rank}] output_size) -> (Tensor, Tensor)",
        variants="function" * (rank == 1),
        samples=lambda make: [(make(2, *[size] * rank), [2] * rank) for size in (4, 5)],
    )
    def adaptive(self: Tensor, output_size: Ints) -> Any:
        """Return the maxima, and their indices, of windows that give `output_size`."""
        sizes = adaptive_sizes(self, output_size, rank)
        check_planes(self, rank)
        check_dtype(self)
        if 0 in output_size:
            empty = self.new_empty(*self.shape[:-rank], *output_size)
            return empty, empty.to(dtypes.int64)
        if window := even_window(sizes, output_size):
            return _pool_with_indices(self, window, output_size)
        pairs = zip(sizes, output_size)
        return _pool_at(self, [adaptive_places(*pair, self.device)[0] for pair in pairs])

    _declare_gradient_by_indices(adaptive, rank)


def _fractional_places(offsets: Tensor, size: int, kernel: int, count: int) -> Tensor:
    """Return the coordinates of `count` windows, whose uneven steps depend on `offsets`."""
    last, device = size - kernel, offsets.device
    steps, offsets = aten.arange(count, device=device), offsets.unsqueeze(-1)
    ratio = offsets.new_full((), last) / max(count - 1, 1)
    starts = ((steps + offsets) * ratio).long() - (offsets * ratio).long()
    starts = aten.where(steps == count - 1, last, starts.clamp(0, last))
    return starts.unsqueeze(-2) + aten.arange(kernel, device=device).unsqueeze(-1)


def _declare_fractional(rank: int) -> None:
    @fused(
        f"fractional_max_pool{rank}d(Tensor self, int[{rank}] kernel_size,"
        f" int[{rank}] output_size, Tensor random_samples) -> (Tensor, Tensor)",
        variants="",
        constant="random_samples",
        samples=lambda make: [(make(1, 2, *[5] * rank), 2, 3, make(1, 2, rank, low=0, high=1))],
    )
    def fractional(self: Tensor, kernel_size: Ints, output_size: Ints, samples: Tensor) -> Any:
        """Return maxima and indices of windows placed by numbers in [0, 1), for each channel."""
        check_planes(self, rank)
        check_dtype(self)
        kernel_size = per_dimension("kernel_size", kernel_size, rank, 1)
        output_size = per_dimension("output_size", output_size, rank, 1)
        sizes, lead = self.shape[-rank:], self.shape[:-rank]
        if any(n + kernel - 1 > size for n, kernel, size in zip(output_size, kernel_size, sizes)):
            raise RuntimeError(
                f"kernel_size {list(kernel_size)} is too large relative to the input "
                f"{list(sizes)}, for an output of {list(output_size)}"
            )
        batch, channels = (1, *lead)[-2:]
        fits = samples.shape[1:] == (channels, rank) and samples.shape[0] >= batch
        if not fits or samples.dtype is not self.dtype:
            raise RuntimeError(
                f"expected {self.dtype} _random_samples of size {[batch, channels, rank]}, "
                f"got {samples._spec}"
            )
        offsets = widened(samples[:batch]).reshape(*lead, rank).unbind(-1)
        # In two dimensions the width's number comes first.
        offsets = offsets[::-1] if rank == 2 else offsets
        return _pool_at(
            self, list(map(_fractional_places, offsets, sizes, kernel_size, output_size))
        )

    _declare_gradient_by_indices(fractional, rank)


def _declare_unpool(rank: int) -> None:
    def samples(make: Any) -> Any:
        shape = (2, *[1] * rank)
        indices = make(*shape, dtype=dtypes.int64, low=0, high=4)
        return [(make(*shape), indices, 2, *[2, 0] * (rank == 3))]

    @fused(
        f"max_unpool{rank}d(Tensor self, Tensor indices, SymInt[{rank}] output_size"
        f"{', int[3] stride, int[3] padding' * (rank == 3)}) -> Tensor",
        variants="",
        samples=samples,
    )
    def max_unpool(self: Tensor, indices: Tensor, output_size: Ints, *geometry: Ints) -> Tensor:
        """Return zeros of `output_size`, with the input's elements at `indices`."""
        check_planes(self, rank)
        if geometry:
            per_dimension("stride", geometry[0], rank, 1)
        if indices.shape != self.shape or indices.dtype is not dtypes.int64:
            raise RuntimeError(
                f"expected int64 indices of the input's shape {list(self.shape)}, "
                f"got {indices._spec}"
            )
        size = per_dimension("output_size", output_size, rank, 0)
        message = f"Found an invalid max index: {{}} (the output planes are of size {list(size)})"
        aten._check_indices(indices, 0, math.prod(size), message, False)
        return laid_out_like(unpool(self, indices, size, False), self._spec)


for _rank in (1, 2, 3):
    _declare_regular(_rank)
    _declare_adaptive(_rank)
for _rank in (2, 3):
    _declare_fractional(_rank)
    _declare_unpool(_rank)
