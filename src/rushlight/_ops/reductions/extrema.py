"""Largest and smallest elements, and where they are."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from rushlight._compiler import loops
from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec, contiguous_strides
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.reductions.common import (
    VALUES_AND_INDICES,
    along_one,
    check_ordered,
    positions,
    whole,
)
from rushlight._ops.reductions.family import (
    Dims,
    check_not_empty,
    reduce_into,
    reduced_dims,
    reduced_shape,
    reduction,
    reduction_samples,
    restore_dims,
)


def _ordered_dtype(self: Spec, dim: Dims) -> DType:
    check_ordered(self)
    check_not_empty(self, dim)
    return self.dtype


@reduction(
    "amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor", combine="max", tags="core"
)
def amax(self: Spec, dim: Dims, keepdim: bool) -> DType:
    """Return the largest element over `dim`."""
    return _ordered_dtype(self, dim)


@reduction(
    "amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor", combine="min", tags="core"
)
def amin(self: Spec, dim: Dims, keepdim: bool) -> DType:
    """Return the smallest element over `dim`."""
    return _ordered_dtype(self, dim)


@amax.derivative("self")
@amin.derivative("self")
def _shared_among_ties(
    grad: Tensor, self: Tensor, dim: Dims, keepdim: bool, result: Tensor
) -> Tensor:
    chosen = self == restore_dims(result, self, dim, keepdim)
    return restore_dims(grad, self, dim, keepdim) / aten.sum(chosen, dim, True) * chosen


def _lower_position(combine: str, result: Any, self: Any, dim: int | None, keepdim: bool) -> Any:
    """Find the extreme, and then the first position that holds it or a NaN."""
    shape, dims = self.shape, reduced_dims(dim, self.spec.ndim)
    if all(shape[at] == 1 for at in dims):
        return [loops.assign(result, loops.constant(0, result.dtype))]
    value = loops.read(self, shape, dtypes.for_arithmetic(self.dtype))
    best = reduce_into(loops.temporary(result.spec.new(dtype=value.dtype)), shape, dims)
    found = loops.apply("eq", value, loops.load(best)) | loops.apply("ne", value, value)
    steps = contiguous_strides(shape) if dim is None else [at in dims for at in range(len(shape))]
    place = loops.apply("where", found, loops.position(list(map(int, steps))), self.spec.numel)
    return [
        loops.Statement(shape, best, value, combine),
        loops.Statement(shape, reduce_into(result, shape, dims), place, "min"),
    ]


def _declare_position(name: str, word: str) -> Operator:
    def rule(self: Spec, dim: int | None, keepdim: bool) -> Spec:
        if self.dtype is dtypes.bool or self.dtype.is_complex:
            raise RuntimeError(f"does not support {self.dtype} input")
        if dim is None and not self.numel:
            raise IndexError("expected a reduction dim to be specified for an empty input")
        check_not_empty(self, dim)
        shape = reduced_shape(self.shape, reduced_dims(dim, self.ndim), keepdim)
        return self.new(shape, dtypes.int64)

    def make_kernel(result: Spec, self: Spec, dim: int | None, keepdim: bool) -> Any:
        find, axis = getattr(np.ndarray, f"arg{name}"), dim if self.ndim else None
        compute = dtypes.for_arithmetic(self.dtype).numpy
        return lambda x, *_: np.asarray(
            find(x.astype(compute, copy=False), axis, keepdims=keepdim), order="C"
        )

    rule.__doc__ = f"Return the first position of the {word} element along `dim`, or of all."
    op = primitive(
        f"arg{name}(Tensor self, int? dim=None, bool keepdim=False) -> Tensor",
        samples=lambda make: [*along_one(make), *whole(make), (make(3, 2), None, True)],
        tags="core reduction",
    )(rule)
    op.kernel_factory(make_kernel)
    op.lowering(functools.partial(_lower_position, name))
    return op


def shared_among_equals(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
    """The gradient of one element picked from all, which every element equal to it shares."""
    chosen = (self == result) | (self.isnan() & result.isnan())
    return grad / chosen.sum() * chosen


def _at_position(grad: Tensor, self_spec: Spec, dim: int, keepdim: bool, result1: Tensor) -> Tensor:
    chosen = positions(self_spec, dim) == restore_dims(result1, self_spec, dim, keepdim)
    return aten.where(chosen, restore_dims(grad, self_spec, dim, keepdim), 0)


def _declare_extreme(name: str, word: str, reduce: Operator) -> None:
    find = _declare_position(name, word)

    def of_all(self: Tensor) -> Tensor:
        return reduce(self)

    def along(self: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
        numbers = self.to(dtypes.uint8) if self.dtype is dtypes.bool else self
        return reduce(self, dim, keepdim), find(numbers, dim, keepdim)

    def of_pairs(self: Tensor, other: Tensor) -> Tensor:
        return getattr(aten, f"{name}imum")(self, other)

    of_all.__doc__ = f"Return the {word} of all elements."
    along.__doc__ = f"Return the {word} elements along `dim`, and the first position of each."
    of_pairs.__doc__ = f"With two tensors, return their `{name}imum`."
    op = fused(f"{name}(Tensor self) -> Tensor", samples=whole, tags="reduction")(of_all)
    op.derivative("self")(shared_among_equals)
    schema = f"{name}.dim(Tensor self, int dim, bool keepdim=False) -> {VALUES_AND_INDICES}"
    fused(schema, samples=along_one, tags="core reduction")(along).derivative("self")(_at_position)
    schema = f"{name}.other(Tensor self, Tensor other) -> Tensor"
    composite(schema, samples=lambda make: [(make(3, 4), make(4))], tags="pointwise")(of_pairs)


_declare_extreme("max", "largest", amax)
_declare_extreme("min", "smallest", amin)


@fused(
    "aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)",
    samples=lambda make: [*whole(make), (make(3, 4), {"dim": 1, "keepdim": True})],
    tags="reduction",
)
def aminmax(self: Tensor, dim: int | None, keepdim: bool) -> tuple[Tensor, Tensor]:
    """Return the smallest and the largest elements along `dim`, or of all."""
    dims = () if dim is None else (dim,)
    return amin(self, dims, keepdim), amax(self, dims, keepdim)


def _both_extremes(self: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """Return what `aminmax` does."""
    return tuple(aminmax(self, dim=dim, keepdim=keepdim))


for _signature, _samples in {
    "(Tensor self)": whole,
    ".dim(Tensor self, int dim, bool keepdim=False)": along_one,
}.items():
    _schema = f"_aminmax{_signature} -> (Tensor, Tensor)"
    composite(_schema, variants="function", samples=_samples)(_both_extremes)


def _declare_quantifier(name: str, reduce: Operator, if_empty: bool) -> None:
    def over(self: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
        truth, dims = self.to(dtypes.bool), reduced_dims(dim, self.ndim)
        if dim != () and self.numel():
            truth = reduce(truth, dims, keepdim)
        elif dim != ():
            truth = truth.new_full(reduced_shape(self.shape, dims, keepdim), if_empty)
        return truth.to(dtypes.uint8) if self.dtype is dtypes.uint8 else truth

    over.__doc__ = f"Return whether {name} of the elements over `dim`, or overall, are not zero."
    for signature, samples in {
        "(Tensor self)": whole,
        ".dim(Tensor self, int dim, bool keepdim=False)": along_one,
        ".dims(Tensor self, int[]? dim=None, bool keepdim=False)": reduction_samples,
    }.items():
        tags = "reduction" if if_empty else "reduction core"
        fused(f"{name}{signature} -> Tensor", constant="self", samples=samples, tags=tags)(over)


_declare_quantifier("any", amax, False)
_declare_quantifier("all", amin, True)
