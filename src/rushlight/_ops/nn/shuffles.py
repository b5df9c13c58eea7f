"""Rearrangements between channels and space."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._ops.declare import fused
from rushlight._ops.nn.layouts import laid_out_like


def _check(self: Tensor, name: str, factor: int) -> None:
    if self.ndim < 3 or factor < 1:
        raise RuntimeError(
            f"expects an input with at least 3 dimensions and a positive {name}, "
            f"got {list(self.shape)} and {factor}"
        )


def _permute_last(self: Tensor, *order: int) -> Tensor:
    lead = self.ndim - len(order)
    return self.permute(*range(lead), *[lead + dim for dim in order])


@fused(
    "pixel_shuffle(Tensor self, int upscale_factor) -> Tensor",
    variants="function",
    samples=lambda make: [(make(2, 8, 2, 3), 2)],
)
def pixel_shuffle(self: Tensor, upscale_factor: int) -> Tensor:
    """Rearrange `[..., C * r * r, H, W]` into `[..., C, H * r, W * r]`."""
    _check(self, "upscale_factor", r := upscale_factor)
    *batch, channels, height, width = self.shape
    if channels % (r * r):
        raise RuntimeError(f"the {channels} channels must be divisible by {r} squared")
    blocks = _permute_last(self.unflatten(-3, (channels // (r * r), r, r)), 2, 0, 3, 1)
    result = blocks.reshape(*batch, channels // (r * r), height * r, width * r)
    return laid_out_like(result, self._spec)


@fused(
    "pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor",
    variants="function",
    samples=lambda make: [(make(2, 2, 4, 6), 2)],
)
def pixel_unshuffle(self: Tensor, downscale_factor: int) -> Tensor:
    """Rearrange `[..., C, H * r, W * r]` into `[..., C * r * r, H, W]`."""
    _check(self, "downscale_factor", r := downscale_factor)
    *lead, height, width = self.shape
    if height % r or width % r:
        raise RuntimeError(f"height {height} and width {width} must be divisible by {r}")
    blocks = _permute_last(self.reshape(*lead, height // r, r, width // r, r), 1, 3, 0, 2)
    return laid_out_like(blocks.flatten(-5, -3), self._spec)


pixel_shuffle.derivative("self")(lambda grad, upscale_factor: pixel_unshuffle(grad, upscale_factor))
pixel_unshuffle.derivative("self")(
    lambda grad, downscale_factor: pixel_shuffle(grad, downscale_factor)
)


@fused(
    "channel_shuffle(Tensor self, SymInt groups) -> Tensor",
    variants="function",
    aliases="native_channel_shuffle",
    samples=lambda make: [(make(2, 6, 2), 3)],
)
def channel_shuffle(self: Tensor, groups: int) -> Tensor:
    """Split the channels into groups, and interleave those."""
    _check(self, "number of groups", groups)
    channels = self.shape[1]
    if channels % groups:
        raise RuntimeError(f"Number of channels must be divisible by groups: {channels}, {groups}")
    interleaved = self.unflatten(1, (groups, channels // groups)).transpose(1, 2)
    return laid_out_like(interleaved.flatten(1, 2), self._spec)


channel_shuffle.derivative("self")(
    lambda grad, groups: channel_shuffle(grad, grad.shape[1] // groups or 1)
)
