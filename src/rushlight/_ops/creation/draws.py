"""The primitives that read the random stream, and the basic variates made from its words.

Everything after the words is ordinary arithmetic, so it fuses with whatever uses the numbers.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import devices, dtypes
from rushlight._core.devices import Device
from rushlight._core.dtypes import DType
from rushlight._core.generator import Generator, default_generator
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, contiguous_strides
from rushlight._core.tensor import Tensor
from rushlight._ops.creation import streams
from rushlight._ops.declare import primitive

Shape = Sequence[int]
SEEDED = "nondeterministic_seeded"
GENERATOR = "Generator? generator=None"
_BLOCK = 16  # Normals are made this many at a time.
# SplitMix64's constants (Steele, Lea and Flood), as signed numbers.
_GOLDEN = 0x9E3779B97F4A7C15 - 2**64
_MIXING = ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64), (31, 1))
# A draw is charged for the arithmetic around it too, so that both turn native at about one time.
_WORDS, _NORMALS, _SHUFFLES = (streams.Tiers(100_000, each) for each in (1, 30, 150))


@primitive(
    f"_random_bits(SymInt[] size, bool wide, {GENERATOR}, Device? device=None) -> Tensor",
    variants="",
    runtime="generator",
    samples=lambda make: [([2, 3], False), ([], True)],
    tags=SEEDED,
)
def random_bits(size: Shape, wide: bool, generator: Any, device: Device | None) -> Spec:
    """Return words of the stream as int32, or pairs of them as int64."""
    return Spec(size, dtypes.int64 if wide else dtypes.int32, devices.backend_of(device))


@random_bits.kernel_factory
def _bits_kernel(result: Spec, size: Shape, wide: bool, *_: Any) -> Any:
    take, dtype = Generator.double_words if wide else Generator.words, result.dtype.numpy
    draw = _WORDS.kernel(
        result.nbytes,
        lambda generator: take(generator, result.numel).view(dtype).reshape(size),
        lambda: streams.native_words(size, result.dtype, result.numel),
    )
    return lambda size, wide, generator, _: draw(generator or default_generator)


def words(size: Shape, wide: bool, generator: Any, device: Device) -> Tensor:
    """Return random bits. A GPU draws one number, and runs SplitMix64 from there in parallel."""
    if device is not devices.CUDA:
        return random_bits.code.boxed(tuple(size), wide, generator, device)
    steps = _laid_out(aten.arange(1, math.prod(size) + 1, device=device), *size)
    bits = steps * _GOLDEN + random_bits.code.boxed((), True, generator, device)
    for shift, factor in _MIXING:
        bits = (bits ^ (bits >> shift & (1 << 64 - shift) - 1)) * factor
    return bits if wide else bits.to(dtypes.int32)


def draw_doubles(generator: Generator, size: Any) -> np.ndarray:
    """Return float64 uniforms in [0, 1), for kernels."""
    return (generator.double_words(math.prod(size)).reshape(size) & (2**53 - 1)) * 2.0**-53


@primitive(
    f"_paired_normals(SymInt[] size, {GENERATOR}, Device? device=None) -> Tensor",
    variants="",
    runtime="generator",
    samples=lambda make: [([3],), ([],)],
    tags=SEEDED,
)
def paired_normals(size: Shape, generator: Any, device: Device | None) -> Spec:
    """Return float64 normals made two at a time. The generator keeps one that is left over."""
    return Spec(size, dtypes.float64, devices.backend_of(device))


@paired_normals.kernel_factory
def _normals_kernel(result: Spec, size: Shape, *_: Any) -> Any:
    draw = _NORMALS.kernel(
        result.numel,
        lambda generator: _draw_normals(result.numel, generator).reshape(size),
        lambda: streams.native_sampler("normal", size, result.numel),
    )
    return lambda size, generator, _: draw(generator or default_generator)


def _draw_normals(count: int, generator: Generator) -> np.ndarray:
    with generator.lock:
        spare = generator.spare_normal
        kept = spare[1 : 1 + int(spare[0])]
        pairs = draw_doubles(generator, ((count - kept.size + 1) // 2, 2))
        radius, angle = np.sqrt(-2 * np.log1p(-pairs[:, 1])), 2 * np.pi * pairs[:, 0]
        pairs[:, 0], pairs[:, 1] = radius * np.cos(angle), radius * np.sin(angle)
        values = np.concatenate([kept, pairs.ravel()])
        spare[:] = (1, values[-1]) if values.size > count else 0
    return values[:count]


def uniforms(size: Shape, dtype: DType, generator: Any, device: Device) -> Tensor:
    """Return uniforms in [0, 1): float64 if `dtype` is, otherwise float32."""
    wide = dtype is dtypes.float64
    digits = 53 if wide else 24
    bits = words(size, wide, generator, device) & (2**digits - 1)
    return bits.to(dtype if wide else dtypes.float32) * 2.0**-digits


def _laid_out(flat: Tensor, *size: int) -> Tensor:
    """Return the first elements in a shape. Unlike `view`, this leaves sizes free to vary."""
    return flat.as_strided(size, contiguous_strides(size))


def _box_muller(flat: Tensor, blocks: int) -> Tensor:
    first, second = _laid_out(flat, blocks, 2, _BLOCK // 2).unbind(1)
    radius, angle = ((1 - first).log() * -2).sqrt(), second * (2 * math.pi)
    return aten.stack([radius * angle.cos(), radius * angle.sin()], 1)


def normals(size: Shape, dtype: DType, generator: Any, device: Device) -> Tensor:
    """Return standard normals for a contiguous tensor of `dtype`, in at least its precision."""
    count = math.prod(size)
    if count < _BLOCK:
        return paired_normals.code.boxed(tuple(size), generator, device)
    blocks = count // _BLOCK
    if blocks * _BLOCK >= count:
        return _laid_out(_box_muller(uniforms((count,), dtype, generator, device), blocks), *size)
    # The last block is drawn afresh, and overlaps the one before it.
    before = count if dtype.itemsize >= 4 else blocks * _BLOCK
    drawn = uniforms((before + _BLOCK,), dtype, generator, device)
    head = _laid_out(_box_muller(drawn, blocks), count - _BLOCK)
    return _laid_out(aten.cat([head, _box_muller(drawn[before:], 1).view(_BLOCK)]), *size)


def integers(size: Shape, low: int, high: int, generator: Any, device: Device) -> Tensor:
    """Return int64 values from `low` up to `high`: a word modulo the range, with no rejection."""
    count = high - low
    bits = words(size, count >= 2**28, generator, device)
    if count == 2**64:
        return bits
    if count & (count - 1) == 0:
        values = (bits & (count - 1)).to(dtypes.int64)
    elif count < 2**28:
        values = (bits.to(dtypes.int64) & (2**32 - 1)) % count
    else:
        values = unsigned_remainder(bits, count)
    return values + low if low else values


@primitive(
    "_unsigned_remainder(Tensor self, int divisor) -> Tensor",
    variants="",
    samples=lambda make: [(make(3, dtype=dtypes.int64), 2**40 + 1)],
)
def unsigned_remainder(self: Spec, divisor: int) -> Spec:
    """Return the remainders of int64 elements that are read as unsigned."""
    return self.new()


unsigned_remainder.kernel(lambda self, divisor: self.view(np.uint64) % np.uint64(divisor))


@primitive(
    f"_permutation(int n, {GENERATOR}, Device? device=None) -> Tensor",
    variants="",
    runtime="generator",
    samples=lambda make: [(5,), (0,)],
    tags=SEEDED,
)
def permutation(n: int, generator: Any, device: Device | None) -> Spec:
    """Return the order that a Fisher-Yates shuffle of `n` elements gives."""
    return Spec((n,), dtypes.int64, devices.backend_of(device))


@permutation.kernel_factory
def _permutation_kernel(result: Spec, n: int, *_: Any) -> Any:
    words = _bits_kernel(Spec((max(n - 1, 0),), dtypes.int32), (max(n - 1, 0),), False)
    shuffle = _SHUFFLES.kernel(
        n, functools.partial(_trace_swaps, n), lambda: streams.native_shuffle(n)
    )
    return lambda n, generator, _: shuffle(words(None, False, generator, None))


def _trace_swaps(n: int, words: np.ndarray) -> np.ndarray:
    # Step i swaps places i and partner[i]. Instead of running the steps in order, work out where
    # each value came from: the latest earlier step with the same partner put it there.
    steps = np.arange(n)
    partner = steps.copy()
    partner[:-1] += words.view(np.uint32) % (n - steps[:-1])
    order = np.argsort(partner, kind="stable")
    repeats = partner[order[1:]] == partner[order[:-1]]
    # What place i holds when its own step comes: follow the steps that moved a value into it.
    moved = steps[partner != steps]
    origin = np.full(n, -1)
    np.maximum.at(origin, partner[moved], moved)
    origin = np.where(origin < 0, steps, origin)
    while not np.array_equal(further := origin[origin], origin):
        origin = further
    partner[order[1:][repeats]] = origin[order[:-1][repeats]]
    return partner
