"""Sampling at arbitrary coordinates, which run from -1 to 1 and list the last dimension first."""

from __future__ import annotations

import functools
import itertools
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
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
) -> list[tuple[Tensor, Tensor]]:
    """Return the whole-numbered places that a sample reads in one dimension, with their weights."""
    extent = size - 1 if align_corners else size
    place = (coordinate + 1) * (extent / 2) - (0 if align_corners else 0.5)
    inside = functools.partial(
        _brought_inside, size=size, padding_mode=padding_mode, align_corners=align_corners
    )
    if mode == NEAREST:
        nearest = inside(place).round()
        # The weight is 1, written so that the grid gets a gradient, of zero.
        return [(nearest, nearest.nan_to_num().clamp(1, 1))]
    place = place if mode == CUBIC else inside(place)
    below = place.detach().floor()
    past = place - below
    if mode == CUBIC:
        return [(inside(below + step), cubic(past - step)) for step in (-1, 0, 1, 2)]
    return [(below, 1 - past), (below + 1, past)]


def _check(input: Tensor, grid: Tensor, mode: int, padding_mode: int) -> None:
    rank = input.ndim - 2
    if rank not in (2, 3) or grid.ndim != input.ndim or grid.shape[-1] != rank:
        raise RuntimeError(
            f"expected a 4D or 5D input and a grid of the same rank, with a coordinate for each "
            f"spatial dimension, got {list(input.shape)} and {list(grid.shape)}"
        )
    if len(grid) != len(input) or grid.dtype is not input.dtype or 0 in input.shape[2:]:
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
    sizes = input.shape[2:]
    # Places and weights keep the grid's precision, however low, so that they round as PyTorch's do.
    coordinates = grid.flatten(1, -2).unsqueeze(1).unbind(-1)[::-1]
    choices = []
    for coordinate, size in zip(coordinates, sizes):
        neighbours = _neighbours(coordinate, size, mode, padding_mode, align_corners)
        choices.append([
            (place.long().clamp(0, size - 1), (place >= 0) & (place < size), weight)
            for place, weight in neighbours
        ])  # fmt: skip
    planes = widened(input).movedim((0, 1), (-2, -1)).unsqueeze(-1)

    def term(corner: Any) -> Tensor:
        places, insides, weights = zip(*corner)
        values = aten.where(
            functools.reduce(aten.bitwise_and, insides), aten._take(planes, places), 0
        )
        return values * functools.reduce(aten.mul, weights)

    total = functools.reduce(aten.add, map(term, itertools.product(*choices)))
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
