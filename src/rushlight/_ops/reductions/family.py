"""What every reduction shares: its dimensions, its result's shape, its kernel and its lowering."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._compiler import loops
from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.kernels import conform
from rushlight._core.operator import Kind, Operator
from rushlight._core.spec import Spec, contiguous_strides, wrap_dim, wrap_dims
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import Declare, declare

Dims = int | Sequence[int] | None
_UFUNCS: dict[str, Any] = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
# NumPy adds pairwise only along memory. Across it, longer sums are carried in double precision.
_LONGEST_RUNNING_SUM = 128


def reduced_dims(dim: Dims, ndim: int) -> tuple[int, ...]:
    """Return the dimensions that `dim` names, in order. None and an empty list mean all."""
    dims = wrap_dims((dim,) if isinstance(dim, int) else dim or range(ndim), ndim)
    return tuple(sorted(dims)) if ndim else ()


def reduced_shape(shape: Sequence[int], dims: Sequence[int], keepdim: bool) -> tuple[int, ...]:
    return tuple(
        [1 if at in dims else n for at, n in enumerate(shape) if keepdim or at not in dims]
    )


def reduced_count(shape: Sequence[int], dim: Dims) -> int:
    return math.prod([shape[at] for at in reduced_dims(dim, len(shape))])


def restore_dims(reduced: Tensor, source: Any, dim: Dims, keepdim: bool) -> Tensor:
    """Return a result or its gradient in a shape that broadcasts against `source`."""
    if keepdim or not reduced.ndim:
        return reduced
    return reduced.view(reduced_shape(source.shape, reduced_dims(dim, source.ndim), True))


def check_not_empty(self: Any, dim: Dims) -> None:
    for at in reduced_dims(dim, self.ndim):
        if not self.shape[at] and dim in (None, ()):
            raise RuntimeError("expected a reduction dim to be specified for an empty input")
        if not self.shape[at]:
            raise IndexError(f"expected reduction dim {at} to have non-zero size")


def reduce_into(result: loops.Operand, shape: Sequence[int], dims: Sequence[int]) -> loops.Access:
    """Return the access that maps each point of `shape` to its element of a contiguous result."""
    strides = contiguous_strides(reduced_shape(shape, dims, True))
    return result.at([0 if at in dims else step for at, step in enumerate(strides)])


def _kernel(combine: str, result: Spec, self: Spec, dim: Dims, keepdim: bool, *_: Any) -> Any:
    dims, reduce = reduced_dims(dim, self.ndim), _UFUNCS[combine].reduce
    compute = dtypes.for_arithmetic(result.dtype)
    along_memory = self.contiguous and dims == tuple(range(self.ndim - len(dims), self.ndim))
    if combine == "add" and compute.is_inexact and not along_memory:
        if reduced_count(self.shape, dim) > _LONGEST_RUNNING_SUM:
            compute = dtypes.promote_types(compute, dtypes.float64)

    if self.dtype is result.dtype is compute and self.contiguous and result.numel > 1:
        return lambda array, *_: reduce(array, dims, compute.numpy, None, keepdim)

    def run(array: np.ndarray, *_: Any) -> Any:
        if self.dtype is not result.dtype:
            array = array.astype(result.dtype.numpy)
        return conform(reduce(array, dims, compute.numpy, None, keepdim), result, (array,))

    return run


def _lowering(combine: str, result: loops.Operand, self: loops.Operand, dim: Dims, *_: Any) -> Any:
    value = loops.read(self, self.shape, result.dtype)
    value = loops.cast(value, dtypes.for_arithmetic(result.dtype))
    target = reduce_into(result, self.shape, reduced_dims(dim, self.spec.ndim))
    return [loops.Statement(self.shape, target, value, combine)]


def scan_lowering(
    combine: str, carried: DType, result: loops.Operand, self: loops.Operand, dim: int
) -> Any:
    """Return the statement for a running total along `dim`, which is `carried` in another dtype."""
    dim = wrap_dim(dim, self.spec.ndim)
    if not self.spec.ndim:
        return None

    def last(values: Sequence[int]) -> tuple[int, ...]:
        return (*values[:dim], *values[dim + 1 :], values[dim])

    value = loops.cast(
        loops.cast(loops.load(self.at(last(self.spec.strides))), result.dtype), carried
    )
    target = result.at(last(result.spec.strides))
    return [loops.Statement(last(self.shape), target, value, combine, scans=True)]


def reduction_samples(make: Any) -> list[tuple[Any, ...]]:
    return [(make(3, 4), [1]), (make(2, 3, 4), [0, -1], True), (make(3, 2), []), (make(), [0])]


def reduction(schema: str, *, combine: str, tags: str = "", **options: Any) -> Declare:
    """Declare a primitive `(self, dim, keepdim, ...)` that folds with "add", "mul", "max" or "min".

    The decorated function checks the arguments and returns the result's dtype.
    """

    def decorate(function: Callable[..., DType]) -> Operator:
        @functools.wraps(function)
        def rule(self: Spec, dim: Dims, keepdim: bool, *rest: Any) -> Spec:
            shape = reduced_shape(self.shape, reduced_dims(dim, self.ndim), keepdim)
            return self.new(shape, function(self, dim, keepdim, *rest))

        options.setdefault("samples", reduction_samples)
        op = declare(schema, Kind.PRIMITIVE, rule, tags=f"reduction {tags}", **options)
        op.make_kernel = functools.partial(_kernel, combine)
        op.lower = functools.partial(_lowering, combine)
        return op

    return decorate
