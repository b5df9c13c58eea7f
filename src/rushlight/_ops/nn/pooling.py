"""Average pooling, and the checks that it shares with max pooling."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes
from rushlight._core.devices import Device
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.nn.layouts import laid_out_like
from rushlight._ops.nn.resampling import resample
from rushlight._ops.nn.windows import (
    WINDOWS_COST,
    Ints,
    Window,
    check_dtype,
    check_planes,
    for_each_tap,
    overlap_add,
    reduce_taps,
    widened,
    windows_of,
)


def pooling_schema(rank: int) -> str:
    kind = f"int[{rank}]"
    padding = [0] if rank == 1 else 0
    return f"Tensor self, {kind} kernel_size, {kind} stride=[], {kind} padding={padding}"


def pool_samples(rank: int) -> Any:
    return lambda make: [(make(2, *[4] * rank), 2), (make(1, 2, *[4] * rank), 3, 2, 1)]


def pooling_window(
    rank: int, size: Ints, stride: Ints, padding: Ints, dilation: Ints = (1,)
) -> Window:
    window = Window.checked(rank, size, stride or size, padding, dilation)
    if any(width > n // 2 for width, n in zip(window.padding, window.size)):
        raise RuntimeError(
            f"pad should be at most half of kernel size, got padding {list(padding)} for "
            f"kernel_size {list(size)}"
        )
    return window


def adaptive_sizes(self: Tensor, output_size: Ints, rank: int) -> Ints:
    """Check the arguments of an adaptive pooling, and return the sizes that it reduces."""
    if len(output_size) != rank or min(output_size) < 0:
        raise RuntimeError(
            f"output_size must be {rank} non-negative sizes, got {list(output_size)}"
        )
    if self.ndim - rank not in (1, 2) or 0 in self.shape[-rank:]:
        check_planes(self, rank)
    return self.shape[-rank:]


def even_window(sizes: Ints, output_size: Ints) -> Window | None:
    """Return the regular window that an adaptive pooling comes to, if there is one."""
    if any(not count or size % count for size, count in zip(sizes, output_size)):
        return None
    size = [size // count for size, count in zip(sizes, output_size)]
    return Window(size, size, (0,) * len(size), (1,) * len(size))


def _counts(
    window: Window, sizes: Ints, positions: Ints, with_padding: bool, device: Device
) -> Any:
    """Return how many elements each window averages: one number, unless some are cut off."""
    total = 1
    for dim, (before, after) in enumerate(window.margins(sizes, positions)):
        count, counted = window.size[dim], before * with_padding
        if max(before, after) > counted:
            starts = aten.arange(positions[dim], device=device) * window.stride[dim] - before
            cut = (starts + count).clamp(max=sizes[dim] + counted) - starts.clamp(min=-counted)
            count = cut.view(-1, *(1,) * (window.rank - dim - 1))
        total = total * count
    return total


def _declare_for_rank(rank: int) -> None:
    options = ", bool ceil_mode=False, bool count_include_pad=True"

    @fused(
        f"avg_pool{rank}d({pooling_schema(rank)}{options}"
        f"{', int? divisor_override=None' * (rank > 1)}) -> Tensor",
        variants="function" * (rank == 1),
        numpy_cost=WINDOWS_COST,
        samples=pool_samples(rank),
        tags="core",
    )
    def avg_pool(
        self: Tensor,
        kernel_size: Ints,
        stride: Ints,
        padding: Ints,
        ceil_mode: bool,
        count_include_pad: bool,
        divisor_override: int | None = None,
    ) -> Tensor:
        """Return the mean of each window."""
        check_planes(self, rank)
        check_dtype(self, dtypes.int64)
        if divisor_override == 0:
            raise RuntimeError("divisor must be not zero")
        window = pooling_window(rank, kernel_size, stride, padding)
        positions = window.positions(self.shape[-rank:], ceil_mode)
        return average.code.boxed(
            self, *window[:3], tuple(positions), count_include_pad, divisor_override
        )

    @composite(
        f"adaptive_avg_pool{rank}d(Tensor self, {'SymInt' if rank > 1 else 'int'}"
        f"[{rank}] output_size) -> Tensor",
        variants="function" * (rank == 1),
        samples=lambda make: [(make(2, *[4] * rank), [count] * rank) for count in (1, 2, 3)],
    )
    def adaptive_avg_pool(self: Tensor, output_size: Ints) -> Tensor:
        """Return the means of windows that are sized to give `output_size`."""
        if output_size == (1,) * rank and 0 not in self.shape[-rank:]:
            return self.mean(tuple(range(-rank, 0)), True)
        sizes = adaptive_sizes(self, output_size, rank)
        check_dtype(self)
        if window := even_window(sizes, output_size):
            return average(self, *window[:3], output_size, True, None)
        return resample(self, output_size, "area", False, None)


@fused(
    "_avg_pool(Tensor self, int[] kernel_size, int[] stride, int[] padding, SymInt[] positions,"
    " bool count_include_pad, int? divisor) -> Tensor",
    variants="",
    numpy_cost=WINDOWS_COST,
    samples=lambda make: [(make(2, 6), [3], [2], [1], [4], False, None)],
)
def average(
    self: Tensor,
    kernel_size: Ints,
    stride: Ints,
    padding: Ints,
    positions: Ints,
    count_include_pad: bool,
    divisor: int | None,
) -> Tensor:
    """Return the means of a given number of windows, in any number of dimensions."""
    rank = len(positions)
    window = Window(kernel_size, stride, padding, (1,) * rank)
    sums = reduce_taps(windows_of(widened(self), window, positions), rank, aten.add, aten.sum)
    by = divisor or _counts(window, self.shape[-rank:], positions, count_include_pad, self.device)
    means = sums / by if self.dtype.is_floating_point else sums.div(by, rounding_mode="trunc")
    return laid_out_like(means.to(self.dtype), self._spec)


@fused(
    "_avg_pool_backward(Tensor grad, SymInt[] size, int[] kernel_size, int[] stride,"
    " int[] padding, bool count_include_pad, int? divisor) -> Tensor",
    variants="",
    numpy_cost=WINDOWS_COST,
    samples=lambda make: [(make(2, 4), [6], [3], [2], [1], False, None)],
)
def average_backward(
    grad: Tensor,
    sizes: Ints,
    kernel_size: Ints,
    stride: Ints,
    padding: Ints,
    count_include_pad: bool,
    divisor: int | None,
) -> Tensor:
    """Return the gradient of `_avg_pool`'s input, whose planes have the given size."""
    rank = len(stride)
    window, positions = Window(kernel_size, stride, padding, (1,) * rank), grad.shape[-rank:]
    shares = grad / (divisor or _counts(window, sizes, positions, count_include_pad, grad.device))
    windows = for_each_tap(shares, rank).expand(*grad.shape[:-rank], *kernel_size, *positions)
    return overlap_add(windows, sizes, *window[1:])


average.derivative("self")(
    lambda grad, self_spec, kernel_size, stride, padding, count_include_pad, divisor: (
        average_backward(
            grad,
            self_spec.shape[-len(stride) :],
            kernel_size,
            stride,
            padding,
            count_include_pad,
            divisor,
        )
    )
)


for _rank in (1, 2, 3):
    _declare_for_rank(_rank)
