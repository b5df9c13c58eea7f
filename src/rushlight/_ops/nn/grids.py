"""Sampling at arbitrary coordinates, which run from -1 to 1 and list the last dimension first."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.nn.layouts import MIN_CHANNELS, index_dtype
from rushlight._ops.nn.resampling import cubic
from rushlight._ops.nn.windows import Ints, check_dtype, widened

LINEAR, NEAREST, CUBIC = range(3)
ZEROS, BORDER, REFLECTION = range(3)


def _brought_inside(place: Tensor, size: int, padding_mode: int, align_corners: bool) -> Tensor:
    if padding_mode == ZEROS:
        return place
    low, span = (0, size - 1) if align_corners else (-0.5, size)
    if padding_mode == REFLECTION and span:
        phase = (place - low).abs().fmod(2 * span)
        place = aten.where(phase < span, phase, 2 * span - phase) + low
    # Unlike `clamp`, this has no slope on the border itself, and sends NaN to 0.
    return aten.where(place > 0, aten.where(place < size - 1, place, size - 1), 0)


def _neighbours(
    coordinate: Tensor, size: int, mode: int, padding_mode: int, align_corners: bool
) -> tuple[Tensor, Tensor]:
    """Return the whole-numbered places that samples read in one dimension, and their weights.

    Both have a new first dimension, of taps.
    """
    extent = size - 1 if align_corners else size
    place = (coordinate + 1) * (extent / 2) - (0 if align_corners else 0.5)
    inside = functools.partial(
        _brought_inside, size=size, padding_mode=padding_mode, align_corners=align_corners
    )
    if mode == NEAREST:
        nearest = inside(place).round().unsqueeze(0)
        # The weight is 1, written so that the grid gets a gradient, of zero.
        return nearest.detach(), nearest.nan_to_num().clamp(1, 1)
    place = place if mode == CUBIC else inside(place)
    below = place.detach().floor()
    past, options = place - below, {"dtype": place.dtype, "device": place.device}
    if mode == CUBIC:
        steps = aten.arange(-1, 3, **options).view(4, 1, 1)
        return inside(below + steps), cubic(past - steps)
    steps = aten.arange(2, **options).view(2, 1, 1)
    return below + steps, past * (2 * steps - 1) + (1 - steps)


@fused(
    "_grid_taps(Tensor grid, int[] size, int mode, int padding_mode, bool align_corners)"
    " -> (Tensor, Tensor)",
    variants="",
    samples=lambda make: [(make(2, 3, 2), [3, 4], mode, mode, True) for mode in range(3)],
)
def grid_taps(grid: Tensor, size: Ints, *options: Any) -> tuple[Tensor, Tensor]:
    """Return the flat index, or -1 outside, and the weight of each `[tap, batch, sample]`."""
    dtype, parts = index_dtype(math.prod(size)), []
    # Places and weights keep the grid's precision, however low, so that they round as PyTorch's do.
    for dim, (coordinate, count) in enumerate(zip(grid.unbind(-1)[::-1], size)):
        places, weights = _neighbours(coordinate.contiguous(), count, *options)
        shape = (len(places), *(1,) * (len(size) - dim - 1), *coordinate.shape)
        places = widened(places).view(shape)
        inside = (places >= 0) & (places < count)
        offsets = aten.where(inside, places, 0).to(dtype) * math.prod(size[dim + 1 :])
        parts.append((offsets, inside, weights.view(shape)))
    index, inside, weight = map(
        functools.reduce, (aten.add, aten.bitwise_and, aten.mul), zip(*parts)
    )
    return aten.where(inside, index, -1).flatten(0, -3), widened(weight).flatten(0, -3)


def _by_pixel(planes: Tensor) -> bool:
    """With enough channels it pays to put them last, where each lookup finds a whole vector."""
    return planes.shape[1] >= MIN_CHANNELS


def _arranged(by_pixel: bool, planes: Tensor, *taps: Tensor) -> list[Tensor]:
    """Return `[batch, channels, samples]`, and taps that broadcast to it, perhaps transposed."""
    if by_pixel:
        return [planes.mT.contiguous(), *(x.unsqueeze(3) for x in taps)]
    return [planes, *(x.unsqueeze(2) for x in taps)]


def _indexable(planes: Tensor, by_pixel: bool) -> Tensor:
    return planes.unsqueeze(0).transpose(0, 2 if by_pixel else 3).unsqueeze(1)


def _looked_up(planes: Tensor, index: Tensor, by_pixel: bool) -> Tensor:
    return aten.where(index < 0, 0, aten._take(_indexable(planes, by_pixel), [index]))


def _tap_samples(make: Any) -> tuple[Tensor, ...]:
    return make(2, 3, 5), make(4, 2, 6, dtype=dtypes.int32, low=-1, high=5), make(4, 2, 6)


@fused(
    "_weigh_taps(Tensor planes, Tensor index, Tensor weight) -> Tensor",
    variants="",
    samples=lambda make: [_tap_samples(make)],
)
def weigh_taps(planes: Tensor, index: Tensor, weight: Tensor) -> Tensor:
    """Return `[batch, channels, samples]` from flat planes and the results of `_grid_taps`."""
    check_dtype(planes)
    check_dtype(weight)
    by_pixel = _by_pixel(planes)
    planes, index, weight = _arranged(by_pixel, planes, index, weight)
    total = (_looked_up(planes, index, by_pixel) * weight).sum(0)
    return (total.mT if by_pixel else total).contiguous()


@fused(
    "_weigh_taps_backward(Tensor grad, Tensor planes, Tensor index, Tensor weight, bool[2] wanted)"
    " -> (Tensor, Tensor)",
    variants="",
    samples=lambda make: [(make(2, 3, 6), *_tap_samples(make), [True] * 2)],
)
def weigh_taps_backward(
    grad: Tensor, planes: Tensor, index: Tensor, weight: Tensor, wanted: Sequence[bool]
) -> Any:
    """Return the gradients of `_weigh_taps`'s planes and weights."""
    by_pixel, of_planes, of_weight = _by_pixel(planes), None, None
    (grad,), (planes, index, weight) = (
        _arranged(by_pixel, grad),
        _arranged(by_pixel, planes, index, weight),
    )
    if wanted[0]:
        total, shares = planes.new_zeros(planes.shape), aten.where(index < 0, 0, grad * weight)
        aten._put_(_indexable(total, by_pixel), [index], shares, "add")
        of_planes = (total.mT if by_pixel else total).contiguous()
    if wanted[1]:
        of_weight = (_looked_up(planes, index, by_pixel) * grad).sum(3 if by_pixel else 2)
    return of_planes, of_weight


weigh_taps.derivative("planes", "weight")(
    lambda grad, planes, index, weight, needs: weigh_taps_backward(
        grad, planes, index, weight, needs
    )
)


def _check(input: Tensor, grid: Tensor, mode: int, padding_mode: int) -> None:
    rank = input.ndim - 2
    if rank not in (2, 3) or grid.ndim != input.ndim or grid.shape[-1] != rank:
        raise RuntimeError(
            f"expected a 4D or 5D input and a grid of the same rank, with a coordinate for each "
            f"spatial dimension, got {list(input.shape)} and {list(grid.shape)}"
        )
    if grid.shape[0] != input.shape[0] or grid.dtype is not input.dtype or 0 in input.shape[2:]:
        raise RuntimeError(
            f"expected non-empty spatial dimensions, and the same batch size and dtype in input "
            f"and grid, got {input._spec} and {grid._spec}"
        )
    if mode not in range(3) or padding_mode not in range(3):
        raise RuntimeError(f"unknown interpolation mode {mode} or padding mode {padding_mode}")
    if mode == CUBIC and rank == 3:
        raise RuntimeError("bicubic interpolation only supports 4D input")
    check_dtype(input)


def grid_sampler(
    input: Tensor, grid: Tensor, mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    """Interpolate `[batch, channels, *size]` at the coordinates `[batch, *new_size, rank]`."""
    _check(input, grid, mode, padding_mode)
    taps = grid_taps(grid.flatten(1, -2), input.shape[2:], mode, padding_mode, align_corners)
    total = weigh_taps(widened(input).flatten(2), *taps)
    return total.unflatten(2, grid.shape[1:-1]).to(input.dtype)


def _grid_samples(rank: int) -> Any:
    return lambda make: [
        (make(2, 2, *[3] * rank), make(2, *[2] * rank, rank), mode, mode, bool(mode % 2))
        for mode in range(5 - rank)
    ]


for _name, _rank in (("grid_sampler", 2), ("grid_sampler_2d", 2), ("grid_sampler_3d", 3)):
    fused(
        f"{_name}(Tensor input, Tensor grid, int interpolation_mode, int padding_mode,"
        " bool align_corners) -> Tensor",
        autocast="float32",
        samples=_grid_samples(_rank),
    )(grid_sampler)


@composite(
    "affine_grid_generator(Tensor theta, SymInt[] size, bool align_corners) -> Tensor",
    samples=lambda make: [(make(2, 2, 3), [2, 1, 3, 4], False), (make(1, 3, 4), [1] * 5, True)],
)
def affine_grid_generator(theta: Tensor, size: Ints, align_corners: bool) -> Tensor:
    """Return the images, under a batch of affine maps, of the coordinates of every element."""
    rank = len(size) - 2
    if rank not in (2, 3) or theta.shape != (size[0], rank, rank + 1):
        raise RuntimeError(
            f"expected theta of shape [N, 2, 3] for a 4D size or [N, 3, 4] for a 5D one, "
            f"got {list(theta.shape)} for {list(size)}"
        )
    *slopes, grid = widened(theta).view(size[0], *(1,) * rank, rank, rank + 1).unbind(-1)
    for at, (count, slope) in enumerate(zip(size[:1:-1], slopes)):
        steps = aten.arange(count, dtype=slope.dtype, device=theta.device)
        coordinates = (2 * steps - (count - 1)) / max(count - align_corners, 1)
        grid = grid + coordinates.view(count, *(1,) * (at + 1)) * slope
    return grid.to(theta.dtype).contiguous()
