"""Pooling. Each family is written once, and `_by_rank` makes its one-, two- and three-dimensional
members."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "adaptive_max_pool1d",
    "adaptive_max_pool1d_with_indices", "adaptive_max_pool2d", "adaptive_max_pool2d_with_indices",
    "adaptive_max_pool3d", "adaptive_max_pool3d_with_indices", "avg_pool1d", "avg_pool2d",
    "avg_pool3d", "fractional_max_pool2d", "fractional_max_pool2d_with_indices",
    "fractional_max_pool3d", "fractional_max_pool3d_with_indices", "lp_pool1d", "lp_pool2d",
    "lp_pool3d", "max_pool1d", "max_pool1d_with_indices", "max_pool2d", "max_pool2d_with_indices",
    "max_pool3d", "max_pool3d_with_indices", "max_unpool1d", "max_unpool2d", "max_unpool3d",
]  # fmt: skip

Function = Callable[..., Any]


def _named(function: Function, name: str) -> Function:
    function.__name__ = function.__qualname__ = name
    return function


def _by_rank(make: Callable[[int], Function], ranks: Sequence[int] = (1, 2, 3)) -> list[Function]:
    return [_named(make(rank), f"{make.__name__[1:]}{rank}d") for rank in ranks]


def _with_indices(pool: Function) -> Function:
    """Return the form of `pool` that gives indices, whatever its `return_indices` says."""

    @functools.wraps(pool)
    def with_indices(*args: Any, **kwargs: Any) -> Any:
        given = inspect.signature(pool).bind(*args, **kwargs).arguments
        return pool(**given | {"return_indices": True})

    return _named(with_indices, f"{pool.__name__}_with_indices")


def _each(value: Any, rank: int) -> tuple[Any, ...]:
    values = tuple(value) if isinstance(value, (tuple, list)) else (value,)
    return values * rank if len(values) == 1 else values


def _max_pool(rank: int) -> Function:
    names = f"max_pool{rank}d", f"max_pool{rank}d_with_indices"

    def pool(
        input: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Any:
        """Return the largest element of each window. The stride is by default the window's size."""
        stride = () if stride is None else stride
        operator = getattr(aten, names[bool(return_indices)])
        return operator(input, kernel_size, stride, padding, dilation, ceil_mode)

    return pool


def _avg_pool(rank: int) -> Function:
    name = f"avg_pool{rank}d"

    def pool(
        input: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Tensor:
        """Return the mean of each window. The stride is by default the window's size."""
        stride = () if stride is None else stride
        divisor = () if divisor_override is None else (divisor_override,)
        options = (ceil_mode, count_include_pad, *divisor)
        return getattr(aten, name)(input, kernel_size, stride, padding, *options)

    return pool


def _lp_pool(rank: int) -> Function:
    average, largest = _avg_pool(rank), _max_pool(rank)

    def pool(
        input: Tensor,
        norm_type: float,
        kernel_size: Any,
        stride: Any = None,
        ceil_mode: bool = False,
    ) -> Tensor:
        """Return the root of the sum of powers of each window."""
        if norm_type == 0:
            raise ValueError("norm_type must be a non-zero value, got 0")
        if math.isinf(norm_type):
            sign = 1 if norm_type > 0 else -1
            return sign * largest(sign * input.abs(), kernel_size, stride, ceil_mode=ceil_mode)
        means = average(input.pow(norm_type), kernel_size, stride, 0, ceil_mode)
        # This selection stops the root's infinite slope at zero.
        means = aten.where(means == 0, 0, means)
        return (means * math.prod(_each(kernel_size, rank))).pow(1.0 / norm_type)

    return pool


def _wanted_size(input: Tensor, output_size: Any, rank: int) -> Any:
    """Replace each None by the input's own size."""
    if not isinstance(output_size, (tuple, list)):
        return output_size
    if input.ndim <= len(output_size) and rank > 1:
        raise ValueError(f"Input dimension should be at least {rank + 1}, got {input.ndim}")
    dims = enumerate(output_size, -len(output_size))
    return [input.shape[dim] if size is None else size for dim, size in dims]


def _adaptive_avg_pool(rank: int) -> Function:
    name = f"adaptive_avg_pool{rank}d"

    def pool(input: Tensor, output_size: Any) -> Tensor:
        """Return the means of windows that give `output_size`, in which None keeps a size."""
        return getattr(aten, name)(input, _wanted_size(input, output_size, rank))

    return pool


def _adaptive_max_pool(rank: int) -> Function:
    name = f"adaptive_max_pool{rank}d"

    def pool(input: Tensor, output_size: Any, return_indices: bool = False) -> Any:
        """Return the maxima of windows that give `output_size`, in which None keeps a size."""
        results = getattr(aten, name)(input, _wanted_size(input, output_size, rank))
        return results if return_indices else results[0]

    return pool


def _fractional_max_pool(rank: int) -> Function:
    name = f"fractional_max_pool{rank}d"

    def pool(
        input: Tensor,
        kernel_size: Any,
        output_size: Any = None,
        output_ratio: Any = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> Any:
        """Return the maxima of randomly spaced windows, as many as the size or the ratio says."""
        if output_size is None:
            if output_ratio is None or len(ratios := _each(output_ratio, rank)) != rank:
                raise ValueError(f"{name} needs an output_size or an output_ratio of 1 or {rank}")
            output_size = [int(size * ratio) for size, ratio in zip(input.shape[-rank:], ratios)]
        if _random_samples is None:
            shape = (*(1, *input.shape[:-rank])[-2:], rank)
            _random_samples = aten.rand(shape, dtype=input.dtype, device=input.device)
        results = getattr(aten, name)(input, kernel_size, output_size, _random_samples)
        return results if return_indices else results[0]

    return pool


def _unpooled_size(input: Tensor, geometry: Sequence[Any], wanted: Any) -> list[int]:
    rank = len(geometry[0])
    parts = zip(input.shape[-rank:], *geometry)
    usual = [(count - 1) * step + size - 2 * width for count, size, step, width in parts]
    if wanted is None:
        if min(usual) < 0:
            raise ValueError(f"the output size must be non-negative, got {usual}")
        return usual
    if len(wanted) not in (rank, rank + 2):
        raise ValueError(f"output_size should have {rank} or {rank + 2} elements, got {wanted}")
    sizes = list(wanted[-rank:])
    if any(
        abs(size - near) >= step or size < 0 for size, near, step in zip(sizes, usual, geometry[1])
    ):
        raise ValueError(f"invalid output_size {sizes}: it must be within a stride of {usual}")
    return sizes


def _max_unpool(rank: int) -> Function:
    def unpool(
        input: Tensor,
        indices: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        output_size: Any = None,
    ) -> Tensor:
        """Put pooled maxima back at their indices, among zeros."""
        stride = kernel_size if stride is None else stride
        geometry = [_each(value, rank) for value in (kernel_size, stride, padding)]
        size = _unpooled_size(input, geometry, output_size)
        if rank == 3:
            return aten.max_unpool3d(input, indices, size, *geometry[1:])
        if rank == 2:
            return aten.max_unpool2d(input, indices, size)
        return aten.max_unpool2d(input.unsqueeze(-1), indices.unsqueeze(-1), [*size, 1]).squeeze(-1)

    return unpool


avg_pool1d, avg_pool2d, avg_pool3d = _by_rank(_avg_pool)
lp_pool1d, lp_pool2d, lp_pool3d = _by_rank(_lp_pool)
max_pool1d, max_pool2d, max_pool3d = _by_rank(_max_pool)
max_unpool1d, max_unpool2d, max_unpool3d = _by_rank(_max_unpool)
adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d = _by_rank(_adaptive_avg_pool)
adaptive_max_pool1d, adaptive_max_pool2d, adaptive_max_pool3d = _by_rank(_adaptive_max_pool)
fractional_max_pool2d, fractional_max_pool3d = _by_rank(_fractional_max_pool, (2, 3))
max_pool1d_with_indices = _with_indices(max_pool1d)
max_pool2d_with_indices = _with_indices(max_pool2d)
max_pool3d_with_indices = _with_indices(max_pool3d)
adaptive_max_pool1d_with_indices = _with_indices(adaptive_max_pool1d)
adaptive_max_pool2d_with_indices = _with_indices(adaptive_max_pool2d)
adaptive_max_pool3d_with_indices = _with_indices(adaptive_max_pool3d)
fractional_max_pool2d_with_indices = _with_indices(fractional_max_pool2d)
fractional_max_pool3d_with_indices = _with_indices(fractional_max_pool3d)
