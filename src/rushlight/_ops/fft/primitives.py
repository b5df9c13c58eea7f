"""The three Fourier primitives: complex to complex, real to complex and complex to real."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, wrap_dims
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import primitive

# The values of `normalization`: the result is divided by the length to half this power.
UNSCALED, BY_ROOT_N, BY_N = range(3)


def _checked_dims(self: Spec, dim: Sequence[int], normalization: int, is_complex: bool) -> Any:
    if self.dtype.to_real() not in (dtypes.float32, dtypes.float64):
        raise RuntimeError(f"Unsupported dtype {self.dtype}")
    if self.dtype.is_complex != is_complex:
        kind = "complex" if is_complex else "real"
        raise RuntimeError(f"expects a {kind} input tensor, but got {self.dtype}")
    if normalization not in range(3):
        raise RuntimeError(f"normalization must be 0, 1 or 2, got {normalization}")
    dims = wrap_dims(dim, self.ndim)
    if not dims or not self.ndim or any(not self.shape[at] for at in dims):
        raise RuntimeError(f"Invalid number of data points in dimensions {list(dim)} of {self}")
    return dims


def scale_of(shape: Sequence[int], dim: Sequence[int], normalization: int) -> float:
    """Return the factor for a transform of a signal of this shape."""
    return math.prod([shape[at] for at in dim]) ** (-normalization / 2)


def _passes(steps: Sequence[tuple[str, int, Spec]], scale: float) -> Callable[..., np.ndarray]:
    """Return a kernel that runs each `(transform, axis, result)` in turn."""
    # The functions of `np.fft` take longer to check their arguments than a small transform takes,
    # and compute an unscaled one in double precision. These are the ufuncs behind them.
    from numpy.fft import _pocketfft_umath as ufuncs  # type: ignore[attr-defined]

    real, calls = steps[0][2].dtype.to_real().numpy, []
    for at, (name, axis, spec) in enumerate(steps):
        shape = None if at and spec is steps[at - 1][2] else spec.shape
        factor, axes = np.array(1 if at else scale, real), [(axis,), (), (axis,)]
        calls.append((getattr(ufuncs, name), factor, axes, shape, spec.dtype.numpy))

    def run(array: np.ndarray, *_: Any) -> np.ndarray:
        for transform, factor, axes, shape, dtype in calls:
            out = array if shape is None else np.empty(shape, dtype)
            array = transform(array, factor, out, axes=axes)
        return array

    return run


def _complex(make: Any) -> Tensor:
    return make(2, 3, 4, dtype=dtypes.complex128)


@primitive(
    "_fft_c2c(Tensor self, SymInt[] dim, int normalization, bool forward) -> Tensor",
    variants="function",
    numpy_cost=3,
    samples=lambda make: [(_complex(make), [2], 0, True), (_complex(make), [0, 1], 1, False)],
)
def c2c(self: Spec, dim: Sequence[int], normalization: int, forward: bool) -> Spec:
    """Return the forward or inverse discrete Fourier transform of a complex tensor."""
    _checked_dims(self, dim, normalization, True)
    return self.new()


@c2c.kernel_factory
def _c2c_kernel(result: Spec, self: Spec, dim: Any, normalization: int, forward: bool) -> Any:
    steps = [("fft" if forward else "ifft", axis, result) for axis in reversed(dim)]
    return _passes(steps, scale_of(self.shape, dim, normalization))


c2c.derivative("self")(
    lambda grad, dim, normalization, forward: c2c(grad, dim, normalization, not forward)
)


@primitive(
    "_fft_r2c(Tensor self, int[] dim, int normalization, bool onesided) -> Tensor",
    variants="function",
    numpy_cost=3,
    samples=lambda make: [
        (make(2, 3, 4, dtype=dtypes.float64), dim, 2, onesided)
        for dim, onesided in [([2], True), ([0, 1], True), ([1], False)]
    ],
    tags="core",
)
def r2c(self: Spec, dim: Sequence[int], normalization: int, onesided: bool) -> Spec:
    """Return the transform of a real tensor; if `onesided`, half of it along the last of `dim`."""
    last, shape = _checked_dims(self, dim, normalization, False)[-1], list(self.shape)
    if onesided:
        shape[last] = shape[last] // 2 + 1
    return self.new(shape, self.dtype.to_complex())


@r2c.kernel_factory
def _r2c_kernel(result: Spec, self: Spec, dim: Any, normalization: int, onesided: bool) -> Any:
    first = f"rfft_n_{'odd' if self.shape[dim[-1]] % 2 else 'even'}" if onesided else "fft"
    steps = [(first, dim[-1], result), *[("fft", axis, result) for axis in dim[:-1]]]
    return _passes(steps, scale_of(self.shape, dim, normalization))


def _multiplicity(like: Tensor, length: int, dim: int) -> Tensor:
    """Return how many terms of the whole spectrum each term of its first half stands for."""
    bins = aten.arange(length // 2 + 1, device=like.device)
    counts = ((bins != 0) & (bins * 2 != length)).to(like.dtype.to_real()) + 1
    return counts.view(-1, *[1] * (like.ndim - 1 - dim % like.ndim))


@r2c.derivative("self")
def _r2c_gradient(
    grad: Tensor, self_spec: Spec, dim: Sequence[int], normalization: int, onesided: bool
) -> Tensor:
    if not onesided:
        return aten.real(c2c(grad, dim, normalization, False))
    length = self_spec.shape[dim[-1]]
    return c2r(grad * _multiplicity(grad, length, dim[-1]).reciprocal(), dim, normalization, length)


@primitive(
    "_fft_c2r(Tensor self, int[] dim, int normalization, SymInt last_dim_size) -> Tensor",
    variants="function",
    numpy_cost=3,
    samples=lambda make: [(_complex(make), [2], 0, 6), (_complex(make), [0, 1], 1, 5)],
    tags="core",
)
def c2r(self: Spec, dim: Sequence[int], normalization: int, last_dim_size: int) -> Spec:
    """Return the real signal whose spectrum's first half, along the last of `dim`, is given."""
    last, shape = _checked_dims(self, dim, normalization, True)[-1], list(self.shape)
    if last_dim_size < 1 or shape[last] != last_dim_size // 2 + 1:
        raise RuntimeError(f"{shape[last]} frequencies do not make {last_dim_size} data points")
    shape[last] = last_dim_size
    return self.new(shape, self.dtype.to_real())


@c2r.kernel_factory
def _c2r_kernel(result: Spec, self: Spec, dim: Any, normalization: int, last_dim_size: int) -> Any:
    steps = [*[("ifft", axis, self.new()) for axis in dim[:-1]], ("irfft", dim[-1], result)]
    return _passes(steps, scale_of(result.shape, dim, normalization))


@c2r.derivative("self")
def _c2r_gradient(grad: Tensor, dim: Any, normalization: int, last_dim_size: int) -> Tensor:
    return r2c(grad, dim, normalization, True) * _multiplicity(grad, last_dim_size, dim[-1])
