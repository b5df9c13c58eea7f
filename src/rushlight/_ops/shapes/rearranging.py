"""Copies whose elements are reversed, rotated, repeated or padded."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._compiler import loops
from rushlight._core import devices
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, wrap_dim, wrap_dims
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.shapes.joining import format_of

Ints = Sequence[int]


def _matrix(make: Any) -> list[tuple[Any, ...]]:
    return [(make(3, 4),)]


@primitive(
    "flip(Tensor self, int[] dims) -> Tensor",
    samples=lambda make: [(make(2, 3, 4), [0, -1]), (make(3, 2).t(), [1]), (make(), [0])],
    tags="core",
)
def flip(self: Spec, dims: Ints) -> Spec:
    """Return a copy with the order of `dims` reversed."""
    wrap_dims(dims, self.ndim)
    return self.like()


flip.kernel(lambda self, dims: np.flip(self, dims if self.ndim else ()))
flip.derivative("self")(lambda grad, dims: grad.flip(dims))


@flip.lowering
def _lower_flip(result: loops.Operand, self: loops.Operand, dims: Ints) -> Any:
    shape, strides = self.shape, self.spec.strides
    dims = wrap_dims(dims, len(shape)) if shape else ()
    access = self.at([0 if dim in dims else stride for dim, stride in enumerate(strides)])
    access = access._replace(lookups=tuple((shape[dim], strides[dim]) for dim in dims))
    places = [
        loops.apply("sub", -1, loops.position([int(at == dim) for at in range(len(shape))]))
        for dim in dims
    ]
    return [loops.assign(result, loops.load(access, *places))]


def _flip_one(self: Tensor, dim: int) -> Tensor:
    if self.ndim <= dim:
        raise RuntimeError(f"Input must be >= {dim + 1}-d, got {self.ndim}-d")
    return self.flip(dim)


@composite("flipud(Tensor self) -> Tensor", samples=_matrix)
def flipud(self: Tensor) -> Tensor:
    """Return a copy with the rows in reverse order."""
    return _flip_one(self, 0)


@composite("fliplr(Tensor self) -> Tensor", samples=_matrix)
def fliplr(self: Tensor) -> Tensor:
    """Return a copy with the columns in reverse order."""
    return _flip_one(self, 1)


@composite(
    "rot90(Tensor self, int k=1, int[] dims=[0, 1]) -> Tensor",
    samples=lambda make: [(make(2, 3), k) for k in range(4)],
)
def rot90(self: Tensor, k: int, dims: Ints) -> Tensor:
    """Return a copy turned `k` quarters, from the first of `dims` towards the second."""
    if len(dims) != 2 or not all(-self.ndim <= dim < self.ndim for dim in dims):
        raise RuntimeError(f"expected 2 rotation dims of a {self.ndim}-d tensor, got {list(dims)}")
    first, second = wrap_dims(dims, self.ndim)
    if k % 2:
        return self.flip(second if k % 4 == 1 else first).transpose(first, second)
    return self.flip(dims) if k % 4 else self.clone(memory_format=devices.contiguous_format)


@fused(
    "roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor",
    samples=lambda make: [(make(3, 4), [1, -2], [0, 1]), (make(2, 3), [2])],
)
def roll(self: Tensor, shifts: Ints, dims: Ints) -> Tensor:
    """Return a copy shifted cyclically along `dims`, or as a flat vector if there are none."""
    if not dims and len(shifts) == 1:
        return roll.body(self.reshape(-1), shifts, (0,)).view(self.shape)
    if not shifts or len(shifts) != len(dims):
        raise RuntimeError(f"shifts {list(shifts)} and dimensions {list(dims)} must align")
    for shift, dim in zip(shifts, dims):
        if self.numel():
            size = self.size(dim)
            cut = -shift % size
            self = aten.cat([self.narrow(dim, cut, size - cut), self.narrow(dim, 0, cut)], dim)
    return self


roll.derivative("self")(lambda grad, shifts, dims: grad.roll([-n for n in shifts], dims))


def _interleaved(first: Ints, second: Ints) -> tuple[int, ...]:
    return tuple(itertools.chain(*zip(first, second)))


@fused(
    "repeat(Tensor self, SymInt[] repeats) -> Tensor",
    variants="method",
    samples=lambda make: [(make(2, 3), [2, 1, 2]), (make(), []), (make(2), [0])],
    tags="core",
)
def repeat(self: Tensor, repeats: Ints) -> Tensor:
    """Return copies side by side, as many along each dimension as `repeats` says."""
    if len(repeats) < self.ndim or min(repeats, default=0) < 0:
        raise RuntimeError(
            f"repeats {list(repeats)} must be non-negative, and no fewer than the {self.ndim} "
            f"dimensions of the tensor"
        )
    shape = (1,) * (len(repeats) - self.ndim) + self._spec.shape
    result = self.new_empty([count * size for count, size in zip(repeats, shape)])
    copies = result.view(_interleaved(repeats, shape))
    copies.copy_(self.view(_interleaved([1] * len(shape), shape)))
    return result


@repeat.derivative("self")
def _repeat_gradient(grad: Tensor, self_spec: Spec, repeats: Ints) -> Tensor:
    shape = (1,) * (len(repeats) - self_spec.ndim) + self_spec.shape
    copies = grad.reshape(_interleaved(repeats, shape))
    return copies.sum(tuple(range(0, copies.ndim, 2))).reshape(self_spec.shape)


@composite(
    "tile(Tensor self, SymInt[] dims) -> Tensor",
    samples=lambda make: [(make(2, 3), [2]), (make(2), [2, 2])],
)
def tile(self: Tensor, dims: Ints) -> Tensor:
    """Like `repeat`, but leading dimensions that `dims` leaves out are kept as they are."""
    return self.repeat((1,) * (self.ndim - len(dims)) + tuple(dims))


@fused(
    "constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor",
    variants="function",
    samples=lambda make: [(make(2, 3), [1, 2], 1), (make(3, 4), [-1, 2, 1, -2])],
    tags="core",
)
def constant_pad_nd(self: Tensor, pad: Ints, value: Any) -> Tensor:
    """Add `value` before and after dimensions, from the last back. A negative amount cuts."""
    if len(pad) % 2 or len(pad) > 2 * self.ndim:
        raise RuntimeError(
            f"Length of pad must be even and at most twice the {self.ndim} dimensions of the "
            f"input, got {list(pad)}"
        )
    shape, kept, inside = list(self.shape), self, []
    for back, (before, after) in enumerate(zip(pad[::2], pad[1::2]), 1):
        dim = wrap_dim(-back, self.ndim)
        length = shape[dim] + min(before, 0) + min(after, 0)
        if length < 0:
            raise RuntimeError(f"padding {before}, {after} cuts more than the size {shape[dim]}")
        kept = kept if length == shape[dim] else kept.narrow(dim, max(-before, 0), length)
        shape[dim] += before + after
        inside.append((dim, max(before, 0), length))
    layout = format_of([self._spec])
    result = aten.empty(shape, dtype=self.dtype, device=self.device, memory_format=layout)
    place = result.fill_(value)
    for dim, start, length in inside:
        place = place if length == shape[dim] else place.narrow(dim, start, length)
    place.copy_(kept)
    return result


constant_pad_nd.derivative("self")(lambda grad, pad: constant_pad_nd(grad, [-n for n in pad]))
