"""Resizing, one dimension after another: each new element is a weighted sum of a few old ones."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rushlight._core import dtypes, symbolic
from rushlight._core.devices import Device
from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.sizes import typical
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.nn.layouts import MIN_CHANNELS, has_channels_last, index_dtype, laid_out_like
from rushlight._ops.nn.windows import WINDOWS_COST, Ints, check_dtype, check_planes

Scales = Sequence[float] | None
# Up to this height plus width, PyTorch's nearest mode ignores a scale that keeps or doubles a size.
SMALL_IMAGE = 128


class Axis(NamedTuple):
    """One dimension of a resizing."""

    size: int
    new_size: int
    scale: float  # The factor that the user gave, or 0 to follow the sizes.
    align_corners: bool
    dtype: DType
    device: Device

    @property
    def step(self) -> float:
        """The distance between new elements, measured in old ones."""
        if self.align_corners:
            return (self.size - 1) / (self.new_size - 1) if self.new_size > 1 else 0.0
        return 1 / self.scale if self.scale > 0 else self.size / self.new_size

    def counting(self, count: int) -> Tensor:
        return aten.arange(count, dtype=self.dtype, device=self.device)

    def sources(self) -> Tensor:
        """Return the old coordinate of each new element."""
        new = self.counting(self.new_size)
        return new * self.step if self.align_corners else (new + 0.5) * self.step - 0.5

    def clamped(self, coordinates: Tensor) -> Tensor:
        return coordinates.to(index_dtype(2 * self.size)).clamp(0, self.size - 1)


# The old coordinates that new elements read and their weights, each as `[taps, new_size]`.
Taps = tuple[Tensor, Tensor | None]


def cubic(distance: Tensor, sharpness: float = -0.75) -> Tensor:
    """Return Keys's cubic convolution kernel."""
    x, a = distance.abs(), sharpness
    near, far = ((a + 2) * x - (a + 3)) * x * x + 1, ((a * x - 5 * a) * x + 8 * a) * x - 4 * a
    return aten.where(x <= 1, near, aten.where(x <= 2, far, 0))


def _tent(distance: Tensor) -> Tensor:
    return (1 - distance.abs()).clamp(min=0)


def _lanczos(distance: Tensor) -> Tensor:
    return aten.where(distance.abs() < 3, distance.sinc() * (distance / 3).sinc(), 0)


def _nearest(offset: float) -> Callable[[Axis], Taps]:
    def taps(axis: Axis) -> Taps:
        # Single precision decides the ties, whatever the input's dtype.
        new = axis._replace(dtype=dtypes.float32).counting(axis.new_size)
        return axis.clamped((new + offset) * axis.step).unsqueeze(0), None

    return taps


def _linear_taps(axis: Axis) -> Taps:
    sources = axis.sources().clamp(0, axis.size - 1)
    places = sources.floor() + axis.counting(2).unsqueeze(1)
    return axis.clamped(places), _tent(places - sources)


def _cubic_taps(axis: Axis) -> Taps:
    sources = axis.sources()
    places = sources.floor() + (axis.counting(4).unsqueeze(1) - 1)
    return axis.clamped(places), cubic(places - sources)


def _filtered(kernel: Callable[[Tensor], Tensor], radius: int) -> Callable[[Axis], Taps]:
    """Antialiasing: the kernel is stretched to cover all that a new element stands for."""

    def taps(axis: Axis) -> Taps:
        stretch = max(axis.step, 1.0)
        reach = radius * stretch
        centres = (axis.counting(axis.new_size) + 0.5) * axis.step
        count = min(2 * symbolic.derive(math.ceil, reach) + 1, axis.size)
        places = (centres - reach + 0.5).floor().clamp(min=0) + axis.counting(count).unsqueeze(1)
        weights = aten.where(places < axis.size, kernel((places - centres + 0.5) / stretch), 0)
        total = weights.sum(0)
        return axis.clamped(places), weights / aten.where(total == 0, 1, total)

    return taps


def adaptive_places(size: int, count: int, device: Device) -> tuple[Tensor, Tensor]:
    """Return the coordinates of `count` adaptive windows, and which of them are not repeats.

    Both are `[taps, count]`. A window with fewer taps than the widest repeats its last one.
    """
    steps = aten.arange(count, device=device)
    starts, lasts = steps * size // count, ((steps + 1) * size - 1) // count
    widest = (size + count - math.gcd(size, count) - 1) // count + 1
    places = starts + aten.arange(widest, device=device).unsqueeze(1)
    return aten.minimum(places, lasts), places <= lasts


def _area_taps(axis: Axis) -> Taps:
    places, inside = adaptive_places(axis.size, axis.new_size, axis.device)
    weights = inside.to(axis.dtype)
    return places, weights / weights.sum(0)


_MODES: dict[str, Callable[[Axis], Taps]] = {
    "nearest": _nearest(0.0),
    "nearest-exact": _nearest(0.5),
    "linear": _linear_taps,
    "cubic": _cubic_taps,
    "area": _area_taps,
    "filtered linear": _filtered(_tent, 1),
    "filtered cubic": _filtered(lambda distance: cubic(distance, -0.5), 2),
    "filtered lanczos": _filtered(_lanczos, 3),
}


def _repeats(axis: Axis, mode: str) -> int:
    """Return how often each element is repeated, if that is all that happens, and otherwise 0."""
    if axis.size == axis.new_size and mode not in ("nearest", "nearest-exact", "cubic"):
        return 1
    factor = axis.new_size // axis.size
    whole = axis.new_size == factor * axis.size and (axis.scale <= 0 or axis.scale == factor)
    return factor if whole and (factor == 1 or mode.startswith("nearest")) else 0


def _taps_along(self: Tensor, dim: int, axis: Axis, mode: str) -> tuple[Any, ...]:
    """Return the taps, shaped to broadcast against `self` with a dimension of taps in front."""
    places, weights = _MODES[mode](axis)
    shape = (len(places), *[axis.new_size if at == dim else 1 for at in range(self.ndim)])
    return places.view(shape), None if weights is None else weights.view(shape)


def _indexable(self: Tensor, dim: int) -> Tensor:
    return self.unsqueeze(0).transpose(0, dim + 1).unsqueeze(1)


def _fixed_point_sum(values: Tensor, weights: Tensor) -> Tensor:
    """Weigh bytes as image libraries do: by 16-bit integers, which decides how halves round."""
    bits = ((2**15 - 0.5) / weights.amax()).log2().ceil() - 1
    one = bits.exp2()
    total = (values * (weights * one + 0.5).floor().int()).sum(0, dtype=dtypes.int32)
    return ((total + one.int() // 2) >> bits.int()).clamp(0, 255).to(dtypes.uint8)


def _resize(self: Tensor, dim: int, axis: Axis, mode: str) -> Tensor:
    if repeats := _repeats(axis, mode):
        shape = (*self.shape[: dim + 1], repeats, *self.shape[dim + 1 :])
        return self.unsqueeze(dim + 1).expand(shape).flatten(dim, dim + 1)
    places, weights = _taps_along(self, dim, axis, mode)
    values = aten._take(_indexable(self, dim), [places])
    if weights is None:
        return values.squeeze(0)
    if self.dtype is dtypes.uint8:
        return _fixed_point_sum(values, weights)
    # An infinity must not reach an element whose window ends before it.
    return aten.where(weights == 0, 0, values * weights).sum(0)


def _resize_adjoint(grad: Tensor, dim: int, axis: Axis, mode: str) -> Tensor:
    if repeats := _repeats(axis, mode):
        return grad if repeats == 1 else grad.unflatten(dim, (axis.size, repeats)).sum(dim + 1)
    places, weights = _taps_along(grad, dim, axis, mode)
    total = grad.new_zeros(*grad.shape[:dim], axis.size, *grad.shape[dim + 1 :])
    shares = grad.unsqueeze(0) if weights is None else grad * weights
    aten._put_(_indexable(total, dim), [places], shares, "add")
    return total


@fused(
    "_resample(Tensor self, SymInt[] size, str mode, bool align_corners, float[]? scales,"
    " bool adjoint=False) -> Tensor",
    variants="",
    samples=lambda make: [(make(2, 5), [3], mode, False, None) for mode in _MODES],
    numpy_cost=WINDOWS_COST,
)
def resample(
    self: Tensor, size: Ints, mode: str, align_corners: bool, scales: Scales, adjoint: bool
) -> Tensor:
    """Resize the last dimensions, or apply the adjoint of resizing them from `size`."""
    lead = self.ndim - len(size)
    if 0 in size or not self.numel():
        return self.new_zeros(*self.shape[:lead], *size)
    dtype = dtypes.for_arithmetic(self.dtype) if self.dtype.is_inexact else dtypes.float64
    result = self.to(dtype) if adjoint else self
    # Gathers copy whole vectors along the dimensions that follow theirs.
    by_pixel = lead == 2 and has_channels_last(self) and self.shape[1] >= MIN_CHANNELS
    result = result.movedim(1, -1) if by_pixel else result
    order = list(reversed(range(len(size))))
    if self.dtype.is_inexact:  # So the last one's turn is when there is least to do.
        order.sort(
            key=lambda at: (
                at == len(size) - 1 or typical(size[at]) >= typical(self.shape[lead + at])
            )
        )
    for at in order:
        old, new = (self.shape[lead + at], size[at])[:: -1 if adjoint else 1]
        axis = Axis(old, new, scales[at] if scales else 0.0, align_corners, dtype, self.device)
        result = (_resize_adjoint if adjoint else _resize)(result, lead + at - by_pixel, axis, mode)
    result = result.movedim(-1, 1) if by_pixel else result
    return laid_out_like(result.to(self.dtype), self._spec)


@resample.derivative("self")
def _resample_gradient(
    grad: Tensor,
    self_spec: Spec,
    size: Ints,
    mode: str,
    align_corners: bool,
    scales: Scales,
    adjoint: bool,
) -> Tensor:
    return resample(grad, self_spec.shape[-len(size) :], mode, align_corners, scales, not adjoint)


def scaled_sizes(sizes: Ints, scales: Sequence[float]) -> list[int]:
    whole = [int(x) if type(x) is float and x.is_integer() else x for x in scales]
    return [
        symbolic.derive(math.floor, size * scale) if type(scale) is not int else size * scale
        for size, scale in zip(sizes, whole)
    ]


def _declare(name: str, rank: int, mode: str) -> None:
    has_corners = not mode.startswith("nearest")
    corners, sample = ", bool align_corners" * has_corners, [False] * has_corners
    suffixes = ["_d", "_h", "_w"][-rank:] if rank > 1 else [""]
    factors = "".join(f", float? scales{suffix}=None" for suffix in suffixes)

    def options(input_size: Ints, output_size: Ints, rest: Sequence[Any]) -> tuple[Any, ...]:
        scales = tuple([scale or 0.0 for scale in rest[-rank:]])
        if (mode, rank) == ("nearest", 2) and sum(output_size) <= SMALL_IMAGE:
            given = zip(input_size[2:], output_size, scales)
            scales = tuple([0.0 if new in (old, 2 * old) else scale for old, new, scale in given])
        return mode, has_corners and rest[0], scales

    @composite(
        f"{name}(Tensor self, SymInt[{rank}] output_size{corners}{factors}) -> Tensor",
        variants="",
        samples=lambda make: [(make(1, 2, *[3] * rank), [4] * rank, *sample)],
    )
    def to_size(self: Tensor, output_size: Ints, *rest: Any) -> Tensor:
        """Resize each channel of a batch."""
        if self.ndim != rank + 2 or len(output_size) != rank or min(output_size) < 1:
            raise RuntimeError(
                f"expected a {rank + 2}D input and {rank} output sizes greater than 0, "
                f"got {list(self.shape)} and {list(output_size)}"
            )
        check_planes(self, rank)
        check_dtype(self, *[dtypes.uint8] * (rank == 2 or not has_corners))
        return resample.code.boxed(
            self, output_size, *options(self.shape, output_size, rest), False
        )

    @composite(
        f"{name}_backward(Tensor grad_output, SymInt[{rank}] output_size,"
        f" SymInt[{rank + 2}] input_size{corners}{factors}) -> Tensor",
        variants="",
        samples=lambda make: [(make(1, 2, *[4] * rank), [4] * rank, [1, 2, *[3] * rank], *sample)],
    )
    def backward(grad_output: Tensor, output_size: Ints, input_size: Ints, *rest: Any) -> Tensor:
        """Return the gradient of a resizing's input."""
        check_dtype(grad_output)
        if len(input_size) != rank + 2 or grad_output.shape != (*input_size[:2], *output_size):
            raise RuntimeError(
                f"Expected grad_output to have the shape of the output, for sizes "
                f"{list(input_size)} and {list(output_size)}, got {list(grad_output.shape)}"
            )
        return resample(grad_output, input_size[2:], *options(input_size, output_size, rest), True)

    @composite(
        f"{name}.vec(Tensor input, SymInt[]? output_size{corners}, float[]? scale_factors)"
        " -> Tensor",
        variants="",
        samples=lambda make: [(make(1, 2, *[3] * rank), None, *sample, [1.5] * rank)],
    )
    def to_size_or_scale(input: Tensor, output_size: Ints | None, *rest: Any) -> Tensor:
        """Resize each channel of a batch, to a size or by factors."""
        *flags, scales = rest
        if (output_size is None) == (scales is None) or len(output_size or scales or ()) != rank:
            raise RuntimeError(f"expected {rank} of exactly one of output_size and scale_factors")
        output_size = output_size or tuple(scaled_sizes(input.shape[2:], scales))
        return to_size.body(input, output_size, *flags, *(scales or [None] * rank))


# The operator for each of `interpolate`'s modes, by number of dimensions and antialiasing.
UPSAMPLERS = {
    **{("nearest", n, False): (f"upsample_nearest{n}d", "nearest") for n in (1, 2, 3)},
    **{
        ("nearest-exact", n, False): (f"_upsample_nearest_exact{n}d", "nearest-exact")
        for n in (1, 2, 3)
    },
    ("linear", 1, False): ("upsample_linear1d", "linear"),
    ("bilinear", 2, False): ("upsample_bilinear2d", "linear"),
    ("trilinear", 3, False): ("upsample_trilinear3d", "linear"),
    ("bicubic", 2, False): ("upsample_bicubic2d", "cubic"),
    ("bilinear", 2, True): ("_upsample_bilinear2d_aa", "filtered linear"),
    ("bicubic", 2, True): ("_upsample_bicubic2d_aa", "filtered cubic"),
    ("lanczos", 2, True): ("_upsample_lanczos2d_aa", "filtered lanczos"),
}
for _key, (_name, _mode) in UPSAMPLERS.items():
    _declare(_name, _key[1], _mode)
