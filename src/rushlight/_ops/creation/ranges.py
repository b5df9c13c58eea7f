"""Evenly spaced numbers, identity matrices and other small patterns."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, strides_in_order
from rushlight._core.tensor import Tensor
from rushlight._ops.creation.factories import OPTIONS, empty_dense, full, new_spec
from rushlight._ops.declare import composite, fused
from rushlight._ops.shapes.remembering import remembered


@composite(
    f"scalar_tensor(Scalar s, *, {OPTIONS}) -> Tensor", samples=lambda make: [(2,)], tags="core"
)
def scalar_tensor(s: Any, dtype: DType | None, *options: Any) -> Tensor:
    """Return a 0-dim tensor, of the default dtype unless another is given."""
    return full.code.boxed((), s, dtype or dtypes.defaults.floating, *options)


@composite(
    f"empty_permuted(SymInt[] size, int[] physical_layout, *, {OPTIONS}) -> Tensor",
    samples=lambda make: [([2, 3, 4], [2, 0, 1])],
    tags="nondeterministic_bitwise",
)
def empty_permuted(size: Sequence[int], physical_layout: Sequence[int], *options: Any) -> Tensor:
    """Return an uninitialised tensor with its dimensions in memory in the order given."""
    return empty_dense.code.boxed(size, _strides_of(size, physical_layout), *options)


@remembered
def _strides_of(size: Sequence[int], physical_layout: Sequence[int]) -> tuple[int, ...]:
    if sorted(physical_layout) != list(range(len(size))):
        raise RuntimeError(
            f"physical_layout {list(physical_layout)} must list each of {len(size)} dimensions once"
        )
    return strides_in_order(size, physical_layout)


@composite(f"eye(SymInt n, *, {OPTIONS}) -> Tensor", samples=lambda make: [(3,)])
def eye(n: int, *options: Any) -> Tensor:
    """Return an identity matrix."""
    return rectangular_eye.code.boxed(n, n, *options)


@fused(f"eye.m(SymInt n, SymInt m, *, {OPTIONS}) -> Tensor", samples=lambda make: [(2, 3), (0, 1)])
def rectangular_eye(n: int, m: int, dtype: DType | None, *options: Any) -> Tensor:
    """Return a matrix with ones on its diagonal and zeros elsewhere."""
    if min(n, m) < 0:
        raise RuntimeError(f"n and m must be greater or equal to 0, got {n} and {m}")
    result = scalar_tensor.body(0, dtype, *options).expand(n, m).contiguous()
    result.diagonal().fill_(1)
    return result


def _range_spec(ends: Sequence[Any], steps: int, dtype: DType | None, *options: Any) -> Spec:
    if steps < 0:
        raise RuntimeError(f"number of steps must be non-negative, got {steps}")
    if any(isinstance(end, Tensor) and end.ndim for end in ends):
        raise RuntimeError("only supports 0-dimensional start and end tensors")
    if any(dtypes.result_type([end]).is_complex for end in ends):
        if dtype is not None and not dtype.is_complex:
            raise RuntimeError(f"a complex start or end cannot be cast to dtype {dtype}")
        dtype = dtype or dtypes.defaults.floating.to_complex()
    if dtype is dtypes.bool and steps > 1:
        raise NotImplementedError(f"not implemented for {dtype}")
    return new_spec((steps,), dtype, *options)


def _spaced(ends: Sequence[Any], spec: Spec, rounded: DType) -> Tensor:
    """Return double-precision points, counted from the nearer end so that both ends are exact."""
    wide = dtypes.complex128 if spec.dtype.is_complex else dtypes.float64
    steps, places = spec.numel, aten.arange(spec.numel, device=spec.device)
    start, end = (
        x.to(rounded) if isinstance(x, Tensor) else places.new_full((), x, dtype=rounded)
        for x in ends
    )
    if steps == 1:
        return start.to(wide).view(1)
    precision = dtypes.for_arithmetic(rounded) if rounded.is_inexact else wide
    step = ((end.to(precision) - start.to(precision)) / (steps - 1)).to(wide)
    first_half = places < steps // 2
    offsets = aten.where(first_half, places, places - (steps - 1)).to(wide)
    return offsets * step + aten.where(first_half, start.to(wide), end.to(wide))


def _linspace(start: Any, end: Any, steps: int, *options: Any) -> Tensor:
    """Return `steps` evenly spaced numbers from `start` to `end`."""
    spec = _range_spec((start, end), steps, *options)
    return _spaced((start, end), spec, spec.dtype).to(spec.dtype)


def _logspace(start: Any, end: Any, steps: int, base: float, *options: Any) -> Tensor:
    """Return `base` to the power of `steps` evenly spaced numbers from `start` to `end`."""
    spec = _range_spec((start, end), steps, *options)
    rounded = spec.dtype if steps > 1 else dtypes.promote_types(spec.dtype, dtypes.float64)
    return aten.pow(base, _spaced((start, end), spec, rounded)).to(spec.dtype)


def _declare_spaced(name: str, extra: str, body: Callable[..., Tensor], *kinds: str) -> None:
    def samples(make: Any) -> list[tuple[Any, ...]]:
        return [(*(make() if kind == "Tensor" else at for at, kind in enumerate(kinds)), 5)]

    overload = f".{'_'.join(kinds)}" if "Tensor" in kinds else ""
    parameters = f"{kinds[0]} start, {kinds[1]} end, int steps{extra}, *, {OPTIONS}"
    fused(f"{name}{overload}({parameters}) -> Tensor", constant="start end", samples=samples)(body)


for _start in ("Scalar", "Tensor"):
    for _end in ("Scalar", "Tensor"):
        _declare_spaced("linspace", "", _linspace, _start, _end)
        _declare_spaced("logspace", ", float base=10.", _logspace, _start, _end)


@composite(
    f"range.step(Scalar start, Scalar end, Scalar step=1, *, {OPTIONS}) -> Tensor",
    samples=lambda make: [(1, 4), (0, 1, 0.25)],
)
def closed_range(start: Any, end: Any, step: Any, *options: Any) -> Tensor:
    """Return the numbers from `start` to `end` inclusive, `step` apart. Prefer `arange`."""
    warnings.warn("torch.range is deprecated; use torch.arange, which excludes `end`", stacklevel=3)
    if not step or (end - start) * step < 0:
        raise RuntimeError(f"step {step} must be nonzero and lead from {start} to {end}")
    spec = new_spec((math.floor((end - start) / step) + 1,), *options)
    places = aten.arange(spec.numel, dtype=dtypes.float64, device=spec.device)
    return (places * step + start).to(spec.dtype)
