"""Sliding windows over the last dimensions of a tensor, which convolution and pooling share.

A tensor of windows has shape `[..., *taps, *positions]`: for each place in the window (a tap), the
element that it sees at every position.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.sizes import Sym, at_most
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused
from rushlight._ops.nn.layouts import new_like, over_positions

Ints = Sequence[int]
# Up to this many taps, a chain of pointwise operators is faster than a reduction.
MAX_CHAINED_TAPS = 9
# The `numpy_cost` of an operator that makes a dozen views, and passes over each.
WINDOWS_COST = 8


class Window(NamedTuple):
    """The geometry of a sliding window, with one entry for each spatial dimension."""

    size: Ints
    stride: Ints
    padding: Ints  # Before the first element. What follows the last is whatever the windows need.
    dilation: Ints

    @classmethod
    def checked(cls, rank: int, size: Ints, stride: Ints, padding: Ints, dilation: Ints) -> Window:
        return cls(
            per_dimension("kernel_size", size, rank, 1),
            per_dimension("stride", stride, rank, 1),
            per_dimension("padding", padding, rank, 0),
            per_dimension("dilation", dilation, rank, 1),
        )

    @property
    def rank(self) -> int:
        return len(self.size)

    @property
    def taps(self) -> int:
        return math.prod(self.size)

    @property
    def spans(self) -> list[int]:
        return [(size - 1) * gap + 1 for size, gap in zip(self.size, self.dilation)]

    def positions(self, sizes: Ints, ceil_mode: bool = False) -> list[int]:
        """Return how many windows fit. With `ceil_mode` the last may hang over the end."""
        counts = []
        for size, span, stride, padding in zip(sizes, self.spans, self.stride, self.padding):
            count = (size + 2 * padding - span + ceil_mode * (stride - 1)) // stride + 1
            counts.append(count - (ceil_mode and (count - 1) * stride >= size + padding))
        if min(counts) < 1:
            raise RuntimeError(
                f"Kernel size can't be greater than actual input size, so the output size is too "
                f"small: a window spans {self.spans}, and the input is {list(sizes)} with "
                f"padding {list(self.padding)}"
            )
        return counts

    def extents(self, positions: Ints) -> list[int]:
        """Return the distances from the start of the first window to the end of the last."""
        return [(n - 1) * step + span for n, step, span in zip(positions, self.stride, self.spans)]

    def margins(self, sizes: Ints, positions: Ints) -> list[tuple[int, int]]:
        """Return how far the windows reach before and after the input, or stop short of it."""
        reach = zip(self.padding, self.extents(positions), sizes)
        return [(before, extent - before - size) for before, extent, size in reach]

    def steady_margins(self, sizes: Ints, positions: Ints) -> list[tuple[int, int]]:
        """Return `margins`, with a constant that is enough in place of any that varies."""
        margins = []
        for (before, after), stride in zip(self.margins(sizes, positions), self.stride):
            enough = (before, before + stride, after) if type(after) is Sym else (after,)
            margins.append((before, next(width for width in enough if after <= width)))
        return margins


def per_dimension(name: str, values: Ints, rank: int, least: int) -> tuple[int, ...]:
    """Return `values` with one entry for each of `rank` dimensions, none under `least`."""
    if len(values) not in (1, rank):
        raise RuntimeError(f"expected {name} to be one integer or {rank}, got {list(values)}")
    if min(values) < least:
        wanted = "greater than zero" if least else "non-negative"
        raise RuntimeError(f"{name} must be {wanted}, got {list(values)}")
    return tuple(values) * (rank // len(values))


def check_planes(self: Tensor, rank: int) -> None:
    """Check for channels of `rank` dimensions, in a batch that may be absent or empty."""
    if self.ndim - rank not in (1, 2) or 0 in self.shape[-rank - 1 :]:
        raise RuntimeError(
            f"Expected a {rank + 1}D or {rank + 2}D (batch mode) input with non-zero sizes apart "
            f"from the batch, got {list(self.shape)}"
        )


def check_dtype(self: Tensor, *others: dtypes.DType) -> None:
    """Check for floating point, or one of `others`."""
    if not self.dtype.is_floating_point and self.dtype not in others:
        raise NotImplementedError(f"not implemented for {self.dtype}")


def widened(self: Tensor) -> Tensor:
    """Return `self` in the dtype of its arithmetic, so that a result is rounded only once."""
    return self.to(dtypes.for_arithmetic(self.dtype))


def with_margins(self: Tensor, margins: Sequence[tuple[int, int]], fill: Any = 0) -> Tensor:
    """Pad the last dimensions by positive margins, and crop them by negative ones."""
    widths = [max(width, 0) for pair in reversed(margins) for width in pair]
    if any(widths):
        self = aten.constant_pad_nd(self, widths, fill)
    for dim, (before, after) in enumerate(margins, -len(margins)):
        if before < 0 or after < 0:
            self = aten.slice(self, dim, max(-before, 0), after if after < 0 else None)
    return self


def windows_of(self: Tensor, window: Window, positions: Ints, fill: Any = 0) -> Tensor:
    """Return the windows as a view: of `self`, or of a copy padded with `fill`."""
    margins = window.steady_margins(self.shape[-window.rank :], positions)
    return _windows_within(with_margins(self, margins, fill), window, positions)


def _windows_within(self: Tensor, window: Window, positions: Ints) -> Tensor:
    rank, lead = window.rank, self.ndim - window.rank
    for dim, (span, stride, gap) in enumerate(zip(window.spans, window.stride, window.dilation)):
        self = self.unfold(lead + dim, span, stride)
        if not at_most(self.shape[lead + dim], positions[dim]):
            self = self.narrow(lead + dim, 0, positions[dim])
        self = self if gap == 1 else aten.slice(self, -1, None, None, gap)
    taps = range(lead + rank, lead + 2 * rank)
    return self.permute(*range(lead), *taps, *range(lead, lead + rank))


def tap_dims(rank: int) -> tuple[int, ...]:
    return tuple(range(-2 * rank, -rank))


def count_taps(windows: Tensor, rank: int) -> int:
    return math.prod(windows.shape[-2 * rank : -rank])


def each_tap(windows: Tensor, rank: int) -> list[Tensor]:
    """Return what each tap sees, in row-major order."""
    views = [windows]
    for dim in tap_dims(rank):
        views = [tap for view in views for tap in view.unbind(dim)]
    return views


def reduce_taps(
    windows: Tensor, rank: int, of_two: Callable[..., Tensor], over_dims: Callable[..., Tensor]
) -> Tensor:
    """Combine the taps of each window, given the pointwise and the reducing form of an operator."""
    if count_taps(windows, rank) <= MAX_CHAINED_TAPS:
        return functools.reduce(of_two, each_tap(windows, rank))
    return over_positions(over_dims, windows, tap_dims(rank))


def for_each_tap(values: Tensor, rank: int) -> Tensor:
    """Return a view in which values by position broadcast against windows."""
    return values.view(*values.shape[:-rank], *(1,) * rank, *values.shape[-rank:])


def _disjoint_taps(window: Window, positions: Ints) -> list[tuple[slice, ...]]:
    """Split the taps into blocks within which no two windows see the same element."""
    runs = []
    for size, stride, gap, count in zip(window.size, window.stride, window.dilation, positions):
        step = size if at_most(count, 1) else stride // math.gcd(stride, gap)
        runs.append([slice(start, start + step) for start in range(0, size, step)])
    return list(itertools.product(*runs))


@fused(
    "_overlap_add(Tensor windows, SymInt[] size, int[] stride, int[] padding, int[] dilation)"
    " -> Tensor",
    variants="",
    samples=lambda make: [(make(2, 3, 2, 3, 4), [5, 6], [2, 1], [1, 0], [1, 2])],
)
def overlap_add(windows: Tensor, size: Ints, stride: Ints, padding: Ints, dilation: Ints) -> Tensor:
    """Add windows back onto the places that they show: the adjoint of `windows_of`."""
    rank = len(size)
    window = Window(windows.shape[-2 * rank : -rank], stride, padding, dilation)
    positions = windows.shape[-rank:]
    blocks = _disjoint_taps(window, positions)
    margins = window.steady_margins(size, positions)
    extents = [n + before + after for n, (before, after) in zip(size, margins)]
    covered = len(blocks) == 1 and at_most(math.prod(extents), window.taps * math.prod(positions))
    shape, dtype = (*windows.shape[: -2 * rank], *extents), dtypes.for_arithmetic(windows.dtype)
    total = new_like(windows, shape, None if covered else 0, dtype)
    places = _windows_within(total, window, positions)
    for at, block in enumerate(blocks):
        key = (..., *block, *(slice(None),) * rank)
        (places[key].add_ if at else places[key].copy_)(windows[key])
    return with_margins(total, [(-before, -after) for before, after in margins]).to(windows.dtype)


@overlap_add.derivative("windows")
def _overlap_add_gradient(
    grad: Tensor, windows_spec: Spec, stride: Ints, padding: Ints, dilation: Ints
) -> Tensor:
    rank, shape = len(stride), windows_spec.shape
    window = Window(shape[-2 * rank : -rank], stride, padding, dilation)
    return windows_of(grad, window, shape[-rank:])


_PATCHES = "int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride"


@fused(
    f"im2col(Tensor self, {_PATCHES}) -> Tensor",
    variants="",
    samples=lambda make: [(make(2, 2, 5, 4), [2, 3], [2, 1], [1, 0], [1, 2])],
)
def im2col(self: Tensor, kernel_size: Ints, dilation: Ints, padding: Ints, stride: Ints) -> Tensor:
    """Return the patches of images as columns, of shape `[batch, channels * taps, positions]`."""
    check_planes(self, 2)
    window = Window.checked(2, kernel_size, stride, padding, dilation)
    windows = windows_of(self, window, window.positions(self.shape[-2:]))
    return windows.contiguous().flatten(-2).flatten(-4, -2)


@im2col.derivative("self")
def _im2col_gradient(
    grad: Tensor, self_spec: Spec, kernel_size: Ints, dilation: Ints, padding: Ints, stride: Ints
) -> Tensor:
    return col2im(grad, self_spec.shape[-2:], kernel_size, dilation, padding, stride)


@fused(
    f"col2im(Tensor self, SymInt[2] output_size, {_PATCHES}) -> Tensor",
    variants="",
    samples=lambda make: [(make(2, 8, 9), [4, 4], [2, 2], [1, 1], [0, 0], [1, 1])],
    tags="core",
)
def col2im(
    self: Tensor, output_size: Ints, kernel_size: Ints, dilation: Ints, padding: Ints, stride: Ints
) -> Tensor:
    """Sum columns of patches into images: the adjoint of `im2col`."""
    check_planes(self, 1)
    size = per_dimension("output_size", output_size, 2, 0)
    window = Window.checked(2, kernel_size, stride, padding, dilation)
    positions = window.positions(size)
    *batch, rows, columns = self.shape
    if rows % window.taps or columns != math.prod(positions):
        raise RuntimeError(
            f"expected a number of rows divisible by the product of kernel_size, {window.taps}, "
            f"and a column for each of the {positions} sliding blocks, got {list(self.shape)}"
        )
    windows = self.reshape(*batch, rows // window.taps, *window.size, *positions)
    return overlap_add(windows, size, *window[1:])


col2im.derivative("self")(
    lambda grad, kernel_size, dilation, padding, stride: im2col(
        grad, kernel_size, dilation, padding, stride
    )
)
