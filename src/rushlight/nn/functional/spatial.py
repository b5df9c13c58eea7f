"""Padding, resizing, sampling on grids, and shuffles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.nn import grids
from rushlight._ops.nn.resampling import UPSAMPLERS, scaled_sizes

__all__ = [
    "GRID_SAMPLE_INTERPOLATION_MODES", "GRID_SAMPLE_PADDING_MODES", "affine_grid",
    "channel_shuffle", "grid_sample", "interpolate", "native_channel_shuffle", "pad",
    "pixel_shuffle", "pixel_unshuffle", "upsample", "upsample_bilinear", "upsample_nearest",
]  # fmt: skip

GRID_SAMPLE_INTERPOLATION_MODES = {
    "bilinear": grids.LINEAR,
    "nearest": grids.NEAREST,
    "bicubic": grids.CUBIC,
}
GRID_SAMPLE_PADDING_MODES = {
    "zeros": grids.ZEROS,
    "border": grids.BORDER,
    "reflection": grids.REFLECTION,
}

pad, pixel_shuffle, pixel_unshuffle = aten.pad, aten.pixel_shuffle, aten.pixel_unshuffle
channel_shuffle = native_channel_shuffle = aten.channel_shuffle


def _for_each_dimension(name: str, value: Any, input: Tensor) -> list[Any] | None:
    if value is None:
        return None
    if not isinstance(value, (tuple, list)):
        return [value] * (input.ndim - 2)
    if len(value) != input.ndim - 2:
        raise ValueError(
            f"Input and {name} must have the same number of spatial dimensions, but got "
            f"{list(input.shape[2:])} and {value}. The input is [batch, channels, *spatial]."
        )
    return list(value)


def interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the dimensions after the batch and the channels, to `size` or by `scale_factor`.

    `mode` is "nearest", "nearest-exact", "linear", "bilinear", "bicubic", "trilinear", "lanczos"
    or "area". With `align_corners`, the centres of the outermost elements stay where they are.
    """
    has_corners, rank = mode not in ("nearest", "nearest-exact", "area"), input.ndim - 2
    if align_corners is not None and not has_corners:
        raise ValueError(f"align_corners can only be set with an interpolating mode, not {mode!r}")
    if (size is None) == (scale_factor is None):
        raise ValueError("exactly one of size or scale_factor should be defined")
    if recompute_scale_factor and size is not None:
        raise ValueError("recompute_scale_factor is not meaningful with an explicit size")
    if antialias and (mode, rank, True) not in UPSAMPLERS:
        raise ValueError("Anti-alias needs a 4D input, and bilinear, bicubic or lanczos mode")
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError("Lanczos mode requires antialias=True, and does not take align_corners")
    sizes = _for_each_dimension("size", size, input)
    scales = _for_each_dimension("scale_factor", scale_factor, input)
    if scales is not None and (recompute_scale_factor or mode == "area"):
        sizes, scales = scaled_sizes(input.shape[2:], scales), None
    if mode == "area" and rank in (1, 2, 3):
        return getattr(aten, f"adaptive_avg_pool{rank}d")(input, sizes)
    if (mode, rank, antialias) not in UPSAMPLERS:
        raise NotImplementedError(f"mode {mode!r} is not supported for a {input.ndim}D input")
    operator = getattr(aten, UPSAMPLERS[mode, rank, antialias][0])
    corners = {"align_corners": bool(align_corners)} if has_corners else {}
    return operator(input, sizes, **corners, scale_factors=scales)


def upsample(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """An older name for `interpolate`."""
    return interpolate(input, size, scale_factor, mode, align_corners)


def upsample_nearest(input: Tensor, size: Any = None, scale_factor: Any = None) -> Tensor:
    """An older name for `interpolate` in nearest mode."""
    return interpolate(input, size, scale_factor)


def upsample_bilinear(input: Tensor, size: Any = None, scale_factor: Any = None) -> Tensor:
    """An older name for `interpolate` in bilinear mode, with aligned corners."""
    return interpolate(input, size, scale_factor, "bilinear", True)


def _code(name: str, value: str, codes: dict[str, int]) -> int:
    if value not in codes:
        raise ValueError(f"grid_sample(): expected {name} to be one of {[*codes]}, got {value!r}")
    return codes[value]


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Interpolate `[batch, channels, *size]` at the coordinates `[batch, *new_size, rank]`.

    Coordinates run from -1 to 1 and are ordered x, y, z. `padding_mode` says what lies outside.
    """
    kind = _code("mode", mode, GRID_SAMPLE_INTERPOLATION_MODES)
    outside = _code("padding_mode", padding_mode, GRID_SAMPLE_PADDING_MODES)
    return aten.grid_sampler(input, grid, kind, outside, bool(align_corners))


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """Return the grid with which `grid_sample` applies affine maps to give an output of `size`."""
    rank = len(size) - 2
    if rank not in (2, 3):
        raise NotImplementedError(f"affine_grid only supports 4D and 5D sizes, got {list(size)}")
    if not theta.is_floating_point() or theta.shape[1:] != (rank, rank + 1) or min(size) <= 0:
        raise ValueError(
            f"Expected floating point affine matrices of shape [N, {rank}, {rank + 1}] and a "
            f"positive size, got {theta._spec} and {list(size)}"
        )
    return aten.affine_grid_generator(theta, size, bool(align_corners))
