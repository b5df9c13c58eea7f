"""The three bilinear maps of convolution, as matrix products with the input's windows.

They are `correlate`, its adjoint in the input (`spread`) and its adjoint in the weight. Copying the
windows into *columns* repeats each element once for each tap, which with few filters takes as long
as the product. So compiled code leaves one dimension's taps out of the copy, and *shares* it among
matrices that overlap. BLAS cannot take all of those, so NumPy's kernels get whole columns.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

from rushlight._core.overloads import aten
from rushlight._core.sizes import ceil_div, typical
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._ops.nn import winograd
from rushlight._ops.nn.layouts import (
    MIN_CHANNELS,
    has_channels_last,
    over_positions,
    with_channels_last,
)
from rushlight._ops.nn.windows import Ints, Window, for_each_tap, overlap_add, tap_dims, windows_of

# NumPy's kernels hold all the columns at once, so a large batch is taken in slices of this size.
MAX_COLUMN_ELEMENTS = 1 << 22
# With fewer positions than this, the whole batch goes into one matrix. Many filters need more.
MIN_POSITIONS = 32
# A shorter line of positions would leave much of each vector empty.
MIN_LINE = 12
# With more filters than this, copying whole columns is a small part of the work.
MAX_SHARING_FILTERS = 256


def _in_slices(function: Callable[..., Tensor], each: int, *batches: Tensor) -> Sequence[Tensor]:
    """Apply `function` to slices of the batches, given the size of one example's columns."""
    if local.tracer is not None or batches[0].is_meta:
        return [function(*batches)]
    if (count := max(1, MAX_COLUMN_ELEMENTS // max(1, each))) >= len(batches[0]):
        return [function(*batches)]
    return list(map(function, *[batch.split(count) for batch in batches]))


def _joined(slices: Sequence[Tensor]) -> Tensor:
    return slices[0] if len(slices) == 1 else aten.cat(slices)


def _is_by_pixel(self: Tensor, groups: int) -> bool:
    """Return whether columns should hold each tap's channels together, as `self` does."""
    return groups == 1 and self.shape[1] >= MIN_CHANNELS and has_channels_last(self)


def _matrices(self: Tensor, rank: int, groups: int, merge_batch: bool, by_pixel: bool) -> Tensor:
    """Turn `[batch, channels, ..., *positions]` into `[batch, groups, rows, positions]`."""
    if merge_batch:
        self, rank = self.movedim(0, -rank - 1).unsqueeze(0), rank + 1
    shape = self.shape
    rows, columns = math.prod(shape[1:-rank]) // groups, math.prod(shape[-rank:])
    if not by_pixel:
        return self.contiguous().view(shape[0], groups, rows, columns)
    lead = self.ndim - rank
    pixels = self.permute(0, *range(lead, self.ndim), *range(2, lead), 1).contiguous()
    return pixels.view(shape[0], 1, columns, rows).transpose(2, 3)


def _filters(weight: Tensor, groups: int, by_pixel: bool) -> Tensor:
    """Return `[groups, outputs, rows]`, with the rows in the order of `_matrices`."""
    return (weight.movedim(1, -1) if by_pixel else weight).reshape(
        groups, weight.shape[0] // groups, -1
    )


def _product(left: Tensor, right: Tensor, by_columns: bool) -> Tensor:
    """Return `left @ right`, stored by rows or by columns."""
    return (right.mT @ left.mT).mT if by_columns else left @ right


def _apply_filters(filters: Tensor, self: Tensor, rank: int) -> Tensor:
    """Return `[batch, outputs, *positions]` from filters of `[groups, outputs, rows]`."""
    groups, outputs, _ = filters.shape
    batch, positions = self.shape[0], self.shape[-rank:]
    by_pixel = _is_by_pixel(self, groups)
    enough = max(MIN_POSITIONS, min(outputs, 4 * MIN_POSITIONS))
    merge_batch = by_pixel or typical(math.prod(positions)) < enough
    columns = _matrices(self, rank, groups, merge_batch, by_pixel)
    product = _product(filters, columns, groups == 1 and has_channels_last(self))
    if merge_batch:
        return product.view(groups * outputs, batch, *positions).transpose(0, 1)
    return product.view(batch, groups * outputs, *positions)


def _without_taps_along(dim: int, window: Window, positions: Ints) -> tuple[Window, Ints]:
    """Return windows that show each element along `dim` once, and their positions."""

    def replaced(values: Ints, value: int) -> Ints:
        return (*values[:dim], value, *values[dim + 1 :])

    plain = window._replace(size=replaced(window.size, 1), stride=replaced(window.stride, 1))
    return plain, replaced(positions, window.extents(positions)[dim])


def _shared_dim(
    input: Tensor, weight: Tensor, window: Window, positions: Ints, groups: int
) -> int | None:
    """Return the dimension whose taps are best left out of the columns, if there is one."""
    outputs, channels = weight.shape[0] // groups, weight.shape[1]
    if local.tracer is None or typical(positions[-1]) < MIN_LINE or outputs > MAX_SHARING_FILTERS:
        return None
    if window.rank == 1 and min(channels, outputs) < MIN_CHANNELS:
        return None
    dim = window.rank - (1 if window.rank == 1 or _is_by_pixel(input, groups) else 2)
    size, stride, gap = window.size[dim], window.stride[dim], window.dilation[dim]
    return dim if size > stride and 1 in (stride, gap) else None


def _fills_tiles(columns: Tensor, filters: Tensor) -> bool:
    """Return whether the filters fill whole tiles, and repay transposing them and the result."""
    outputs, rows = filters.shape[-2:]
    positions = typical(math.prod(columns.shape[:-2]) * columns.shape[-1])
    return outputs % 16 == 0 and min(rows, positions) >= 4 * outputs


def _correlate_sharing(
    dim: int, input: Tensor, weight: Tensor, window: Window, positions: Ints, groups: int
) -> Tensor:
    """Lay out one slab of the other taps for each place along `dim`; a matrix is a run of slabs.

    If `dim` is the last, a run is a row of the matrix. Dilation deals the places into *phases*.
    """
    rank, phases = window.rank, window.dilation[dim]
    count, is_last = ceil_div(positions[dim], phases), dim == rank - 1
    rounded = (*positions[:dim], count * phases, *positions[dim + 1 :])
    windows = windows_of(input, *_without_taps_along(dim, window, rounded))
    # [batch, groups, channels, *taps, *positions before, place, phase, *positions after]
    windows = windows.unflatten(1, (groups, -1)).unflatten(3 + rank + dim, (-1, phases))
    place, taps = 3 + rank + dim, range(3, 3 + rank)
    slab = (*taps, 2) if is_last else (2, *taps, place + 2)
    slabs = windows.permute(0, 1, *range(3 + rank, place), place + 1, place, *slab).contiguous()
    size = math.prod(slabs.shape[dim + 4 :])
    runs = slabs.flatten(dim + 3).unfold(-1, window.size[dim] * size, window.stride[dim] * size)
    filters = (weight.movedim(1, -1) if is_last else weight).movedim(dim + 2 - is_last, 1)
    filters = filters.reshape(groups, *(1,) * (dim + 2 - is_last), weight.shape[0] // groups, -1)
    if is_last:
        product = (runs @ filters.mT).movedim(-1, 2)
    else:
        columns = runs.unflatten(-1, (-1, positions[-1]))
        product = _product(
            filters, columns, has_channels_last(input) or _fills_tiles(columns, filters)
        ).movedim(-2, 2)
    # [batch, groups, outputs, *positions before, phase, place, *positions after]
    product = product.transpose(dim + 3, dim + 4).flatten(dim + 3, dim + 4).flatten(1, 2)
    return product.narrow(dim + 2, 0, positions[dim])


def _is_depthwise(weight_shape: Ints, groups: int) -> bool:
    return weight_shape[0] == groups and weight_shape[1] == 1


def _by_channel_and_tap(weight: Tensor, like: Tensor) -> Tensor:
    weight = weight.transpose(0, 1)
    weight = with_channels_last(weight) if has_channels_last(like) else weight
    return weight.view(*weight.shape, *(1,) * (weight.ndim - 2))


def _sum(terms: Tensor, dims: Ints) -> Tensor:
    return terms.sum(dims, dtype=terms.dtype)


def _reversed(weight: Tensor, window: Window, groups: int) -> tuple[Tensor, Window]:
    """Return the weight and window with which, at stride 1, `spread` and `correlate` swap roles."""
    swapped = weight.unflatten(0, (groups, -1)).transpose(1, 2)
    padding = [span - 1 - width for span, width in zip(window.spans, window.padding)]
    flipped = swapped.flip(list(range(-window.rank, 0))).flatten(0, 1)
    return flipped, window._replace(padding=padding)


def _narrows(window: Window, inputs: int, outputs: int) -> bool:
    """Return whether windows of the outputs are much less to move than those of the inputs."""
    return window.taps > 1 and outputs < MIN_CHANNELS and 4 * outputs <= inputs


def correlate(
    input: Tensor, weight: Tensor, window: Window, positions: Ints, groups: int
) -> Tensor:
    """Return the products of the filters with the input's windows at `positions`."""
    rank = window.rank
    if max(window.stride) == 1 and _narrows(window, weight.shape[1], weight.shape[0] // groups):
        return _scatter(input, *_reversed(weight, window, groups), positions, groups)
    each = input.shape[1] * window.taps * math.prod(positions)
    if winograd.is_faster(input, weight.shape[0], window, positions, groups):
        by_tiles = functools.partial(
            winograd.correlate, weight=weight, window=window, positions=positions
        )
        return _joined(_in_slices(by_tiles, each, input))
    if (dim := _shared_dim(input, weight, window, positions, groups)) is not None:
        if not _is_depthwise(weight.shape, groups):
            return _correlate_sharing(dim, input, weight, window, positions, groups)

    def of_slice(part: Tensor) -> Tensor:
        windows = windows_of(part, window, positions)
        if _is_depthwise(weight.shape, groups):
            terms = windows * _by_channel_and_tap(weight, windows)
            return over_positions(_sum, terms, tap_dims(rank))
        filters = _filters(weight, groups, _is_by_pixel(windows, groups))
        return _apply_filters(filters, windows, rank)

    return _joined(_in_slices(of_slice, each, input))


def _scatter(output: Tensor, weight: Tensor, window: Window, sizes: Ints, groups: int) -> Tensor:
    """Multiply first, and then add the windows back."""
    rank, channels = window.rank, groups * weight.shape[1]

    def of_slice(part: Tensor) -> Tensor:
        if _is_depthwise(weight.shape, groups):
            windows = for_each_tap(part, rank) * _by_channel_and_tap(weight, part)
        else:
            by_pixel = _is_by_pixel(part, groups)
            rows = _apply_filters(_filters(weight, groups, by_pixel).transpose(1, 2), part, rank)
            if by_pixel:
                windows = rows.unflatten(1, (*window.size, channels)).movedim(rank + 1, 1)
            else:
                windows = rows.unflatten(1, (channels, *window.size))
        return overlap_add.body(windows, sizes, *window[1:])

    each = channels * window.taps * math.prod(output.shape[2:])
    return _joined(_in_slices(of_slice, each, output))


def spread(output: Tensor, weight: Tensor, window: Window, sizes: Ints, groups: int) -> Tensor:
    """Send each element of `output` back through the weight to the places that it came from."""
    # As a correlation, a strided one would spend most of its time on inserted zeros, and one with
    # few positions on reversing the weight.
    is_small = window.taps > 1 and typical(output.numel()) < 2 * weight.shape[0] ** 2 // groups
    if (
        max(window.stride) > 1
        or is_small
        or _narrows(window, weight.shape[0] // groups, weight.shape[1])
    ):
        return _scatter(output, weight, window, sizes, groups)
    return correlate(output, *_reversed(weight, window, groups), sizes, groups)


def _depthwise_weight_gradient(input: Tensor, grad: Tensor, window: Window) -> Tensor:
    rank, positions = window.rank, grad.shape[2:]
    if has_channels_last(input) or (typical(positions[-1]) < 16 and input.shape[1] >= 32):
        input, grad = with_channels_last(input), with_channels_last(grad)
    terms = windows_of(input, window, positions) * for_each_tap(grad, rank)
    # Short sums come first, since long ones are carried in double precision at half the speed.
    first = 1 if has_channels_last(input) and typical(math.prod(positions)) > 512 else rank
    return over_positions(_sum, terms, [*range(-first, 0)]).sum((0, *range(first - rank, 0)))


def weight_gradient(
    input: Tensor, grad: Tensor, shape: Ints, window: Window, groups: int
) -> Tensor:
    """Return the gradient of `correlate`'s weight, which has the given shape."""
    rank, positions, outputs = window.rank, grad.shape[2:], shape[0] // groups
    is_by_tiles = winograd.is_faster(input, outputs, window, positions, groups)
    area, by_pixel = math.prod(positions), _is_by_pixel(input, groups)
    # A product for each example is worthwhile only while it is smaller than its columns.
    merge_batch = typical(area) < max(MIN_POSITIONS, outputs)
    shares = local.tracer is not None and not merge_batch and window.stride[0] == 1 < window.size[0]
    shares = shares and math.prod(shape[1:]) // window.size[0] >= MIN_LINE

    def of_slice(part: Tensor, grad: Tensor) -> Tensor:
        if is_by_tiles:
            return winograd.weight_gradient(part, grad, window)
        if _is_depthwise(shape, groups):
            return _depthwise_weight_gradient(part, grad, window).unsqueeze(1)
        geometry = _without_taps_along(0, window, positions) if shares else (window, positions)
        columns = _matrices(windows_of(part, *geometry), rank, groups, merge_batch, by_pixel)
        grads = _matrices(grad, rank, groups, merge_batch, _is_by_pixel(grad, groups))
        # [batch, groups, shared taps, rows, positions]
        if shares:
            step = window.dilation[0] * math.prod(positions[1:])
            columns = columns.unfold(3, area, step).transpose(2, 3)
        else:
            columns = columns.unsqueeze(2)
        # Either the columns or the result must be transposed, and it should be the smaller.
        is_wide = typical(grads.shape[3]) < outputs
        total = _product(columns, grads.unsqueeze(2).mT, is_wide)
        total = (total.squeeze(0) if merge_batch else total.sum(0)).permute(0, 3, 1, 2)
        taps = window.size[1:] if shares else window.size
        if by_pixel:
            return total.reshape(outputs, *window.size, -1).movedim(-1, 1)
        return total.unflatten(3, (-1, *taps)).transpose(2, 3).reshape(shape)

    each = input.shape[1] * window.taps * area
    return functools.reduce(aten.add, _in_slices(of_slice, each, input, grad))
